package observe

import (
	"time"

	"jvmsight/internal/account"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// exit makes the record of a JVM that has gone.
func (f *follower) exit(at time.Duration) *record.Exit {
	var seen runtimes.Ending
	if witness, ok := f.jvm.Runtime.(runtimes.Witness); ok {
		seen = witness.Ending()
	}
	return &record.Exit{Meta: f.Meta(record.TypeExit, at), Ending: account.Ending(f.watch.Death(), seen, f.limits)}
}

// stoppedBy returns "" for a process that may run. A signal or a tracer wakes the
// threads that it stops, so neither has stopped a JVM at rest. A freezer need not.
func (f *follower) stoppedBy(now account.Moment, resting bool) record.StopCause {
	var bySignal, byTracer bool
	if !resting {
		bySignal, byTracer = f.jvm.Process.Stopped()
	}
	switch {
	case f.jvm.Cgroup != nil && f.jvm.Cgroup.Frozen(now.Cgroups):
		return record.StoppedByFreezer
	case bySignal:
		return record.StoppedBySignal
	case byTracer:
		return record.StoppedByDebugger
	}
	return ""
}
