// Package discover says which processes are JVMs and of which runtime, and describes
// them. It attaches nothing and needs no BPF.
package discover

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"jvmsight/internal/elffile"
	"jvmsight/internal/hotspot"
	"jvmsight/internal/kernel"
	"jvmsight/internal/omr"
	"jvmsight/internal/proc"
	"jvmsight/internal/runtimes"
	"jvmsight/internal/units"
)

// StuckAfter is how long a JVM that cannot be read may hold up a list or our exit.
const StuckAfter = 5 * time.Second

// Config says which JVMs to find.
type Config struct {
	Selection
	NoProbes bool
	// Notice, if set, takes one-line messages that are safe to print.
	Notice func(string)
	// Dropped, if set, counts the JVMs that were dropped after a panic.
	Dropped *atomic.Int64
	// Openers are tried in order. Nil is every runtime that we know.
	Openers []runtimes.Opener
}

// Noticef passes a message to Notice.
func (c *Config) Noticef(format string, args ...any) {
	if c.Notice != nil {
		c.Notice(units.Text(fmt.Sprintf(format, args...)))
	}
}

// Programs returns the BPF programs that most JVMs need, and so are loaded beforehand.
func (c *Config) Programs() []kernel.Program {
	if c.NoProbes {
		return nil
	}
	return []kernel.Program{kernel.HotSpotProbes}
}

// Detector recognises JVMs, a few at a time. It is safe for concurrent use.
type Detector struct {
	cfg       Config
	libraries elffile.Cache
	turns     chan struct{}
	dropped   sync.Map // the start time of each dropped process, by pid
}

// New returns a Detector of the JVMs that cfg chooses.
func New(cfg Config) *Detector {
	if cfg.Openers == nil {
		cfg.Openers = []runtimes.Opener{omr.Open, hotspot.Open}
	}
	return &Detector{cfg: cfg, turns: make(chan struct{}, 2)}
}

// OpenNamed opens the JVMs that were chosen by pid, but for any that is dropped.
// The caller closes those that it returns, even with an error.
func (d *Detector) OpenNamed() ([]*JVM, error) {
	var jvms []*JVM
	for _, pid := range slices.Compact(slices.Sorted(slices.Values(d.cfg.PIDs))) {
		j, err := d.open(pid, true)
		switch {
		case err == nil:
			jvms = append(jvms, j)
		case errors.Is(err, proc.ErrNotFound):
			return jvms, fmt.Errorf("no process has pid %d: list the JVMs with jvmsight ps", pid)
		case errors.Is(err, runtimes.ErrNotJVM):
			return jvms, fmt.Errorf("pid %d is not a JVM (it has not loaded libjvm.so): list the JVMs with jvmsight ps", pid)
		case errors.Is(err, fs.ErrPermission):
			return jvms, fmt.Errorf("reading pid %d needs root: run jvmsight with sudo, or in a container with --privileged", pid)
		case !errors.Is(err, errDropped):
			return jvms, fmt.Errorf("pid %d: %w", pid, err)
		}
	}
	return jvms, d.Err()
}

// Open looks at a process that was not chosen by pid. It returns nil, and no error,
// for one that has gone, is no JVM, is not chosen or has been dropped.
func (d *Detector) Open(pid int) (*JVM, error) {
	j, err := d.open(pid, d.cfg.Launched)
	if errors.Is(err, runtimes.ErrNotJVM) || errors.Is(err, proc.ErrNotFound) || errors.Is(err, errDropped) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	chosen := false
	j.Guard(func() { chosen = d.cfg.matches(j) })
	if !chosen {
		j.Close()
		return nil, nil
	}
	return j, nil
}

func (d *Detector) open(pid int, named bool) (*JVM, error) {
	// A process that blocks its reader keeps its turn only so long.
	d.turns <- struct{}{}
	release := sync.OnceFunc(func() { <-d.turns })
	defer time.AfterFunc(250*time.Millisecond, release).Stop()
	defer release()

	process, err := proc.Open(pid)
	if err != nil {
		return nil, err
	}
	j := &JVM{Process: process, detector: d}
	err = errDropped // It stays if there is a panic, or has been one.
	if d.cfg.Launched && !process.DescendsFrom(os.Getpid()) {
		err = runtimes.ErrNotJVM
	} else if !j.Dropped() {
		j.Guard(func() { err = j.open(named) })
	}
	if err == nil {
		return j, nil
	}
	if process.Exited() && !errors.Is(err, errDropped) {
		err = proc.ErrNotFound
	}
	j.Close()
	return nil, err
}

// WarnOfNamespace says so if a scan cannot see the whole machine.
func (d *Detector) WarnOfNamespace() {
	if os.Geteuid() != 0 {
		d.cfg.Noticef("other users' JVMs cannot be seen without root: use sudo for those")
	}
	if !proc.InInitialPIDNamespace() {
		d.cfg.Noticef("JVMs in other containers and on the host cannot be seen from this PID namespace: use --pid=host (hostPID in Kubernetes)")
	}
}
