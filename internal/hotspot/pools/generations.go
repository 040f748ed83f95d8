package pools

import (
	"fmt"

	"jvmsight/internal/hotspot/vm"
)

// survivorSize is the aligned share of a young generation that a survivor space may take.
func survivorSize(young, divisor, alignment uint64) uint64 {
	return max(young/max(divisor, 1)&^(alignment-1), alignment)
}

func capacity(r *vm.Reader, l vm.SpaceLayout, space uint64) uint64 {
	return r.Between(space, l.Bottom, l.End).Size()
}

func spacePool(r *vm.Reader, l vm.SpaceLayout, name string, space, limit uint64) pool {
	return pool{name, r.Between(space, l.Bottom, l.Top).Size(), capacity(r, l, space), limit}
}

// generations reads the heap of the Serial and CMS collectors.
func (p *Reader) generations(r *vm.Reader) heap {
	young, old := r.Generations()
	youngMax, oldMax := r.Region(young, vm.GenerationReserved).Size(), r.Region(old, vm.GenerationReserved).Size()
	survivorMax := survivorSize(youngMax, r.Load(vm.SurvivorRatio)+2, r.Const(vm.GenerationGrain))
	parNew := p.collector == vm.CMS
	if r.Has(vm.UseParNewGC) {
		parNew = r.Flag(vm.UseParNewGC)
	}
	edenName, survivorName := "Eden Space", "Survivor Space"
	if parNew {
		edenName, survivorName = "Par Eden Space", "Par Survivor Space"
	}
	eden, from := r.Get(young, vm.EdenSpace), r.Get(young, vm.FromSpace)
	usable, edenMax := youngMax-survivorMax, youngMax-2*survivorMax
	// From JDK 26 eden lies above the survivor spaces, and can grow until
	// one of them is a single grain (gc/serial/defNewGeneration.cpp).
	if r.Get(eden, vm.ContiguousSpace.Bottom) > r.Get(from, vm.ContiguousSpace.Bottom) {
		usable, edenMax = youngMax-r.Const(vm.GenerationGrain), youngMax
	}
	return sum(usable+oldMax,
		spacePool(r, vm.ContiguousSpace, edenName, eden, edenMax),
		spacePool(r, vm.ContiguousSpace, survivorName, from, survivorMax),
		p.oldGeneration(r, old, oldMax))
}

func (p *Reader) oldGeneration(r *vm.Reader, generation, limit uint64) pool {
	if p.collector != vm.CMS {
		return spacePool(r, vm.ContiguousSpace, "Tenured Gen", r.Get(generation, vm.TenuredSpace), limit)
	}
	// Like the MXBean, the counter holds still while a sweep rearranges the free lists.
	space := r.Get(generation, vm.CMSSpace)
	old := pool{"CMS Old Gen", p.sampledCounter("sun.gc.generation.1.space.0.used"), capacity(r, vm.ContiguousSpace, space), limit}
	if old.used == unknown {
		old.used = old.committed - cmsFree(r, space)
	}
	return old
}

// cmsFree adds up a list for each small size of chunk, a tree of the larger
// ones, and the block that the smallest are cut from.
func cmsFree(r *vm.Reader, space uint64) uint64 {
	const lists = 257 // gc/cms/compactibleFreeListSpace.hpp, IndexSetSize
	stride, count := r.Const(vm.CMSListSize)/vm.WordSize, r.Offset(vm.CMSListCount)/vm.WordSize
	if count >= stride {
		r.Fail(fmt.Errorf("%s is outside its class", vm.CMSListCount))
	}
	words := r.Get(r.Get(space, vm.CMSTree), vm.CMSTreeWords) + r.Get(space+r.Offset(vm.CMSBlock), vm.CMSBlockWords)
	table := r.Words(space+r.Offset(vm.CMSLists), lists*int(stride))
	for size := uint64(0); size < lists && table != nil; size++ {
		words += size * table[size*stride+count]
	}
	return words * vm.WordSize
}

func (p *Reader) parallel(r *vm.Reader) heap {
	young, tenured := r.PSGenerations()
	youngMax, from := r.Get(young, vm.PSYoungMax), r.Get(young, vm.PSFromSpace)
	fromSize, toSize := capacity(r, vm.MutableSpace, from), capacity(r, vm.MutableSpace, r.Get(young, vm.PSToSpace))
	eden := spacePool(r, vm.MutableSpace, "PS Eden Space", r.Get(young, vm.PSEdenSpace), youngMax-fromSize-toSize)
	if r.Flag(vm.UseNUMA) {
		eden.used = p.sampledCounter("sun.gc.generation.0.space.0.used") // a space for each node, which vmStructs leaves out
	}
	survivor := spacePool(r, vm.MutableSpace, "PS Survivor Space", from, fromSize)
	old := spacePool(r, vm.MutableSpace, "PS Old Gen", r.Get(tenured, vm.PSOldSpace), r.PSOldRange().Size())
	spare := toSize
	if r.Flag(vm.UseAdaptiveSizePolicy) {
		spare = survivorSize(youngMax, r.Load(vm.MinSurvivorRatio), r.Get(r.Get(young, vm.PSYoungMemory), vm.PSMemoryAlignment))
	}
	return sum(max(r.HeapRange().Size()-spare, eden.committed+fromSize+old.committed), eden, survivor, old)
}

func epsilon(r *vm.Reader) heap {
	h := r.Load(vm.CollectedHeap)
	limit := r.Between(h+r.Offset(vm.EpsilonMemory), vm.VirtualSpaceStart, vm.VirtualSpaceEnd).Size()
	return sum(limit, spacePool(r, vm.ContiguousSpace, "Epsilon Heap", r.Get(h, vm.EpsilonSpace), limit))
}
