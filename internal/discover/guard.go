package discover

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
)

var errDropped = errors.New("dropped")

// Guard calls read. If that panics the JVM is dropped: that is said and counted once,
// and the process is never opened again.
func (j *JVM) Guard(read func()) {
	defer func() {
		cause := recover()
		if cause == nil || j.Dropped() {
			return
		}
		d := j.detector
		d.dropped.Store(j.Process.PID, j.Process.StartTime.UnixNano())
		if d.cfg.Dropped != nil {
			d.cfg.Dropped.Add(1)
		}
		d.cfg.Noticef("pid %d is dropped after a bug in jvmsight: %v, at %s", j.Process.PID, cause, panicSite())
	}()
	read()
}

// Dropped reports whether reading this process has ever ended in a panic.
func (j *JVM) Dropped() bool {
	started, _ := j.detector.dropped.Load(j.Process.PID)
	return started == j.Process.StartTime.UnixNano()
}

// Err returns an error if JVMs were chosen by pid alone, and each has been dropped.
func (d *Detector) Err() error {
	if !d.cfg.OnlyPIDs() {
		return nil
	}
	for _, pid := range d.cfg.PIDs {
		if _, dropped := d.dropped.Load(pid); !dropped {
			return nil
		}
	}
	return errors.New("no JVM is left to read")
}

// panicSite returns the line that panicked, when called by a deferred function.
func panicSite() string {
	for depth := 2; ; depth++ {
		pc, file, line, ok := runtime.Caller(depth)
		if !ok || !strings.HasPrefix(runtime.FuncForPC(pc).Name(), "runtime.") {
			return fmt.Sprintf("%s:%d", file, line)
		}
	}
}
