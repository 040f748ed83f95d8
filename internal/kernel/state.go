package kernel

import (
	"math"
	"strconv"
	"sync/atomic"
	"time"

	"jvmsight/internal/proc"
)

// Counters are one JVM's totals since it was first watched.
type Counters struct {
	Pauses PauseTotals
	// Lost counts the events that did not fit the ring buffer or were not taken in time,
	// and UntrackedThreads the threads past MaxThreads.
	Lost, UntrackedThreads int64
	// Throttled is the wall time for which a CPU quota has held the JVM back.
	Throttled time.Duration
	// Stalls is by BPFStallKind.
	Stalls [BPFStallKindSTALL_KINDS]StallTotals
}

// StallTotals sums the stalls of one kind that the probes have seen.
type StallTotals struct {
	Count int64
	Total time.Duration
}

// Counters reads the totals. Throttling that is not over counts up to at.
func (w *Watch) Counters(at time.Duration) Counters {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.state
	throttled := time.Duration(s.ThrottledTotal)
	if since := time.Duration(s.ThrottledSince); since != 0 {
		throttled = time.Duration(s.ThrottledBefore) + max(0, at-since)
	}
	c := Counters{Pauses: s.Pauses.decode(), Lost: int64(w.dropped + s.Lost), UntrackedThreads: int64(s.UntrackedThreads), Throttled: throttled}
	for i, stalls := range s.Stalls {
		c.Stalls[i] = StallTotals{int64(stalls.Count), time.Duration(stalls.Duration)}
	}
	return c
}

// TakeLongestPause returns the longest pause that ended since the last call.
func (w *Watch) TakeLongestPause() time.Duration {
	return time.Duration(atomic.SwapUint64(&w.state.LongestPause, 0))
}

// CurrentPause returns the pause in progress. Its Begin is 0 between pauses.
func (w *Watch) CurrentPause() BPFPause { return w.state.Pause }

// InPause reports whether a pause is in progress.
func (w *Watch) InPause() bool { return atomic.LoadUint64(&w.state.Pause.Begin) != 0 }

// OnOurClock turns a reading of the process's monotonic clock into one of Now.
func (w *Watch) OnOurClock(at time.Duration) time.Duration {
	return at - proc.ClockOffset(strconv.Itoa(w.pid))
}

// AbandonPause forgets a pause in progress, once the probe that would end it is detached.
// No pause is adopted after that, since the JVM's counters will have counted it.
func (w *Watch) AbandonPause() {
	atomic.StoreUint64(&w.state.Pause.Begin, 0)
	atomic.CompareAndSwapUint64(&w.state.Pause.Id, 0, 1)
}

// AdoptPause has BPF end, like any other, a pause that began before the probes for
// pauses were attached, which they must be by now. stillOn asks the JVM whether the
// pause goes on, and must turn false before the JVM passes the probe at its end.
func (w *Watch) AdoptPause(begin time.Duration, operationType uint64, requesterTID uint32, stillOn func() bool) {
	pause := &w.state.Pause
	first := atomic.CompareAndSwapUint64(&pause.Id, 0, 1) // The id is 0 until BPF has seen a pause begin.
	if !first {
		return
	}
	pause.OperationType, pause.RequesterTid, pause.Inherited = operationType, requesterTID, 1
	adopted := atomic.CompareAndSwapUint64(&pause.Begin, 0, uint64(begin))
	if adopted && !stillOn() {
		atomic.CompareAndSwapUint64(&pause.Begin, uint64(begin), 0)
	}
}

// SetHotSpot tells BPF where things are in a HotSpot JVM, as far as that is known yet.
// stopFlag is the address of the safepoint state, and managers those of the GCMemoryManagers.
func (w *Watch) SetHotSpot(layout BPFHotspotLayout, stopFlag uint64, managers []uint64) {
	w.state.Hotspot, w.state.StopFlag = layout, stopFlag
	for i := range min(len(managers), len(w.state.Stats)) {
		w.state.Stats[i].Manager = managers[i]
	}
}

// SetCounters tells BPF where the JVM counts its pauses, and what it has counted.
func (w *Watch) SetCounters(counters BPFCountedPauses) { w.state.Counted = counters }

// CountPauses has BPF make pauses of those counters, at the switches of the thread that runs them.
func (w *Watch) CountPauses(thread Thread, counters BPFCountedPauses) {
	const tidBits = 22 // thread_key in bpf/maps.h
	counters.Since, counters.OffCpu, counters.Unsure = uint64(Now()), math.MaxUint64, cBool(counters.Seen.Count > 0)
	w.SetCounters(counters)
	atomic.StoreUint64(&w.state.CountedTid, thread.Key%(1<<tidBits))
}

// HotSpotCounters returns the JVM's counters as BPF last copied them.
func (w *Watch) HotSpotCounters() [BPFCounterIndexCOUNTER_COUNT]uint64 { return w.state.Counters }

// SetOMR tells BPF which of OMR's optional sites it can count on.
func (w *Watch) SetOMR(hasCollectSite, hasStopSites bool) {
	w.state.Omr.HasCollectSite, w.state.Omr.HasStopSites = cBool(hasCollectSite), cBool(hasStopSites)
}

// OMR returns what the probes of OMR have counted, and the collection in progress.
func (w *Watch) OMR() BPFOmrState { return w.state.Omr }

func cBool(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}
