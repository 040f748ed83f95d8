package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestFileIsWrittenWholeOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "page.html")
	writing := func(text string, err error) func(io.Writer) error {
		return func(w io.Writer) error {
			_, writeErr := io.WriteString(w, text)
			return errors.Join(writeErr, err)
		}
	}
	full := &fs.PathError{Op: "write", Path: "elsewhere", Err: syscall.ENOSPC}
	for i, step := range []struct {
		text string
		err  error
		want string // "" for no file
	}{{"half", full, ""}, {"first", nil, "first"}, {"half", full, "first"}, {"second", nil, "second"}} {
		err := writeWhole(path, true, writing(step.text, step.err))
		if (err == nil) != (step.err == nil) || err != nil && !strings.Contains(err.Error(), path+": no space left on device; free some space") {
			t.Errorf("step %d: got the error %v", i, err)
		}
		content, _ := os.ReadFile(path)
		files, _ := os.ReadDir(dir)
		if string(content) != step.want || len(files) != min(1, len(step.want)) {
			t.Errorf("step %d: the file holds %q, want %q; the directory has %v", i, content, step.want, files)
		}
	}
}
