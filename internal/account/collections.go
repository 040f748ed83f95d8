package account

import (
	"cmp"
	"slices"
	"time"

	"jvmsight/internal/record"
)

// maxHistory covers the seconds for which a cycle's record can wait for its statistics.
const maxHistory = 64

// collections derives what takes more than one collection to know.
type collections struct {
	after   map[string]int64 // each memory pool of the heap after the latest collection that stopped the world
	carried int64            // allocated before pauses of a cycle, which do not report it

	history    []allocatedAt
	atCycleEnd *int64
}

// allocatedAt is what the threads had allocated by some time.
type allocatedAt struct {
	at    time.Time
	bytes int64
}

func (c *collections) addAllocated(at time.Time, bytes int64) {
	c.history = append(c.history[max(0, len(c.history)-maxHistory+1):], allocatedAt{at, bytes})
}

// add sets the bytes allocated since the last collection, unless the runtime has.
func (c *collections) add(gc *record.GC) {
	if _, _, ok := gc.HeapBytes(); !ok {
		return
	}
	var allocated *int64
	if gc.Kind == record.GCCycle {
		allocated = c.fromThreads(gc)
	} else {
		allocated = c.fromMemoryPools(gc)
	}
	gc.AllocatedBytes = cmp.Or(gc.AllocatedBytes, allocated)
}

// fromMemoryPools takes the growth of the memory pools, less the unused ends of TLABs.
func (c *collections) fromMemoryPools(gc *record.GC) *int64 {
	known, grown := c.after != nil, c.carried
	if !known {
		c.after = map[string]int64{}
	}
	for _, memoryPool := range gc.Pools {
		if memoryPool.Type == record.PoolHeap && len(c.after) < 16 {
			grown += max(0, memoryPool.BeforeBytes-c.after[memoryPool.Name])
			c.after[memoryPool.Name] = memoryPool.AfterBytes
		}
	}
	c.carried = 0
	if !known {
		return nil
	}
	if gc.Kind == record.GCCyclePause {
		c.carried = grown
		return nil
	}
	if tlab := gc.TLAB; tlab != nil && tlab.Bytes != nil && gc.AllocatedBytes == nil {
		tlab.OutsideBytes = cmp.Or(tlab.OutsideBytes, new(max(0, grown-*tlab.Bytes)))
		grown = max(0, grown-record.Value(tlab.WasteBytes))
	}
	return &grown
}

// fromThreads serves collectors that only run cycles, during which the memory
// pools grow and shrink at once. The threads are read as a cycle ends; if that was
// late, their total at the end is interpolated.
func (c *collections) fromThreads(gc *record.GC) *int64 {
	if c.after != nil || len(c.history) == 0 {
		return nil
	}
	i, _ := slices.BinarySearchFunc(c.history, gc.Time, func(r allocatedAt, at time.Time) int { return r.at.Compare(at) })
	before, after := c.history[max(i-1, 0)], c.history[min(i, len(c.history)-1)]
	bytes := before.bytes
	if span := after.at.Sub(before.at); span > 0 {
		bytes += int64(float64(after.bytes-before.bytes) * float64(gc.Time.Sub(before.at)) / float64(span))
	}
	was := c.atCycleEnd
	c.atCycleEnd = new(max(bytes, record.Value(was)))
	if was == nil {
		return nil
	}
	return new(*c.atCycleEnd - *was)
}
