package observe

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"jvmsight/internal/hotspot"
	"jvmsight/internal/javatext"
	"jvmsight/internal/kernel"
	"jvmsight/internal/omr"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// openers are tried in order.
var openers = []runtimes.Opener{omr.Open, hotspot.Open}

// target is a JVM that has been recognised.
type target struct {
	process *proc.Process
	runtime runtimes.Runtime
	cgroup  *proc.Cgroup // nil if it could not be found
	service string
	ready   bool
}

// finder recognises JVMs, a few at a time.
type finder struct {
	libraries runtimes.Libraries
	turns     chan struct{}
}

func newFinder() *finder { return &finder{turns: make(chan struct{}, 2)} }

// open returns runtimes.ErrNotJVM or proc.ErrNotFound for most processes.
func (f *finder) open(pid int, named bool) (*target, error) {
	// A process that blocks its reader keeps its turn only so long.
	f.turns <- struct{}{}
	release := sync.OnceFunc(func() { <-f.turns })
	defer time.AfterFunc(250*time.Millisecond, release).Stop()
	defer release()

	process, err := proc.Open(pid)
	if err != nil {
		return nil, err
	}
	t := &target{process: process}
	if t.runtime, err = f.recognise(process, named); err != nil {
		if process.Exited() {
			err = proc.ErrNotFound
		}
		process.Close()
		return nil, err
	}
	t.cgroup, _ = process.Cgroup() // Without it the limits are unknown.
	t.service = javatext.Cut(strings.ToValidUTF8(process.Getenv("OTEL_SERVICE_NAME"), "\uFFFD"), 255)
	t.ready = t.runtime.Ready()
	return t, nil
}

func (f *finder) recognise(process *proc.Process, named bool) (runtimes.Runtime, error) {
	images, err := process.Images()
	if errors.Is(err, fs.ErrPermission) && !named {
		return nil, runtimes.ErrNotJVM
	} else if err != nil {
		return nil, err
	}
	for _, open := range openers {
		runtime, err := open(runtimes.Process{Process: process, Images: images, Libraries: &f.libraries, Named: named})
		if !errors.Is(err, runtimes.ErrNotJVM) {
			return runtime, err
		}
	}
	return nil, runtimes.ErrNotJVM
}

func (f *finder) openNamed(pids []int) ([]*target, error) {
	var targets []*target
	for _, pid := range slices.Compact(slices.Sorted(slices.Values(pids))) {
		t, err := f.open(pid, true)
		switch {
		case errors.Is(err, proc.ErrNotFound):
			return targets, fmt.Errorf("no process has pid %d: list the JVMs with jvmsight ps", pid)
		case errors.Is(err, runtimes.ErrNotJVM):
			return targets, fmt.Errorf("pid %d is not a JVM (it has not loaded libjvm.so): list the JVMs with jvmsight ps", pid)
		case errors.Is(err, fs.ErrPermission):
			return targets, fmt.Errorf("reading pid %d needs root: run jvmsight with sudo, or in a container with --privileged", pid)
		case err != nil:
			return targets, fmt.Errorf("pid %d: %w", pid, err)
		}
		targets = append(targets, t)
	}
	return targets, nil
}

// unremarkable reports whether a failure to open a process is no news to a scan.
func unremarkable(err error) bool {
	return errors.Is(err, runtimes.ErrNotJVM) || errors.Is(err, proc.ErrNotFound)
}

func (t *target) close() {
	t.runtime.Close()
	t.process.Close()
}

// awaitReady waits for a JVM that is starting, for at most limit.
func (t *target) awaitReady(limit time.Duration) {
	for waited, nap := time.Duration(0), 2*time.Millisecond; !t.ready && waited < limit && !t.process.Exited(); waited += nap {
		nap = max(nap, waited/20)
		time.Sleep(nap)
		t.ready = t.runtime.Ready()
	}
}

// chosen applies Match and Container.
func (t *target) chosen(cfg *Config) bool {
	if cfg.Container != "" && (t.cgroup == nil || !strings.HasPrefix(t.cgroup.Container, cfg.Container)) {
		return false
	}
	if cfg.Match == nil {
		return true
	}
	t.awaitReady(time.Minute) // Only then does it have a name.
	return cfg.Match.MatchString(t.describe(&runtimes.Blocked{}, time.Time{}).Name)
}

// unprobed says why no probe may be put in the JVM, for every group or none.
func (t *target) unprobed(cfg *Config) *runtimes.Blocked {
	reason := ""
	if cfg.NoProbes {
		reason = "probes are off (--no-probes)"
	} else if will, _ := t.runtime.Checkpoints(); will {
		reason = "probes are off, since they would stop the JVM's CRaC checkpoint"
	}
	var blocked runtimes.Blocked
	for g := range kernel.GroupCount {
		blocked[g] = reason
	}
	return &blocked
}

func (t *target) describe(blocked *runtimes.Blocked, now time.Time) *record.JVM {
	jvm := &record.JVM{
		Meta:        record.Meta{Type: record.TypeJVM, Time: now, PID: t.process.PID},
		StartTime:   t.process.StartTime,
		Sources:     map[record.Capability]record.Source{record.CapCPU: record.SourceScheduler},
		Unavailable: map[record.Capability]string{},
	}
	t.runtime.Describe(jvm, blocked)
	if jvm.Name == "" {
		jvm.Name = cmp.Or(javatext.Modified([]byte(t.process.Comm())), "java")
	}
	jvm.Service = cmp.Or(t.service, jvm.Name)
	if t.cgroup != nil {
		jvm.Container, jvm.Pod = t.cgroup.Container, t.cgroup.Pod
	}
	return jvm
}

// List describes JVMs in order of pid. It attaches nothing.
func List(cfg Config) ([]*record.JVM, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("reading other processes needs root: run jvmsight with sudo")
	}
	f := newFinder()
	named, err := f.openNamed(cfg.PIDs)
	var jvms []*record.JVM
	for _, t := range named {
		jvms = append(jvms, t.describe(t.unprobed(&cfg), time.Now()))
		t.close()
	}
	if err != nil || !cfg.scans() {
		return jvms, err
	}
	warnOfNamespace(&cfg)
	pids, err := proc.PIDs()
	if err != nil {
		return nil, err
	}
	pids = slices.DeleteFunc(pids, func(pid int) bool { return slices.Contains(cfg.PIDs, pid) })
	found := make(chan *record.JVM, len(pids))
	for _, pid := range pids {
		go func() { found <- f.listed(&cfg, pid) }()
	}
	for left := len(pids); left > 0; left-- {
		select {
		case jvm := <-found:
			if jvm != nil {
				jvms = append(jvms, jvm)
			}
		case <-time.After(patience):
			cfg.notice(fmt.Sprintf("%d of the processes did not answer and are left out", left))
			left = 0
		}
	}
	slices.SortFunc(jvms, func(a, b *record.JVM) int { return a.PID - b.PID })
	return jvms, nil
}

func (f *finder) listed(cfg *Config, pid int) *record.JVM {
	t, err := f.open(pid, false)
	if err != nil {
		if !unremarkable(err) {
			cfg.notice(fmt.Sprintf("pid %d: %v", pid, err))
		}
		return nil
	}
	defer t.close()
	if !t.chosen(cfg) {
		return nil
	}
	return t.describe(t.unprobed(cfg), time.Now())
}
