package probes

import (
	"time"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
)

// ZGC times a stall as a phase (gc/z/zStat.cpp). In JDK 21 to 23 the older ZGC's names begin with X.
var zStallFeature = feature{
	name: "ZGC stall", capability: record.CapStalls, collectors: []vm.Collector{vm.ZGC},
	sites: allOf(
		firstOf(
			withVariable(entries(kernel.BPFSiteKindSITE_Z_PHASE_END, "_ZNK18ZStatCriticalPhase12register_endEP17ConcurrentGCTimer", false, 0, 2, 3), zStallPhase, ""),
			withVariable(entries(kernel.BPFSiteKindSITE_Z_PHASE_END, "_ZNK18ZStatCriticalPhase12register_endERK", false, 0, 1, 2), zStallPhase, "")),
		firstOf(
			withVariable(entries(kernel.BPFSiteKindSITE_Z_PHASE_END, "_ZNK18XStatCriticalPhase12register_endERK", false, 0, 1, 2), xStallPhase, ""),
			lacks(xStallPhase))),
	newDecoder: func(s *Set) decoder { return stalls{s} },
}

const zStallPhase, xStallPhase = "_ZL29ZCriticalPhaseAllocationStall", "_ZL29XCriticalPhaseAllocationStall"

// Shenandoah paces threads up to JDK 25 (gc/shenandoah/shenandoahPacer.cpp). Every refill of a
// TLAB enters pace_for_alloc, so only its wait is probed, which compilers usually inline.
var shenandoahStallFeature = feature{
	name: "Shenandoah stall", capability: record.CapStalls, collectors: []vm.Collector{vm.Shenandoah},
	sites: allOf(
		firstOf(
			untilUnlock(kernel.BPFSiteKindSITE_ALLOCATION_RESUME, mangled("ShenandoahController", "handle_alloc_failure")),
			untilUnlock(kernel.BPFSiteKindSITE_ALLOCATION_RESUME, mangled("ShenandoahControlThread", "handle_alloc_failure"))),
		firstOf(
			allOf(
				calls(kernel.BPFSiteKindSITE_STALL_BEGIN, paceForAlloc, lock...),
				calls(kernel.BPFSiteKindSITE_PACING_RESUME, paceForAlloc, unlock...)),
			untilUnlock(kernel.BPFSiteKindSITE_PACING_RESUME, mangled("ShenandoahPacer", "wait")),
			lacks(paceForAlloc))),
	newDecoder: newSilent,
}

// Threads wait for the GCLocker to clear up to JDK 24 (gc/shared/gcLocker.cpp).
var lockerStallFeature = feature{
	name: "GCLocker stall", capability: record.CapStalls, collectors: []vm.Collector{vm.Serial, vm.Parallel, vm.CMS, vm.G1, vm.Epsilon},
	sites:      firstOf(lockerWait(lockerStall), lockerWait(lockerStall8), lacks(lockerStall, lockerStall8)),
	newDecoder: newSilent,
}

var (
	paceForAlloc = mangled("ShenandoahPacer", "pace_for_alloc")
	lockerStall  = mangled("GCLocker", "stall_until_clear")
	lockerStall8 = mangled("GC_locker", "stall_until_clear")
	lock         = []string{mangled("Mutex", "lock"), mangled("Monitor", "lock")}
	unlock       = []string{mangled("Mutex", "unlock"), mangled("Monitor", "unlock")}
)

// untilUnlock times a function from its entry until it leaves the monitor on which it waits.
func untilUnlock(resume kernel.BPFSiteKind, function string) search {
	return allOf(entries(kernel.BPFSiteKindSITE_STALL_BEGIN, function, false), calls(resume, function, unlock...))
}

// lockerWait leaves out a call that does not have to wait, as the JVM's log does.
func lockerWait(function string) search {
	return allOf(
		calls(kernel.BPFSiteKindSITE_STALL_WAIT, function, mangled("Monitor", "wait")),
		calls(kernel.BPFSiteKindSITE_GC_LOCKER_RESUME, function, unlock...))
}

// silent is the decoder of a feature whose events another one decodes.
type silent struct{}

func newSilent(*Set) decoder                      { return silent{} }
func (silent) decode(kernel.Event, *record.Pause) {}

// stalls decodes the events of all three features.
type stalls struct{ *Set }

func (s stalls) decode(event kernel.Event, _ *record.Pause) {
	if event.Kind() != kernel.BPFEventKindEVENT_STALL {
		return
	}
	e := kernel.As[kernel.BPFStallEvent](event)
	s.out.Emit(&record.Stall{
		Meta: s.out.Meta(record.TypeStall, event.Time()), Kind: record.StallKinds[e.Kind],
		Duration: time.Duration(e.Duration), Thread: s.out.Thread(e.Tid),
	})
}
