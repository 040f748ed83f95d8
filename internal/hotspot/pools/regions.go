package pools

func (l *layout) g1() heapSource {
	supportAt, wordsAt := l.offset("G1CollectedHeap::_monitoring_support", "G1CollectedHeap::_g1mm"), l.regionWords("CollectedHeap::_reserved")
	describe := func(name, field, fieldIn11 string) func(m *snapshot, support, limit uint64) pool {
		field, fieldIn11 = "G1MonitoringSupport::"+field, "G1MonitoringSupport::"+fieldIn11
		usedAt, committedAt := l.offset(field+"_used", fieldIn11+"_used"), l.offset(field+"_committed", fieldIn11+"_committed")
		return func(m *snapshot, support, limit uint64) pool {
			return pool{name, m.u64(support + usedAt), m.u64(support + committedAt), limit}
		}
	}
	eden := describe("G1 Eden Space", "_eden_space", "_eden")
	survivor := describe("G1 Survivor Space", "_survivor_space", "_survivor")
	old := describe("G1 Old Gen", "_old_gen", "_old")
	return func(m *snapshot, h uint64) heap {
		support, limit := m.u64(h+supportAt), m.u64(h+wordsAt)*wordSize
		return sum(limit, eden(m, support, unknown), survivor(m, support, unknown), old(m, support, limit))
	}
}

// proof guards fields that vmStructs lacks and that should add up to one that it
// has. They are updated one after another, so they need agree only once.
type proof bool

func (p *proof) holds(young, old, total uint64) bool {
	if total > 0 && young <= total && young+old == total {
		*p = true
	}
	return bool(*p)
}

func (l *layout) shenandoah(m *snapshot) heapSource {
	regionsAt, regionSizeAt := l.offset("ShenandoahHeap::_num_regions"), l.static("ShenandoahHeapRegion::RegionSizeBytes")
	committedAt, usedAt := l.offset("ShenandoahHeap::_committed"), l.offset("ShenandoahHeap::_used", "ShenandoahGeneration::_used")
	globalAt, hasGlobal := l.table.Offset("ShenandoahHeap::_global_generation") // from JDK 24
	whole := func(m *snapshot, h uint64) heap {
		owner := h
		if hasGlobal {
			owner = m.u64(h + globalAt)
		}
		used, limit := m.u64(owner+usedAt), m.u64(h+regionsAt)*m.u64(regionSizeAt)
		return sum(limit, pool{"Shenandoah", used, max(used, m.u64(h+committedAt)), limit})
	}
	if modeAt, ok := l.flags.Addr("ShenandoahGCMode"); !ok || m.text(m.u64(modeAt)) != "generational" {
		return whole
	}

	// In JDK 25 the heap points to its young and old generations three and four
	// words after the global one, and each counts its regions three words before
	// its bytes.
	var proven proof
	return func(m *snapshot, h uint64) heap {
		out := whole(m, h)
		out.pools = nil
		if m.err != nil || !hasGlobal {
			return out
		}
		read := func(name string, generation uint64) pool {
			used := m.u64(generation + usedAt)
			return pool{name, used, m.u64(generation+usedAt-3*wordSize) * m.u64(regionSizeAt), out.max}
		}
		young := read("Shenandoah Young Gen", m.u64(h+globalAt+3*wordSize))
		old := read("Shenandoah Old Gen", m.u64(h+globalAt+4*wordSize))
		if m.err == nil && young.committed <= out.max && old.committed <= out.max && proven.holds(young.used, old.used, out.used) {
			out.pools = []pool{young, old}
		}
		m.err = nil
		return out
	}
}

func (l *layout) zgc() heapSource {
	z := "Z"
	generational := l.has("ZGlobalsForVMStructs::_ZPointerLoadGoodMask")
	if on, isChoice := l.flags.Uint("ZGenerational"); isChoice && on == 0 {
		z, generational = "X", false // JDK 21 to 23 keep the earlier collector under that letter
	}
	allocatorAt := l.offset(z+"CollectedHeap::_heap") + l.offset(z+"Heap::_page_allocator")
	sizes, usedAt := l.zSizes(z + "PageAllocator::")
	var proven proof
	return func(m *snapshot, h uint64) heap {
		all := sizes(m, h+allocatorAt)
		out := sum(all.max, all)
		if !generational {
			return out
		}
		out.pools = nil
		// The bytes of each generation follow their total.
		young, old := m.u64(h+allocatorAt+usedAt+wordSize), m.u64(h+allocatorAt+usedAt+2*wordSize)
		if all.valid() && proven.holds(young, old, all.used) {
			old = min(old, all.committed)
			rest := all.committed - old
			out.pools = []pool{{"ZGC Young Generation", min(young, rest), rest, all.max}, {"ZGC Old Generation", old, old, all.max}}
		}
		return out
	}
}

// zSizes describes a page allocator, and gives the offset of its total in use.
func (l *layout) zSizes(class string) (sizes func(m *snapshot, allocator uint64) pool, usedAt uint64) {
	if l.has(class + "_partitions") {
		return l.zPartitions(), l.offset(class+"_max_capacity") + wordSize
	}
	var ownerAt uint64
	usedAt = l.offset(class + "_used")
	if !l.has(class + "_capacity") { // JDK 11
		ownerAt, class = l.offset(class+"_physical"), "ZPhysicalMemoryManager::"
	}
	capacityAt, maxAt := ownerAt+l.offset(class+"_capacity"), ownerAt+l.offset(class+"_max_capacity")
	return func(m *snapshot, allocator uint64) pool {
		capacity := m.u64(allocator + capacityAt)
		return pool{"ZHeap", min(m.u64(allocator+usedAt), capacity), capacity, m.u64(allocator + maxAt)}
	}, usedAt
}

// zPartitions adds up the share of each NUMA node, which JDK 25 keeps apart.
func (l *layout) zPartitions() func(m *snapshot, allocator uint64) pool {
	const stride, maxNodes = 4096, 64
	firstAt, countAt := l.offset("ZPageAllocator::_partitions")+l.offset("ZPerNUMAZPartition::_addr"), l.static("ZNUMA::_count")
	usedAt, capacityAt, maxAt := l.offset("ZPartition::_used"), l.offset("ZPartition::_capacity"), l.offset("ZPageAllocator::_max_capacity")
	return func(m *snapshot, allocator uint64) pool {
		p := pool{name: "ZHeap", max: m.u64(allocator + maxAt)}
		first, count := m.u64(allocator+firstAt), uint64(m.u32(countAt))
		if count == 0 || count > maxNodes {
			return pool{p.name, unknown, unknown, p.max}
		}
		for node := range count {
			capacity := m.u64(first + node*stride + capacityAt)
			p.used, p.committed = p.used+min(m.u64(first+node*stride+usedAt), capacity), p.committed+capacity
		}
		return p
	}
}
