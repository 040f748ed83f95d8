// Package pools reads what a HotSpot JVM's MemoryPoolMXBeans would say, from the
// structures that they themselves read. The performance counters are no
// substitute: most change only at a collection, and a flag removes them.
package pools

import (
	"fmt"
	"strings"

	"jvmsight/internal/hotspot/perfdata"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/record"
	"jvmsight/internal/remote"
)

// Sizes are unsigned, so a difference of two pointers that were read while one
// moved comes out huge. Whatever exceeds maxSize is unknown.
const (
	maxSize = 1 << 52
	unknown = ^uint64(0)
)

// lineSize divides the page size, so a line of the cache is readable if any of it is.
const lineSize = 128

type pool struct {
	name                 string
	used, committed, max uint64
}

type heap struct {
	pools                []pool
	used, committed, max uint64
}

// Reader reads the pools of one JVM. It is not safe for concurrent use.
type Reader struct {
	jvm       *vm.Reader // reads through cache
	cache     *remote.Cache
	counters  *perfdata.Counters
	collector vm.Collector
	codeHeaps []codeHeap
	// generationsAddUp is kept by checkGenerations.
	generationsAddUp bool
}

// New prepares to read a JVM that has started. counters may be nil. The error
// names what the JVM lacks to describe its heap.
func New(jvm *vm.JVM, counters *perfdata.Counters) (*Reader, error) {
	r, cache := jvm.Reader(), remote.NewCache(jvm.Memory, lineSize)
	p := &Reader{jvm: jvm.ReaderOf(cache), cache: cache, counters: counters, collector: r.Collector(), codeHeaps: findCodeHeaps(jvm)}
	if r.Err() != nil {
		return nil, fmt.Errorf("read the collector's flags: %w", r.Err())
	}
	if p.collector == "" {
		return nil, vm.ErrUnknownCollector
	}
	h := p.heap(p.jvm)
	if err := p.jvm.Missing(); err != nil {
		return nil, fmt.Errorf("read the %s heap: %w", p.collector, err)
	}
	if p.jvm.Err() == nil && !h.plausible(jvm.Reader()) {
		return nil, fmt.Errorf("this JVM's %s heap is not laid out as jvmsight expects", p.collector)
	}
	return p, nil
}

// plausible compares the heap's sizes with the flag that limits them. That also covers
// the spare survivor space, and sizes that are read while they change can overlap.
func (h heap) plausible(r *vm.Reader) bool {
	limit := r.Load(vm.MaxHeapSize)
	tooLarge := func(size uint64) bool { return size <= maxSize && size/2 > limit }
	return r.Err() != nil || h.max >= limit/2 && !tooLarge(h.max) && !tooLarge(h.committed)
}

// Read returns the heap's sizes and every pool, those of the heap first. What
// fails validation is absent. The caller refreshes the counters beforehand.
// A call is one system call if the JVM's memory is a remote.Gatherer.
func (p *Reader) Read() (*record.Heap, error) {
	r := p.jvm
	p.cache.Refresh()
	r.Reset()
	h := p.heap(r)
	if r.Err() != nil {
		return nil, fmt.Errorf("read the %s heap: %w", p.collector, r.Err())
	}
	out := &record.Heap{UsedBytes: known(h.used), CommittedBytes: known(h.committed), MaxBytes: known(h.max)}
	out.Pools = appendPools(make([]record.HeapPool, 0, 8), h.pools, record.PoolHeap)
	for _, read := range []func(*vm.Reader) []pool{p.metaspace, p.codeCache} {
		r.Reset()
		pools := read(r)
		if r.Err() == nil {
			out.Pools = appendPools(out.Pools, pools, record.PoolNonHeap)
		}
	}
	return out, nil
}

func (p *Reader) heap(r *vm.Reader) heap {
	switch p.collector {
	case vm.G1:
		return g1(r)
	case vm.Parallel:
		return p.parallel(r)
	case vm.ZGC:
		return p.zgc(r)
	case vm.Shenandoah:
		return p.shenandoah(r)
	case vm.Epsilon:
		return epsilon(r)
	default:
		return p.generations(r)
	}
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

func (p *Reader) counter(name string) uint64 {
	if value, ok := p.counters.Long(name); ok {
		return uint64(value)
	}
	return unknown
}

// sampledCounter reads a counter that the JVM updates on a timer. JDK 25 has no such timer.
func (p *Reader) sampledCounter(name string) uint64 {
	if !p.jvm.Has(vm.PerfDataSamplingInterval) {
		return unknown
	}
	return p.counter(name)
}

// IsHeap reports whether the MemoryPoolMXBean of that name is part of the Java heap.
func IsHeap(poolName string) bool {
	return poolName != metaspaceName && poolName != classSpaceName && !strings.HasPrefix(poolName, "Code")
}
