package aggregate

import (
	"slices"
	"strings"
	"time"

	"jvmsight/internal/record"
)

// maxBufferPools bounds a list that a recording can make any length.
const maxBufferPools = 4

// markingPauses are the operations of G1's remark and cleanup pauses, in any JDK.
var markingPauses = []string{"CGC_Operation", "G1Concurrent", "G1PauseRemark", "G1PauseCleanup"}

// memoryTotals follows the heap, the direct buffers and the cgroup over time.
type memoryTotals struct {
	heap, direct, cgroup trend
	buffers              []record.BufferPool
	// marks has the times of the last three marking pauses. G1 frees what one cycle
	// found in the collections after it, so only a later cycle shows that they are over.
	marks [3]time.Duration
	// oldCollected is when the old generation was last known to be rid of its garbage.
	oldCollected time.Duration
	// uncollected is the time of the samples that have counted no collection since the last one.
	uncollected time.Duration
}

// memoryUses is what a sample says of each use of memory.
type memoryUses struct {
	resident, private, direct, metaspace, code int64
	heapCommitted, heapUsed, afterGC           int64
	threads                                    int
}

func usesOf(s *record.Sample, direct int64) memoryUses {
	heap := record.Value(s.Heap)
	u := memoryUses{
		resident: s.Memory.ResidentBytes, private: s.Memory.PrivateBytes, direct: direct, threads: record.Value(s.ThreadCount),
		heapCommitted: record.Value(heap.CommittedBytes), heapUsed: record.Value(heap.UsedBytes), afterGC: record.Value(heap.AfterGCBytes),
	}
	for _, pool := range heap.Pools {
		switch {
		case pool.Name == "Metaspace":
			u.metaspace = record.Value(pool.CommittedBytes)
		case strings.HasPrefix(pool.Name, "Code"):
			u.code += pool.UsedBytes
		}
	}
	return u
}

// addPause takes the length of the period so far.
func (t *memoryTotals) addPause(p *record.Pause, at time.Duration) {
	if slices.Contains(markingPauses, p.Operation) {
		t.marks = [...]time.Duration{t.marks[1], t.marks[2], at + 1}
		t.oldCollected = max(t.oldCollected, t.marks[0])
	}
}

// addSample takes the length of the period up to the sample's end.
func (t *memoryTotals) addSample(s *record.Sample, at time.Duration) {
	collected := false
	for _, c := range s.Collectors {
		collected = collected || c.Count > 0
		if c.Count > 0 && (c.Kind == record.GCFull || c.Kind == record.GCCycle && !strings.Contains(c.Name, "Minor")) {
			t.oldCollected = at
		}
	}
	t.uncollected += s.Duration
	if collected || s.Collectors == nil {
		t.uncollected = 0
	}
	// The figure stands still between collections. One from before the period has no known time.
	if after := record.Value(s.Heap).AfterGCBytes; after != nil && (collected || len(t.heap.steps) > 0 && *after < t.heap.steps[len(t.heap.steps)-1].bytes) {
		t.heap.add(at, *after, memoryUses{})
	}
	if s.Buffers != nil {
		t.addBuffers(s.Buffers, at)
	}
	if used := record.Value(s.Memory).UnreclaimableBytes; used != nil {
		t.cgroup.add(at, *used, usesOf(s, record.BufferPoolNamed(t.buffers, record.DirectBuffers).UsedBytes))
	}
}

func (t *memoryTotals) addBuffers(pools []record.BufferPool, at time.Duration) {
	pools = slices.Clone(pools[:min(len(pools), maxBufferPools)])
	for i := range pools {
		pool, was := &pools[i], record.BufferPoolNamed(t.buffers, pools[i].Name)
		pool.PeakBytes = max(pool.CapacityBytes, was.PeakBytes)
		pool.LowBytes = pool.CapacityBytes
		if was.Name != "" {
			pool.LowBytes = min(pool.LowBytes, was.LowBytes)
		}
		pool.Falls = was.Falls
		if pool.CapacityBytes < was.CapacityBytes {
			pool.Falls++
		}
		Sum(&pool.LimitHits, was.LimitHits)
		if pool.Name == record.DirectBuffers {
			t.direct.add(at, pool.CapacityBytes, memoryUses{})
		}
	}
	t.buffers = pools
}

func (t *memoryTotals) describe(p *record.Period) {
	if p.Heap != nil {
		p.Heap = new(*p.Heap)
		p.Heap.Uncollected = t.uncollected
		// Old garbage piles up between collections. A rise after a fall is most likely that.
		if r, ok := t.heap.rise(); ok && (t.growth(r).Collected || r.whole) {
			p.Heap.Growth = t.growth(r)
		}
	}
	p.Buffers = slices.Clone(t.buffers)
	for i, pool := range p.Buffers {
		if r, ok := t.direct.rise(); ok && pool.Name == record.DirectBuffers {
			p.Buffers[i].Growth = t.growth(r)
		}
	}
	if r, ok := t.cgroup.rise(); ok && p.Memory != nil {
		p.Memory = new(*p.Memory)
		p.Memory.Growth = r.growth()
		p.Memory.Growth.Parts = partsOf(r)
	}
}

func (t *memoryTotals) growth(r rise) *record.Growth {
	growth := r.growth()
	growth.Collected = t.oldCollected > r.begin+growth.Duration/2
	return growth
}

func partsOf(r rise) *record.GrowthParts {
	from, to := r.from.uses, r.to.uses
	parts := &record.GrowthParts{
		HeapBytes: to.heapCommitted - from.heapCommitted, DirectBytes: to.direct - from.direct, MetaspaceBytes: to.metaspace - from.metaspace,
		OutsideBytes: r.to.bytes - r.from.bytes - max(0, to.resident-from.resident, to.private-from.private), Threads: to.threads - from.threads,
	}
	if from.afterGC > 0 {
		parts.HeapBytes = max(parts.HeapBytes, to.afterGC-from.afterGC)
	}
	if to.heapCommitted > 0 && from.heapCommitted > 0 {
		// How much of the heap is resident is not known. It was no less than what was in use, and is no more than what is committed.
		heap := to.heapCommitted - from.heapUsed
		parts.NativeBytes = max(0, to.private-from.private-heap-parts.DirectBytes-parts.MetaspaceBytes-(to.code-from.code))
	}
	return parts
}
