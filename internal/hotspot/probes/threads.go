package probes

import (
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// ThreadProbes names the feature that sees the threads that live only between two samples.
const ThreadProbes = "thread"

var threadFeature = feature{
	name: ThreadProbes,
	sites: allOf(
		method(kernel.BPFSiteKindSITE_THREAD_NAME, "os", "set_native_thread_name", 0),
		method(kernel.BPFSiteKindSITE_THREAD_RETIRE, "ThreadService", "remove_thread", 0),
		firstOf(entries(kernel.BPFSiteKindSITE_EXITING, "_Z11before_exitP10JavaThread", false), nothing)),
	layout: func(r *vm.Reader, l *kernel.BPFHotspotLayout) {
		threadIDLayout(r, l)
		l.AllocatedBytes, l.Tlab = offset(r, vm.ThreadAllocated), offset(r, vm.ThreadTLAB)
		if r.Has(vm.FirstThread) {
			l.ThreadList, l.NextThread = r.Addr(vm.FirstThread), offset(r, vm.ThreadNext)
		} else {
			l.ThreadList, l.ListLength, l.ListElements = r.Addr(vm.ThreadsList), offset(r, vm.ThreadsListSize), uint32(r.Offset(vm.ThreadsListArray))
		}
	},
	newDecoder: func(*Set) decoder { return &threads{} },
}

// threads adds the allocation of threads that can no longer be read.
type threads struct {
	// atExit is by local tid, as BPF read it when the JVM began to exit.
	atExit map[uint32]int64
}

func (d *threads) decode(e kernel.Event, _ *record.Pause) {
	if !e.Exiting() {
		return
	}
	exiting := kernel.As[kernel.BPFExitingEvent](e)
	d.atExit = map[uint32]int64{}
	for _, t := range exiting.Threads[:min(exiting.Count, uint64(len(exiting.Threads)))] {
		d.atExit[uint32(t.LocalTid)] = int64(t.Allocated)
	}
}

func (d *threads) inspect(t *runtimes.Thread) {
	bytes, known := d.atExit[t.LocalTID]
	if t.Retirements > 0 {
		bytes, known = t.RetiredBytes, true
	}
	if known {
		t.Allocated, t.AllocationKnown = max(t.Allocated, bytes), true
	}
}
