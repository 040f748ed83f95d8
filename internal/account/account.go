// Package account keeps the sums for one JVM and makes its samples. It takes plain
// values and a clock, gives records, and makes no system call.
package account

import (
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// Clock reads the kernel's clock, and turns its times into wall time.
type Clock interface {
	Now() time.Duration
	Wall(at time.Duration) time.Time
}

// Config is what an Account needs to know of its JVM.
type Config struct {
	PID    int
	Clock  Clock
	Events record.Events
	// Inspect is the runtime's method of that name.
	Inspect func([]*runtimes.Thread)
	// Looking is nil for a runtime whose threads' states cannot be read.
	Looking        runtimes.Looking
	SeesThrottling bool
	// CPUBefore is the process's CPU time at the attach, if known.
	CPUBefore *time.Duration
	// Started is when the process started, if known.
	Started time.Time
}

// Account is the sums of one JVM. It is for one goroutine.
type Account struct {
	Threads     *Threads
	cfg         Config
	pauses      pauses
	collections collections
	afterGC     afterGC
	totals      totals
	loads       loads
	trouble     trouble
	events      []record.Record
	exitMemory  *record.ProcessMemory

	// These are as of the last sample, and count from the attach.
	at, cpu, throttled               time.Duration
	kernelLost, untracked, allocated int64
	// lost counts the events lost outside the kernel since then.
	lost int64
}

// New starts the first interval. It uses the moment and the limits of the snapshot.
func New(cfg Config, start Snapshot) *Account {
	a := &Account{cfg: cfg, at: start.At, pauses: pauses{seesThrottling: cfg.SeesThrottling, attachedAt: start.At, countedUntil: start.At}}
	a.totals.collectors = map[string]record.Collector{}
	a.trouble.shortages = map[record.ShortageKind]int64{}
	a.Threads = newThreads(cfg.Clock, cfg.Inspect, a.emitThread)
	a.Threads.looks = newLooks(cfg.Looking, start.At)
	a.loads.fill(&record.CPU{}, 0, &start)
	return a
}

// SetBaseline gives the totals to count from, which are nil for a JVM that had not
// initialised, and says whether pauses are probed. PauseProbesAttached may have said so already.
func (a *Account) SetBaseline(base *runtimes.Totals, probed bool) {
	if base == nil {
		base = &runtimes.Totals{Pauses: &record.Pauses{}, Classes: &record.Classes{Time: &record.ClassTimes{}}}
	}
	a.totals.fill(&record.Period{}, base)
	a.afterGC.fill(&record.Heap{}, base.LastGC, true)
	a.pauses.probed, a.pauses.fromJVM = probed || a.pauses.probed && !a.pauses.hasBaseline, base.Pauses
	if base.Pauses != nil && base.Ongoing.Begin != 0 {
		// The JVM counted this pause as it began, and will add its time as it ends.
		a.pauses.fromJVM = &record.Pauses{Count: base.Pauses.Count - 1, Total: base.Pauses.Total, Sync: base.Pauses.Sync}
	}
	a.pauses.attachedInPause, a.pauses.hasBaseline = base.Ongoing.Begin != 0, true
}

// Meta returns the head of a record about a time on the kernel's clock.
func (a *Account) Meta(t record.Type, at time.Duration) record.Meta {
	return record.Meta{Type: t, Time: a.cfg.Clock.Wall(at), PID: a.cfg.PID}
}

// Emit keeps an event for the next Flush.
func (a *Account) Emit(r record.Record) { a.events = append(a.events, r) }

// Lose counts a lost event towards the next sample.
func (a *Account) Lose() { a.lost++ }

func (a *Account) emitThread(t record.Type, at time.Duration, ref record.ThreadRef, cpu *time.Duration) {
	if a.cfg.Events[t] {
		a.Emit(&record.ThreadEvent{Meta: a.Meta(t, at), ThreadRef: ref, CPU: cpu})
	}
}

// AddPause counts and emits a pause, once explain has added the runtime's part to its record.
func (a *Account) AddPause(p kernel.Pause, explain func(*record.Pause)) {
	r := &record.Pause{Meta: a.Meta(record.TypePause, p.End), ID: p.ID, Duration: p.End - p.Begin, GC: p.Collected, BeganBeforeAttach: p.Inherited}
	if p.Sync != 0 {
		r.Sync = new(p.Sync)
	}
	if p.Inherited {
		r.BeforeAttach = min(gain(a.pauses.attachedAt, p.Begin), r.Duration)
	} else {
		r.CPU, r.Wait = new(p.CPU), new(p.Wait)
		r.WriteWait, r.FaultWait = min(p.WriteWait, r.Duration), min(p.FaultWait, r.Duration)
		if a.cfg.SeesThrottling {
			r.Throttled = new(p.Throttled)
		}
	}
	explain(r)
	a.Emit(r)
	a.Threads.pauseWork.add(r)
	a.pauses.add(p, r)
}

// AddUnfinishedPause counts and emits the pause that the JVM died in, if there is one.
func (a *Account) AddUnfinishedPause(p runtimes.OngoingPause, death time.Duration) {
	if p.Begin == 0 || p.Begin >= death {
		return
	}
	before := gain(a.pauses.attachedAt, p.Begin)
	r := &record.Pause{
		Meta: a.Meta(record.TypePause, death), ID: uint64(a.pauses.latest.Count) + 1, Duration: death - p.Begin, Operation: p.Operation, GC: p.GC,
		BeganBeforeAttach: before > 0, BeforeAttach: before, Unfinished: true,
	}
	if !p.Stopped {
		r.Sync = new(r.Duration)
	}
	a.Emit(r)
	a.pauses.addUnfinished(r)
}

// Flush ends a batch of threads and events, and returns its records. It also returns
// true to be called again soon, unless this is the last call.
func (a *Account) Flush(last bool) (events []record.Record, waiting bool) {
	waiting = a.Threads.flush(last)
	if a.Threads.updated && a.Threads.allocationKnown {
		a.collections.addAllocated(a.cfg.Clock.Wall(a.cfg.Clock.Now()), a.Threads.allocated)
	}
	events, a.events = a.events, nil
	for _, r := range events {
		if gc, ok := r.(*record.GC); ok {
			a.collections.add(gc)
			a.afterGC.add(gc)
		}
	}
	return events, waiting
}
