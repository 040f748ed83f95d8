package probes

import (
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/kernel"
	"jvmsight/internal/runtimes"
)

// The JVM calls these for Flight Recorder, whether or not that is on (gc/shared/allocTracer.cpp).
// JDK 8 appends "_event" to their names.
var allocationFeature = feature{
	name: runtimes.AllocationProbes, program: kernel.AllocationProbes,
	sites: firstOf(allocationSites(""), allocationSites("_event")),
	layout: func(r *vm.Reader, l *kernel.BPFHotspotLayout) {
		l.AllocatedBytes, l.Tlab = offset(r, vm.ThreadAllocated), offset(r, vm.ThreadTLAB)
	},
	newDecoder: newSilent,
}

func allocationSites(suffix string) search {
	return allOf(
		method(kernel.BPFSiteKindSITE_NEW_TLAB, "AllocTracer", "send_allocation_in_new_tlab"+suffix, 0, 3, 4, 2),
		method(kernel.BPFSiteKindSITE_OUTSIDE_TLAB, "AllocTracer", "send_allocation_outside_tlab"+suffix, 0, 2, 3))
}
