package account

import (
	"slices"

	"jvmsight/internal/record"
)

// recentCollections is how many collections the retained figure looks back over. Young
// collections leave old garbage behind, and cycles what was allocated while they ran.
const recentCollections = 5

// afterGC follows what collections leave in the heap.
type afterGC struct {
	// pools is what the latest collection left in each memory pool, less what has been freed since.
	pools     map[string]int64
	recent    []int64 // the totals of the last few collections, the latest last
	sawRecord bool    // in this interval
}

func (a *afterGC) add(gc *record.GC) {
	if _, _, ok := gc.HeapBytes(); !ok || gc.Kind == record.GCCyclePause {
		return
	}
	a.sawRecord, a.pools = true, map[string]int64{}
	for _, pool := range gc.Pools {
		if pool.Type == record.PoolHeap {
			a.pools[pool.Name] = pool.AfterBytes
		}
	}
	if gc.Kind == record.GCFull {
		a.recent = nil
	}
	a.recent = append(a.recent[max(0, len(a.recent)-recentCollections+1):], a.total())
}

func (a *afterGC) total() (bytes int64) {
	for _, n := range a.pools {
		bytes += n
	}
	return bytes
}

// fill takes the JVM's own account of its last collection, which may be nil. That
// stands in for a collection from before the attach, or while the probes are out.
func (a *afterGC) fill(heap *record.Heap, last *record.GC, paused bool) {
	if last != nil && !a.sawRecord {
		a.add(last)
	}
	a.sawRecord = false
	if a.recent == nil {
		return
	}
	// Memory is also freed where no collection ends, as in G1's remark pause. In a pause the pools are changing.
	for _, pool := range heap.Pools {
		if was, ok := a.pools[pool.Name]; ok && !paused {
			a.pools[pool.Name] = min(was, pool.UsedBytes)
		}
	}
	a.recent[len(a.recent)-1] = a.total()
	heap.AfterGCBytes, heap.RetainedBytes = new(a.total()), new(slices.Min(a.recent))
}
