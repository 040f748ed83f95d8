package account

import (
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// pauses keeps the pause figures of the current interval. They come from BPF's
// totals or, while there are no probes, from the JVM's counters.
type pauses struct {
	probed, seesThrottling bool
	// latest is BPF's totals as of the latest event, and counted those already in an interval.
	latest, counted kernel.PauseTotals
	fromJVM         *record.Pauses     // the JVM's counters, as already counted
	probedFrom      kernel.PauseTotals // BPF's totals when it became the source
	// straddling is the start of a pause that was going on then. BPF will not see it end.
	straddling time.Duration
	// BPF knows a pause for GC only if a collection ended in it.
	otherGCCount int64
	otherGCTotal time.Duration
	hasSync      bool // pauses come with their time to safepoint

	attachedAt  time.Duration
	hasBaseline bool
	// attachedInPause says that the JVM's counters may gain time from before the attach.
	attachedInPause bool
	total           time.Duration // of the intervals so far
	// countedUntil is when the JVM's counters were last looked at, or the probes went out.
	countedUntil time.Duration

	unobserved time.Duration  // in this interval
	interval   *record.Pauses // nil while nothing is known of it
	durations  aggregate.Distribution
}

func (p *pauses) add(pause kernel.Pause, r *record.Pause) {
	p.hasSync = p.hasSync || pause.Sync != 0
	if pause.Totals.Count <= p.latest.Count {
		return // It was counted from BPF's totals.
	}
	if r.GC && !pause.Collected {
		p.otherGCCount++
		p.otherGCTotal += r.SinceAttach(r.Duration)
	}
	// BPF's totals have the whole pause.
	p.counted.Total += r.BeforeAttach
	p.counted.Sync += min(r.BeforeAttach, pause.Sync)
	if pause.Collected {
		p.counted.GCTotal += r.BeforeAttach
	}
	p.latest = pause.Totals
	p.durations.Add(r.Duration)
}

// addUnfinished counts a pause that is in no total of BPF's.
func (p *pauses) addUnfinished(r *record.Pause) {
	sum := record.Value(p.interval)
	sum.Count++
	sum.Total += r.SinceAttach(r.Duration)
	if r.Sync != nil {
		aggregate.Sum(&sum.Sync, new(r.SinceAttach(*r.Sync)))
	}
	if r.GC {
		p.otherGCCount++
		p.otherGCTotal += r.SinceAttach(r.Duration)
	}
	p.interval = &sum
	p.durations.Add(r.Duration)
}

// PauseProbesAttached makes BPF the source of pauses. It takes the JVM's counters
// and BPF's totals as they are after the attach.
func (a *Account) PauseProbesAttached(fromJVM runtimes.Totals, fromBPF kernel.PauseTotals) {
	p := &a.pauses
	if p.hasBaseline {
		p.countFromJVM(fromJVM.Pauses, a.cfg.Clock.Now())
	}
	p.probed, p.latest, p.counted, p.probedFrom = true, fromBPF, fromBPF, fromBPF
	p.straddling = fromJVM.Ongoing.Begin
}

// countStraddling counts the time that the JVM's counters have gained and BPF's totals have not.
func (p *pauses) countStraddling(fromJVM *record.Pauses, fromBPF kernel.PauseTotals) {
	if p.straddling != 0 && fromJVM != nil && p.fromJVM != nil {
		missed := gain(fromJVM.Total-p.fromJVM.Total, fromBPF.Total-p.probedFrom.Total)
		p.interval.Total += missed
		p.interval.TotalsOnlyTime += missed
		aggregate.Sum(&p.interval.Sync, new(gain(record.Value(fromJVM.Sync)-record.Value(p.fromJVM.Sync), fromBPF.Sync-p.probedFrom.Sync)))
	}
	p.straddling = 0
}

// PauseProbesDetached makes the JVM's counters the source, and takes them as they were
// before the detach. In a storm many pauses fit between any two reads, so the count
// goes on from where BPF's leaves the JVM's.
func (a *Account) PauseProbesDetached(fromJVM *record.Pauses, fromBPF kernel.PauseTotals, longest time.Duration) {
	p := &a.pauses
	p.catchUp(fromBPF, longest)
	p.countStraddling(fromJVM, fromBPF)
	p.probed, p.countedUntil = false, a.cfg.Clock.Now()
	if p.fromJVM != nil && fromJVM != nil {
		p.fromJVM = &record.Pauses{Count: p.fromJVM.Count + fromBPF.Count - p.probedFrom.Count, Total: fromJVM.Total, Sync: fromJVM.Sync}
	} else {
		p.fromJVM = fromJVM
	}
}

// PauseProbesEvicted is PauseProbesDetached for probes that went at some time in this
// interval. The JVM's counters were not read then, so BPF's totals say where they stood.
func (a *Account) PauseProbesEvicted(fromBPF kernel.PauseTotals, longest time.Duration) {
	p := &a.pauses
	var then *record.Pauses
	if was := p.fromJVM; was != nil {
		then = &record.Pauses{Total: was.Total + fromBPF.Total - p.probedFrom.Total, Sync: new(record.Value(was.Sync) + fromBPF.Sync - p.probedFrom.Sync)}
	}
	a.PauseProbesDetached(then, fromBPF, longest)
	p.countedUntil = a.at
}

func (p *pauses) countFromJVM(now *record.Pauses, at time.Duration) {
	was := p.fromJVM
	if now == nil || was == nil {
		p.unobserved += gain(at, p.countedUntil)
	}
	p.countedUntil = at
	if now == nil {
		return
	}
	p.fromJVM = &record.Pauses{Count: max(now.Count, record.Value(was).Count), Total: now.Total, Sync: now.Sync}
	if was == nil {
		return
	}
	sum := record.Value(p.interval)
	count, total, sync := gain(now.Count, was.Count), gain(now.Total, was.Total), gain(record.Value(now.Sync), record.Value(was.Sync))
	if p.attachedInPause {
		room := gain(at-p.attachedAt, p.total+sum.Total)
		total, sync = min(total, room), min(sync, room)
	}
	sum.Count += count
	sum.Total += total
	sum.TotalsOnly += count
	sum.TotalsOnlyTime += total
	aggregate.Sum(&sum.Sync, &sync)
	p.interval = &sum
}

func (p *pauses) countFromEvents() {
	sum, now, was := record.Value(p.interval), p.latest, p.counted
	sum.Count += now.Count - was.Count
	sum.Total += now.Total - was.Total
	if p.hasSync || now.Sync > 0 {
		aggregate.Sum(&sum.Sync, new(now.Sync-was.Sync))
	}
	aggregate.Sum(&sum.GCCount, new(now.GCCount-was.GCCount+p.otherGCCount))
	aggregate.Sum(&sum.GCTotal, new(now.GCTotal-was.GCTotal+p.otherGCTotal))
	if p.seesThrottling {
		aggregate.Sum(&sum.Throttled, new(now.Throttled-was.Throttled))
	}
	p.interval, p.counted, p.otherGCCount, p.otherGCTotal = &sum, now, 0, 0
}

// catchUp counts up to BPF's present totals, for pauses whose events have not been seen.
func (p *pauses) catchUp(now kernel.PauseTotals, longest time.Duration) {
	p.latest = now
	p.countFromEvents()
	if p.interval.Count > 0 {
		p.interval.Max = new(max(record.Value(p.interval.Max), longest))
	}
}

// take ends the interval. It returns nil if nothing is known of pauses.
func (p *pauses) take(s *Snapshot, lost bool) *record.Pauses {
	switch {
	case !p.probed:
		p.countFromJVM(s.Totals.Pauses, s.At)
	case lost:
		p.catchUp(s.Counters.Pauses, s.LongestPause)
	default:
		p.countFromEvents()
	}
	if s.Totals.Ongoing.Begin != p.straddling {
		p.countStraddling(s.Totals.Pauses, s.Counters.Pauses)
	}
	sum, unobserved := p.interval, p.unobserved
	p.unobserved = 0
	if sum == nil {
		return nil
	}
	p.total += sum.Total
	sum.Unobserved = unobserved
	p.durations.Describe(sum)
	sum.DropPartial()
	p.interval, p.durations = nil, aggregate.Distribution{}
	if !s.SeesPauses && sum.Count == 0 {
		return nil
	}
	if ongoing := s.Totals.Ongoing; !s.Gone && ongoing.Begin != 0 && ongoing.Begin < s.At {
		sum.Ongoing, sum.OngoingOperation, sum.OngoingStopped = s.At-ongoing.Begin, ongoing.Operation, ongoing.Stopped
	}
	return sum
}

// pauseWork is the time at safepoints since the thread that works in them was last
// counted. A collector may have no threads of its own, so that one's CPU time is
// divided between the gc role and its own by these.
type pauseWork struct{ gc, other time.Duration }

func (w *pauseWork) add(p *record.Pause) {
	if work := gain(p.Duration, record.Value(p.Sync)); p.GC {
		w.gc += work
	} else {
		w.other += work
	}
}

// takeGC returns the part of cpu that went to collections.
func (w *pauseWork) takeGC(cpu time.Duration, collecting bool) time.Duration {
	gc, other := w.gc, w.other
	*w = pauseWork{}
	if collecting {
		gc += cpu
	}
	if gc == 0 {
		return 0
	}
	return min(gc, time.Duration(float64(cpu)*(float64(gc)/float64(gc+other))))
}
