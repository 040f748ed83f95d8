package observe

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// lookPeriod is the time between looks at the threads' states, unless samples come sooner.
	lookPeriod = 900 * time.Millisecond
	// lookThrift keeps looks to one part in so many of a core.
	lookThrift = 20
)

// lookPace spaces a JVM's looks.
type lookPace struct {
	last time.Duration // 0 before the first
	cost time.Duration // the CPU time of that one
	// again is set while a long interval needs a look that no thread's running would bring on.
	again <-chan time.Time
}

// due says whether to look now, at the end of an interval or within one.
func (p lookPace) due(now time.Duration, sampling bool) bool {
	return now-p.last >= lookThrift*p.cost && (sampling || now-p.last >= lookPeriod)
}

// look reads the threads' states if that is due. The kernel must have been drained of the threads that ran.
func (f *follower) look(now time.Duration, sampling bool) {
	if !f.jvm.Ready || !f.looks.due(now, sampling) {
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before := cpuTime(unix.CLOCK_THREAD_CPUTIME_ID)
	f.Look(now)
	// The first look reads every thread, and so says nothing of the next one's cost.
	if f.looks.last != 0 {
		f.looks.cost = cpuTime(unix.CLOCK_THREAD_CPUTIME_ID) - before
	}
	f.looks.last = now
}

func (f *follower) planLook() {
	if f.looks.again == nil && f.o.cfg.Interval > drainPeriod && f.NeedsLook() {
		f.looks.again = time.After(drainPeriod + pollPeriod)
	}
}

func cpuTime(clock int32) time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(clock, &t) // Linux has always had the CPU clocks.
	return time.Duration(t.Nano())
}
