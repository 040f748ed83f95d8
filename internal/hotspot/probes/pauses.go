package probes

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

var pauseFeature = feature{
	name: runtimes.PauseProbes, stopsWorld: true, capability: record.CapPauses,
	sites: allOf(
		firstOf(
			usdt(kernel.BPFSiteKindSITE_PAUSE_BEGIN, "hs_private", "safepoint__begin"),
			method(kernel.BPFSiteKindSITE_PAUSE_BEGIN, "RuntimeService", "record_safepoint_begin")),
		// From JDK 13 on the JVM logs between releasing the threads and these calls,
		// but passes them the times, which the USDT probe does not have.
		firstOf(
			entries(kernel.BPFSiteKindSITE_PAUSE_END, "_ZN14RuntimeService20record_safepoint_endEl", false, 0),
			usdt(kernel.BPFSiteKindSITE_PAUSE_END, "hs_private", "safepoint__end"),
			method(kernel.BPFSiteKindSITE_PAUSE_END, "RuntimeService", "record_safepoint_end")),
		// Symbols name the operation from the pause's start and as the log does. The
		// USDT probe comes after the threads have stopped, and has other names on Shenandoah.
		firstOf(
			entries(kernel.BPFSiteKindSITE_PAUSE_SYNCED, "_ZN14RuntimeService29record_safepoint_synchronizedEl", false, 0),
			method(kernel.BPFSiteKindSITE_PAUSE_SYNCED, "RuntimeService", "record_safepoint_synchronized"),
			usdt(kernel.BPFSiteKindSITE_OPERATION, "hotspot", "vmops__begin", 0),
			nothing)),
	layout: func(r *vm.Reader, l *kernel.BPFHotspotLayout) {
		threadIDLayout(r, l)
		l.PauseTimer, l.ClockOrigin = optionalAddr(r, vm.SafepointTimer), optionalAddr(r, vm.ClockOrigin)
		if r.Has(vm.SafepointSynced, vm.SafepointEnd, vm.SafepointCleanup) {
			l.SyncedAt, l.EndedAt = r.Addr(vm.SafepointSynced), r.Addr(vm.SafepointEnd)
		}
		try := r.CachedReader()
		if slot, current := try.OperationTypeSlot(), try.Addr(vm.CurrentOperation); try.Err() == nil {
			l.OperationType, l.CurrentOperation = uint16(slot), current
		}
	},
	newDecoder: func(s *Set) decoder {
		s.pauses = &pauses{Set: s, names: map[uint64]string{}}
		return s.pauses
	},
}

const (
	maxOperations = 256
	// noOperation is the log's name for the periodic safepoint of JDK 8 and 11.
	noOperation = "no vm operation"
	// VMThread is the name of the thread that runs pauses.
	VMThread = "VM Thread"
)

// gcOperations start the names of the operations that are part of collecting
// garbage, some of which end no collection (runtime/vmOperation.hpp).
var gcOperations = []string{
	"G1", "CGC_", "CMS_", "GenCollect", "Serial", "Parallel", "CollectFor", "Shenandoah", "ZOperation", "ZMark", "ZRelocate", "XMark", "XRelocate",
}

func collects(operation string) bool {
	return slices.ContainsFunc(gcOperations, func(prefix string) bool { return strings.HasPrefix(operation, prefix) })
}

type pauses struct {
	*Set
	// table is kept because the last pauses are named after the JVM has gone.
	table []uint64
	names map[uint64]string // by the address of the operation's type method, or of the name
	// A pause that had begun before the probes were in: when, and the JVM's counter
	// then. earlyBegin is 0 if there was none, or it is over.
	earlyBegin time.Duration
	earlyCount uint64
}

func (p *pauses) start(r *vm.Reader) { p.table = r.JVM.Reader().OperationNames() }

func (p *pauses) decode(e kernel.Event, pause *record.Pause) {
	if pause == nil {
		return
	}
	state := &kernel.As[kernel.BPFPauseEvent](e).Pause
	pause.Operation = p.operation(state)
	pause.GC = pause.GC || collects(pause.Operation)
	if p.counting { // BPF learns of such a pause when some or all of it is over.
		pause.CPU, pause.Wait = nil, nil
	}
	if state.RequesterTid != 0 {
		pause.RequestedBy = p.out.LocalThread(state.RequesterTid)
	}
}

// operation names the operation of a pause as the safepoint log does.
func (p *pauses) operation(pause *kernel.BPFPause) string {
	key := cmp.Or(pause.OperationName, pause.OperationType)
	name, known := p.names[key]
	switch {
	case known:
		return name
	case key == 0 && p.layout.CurrentOperation != 0:
		return noOperation
	case key == pause.OperationName:
		name = p.lib.Text(key)
	case p.table == nil:
		return ""
	default:
		if index, err := p.lib.Call(key, 0); err == nil && int(uint32(index)) < len(p.table) {
			name = p.lib.Text(p.table[uint32(index)])
		}
	}
	if name == "None" { // The safepoint at which the JVM halts.
		name = ""
	}
	if len(p.names) < maxOperations {
		p.names[key] = name
	}
	return name
}

// inspect divides the VM thread's time: the Serial collector has no threads of its own.
func (p *pauses) inspect(t *runtimes.Thread) {
	t.RunsPauses = !t.AllocationKnown && cmp.Or(t.Name, t.Comm) == VMThread
	if t.RunsPauses && p.watch != nil {
		pause := p.watch.CurrentPause()
		t.Collecting = pause.Begin != 0 && (pause.Collected != 0 || collects(p.operation(&pause)))
	}
}

func (p *pauses) hasTotals() bool { return p.counters != nil }

func (p *pauses) addTotals(t *runtimes.Totals) {
	if pause := p.watch.CurrentPause(); pause.Begin != 0 {
		operation := p.operation(&pause)
		t.Ongoing = runtimes.OngoingPause{Begin: time.Duration(pause.Begin), Operation: operation, Stopped: pause.Sync != 0, GC: pause.Collected != 0 || collects(operation)}
	} else if p.earlyBegin != 0 && p.earlyPauseLasts() {
		t.Ongoing.Begin = p.earlyBegin
	} else {
		p.earlyBegin = 0
	}
}

// IsExitPause reports whether a pause that never ended can be the one in which a JVM
// halts (VM_Exit in runtime/vmOperations.cpp, and the end of VMThread::run). That one
// may have no name, and waits about 300 ms for threads in native code. exiting says
// that the thread probes saw the JVM begin to exit.
func (s *Set) IsExitPause(p runtimes.OngoingPause, exiting bool) bool {
	long := kernel.Now()-p.Begin >= time.Second
	switch {
	case long && !p.Stopped && s.lib.Symbols.HasSymtab: // A thread held the exit up, so it never came.
		return false
	case exiting, p.Operation == "Exit", p.Operation == "Halt":
		return true
	}
	return !long && !s.watch.Enabled(ThreadProbes) && (p.Operation == "" || p.Operation == noOperation)
}

// Attached looks for a pause in progress, and hands it to BPF to be ended like any other.
func (s *Set) Attached() {
	if s.jvm == nil {
		return
	}
	p, r := s.pauses, s.jvm.Reader()
	p.earlyCount = r.Load(vm.SafepointCounter)
	if r.Load(vm.SafepointState) == 0 {
		return
	}
	// JDK 8 and 11 keep no time, so there the pause is counted from the attach.
	p.earlyBegin = kernel.Now()
	if r.Has(vm.SafepointBegin) {
		if at := time.Duration(r.Load(vm.SafepointBegin)); at > 0 {
			p.earlyBegin = min(p.earlyBegin, s.watch.OnOurClock(at))
		}
	}
	if s.watch.Enabled(runtimes.PauseProbes) {
		operation := vm.Operation(r.Load(vm.CurrentOperation))
		s.watch.AdoptPause(p.earlyBegin, operation.Type(r), operation.Requester(r).TID(r), p.earlyPauseLasts)
	}
}

// earlyPauseLasts relies on the JVM clearing its state before it passes the probe at
// the end, and on the counter rising by one within a pause (runtime/safepoint.cpp).
func (p *pauses) earlyPauseLasts() bool {
	r := p.jvm.Reader()
	return r.Load(vm.SafepointState) != 0 && r.Load(vm.SafepointCounter)-p.earlyCount <= 1
}
