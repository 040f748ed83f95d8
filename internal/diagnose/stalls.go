package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// Shares are of the period, summed over threads.
const (
	stallShare = 0.01
	// pacingShare is higher, since Shenandoah paces a little by design.
	pacingShare = 0.05
	stallLeast  = 50 * time.Millisecond
	stallLong   = 200 * time.Millisecond
)

func allocationStall(p *record.Period) []scored {
	s := record.Value(p.Stalls)
	var weight float64
	for _, k := range s.Kinds {
		threshold := stallShare
		if k.Kind == record.StallPacing {
			threshold = pacingShare
		}
		weight += units.Share(k.Total, p.Duration) / threshold
	}
	if len(s.Kinds) == 0 || (weight < 1 || s.Total < stallLeast) && record.Value(s.Max) < stallLong {
		return nil
	}
	kind := slices.MaxFunc(s.Kinds, func(a, b record.StallsOfKind) int { return cmp.Compare(a.Total, b.Total) }).Kind
	var thread *record.ThreadRef
	who, atLeast, longest := "Threads", "", units.Phrase(" (longest ", s.Max, units.Duration, ")")
	if t := s.Thread; t != nil {
		thread = &t.ThreadRef
		if t.Count == s.Count {
			who = "Thread " + units.Thread(*thread)
		} else {
			who = "Threads, " + units.Thread(*thread) + " most of all,"
		}
	}
	if s.Partial {
		atLeast = "at least "
	}
	// Stalls come before the collector's CPU time, which is their symptom, and after a quota, which is a cause.
	harm := min(1, 0.7+units.Share(s.Total, p.Duration))
	if throttledFor(p) >= throttledShare {
		harm = throttledFor(p) / 2
	}
	f := finding(record.AllocationStall, harm, thread, fmt.Sprintf("%s had %s%s for %s%s, %s.",
		who, atLeast, units.Plural(s.Count, "allocation stall"), units.Duration(s.Total), longest, stallCause(p, kind)))
	if kind != record.StallGCLocker {
		f = f.of(heapCause)
	}
	return []scored{f}
}

func stallCause(p *record.Period, kind record.StallKind) string {
	if kind == record.StallGCLocker {
		return "waiting for native code to leave JNI critical sections (GCLocker); give code such as zlib smaller arrays or direct buffers"
	}
	waiting := "waiting for the collector to free memory"
	if kind == record.StallPacing {
		waiting = "slowed down by the collector so that it could keep up"
	}
	if throttledFor(p) >= throttledShare {
		return waiting + " while a CPU quota held the JVM back; raise the CPU limit"
	}
	heap := record.Value(p.Heap)
	return waiting + "; " + raiseHeap(p) + ", or allocate less" +
		units.Phrase(" than ", units.PerSecond(heap.AllocatedBytes, p.Duration), units.Bytes, "/s") + units.Prefixed("; ", whatAllocates(p))
}
