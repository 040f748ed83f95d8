package observe

import (
	"slices"
	"time"

	"jvmsight/internal/record"
)

// Young collections leave old garbage behind, so one alone says little about
// how full the heap is. The least of the last few does.
const (
	recentCollections = 5
	enoughYoung       = 3
)

// collectionLedger derives what takes more than one collection to know.
type collectionLedger struct {
	after   map[string]int64 // each heap pool after the latest collection
	ended   time.Time
	carried int64 // allocated before pauses of a cycle, which do not report it
	left    []int64
	settled bool // left includes a collection of the whole heap
}

// add sets the bytes allocated between the last collection and gc.
func (l *collectionLedger) add(gc *record.GC) {
	_, after, ok := gc.HeapBytes()
	if !ok {
		return
	}
	// A cycle that overlapped another collection has no stretch of its own before it.
	known := l.after != nil && !gc.Time.Add(-record.Value(gc.Duration)).Before(l.ended.Add(-100*time.Microsecond))
	allocated := l.carried
	if l.after == nil {
		l.after = map[string]int64{}
	}
	for _, pool := range gc.Pools {
		if pool.Type == record.PoolHeap && len(l.after) < 16 {
			allocated += max(0, pool.BeforeBytes-l.after[pool.Name])
			l.after[pool.Name] = pool.AfterBytes
		}
	}
	l.ended, l.carried = gc.Time, 0
	switch {
	case gc.Kind == record.GCCyclePause && known:
		l.carried = allocated
	case known && gc.AllocatedBytes == nil:
		gc.AllocatedBytes = &allocated
	}
	if tlab := gc.TLAB; tlab != nil && tlab.OutsideBytes == nil && tlab.Bytes != nil && gc.AllocatedBytes != nil {
		tlab.OutsideBytes = new(max(0, *gc.AllocatedBytes-*tlab.Bytes))
	}

	switch gc.Kind {
	case record.GCCyclePause:
		return
	case record.GCFull:
		l.left, l.settled = nil, true
	}
	l.left = append(l.left[max(0, len(l.left)-recentCollections+1):], after)
}

// afterGC is what recent collections left in use, or nil if too few have run.
func (l *collectionLedger) afterGC() *int64 {
	if len(l.left) == 0 || !l.settled && len(l.left) < enoughYoung {
		return nil
	}
	return new(slices.Min(l.left))
}
