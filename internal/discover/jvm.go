package discover

import (
	"cmp"
	"errors"
	"io/fs"
	"syscall"
	"time"

	"jvmsight/internal/javatext"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// JVM is a process that has been recognised. It is for one goroutine, which reads it within Guard.
type JVM struct {
	Process *proc.Process
	Runtime runtimes.Runtime
	Cgroup  *proc.Cgroup // nil if it could not be found
	// Ready says that it had initialised when it was opened or last polled.
	Ready bool

	detector *Detector
	service  string
}

func (j *JVM) open(named bool) error {
	images, err := j.Process.Images()
	if errors.Is(err, fs.ErrPermission) && !named {
		return runtimes.ErrNotJVM
	} else if err != nil {
		return err
	}
	for _, open := range j.detector.cfg.Openers {
		runtime, err := open(runtimes.Process{Process: j.Process, Images: images, Libraries: &j.detector.libraries, Named: named})
		if errors.Is(err, runtimes.ErrNotJVM) {
			continue
		} else if err != nil {
			return err
		}
		j.Runtime = runtime
		if err := j.Process.CheckAccess(); err != nil {
			return err
		}
		// Without a cgroup the limits are unknown, but a later attempt may have a descriptor for it.
		j.Cgroup, err = j.Process.Cgroup()
		if errors.Is(err, syscall.EMFILE) {
			return err
		}
		j.service = serviceName(nil, j.Process.Getenv)
		j.PollReady()
		return nil
	}
	return runtimes.ErrNotJVM
}

// Close releases the runtime and the process.
func (j *JVM) Close() {
	if j.Runtime != nil {
		j.Guard(j.Runtime.Close)
	}
	j.Process.Close()
}

// PollReady brings Ready up to date.
func (j *JVM) PollReady() {
	starting, ok := j.Runtime.(runtimes.Starting)
	j.Ready = !ok || starting.Ready()
	if configured, ok := j.Runtime.(runtimes.Configured); ok && j.Ready {
		j.service = cmp.Or(serviceName(configured.Options(), j.Process.Getenv), j.service)
	}
}

// AwaitReady waits for a JVM that is starting, for at most limit.
func (j *JVM) AwaitReady(limit time.Duration) {
	for waited := time.Duration(0); !j.Ready && waited < limit && !j.Process.Exited(); {
		delay := max(2*time.Millisecond, waited/20)
		time.Sleep(delay)
		waited += delay
		j.PollReady()
	}
}

// ProbeRules says whether probes are off for this JVM, and whether they may go on its
// files. From there they would also land in a later process that is to be checkpointed.
func (j *JVM) ProbeRules() (blocked runtimes.Blocked, shared bool) {
	var will, can bool
	if runtime, ok := j.Runtime.(runtimes.Checkpointable); ok {
		will, can = runtime.Checkpoints()
	}
	if j.detector.cfg.NoProbes {
		blocked.All = "probes are off (--no-probes)"
	} else if will {
		blocked.All = "probes are off, since they would stop the JVM's CRaC checkpoint"
	}
	return blocked, j.detector.cfg.All() && !can
}

// Describe returns the jvm record.
func (j *JVM) Describe(blocked runtimes.Blocked, now time.Time) *record.JVM {
	r := &record.JVM{
		Meta:        record.Meta{Type: record.TypeJVM, Time: now, PID: j.Process.PID},
		StartTime:   j.Process.StartTime,
		Sources:     map[record.Capability]record.Source{record.CapCPU: record.SourceScheduler, record.CapStacks: record.SourceSamples},
		Unavailable: map[record.Capability]string{},
	}
	j.Runtime.Describe(r, blocked)
	if r.Name == "" {
		r.Name = cmp.Or(javatext.Modified([]byte(j.Process.Comm())), "java")
	}
	r.Service = cmp.Or(j.service, r.Name)
	if j.Cgroup != nil {
		r.Container, r.Pod = j.Cgroup.Container, j.Cgroup.Pod
	}
	return r
}

// StoppedBy returns "" for a process that may run. A signal or a tracer wakes the
// threads that it stops, so neither has stopped a JVM at rest. A freezer need not.
func (j *JVM) StoppedBy(files *proc.ControlFiles, resting bool) record.StopCause {
	var bySignal, byTracer bool
	if !resting {
		bySignal, byTracer = j.Process.Stopped()
	}
	switch {
	case j.Cgroup != nil && j.Cgroup.Frozen(files):
		return record.StoppedByFreezer
	case bySignal:
		return record.StoppedBySignal
	case byTracer:
		return record.StoppedByDebugger
	}
	return ""
}
