// Package history keeps a rolling recording in a directory, and reads it back. Each file
// is a gzipped recording of a few minutes of one JVM. docs/history.md is the manual.
package history

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"
)

const (
	// fileSpan is the time after which a file is ended, at the next sample.
	fileSpan = 5 * time.Minute
	// slack is how far outside its span a record of a file may be dated. Readers count on
	// it to choose files by their names.
	slack = time.Minute

	timeInName = "20060102T150405.000Z"
)

var ownName = regexp.MustCompile(`^jvmsight-(\d{8}T\d{6}\.\d{3}Z)-([1-9]\d{0,8})\.jsonl\.gz$`)

// file is what a name says.
type file struct {
	start time.Time
	pid   int
}

func (f file) name() string {
	return fmt.Sprintf("jvmsight-%s-%d.jsonl.gz", f.start.UTC().Format(timeInName), f.pid)
}

// bounds returns the times between which all its records lie.
func (f file) bounds() (from, to time.Time) {
	return f.start.Add(-slack), f.start.Add(fileSpan + slack)
}

// listFiles returns the files of a history, oldest first. Anything else in dir is another's.
func listFiles(dir string) ([]file, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []file
	for _, entry := range entries {
		match := ownName.FindStringSubmatch(entry.Name())
		if match == nil || !entry.Type().IsRegular() {
			continue
		}
		start, timeErr := time.Parse(timeInName, match[1])
		pid, pidErr := strconv.Atoi(match[2])
		if cmp.Or(timeErr, pidErr) == nil {
			files = append(files, file{start, pid})
		}
	}
	return files, nil
}
