package main

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"jvmsight/internal/view/html"
)

// reportHTML writes the recording at source as a page at path, or on stdout for
// "-". It touches path only once the whole recording has been read.
func reportHTML(in *invocation, source, path string, force bool) error {
	if path == "" || path != "-" && strings.HasPrefix(path, "-") {
		return usagef("--html needs the name of the page, as in jvmsight report incident.jsonl --html incident.html")
	}
	page, err := os.Stat(path)
	exists := err == nil && page.Mode().IsRegular() && path != "-"
	recording, err := os.Stat(source)
	switch {
	case exists && err == nil && os.SameFile(page, recording):
		return usagef("%s is the recording itself: give --html another name", path)
	case filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz")) == ".jsonl":
		return usagef("%s is the name of a recording: give --html the page's, as in jvmsight report incident.jsonl --html incident.html", path)
	case exists && !force:
		return explainWrite(&fs.PathError{Path: path, Err: fs.ErrExist})
	}
	report := html.NewReport()
	warnings, err := play(in, source, report)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		report.Warn("Warning: " + warning + ".")
	}
	if path == "-" {
		_, err := report.WriteTo(explainingWriter{in.stdout})
		return err
	}
	return writeWhole(path, force, func(w io.Writer) error {
		_, err := report.WriteTo(w)
		return err
	})
}
