package pools

import "jvmsight/internal/hotspot/vm"

func g1(r *vm.Reader) heap {
	support, limit := r.Get(r.Load(vm.CollectedHeap), vm.G1Monitoring), r.HeapRange().Size()
	read := func(name string, l vm.G1PoolLayout, limit uint64) pool {
		return pool{name, r.Get(support, l.Used), r.Get(support, l.Committed), limit}
	}
	h := sum(limit, read("G1 Eden Space", vm.G1Eden, unknown), read("G1 Survivor Space", vm.G1Survivor, unknown), read("G1 Old Gen", vm.G1Old, limit))
	// G1 leaves its pools at 0 until its first region is full (gc/g1/g1MonitoringSupport.cpp).
	if h.used == 0 && r.Err() == nil {
		h.used = g1RegionsUsed(r.JVM.Reader())
	}
	return h
}

// g1RegionsUsed adds up the regions, as Runtime.totalMemory less freeMemory does.
func g1RegionsUsed(r *vm.Reader) (used uint64) {
	const maxRegions = 1 << 16
	table, reserved := r.Load(vm.CollectedHeap)+r.Offset(vm.G1RegionManager)+r.Offset(vm.G1RegionTable), r.HeapRange()
	shift := r.Get(table, vm.G1RegionShift)
	if reserved.Size()>>shift > maxRegions {
		return unknown
	}
	cached := r.CachedReader() // Regions lie side by side.
	for i, region := range r.Words(r.Get(table, vm.G1Regions), int(reserved.Size()>>shift)) {
		if region != 0 {
			used += cached.Get(region, vm.G1RegionTop) - (reserved.Start + uint64(i)<<shift)
		}
	}
	if r.Err() != nil || cached.Err() != nil || used == 0 || used > reserved.Size() {
		return unknown
	}
	return used
}

// checkGenerations checks two fields that vmStructs lacks against their total, which it
// has. They are updated one after another, so they need agree only once.
func (p *Reader) checkGenerations(young, old, total uint64) {
	if total > 0 && young <= total && young+old == total {
		p.generationsAddUp = true
	}
}

func (p *Reader) shenandoah(r *vm.Reader) heap {
	h := r.Load(vm.CollectedHeap)
	used, limit := r.U64(shenandoahUsed(r, h)), r.Get(h, vm.ShenandoahRegions)*r.Load(vm.ShenandoahRegionSize)
	whole := sum(limit, pool{"Shenandoah", used, max(used, r.Get(h, vm.ShenandoahCommitted)), limit})
	if r.Err() == nil && r.Has(vm.ShenandoahGCMode) && r.CString(r.Load(vm.ShenandoahGCMode), 16) == "generational" {
		whole.pools = p.shenandoahGenerations(r, h, whole)
	}
	return whole
}

// shenandoahUsed returns where the heap counts its bytes in use.
func shenandoahUsed(r *vm.Reader, h uint64) uint64 {
	switch {
	case r.Has(vm.ShenandoahHeapUsed):
		return h + r.Offset(vm.ShenandoahHeapUsed)
	case r.Has(vm.ShenandoahUsed):
		return r.Get(h, vm.ShenandoahGlobal) + r.Offset(vm.ShenandoahUsed)
	}
	return r.Get(h, vm.ShenandoahFreeSet) + r.Offset(vm.ShenandoahTotalUsed)
}

// shenandoahCounts returns where the young generation (0) or the old one (1) counts its
// bytes and its regions.
func shenandoahCounts(r *vm.Reader, h, generation uint64) (used, regions uint64) {
	if r.Has(vm.ShenandoahUsed) {
		// The heap points to them three and four words after the global one, and each counts its
		// regions three words before its bytes (gc/shenandoah/shenandoahHeap.hpp and shenandoahGeneration.hpp).
		used = r.U64(h+r.Offset(vm.ShenandoahGlobal)+(3+generation)*vm.WordSize) + r.Offset(vm.ShenandoahUsed)
		return used, used - 3*vm.WordSize
	}
	// Their bytes precede the total, and their regions follow it (gc/shenandoah/shenandoahFreeSet.hpp).
	used = shenandoahUsed(r, h) - (2-generation)*vm.WordSize
	return used, used + 3*vm.WordSize
}

func (p *Reader) shenandoahGenerations(r *vm.Reader, h uint64, whole heap) []pool {
	defer r.Reset() // The whole has been read, whatever becomes of its parts.
	read := func(name string, generation uint64) pool {
		used, regions := shenandoahCounts(r, h, generation)
		return pool{name, r.U64(used), r.U64(regions) * r.Load(vm.ShenandoahRegionSize), whole.max}
	}
	young, old := read("Shenandoah Young Gen", 0), read("Shenandoah Old Gen", 1)
	if r.Err() != nil || young.committed > whole.max || old.committed > whole.max {
		return nil
	}
	p.checkGenerations(young.used, old.used, whole.used)
	if !p.generationsAddUp {
		return nil
	}
	return []pool{young, old}
}

func (p *Reader) zgc(r *vm.Reader) heap {
	z, generational := r.Z()
	l := vm.ZAllocators[z.Prefix]
	all, total := zSizes(r, l, r.Load(vm.CollectedHeap)+r.Offset(z.Heap)+r.Offset(l.InHeap))
	whole := sum(all.max, all)
	if !generational {
		return whole
	}
	whole.pools = nil
	// The bytes of each generation follow their total (gc/z/zPageAllocator.hpp).
	young, old := r.U64(total+vm.WordSize), r.U64(total+2*vm.WordSize)
	if !all.valid() {
		return whole
	}
	p.checkGenerations(young, old, all.used)
	if p.generationsAddUp {
		old = min(old, all.committed)
		rest := all.committed - old
		whole.pools = []pool{{"ZGC Young Generation", min(young, rest), rest, all.max}, {"ZGC Old Generation", old, old, all.max}}
	}
	return whole
}

// zSizes reads a page allocator, and gives the address of its total in use.
func zSizes(r *vm.Reader, l vm.ZAllocatorLayout, allocator uint64) (all pool, total uint64) {
	if r.Has(vm.ZPartitions) {
		return zPartitions(r, allocator, r.Get(allocator, l.MaxCapacity)), allocator + r.Offset(l.MaxCapacity) + vm.WordSize
	}
	owner := allocator
	if r.Has(vm.ZPhysical) && !r.Has(l.Capacity) {
		owner, l.Capacity, l.MaxCapacity = allocator+r.Offset(vm.ZPhysical), vm.ZPhysicalCapacity, vm.ZPhysicalMaxCapacity
	}
	committed := r.Get(owner, l.Capacity)
	return pool{"ZHeap", min(r.Get(allocator, l.Used), committed), committed, r.Get(owner, l.MaxCapacity)}, allocator + r.Offset(l.Used)
}

// zPartitions adds up the share of each NUMA node, which JDK 25 keeps apart.
func zPartitions(r *vm.Reader, allocator, limit uint64) pool {
	const stride, maxNodes = 4096, 64 // gc/z/zValue.hpp, ZValueStorage
	first, count := r.Get(allocator+r.Offset(vm.ZPartitions), vm.ZFirstPartition), r.Load(vm.ZPartitionCount)
	if count == 0 || count > maxNodes {
		return pool{"ZHeap", unknown, unknown, limit}
	}
	all := pool{name: "ZHeap", max: limit}
	for node := range count {
		committed := r.Get(first+node*stride, vm.ZPartitionCapacity)
		all.used += min(r.Get(first+node*stride, vm.ZPartitionUsed), committed)
		all.committed += committed
	}
	return all
}
