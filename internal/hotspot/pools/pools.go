// Package pools reads what a HotSpot JVM's MemoryPoolMXBeans would say, from the
// structures that they themselves read. The performance counters are no
// substitute: most change only at a collection, and a flag removes them.
package pools

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"jvmsight/internal/hotspot/perfdata"
	"jvmsight/internal/hotspot/vmstructs"
	"jvmsight/internal/record"
)

// ErrNotReady means that the JVM is still starting: call New again later.
var ErrNotReady = errors.New("the JVM has not set up its heap yet")

// Sizes are unsigned, so a difference of two pointers that were read while one
// moved comes out huge. Whatever exceeds maxSize is unknown.
const (
	wordSize = 8
	maxSize  = 1 << 52
	unknown  = ^uint64(0)
)

type pool struct {
	name                 string
	used, committed, max uint64
}

type heap struct {
	pools                []pool
	used, committed, max uint64
}

// Sources hold offsets, and follow pointers anew on each call.
type (
	heapSource func(m *snapshot, collectedHeap uint64) heap
	poolSource func(m *snapshot) []pool
)

// Reader reads the pools of one JVM. It is not safe for concurrent use.
type Reader struct {
	mem       snapshot
	collector string
	heapAt    uint64
	heap      heapSource
	nonHeap   []poolSource
}

// New prepares to read the JVM that t describes, and keeps no reference to t.
// symbol gives the run-time addresses of what Wants accepts; only the metaspace
// pools need them. counters may be nil.
func New(mem io.ReaderAt, t *vmstructs.Table, flags vmstructs.Flags, symbol func(string) (uint64, bool), counters *perfdata.Counters) (*Reader, error) {
	l := &layout{table: t, flags: flags, symbol: symbol, counters: counters}
	r := &Reader{mem: snapshot{mem: mem}, heapAt: l.static("Universe::_collectedHeap")}
	threadsAt := l.static("Threads::_number_of_threads")
	if l.err != nil {
		return nil, l.err
	}
	// The first thread is counted once the flags are final and the heap, the
	// code cache and the metaspace are built.
	if threads := r.mem.u32(threadsAt); r.mem.err != nil {
		return nil, r.mem.err
	} else if threads == 0 {
		return nil, ErrNotReady
	}
	r.collector = Collector(flags)
	r.heap = l.heap(r.collector, &r.mem)
	if l.err != nil {
		return nil, fmt.Errorf("read the %s heap: %w", r.collector, l.err)
	}
	for _, build := range []func() poolSource{l.metaspace, l.codeHeaps} {
		l.err = nil
		if source := build(); l.err == nil {
			r.nonHeap = append(r.nonHeap, source)
		}
	}
	return r, nil
}

// Collector names the collector that the flags of a started JVM select: Serial,
// Parallel, CMS, G1, ZGC, Shenandoah or Epsilon.
func Collector(flags vmstructs.Flags) string {
	for _, name := range []string{"G1", "Parallel", "Shenandoah", "Epsilon"} {
		if flags.Bool("Use" + name + "GC") {
			return name
		}
	}
	switch {
	case flags.Bool("UseZGC"):
		return "ZGC"
	case flags.Bool("UseConcMarkSweepGC"):
		return "CMS"
	}
	return "Serial" // JDK 8 sets no flag when it falls back on it
}

func (l *layout) heap(collector string, m *snapshot) heapSource {
	switch collector {
	case "G1":
		return l.g1()
	case "Parallel":
		return l.parallel()
	case "ZGC":
		return l.zgc()
	case "Shenandoah":
		return l.shenandoah(m)
	case "Epsilon":
		return l.epsilon()
	}
	return l.generations(collector == "CMS")
}

// Collector names the JVM's collector, as the function Collector does.
func (r *Reader) Collector() string { return r.collector }

// Read returns the heap's sizes and every pool, those of the heap first. What
// fails validation is absent. The caller refreshes the counters beforehand.
// After the first, a call is one system call if mem has proc.Memory's Gather.
func (r *Reader) Read() (*record.Heap, error) {
	m := &r.mem
	m.begin()
	defer m.end()
	h := r.heap(m, m.u64(r.heapAt))
	if m.err != nil {
		return nil, fmt.Errorf("read the %s heap: %w", r.collector, m.err)
	}
	out := &record.Heap{UsedBytes: known(h.used), CommittedBytes: known(h.committed), MaxBytes: known(h.max)}
	out.Pools = appendPools(make([]record.HeapPool, 0, 8), h.pools, record.PoolHeap)
	for _, source := range r.nonHeap {
		m.err = nil
		if pools := source(m); m.err == nil {
			out.Pools = appendPools(out.Pools, pools, record.PoolNonHeap)
		}
	}
	return out, nil
}

func appendPools(to []record.HeapPool, pools []pool, typ record.PoolType) []record.HeapPool {
	for _, p := range pools {
		if p.valid() {
			to = append(to, record.HeapPool{
				Name: p.name, Type: typ, UsedBytes: int64(p.used), CommittedBytes: known(p.committed), MaxBytes: known(p.max),
			})
		}
	}
	return to
}

func (p pool) valid() bool { return p.used <= p.committed && p.committed <= maxSize }

func known(size uint64) *int64 {
	if size > maxSize {
		return nil
	}
	return new(int64(size))
}

// sum returns the heap that consists of pools.
func sum(limit uint64, pools ...pool) heap {
	h := heap{pools: pools, max: limit}
	for _, p := range pools {
		if !p.valid() {
			h.used, h.committed = unknown, unknown
			break
		}
		h.used, h.committed = h.used+p.used, h.committed+p.committed
	}
	return h
}

// IsHeap reports whether the MemoryPoolMXBean of that name is part of the Java heap.
func IsHeap(poolName string) bool {
	return poolName != metaspaceName && poolName != classSpaceName && !strings.HasPrefix(poolName, "Code")
}
