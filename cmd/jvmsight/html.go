package main

import (
	"io"
	"path/filepath"
	"strings"

	"jvmsight/internal/view/html"
)

// reportHTML writes a recording as a page at path, or on stdout for
// "-". It touches path only once the whole recording has been read.
func reportHTML(in *invocation, source *reportSource, path string, force bool) error {
	if path == "" || path != "-" && strings.HasPrefix(path, "-") {
		return usagef("--html needs the name of the page, as in jvmsight report incident.jsonl --html incident.html")
	}
	if filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz")) == ".jsonl" && !sameFile(source.path, path) {
		return usagef("%s is the name of a recording: give --html the page's, as in jvmsight report incident.jsonl --html incident.html", path)
	}
	if err := checkReportFile(source.path, "--html", path, force); err != nil {
		return err
	}
	report := html.NewReport()
	warnings, err := source.play(in, report)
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
