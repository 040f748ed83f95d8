package omr

import (
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
)

const (
	increment         = kernel.BPFOmrTriggerOMR_INCREMENT
	concurrent        = kernel.BPFOmrTriggerOMR_CONCURRENT
	allocationFailure = kernel.BPFOmrTriggerOMR_ALLOCATION_FAILURE
	system            = kernel.BPFOmrTriggerOMR_SYSTEM
)

// collectors is indexed by enum omr_collector. The first two have the names of
// OpenJ9's MXBeans. The balanced policy's event does not say which of its beans
// an increment belongs to.
var collectors = [kernel.BPFOmrCollectorOMR_COLLECTORS]record.Collector{
	kernel.BPFOmrCollectorOMR_SCAVENGE: {Name: "scavenge", Kind: record.GCYoung},
	kernel.BPFOmrCollectorOMR_GLOBAL:   {Name: "global", Kind: record.GCFull},
	kernel.BPFOmrCollectorOMR_BALANCED: {Name: "increment", Kind: record.GCYoung},
}

// causes names the J9MMCONSTANT_*_GC_* codes, other than the default of 0.
var causes = map[uint32]string{
	1:  "explicit not aggressive",
	2:  "rasdump",
	3:  "explicit",
	4:  "native out of memory",
	5:  "allocation failure (aggressive)",
	6:  "percolate",
	7:  "percolate (aggressive)",
	8:  "excessive collection",
	9:  "percolate (unloading classes)",
	10: "percolate (critical regions)",
	11: "percolate (aborted scavenge)",
	12: "vm idle",
	13: "complete concurrent cycle",
	14: "prepare for checkpoint",
}

// operations names a pause after the event that began it.
var operations = map[kernel.BPFOmrTrigger]string{
	allocationFailure: "AllocationFailure",
	system:            "SystemGC",
	concurrent:        "ConcurrentCollection",
	increment:         "Increment",
}

func cause(c *kernel.BPFOmrCollection) string {
	if c.Code != 0 {
		return causes[c.Code]
	}
	switch kernel.BPFOmrTrigger(c.Trigger) {
	case allocationFailure:
		return "allocation failure"
	case concurrent:
		return "concurrent mark complete"
	case increment:
		return "allocation taxation"
	}
	return ""
}

// collection makes the record of an event, which BPF has validated. Of several
// collections between two listeners, the first has what was allocated and the
// last has the pools.
func collection(e *kernel.BPFOmrEvent, meta record.Meta) *record.GC {
	c := &e.Collection
	gc := &record.GC{
		Meta: meta, ID: e.Id, Collector: collectors[c.Collector].Name, Kind: collectors[c.Collector].Kind,
		PauseID: e.PauseId, Cause: cause(c), Duration: new(time.Duration(e.Head.Time - c.Begin)),
	}
	if c.Allocated >= 0 {
		gc.AllocatedBytes = new(c.Allocated)
	}
	if c.Earlier == 0 {
		gc.TLAB = threadLocalHeaps(&e.Start)
	}
	if !filled(&e.After) {
		return gc
	}
	// The count at the start leaves out entries that threads have yet to hand in.
	gc.RememberedSet = new(int64(e.After.Remembered))
	before := spaces(&e.Start.Heap)
	for i, after := range spaces(&e.After) {
		if before[i].present || after.present {
			gc.Pools = append(gc.Pools, record.GCPool{
				Name: after.name, Type: record.PoolHeap, BeforeBytes: before[i].used, AfterBytes: after.used, CommittedBytes: after.committed,
			})
		}
	}
	return gc
}

func threadLocalHeaps(s *kernel.BPFOmrStart) *record.TLAB {
	const most = 1 << 52
	if all := s.TlhCount | s.TlhBytes | s.OtherCount | s.OtherBytes; all == 0 || all >= most {
		return nil
	}
	return &record.TLAB{
		Bytes: new(int64(s.TlhBytes)), Refills: new(int64(s.TlhCount)),
		OutsideCount: new(int64(s.OtherCount)), OutsideBytes: new(int64(s.OtherBytes)),
	}
}

func filled(h *kernel.BPFOmrHeap) bool { return h.Nursery.Total+h.Tenure.Total > 0 }

type space struct {
	name            string
	used, committed int64
	present         bool
}

// spaces takes the large object area out of tenure, so that pools add up.
func spaces(h *kernel.BPFOmrHeap) [4]space {
	of := func(name string, s kernel.BPFOmrSpace, present bool) space {
		return space{name, int64(s.Total - s.Free), int64(s.Total), present}
	}
	tenure := h.Tenure
	if h.LoaEnabled != 0 {
		tenure.Free, tenure.Total = tenure.Free-h.Loa.Free, tenure.Total-h.Loa.Total
	}
	return [...]space{
		of("nursery", h.Nursery, h.Nursery.Total > 0),
		of("tenure", tenure, true),
		of("loa", h.Loa, h.LoaEnabled != 0),
		of("immortal", h.Immortal, h.Immortal.Total > 0),
	}
}

// heapAfter is the heap as a collection left it.
func heapAfter(h *kernel.BPFOmrHeap) *record.Heap {
	heap := &record.Heap{UsedBytes: new(int64), CommittedBytes: new(int64)}
	for _, s := range spaces(h) {
		if s.present {
			heap.Pools = append(heap.Pools, record.HeapPool{Name: s.name, Type: record.PoolHeap, UsedBytes: s.used, CommittedBytes: new(s.committed)})
			*heap.UsedBytes += s.used
			*heap.CommittedBytes += s.committed
		}
	}
	return heap
}
