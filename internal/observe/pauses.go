package observe

import (
	"sync/atomic"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// pauseLedger keeps the pause figures of the current interval. They come from
// BPF's totals or, while there are no probes, from the JVM's counters.
type pauseLedger struct {
	probed bool
	// seen is BPF's totals as of the latest event, and settled those already counted.
	seen, settled kernel.BPFPauseTotals
	counters      *record.Pauses // the JVM's, as already counted
	probedFrom    uint64         // BPF's count when it became the source
	// BPF knows a pause for GC only if a collection ended in it.
	otherGCCount int64
	otherGCTotal time.Duration
	synced       bool // pauses come with their time to safepoint

	period    *record.Pauses
	durations aggregate.Distribution
}

func (l *pauseLedger) add(f *follower, e *kernel.BPFPauseEvent) {
	p := &e.Pause
	pause := &record.Pause{
		Meta: f.Meta(record.TypePause, e.Head.Time), ID: p.Id, Duration: time.Duration(e.Head.Time - p.Begin), GC: p.Collected != 0,
		BeganBeforeAttach: p.Inherited != 0,
	}
	if p.Sync != 0 {
		pause.Sync, l.synced = new(time.Duration(p.Sync)), true
	}
	if !pause.BeganBeforeAttach {
		pause.CPU, pause.Wait = new(time.Duration(p.Cpu)), new(time.Duration(p.Wait))
		if f.o.kernel.SeesThrottling() {
			pause.Throttled = new(time.Duration(p.Throttled))
		}
	}
	f.runtime.Explain(e, pause, f)
	f.Emit(pause)
	f.threads.pauseWork.add(pause)
	if e.Totals.Count <= l.seen.Count {
		return // It was counted from BPF's totals.
	}
	if pause.GC && p.Collected == 0 {
		l.otherGCCount, l.otherGCTotal = l.otherGCCount+1, l.otherGCTotal+pause.Duration
	}
	l.seen = e.Totals
	l.durations.Add(pause.Duration)
}

// start chooses the first source.
func (l *pauseLedger) start(f *follower) {
	l.probed, l.counters = f.probes.enabled(kernel.GroupPauses), f.sampler.totals.Pauses
	if f.sampler.fromZero {
		l.counters = &record.Pauses{}
	}
}

// follow changes the source after the probes have come or gone. In a storm many pauses
// fit between any two readings, so the count goes on from where BPF's leaves the JVM's.
func (l *pauseLedger) follow(f *follower, before runtimes.Totals) {
	probed := f.probes.enabled(kernel.GroupPauses)
	switch {
	case probed == l.probed:
	case probed:
		l.settle(f, f.runtime.Totals(), false)
		l.seen = f.watch.State.Pauses
		l.settled = l.seen
	default:
		l.settleProbed(f, true)
		if l.counters != nil && before.Pauses != nil {
			l.counters = &record.Pauses{Count: l.counters.Count + int64(l.seen.Count-l.probedFrom), Total: before.Pauses.Total, Sync: before.Pauses.Sync}
		}
	}
	if probed != l.probed {
		l.probed, l.probedFrom = probed, l.seen.Count
	}
}

// settle moves what has happened into the interval. If events were lost, the
// latest one may not have the latest totals.
func (l *pauseLedger) settle(f *follower, totals runtimes.Totals, lost bool) {
	if l.probed {
		l.settleProbed(f, lost)
		return
	}
	now, was := totals.Pauses, l.counters
	if now == nil {
		return
	}
	if was == nil {
		l.counters = now
		return
	}
	l.counters = &record.Pauses{Count: max(now.Count, was.Count), Total: now.Total, Sync: now.Sync}
	p := l.open()
	p.Count += max(0, now.Count-was.Count)
	p.Total += max(0, now.Total-was.Total)
	aggregate.Sum(&p.Sync, new(max(0, record.Value(now.Sync)-record.Value(was.Sync))))
}

func (l *pauseLedger) settleProbed(f *follower, lost bool) {
	p, state := l.open(), f.watch.State
	longest := time.Duration(atomic.SwapUint64(&state.LongestPause, 0))
	if lost {
		l.seen = state.Pauses
		p.Max = new(max(record.Value(p.Max), longest))
	}
	now, was := l.seen, l.settled
	p.Count += int64(now.Count - was.Count)
	p.Total += time.Duration(now.Duration - was.Duration)
	if l.synced || now.Sync > 0 {
		aggregate.Sum(&p.Sync, new(time.Duration(now.Sync-was.Sync)))
	}
	aggregate.Sum(&p.GCCount, new(int64(now.GcCount-was.GcCount)+l.otherGCCount))
	aggregate.Sum(&p.GCTotal, new(time.Duration(now.GcDuration-was.GcDuration)+l.otherGCTotal))
	if f.o.kernel.SeesThrottling() {
		aggregate.Sum(&p.Throttled, new(time.Duration(now.Throttled-was.Throttled)))
	}
	l.settled, l.otherGCCount, l.otherGCTotal = now, 0, 0
	if p.Count == 0 {
		p.Max = nil
	}
}

func (l *pauseLedger) open() *record.Pauses {
	if l.period == nil {
		l.period = &record.Pauses{}
	}
	return l.period
}

// take ends the interval. It returns nil if nothing is known of pauses.
func (l *pauseLedger) take(f *follower, totals runtimes.Totals, at time.Duration, lost, gone bool) *record.Pauses {
	l.settle(f, totals, lost)
	p := l.period
	if p == nil {
		return nil
	}
	l.durations.Describe(p)
	l.period, l.durations = nil, aggregate.Distribution{}
	if totals.PausesUnknown {
		return nil
	}
	// The safepoint at a JVM's exit never ends.
	if current := f.watch.State.Pause; !gone && current.Begin != 0 && time.Duration(current.Begin) < at {
		p.Ongoing, p.OngoingOperation = at-time.Duration(current.Begin), f.runtime.Operation(&current)
		p.OngoingStopped = current.Sync != 0
	} else if !gone {
		p.Ongoing = totals.StoppedFor
	}
	return p
}

// pauseWork is the time at safepoints since the thread that works in them was last
// counted. The Serial collector has no threads of its own, so that one's CPU time is
// divided between the gc role and its own by these.
type pauseWork struct{ gc, other time.Duration }

func (w *pauseWork) add(p *record.Pause) {
	if work := max(0, p.Duration-record.Value(p.Sync)); p.GC {
		w.gc += work
	} else {
		w.other += work
	}
}

// takeGC returns the part of cpu that went to collections.
func (w *pauseWork) takeGC(cpu time.Duration, collecting bool) time.Duration {
	gc, other := w.gc, w.other
	if *w = (pauseWork{}); collecting {
		gc += cpu
	}
	if gc == 0 {
		return 0
	}
	return min(gc, time.Duration(float64(cpu)*(float64(gc)/float64(gc+other))))
}
