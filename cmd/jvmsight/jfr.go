package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/jfr"
)

// jfrOutput writes a Flight Recorder file for each JVM. The first that -p gives,
// or else the first seen, gets the file that was named, and each other one a file
// beside it with its pid in the name.
type jfrOutput struct {
	*jfr.Writer
	path   string
	force  bool
	notice func(string)
	unused *os.File    // the named file, until a JVM takes it
	owner  int         // the pid that it is kept for, or 0
	files  map[int]int // how many further files each pid has had
}

// newJFROutput takes over first, so that a bad path is refused before any JVM is seen.
func newJFROutput(first *os.File, pids []int, force bool, notice func(string)) output {
	o := &jfrOutput{path: first.Name(), force: force, notice: notice, unused: first, files: map[int]int{}}
	if len(pids) > 0 {
		o.owner = pids[0]
	}
	o.Writer = jfr.NewWriter(o.create)
	return o
}

func (o *jfrOutput) create(jvm *record.JVM) (jfr.File, error) {
	if f := o.unused; f != nil && (o.owner == 0 || o.owner == jvm.PID) {
		o.unused, o.owner = nil, jvm.PID
		return f, nil
	}
	ext := filepath.Ext(o.path)
	stem := fmt.Sprint(strings.TrimSuffix(o.path, ext), "-", jvm.PID)
	o.files[jvm.PID]++
	if o.files[jvm.PID] > 1 {
		stem += fmt.Sprint("-", o.files[jvm.PID])
	}
	f, err := createFile(stem+ext, o.force)
	if err != nil {
		return nil, err
	}
	o.notice(fmt.Sprintf("a .jfr file holds one JVM, and %s is for %d: recording %d (%s) to %s", o.path, o.owner, jvm.PID, units.Text(jvm.Name), f.Name()))
	return f, nil
}

func (o *jfrOutput) Write(r record.Record) error { return explainWrite(o.Writer.Write(r)) }

func (o *jfrOutput) Flush() error { return explainWrite(o.Writer.Flush()) }

// Close removes the named file if no JVM came, since an empty one would not open.
func (o *jfrOutput) Close() error {
	err := o.Writer.Close()
	if o.unused != nil {
		o.notice("there is no recording in " + o.path)
		err = cmp.Or(err, o.unused.Close())
	}
	return explainWrite(cmp.Or(err, removeIfEmpty(o.path)))
}
