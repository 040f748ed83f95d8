package observe

import (
	"cmp"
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

// maxReadings covers the seconds for which a cycle's record can wait for its statistics.
const maxReadings = 64

// collectionLedger derives what takes more than one collection to know.
type collectionLedger struct {
	after   map[string]int64 // each heap pool after the latest collection that stopped the world
	carried int64            // allocated before pauses of a cycle, which do not report it

	readings   []allocationReading
	atCycleEnd *int64

	left    []int64 // in use after each recent collection
	settled bool    // left includes a full collection
}

// allocationReading is what the threads had allocated by some time.
type allocationReading struct {
	at    time.Time
	bytes int64
}

func (l *collectionLedger) note(at time.Time, bytes int64) {
	l.readings = append(l.readings[max(0, len(l.readings)-maxReadings+1):], allocationReading{at, bytes})
}

// add sets the bytes allocated since the last collection, unless the runtime has.
func (l *collectionLedger) add(gc *record.GC) {
	_, after, ok := gc.HeapBytes()
	if !ok {
		return
	}
	var allocated *int64
	if gc.Kind == record.GCCycle {
		allocated = l.byThreads(gc)
	} else {
		allocated = l.byPools(gc)
	}
	gc.AllocatedBytes = cmp.Or(gc.AllocatedBytes, allocated)

	switch gc.Kind {
	case record.GCCyclePause:
		return
	case record.GCFull:
		l.left, l.settled = nil, true
	}
	l.left = append(l.left[max(0, len(l.left)-recentCollections+1):], after)
}

// byPools takes the growth of the pools, less the unused ends of TLABs.
func (l *collectionLedger) byPools(gc *record.GC) *int64 {
	known, grown := l.after != nil, l.carried
	if !known {
		l.after = map[string]int64{}
	}
	for _, pool := range gc.Pools {
		if pool.Type == record.PoolHeap && len(l.after) < 16 {
			grown += max(0, pool.BeforeBytes-l.after[pool.Name])
			l.after[pool.Name] = pool.AfterBytes
		}
	}
	if l.carried = 0; !known {
		return nil
	}
	if gc.Kind == record.GCCyclePause {
		l.carried = grown
		return nil
	}
	if tlab := gc.TLAB; tlab != nil && tlab.Bytes != nil && gc.AllocatedBytes == nil {
		tlab.OutsideBytes = cmp.Or(tlab.OutsideBytes, new(max(0, grown-*tlab.Bytes)))
		grown = max(0, grown-record.Value(tlab.WasteBytes))
	}
	return &grown
}

// byThreads serves collectors that only run cycles, during which the pools grow
// and shrink at once. The threads are read as a cycle ends; if that reading was
// late, the one before it helps to place the end.
func (l *collectionLedger) byThreads(gc *record.GC) *int64 {
	if l.after != nil || len(l.readings) == 0 {
		return nil
	}
	i, _ := slices.BinarySearchFunc(l.readings, gc.Time, func(r allocationReading, at time.Time) int { return r.at.Compare(at) })
	before, after := l.readings[max(i-1, 0)], l.readings[min(i, len(l.readings)-1)]
	bytes := before.bytes
	if span := after.at.Sub(before.at); span > 0 {
		bytes += int64(float64(after.bytes-before.bytes) * float64(gc.Time.Sub(before.at)) / float64(span))
	}
	was := l.atCycleEnd
	if l.atCycleEnd = new(max(bytes, record.Value(was))); was == nil {
		return nil
	}
	return new(*l.atCycleEnd - *was)
}

// afterGC is what recent collections left in use, or nil if too few have run.
func (l *collectionLedger) afterGC() *int64 {
	if len(l.left) == 0 || !l.settled && len(l.left) < enoughYoung {
		return nil
	}
	return new(slices.Min(l.left))
}
