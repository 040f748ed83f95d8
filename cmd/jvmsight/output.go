package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/charmbracelet/x/term"

	"jvmsight/internal/record"
	"jvmsight/internal/view/text"
)

// output is a sink that is closed after its last record.
type output interface {
	record.Sink
	Close() error
}

// display returns where stat and trace print: a launched command keeps stdout.
func (in *invocation) display() io.Writer {
	if in.launch != nil {
		return in.stderr
	}
	return in.stdout
}

// show returns the JSON Lines output to w if asJSON, and otherwise a text view.
func show(w io.Writer, asJSON bool, view func(io.Writer, text.Options) *text.View, o text.Options) output {
	o.Width = terminalWidth(w)
	if asJSON {
		return record.NewWriter(explainingWriter{w})
	}
	return view(explainingWriter{w}, o)
}

// terminalWidth returns 0 if w is not a terminal.
func terminalWidth(w io.Writer) int {
	f, _ := w.(*os.File)
	width, _, err := term.GetSize(f.Fd())
	if err != nil {
		return 0
	}
	return cmp.Or(width, 80)
}

// createFile opens path for writing. Unless force, it refuses to replace a file;
// a device or a pipe is never replaced.
func createFile(path string, force bool) (*os.File, error) {
	mode := os.O_CREATE | os.O_EXCL
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		mode = 0
	} else if force {
		mode = os.O_CREATE | os.O_TRUNC
	}
	f, err := os.OpenFile(path, os.O_WRONLY|mode, 0o666)
	return f, explainWrite(err)
}

// writeWhole writes a file that is of no use in part. If that fails, path is as it was.
func writeWhole(path string, force bool, write func(io.Writer) error) error {
	// A file that is to be replaced stays until its successor is complete.
	target, _ := filepath.EvalSymlinks(path) // "" if there is none.
	old, err := os.Stat(target)
	replacing := force && err == nil && old.Mode().IsRegular()
	var file *os.File
	if replacing {
		file, err = os.CreateTemp(filepath.Dir(target), ".jvmsight-")
	} else {
		file, err = createFile(path, force)
	}
	if err != nil {
		return explainWrite(err)
	}
	err = cmp.Or(write(file), file.Close())
	if err == nil && replacing {
		err = cmp.Or(os.Chmod(file.Name(), old.Mode()), os.Rename(file.Name(), target))
	}
	if left, statErr := os.Lstat(file.Name()); err != nil && statErr == nil && left.Mode().IsRegular() {
		_ = os.Remove(file.Name()) // The first error says more.
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		failed.Path = path
	}
	return explainWrite(err)
}

// removeIfEmpty removes a recording that nothing could be written to.
func removeIfEmpty(path string) error {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return os.Remove(path)
	}
	return nil
}

// fileOutput is an output that owns its file.
type fileOutput struct {
	output
	file *os.File
}

func (f fileOutput) Close() error {
	return cmp.Or(f.output.Close(), explainWrite(f.file.Close()), removeIfEmpty(f.file.Name()))
}

// explainingWriter adds the fix to a writer's errors.
type explainingWriter struct{ io.Writer }

func (e explainingWriter) Write(p []byte) (int, error) {
	n, err := e.Writer.Write(p)
	return n, explainWrite(err)
}

func explainWrite(err error) error {
	failed, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return err
	}
	fix := "choose another path"
	switch {
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%s already exists: add --force to overwrite it, or choose another name", failed.Path)
	case errors.Is(err, fs.ErrNotExist):
		fix = "create its directory first"
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		fix = "free some space or write elsewhere"
	}
	return writeError{fmt.Errorf("cannot write %s: %w; %s", failed.Path, failed.Err, fix)}
}

// writeError is a failure of the output, which is no fault of the input.
type writeError struct{ error }

func (e writeError) Unwrap() error { return e.error }
