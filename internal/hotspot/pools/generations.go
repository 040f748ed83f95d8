package pools

import (
	"encoding/binary"

	"jvmsight/internal/remote"
)

// survivorSize is the aligned share of a young generation that a survivor space may take.
func survivorSize(young, divisor, alignment uint64) uint64 {
	return max(young/max(divisor, 1)&^(alignment-1), alignment)
}

// generations reads the heap of the Serial and CMS collectors.
func (l *layout) generations(cms bool) heapSource {
	youngAt := l.offset("SerialHeap::_young_gen", "GenCollectedHeap::_young_gen", "GenCollectedHeap::_gens")
	oldAt, ok := l.table.Offset("SerialHeap::_old_gen", "GenCollectedHeap::_old_gen")
	if !ok {
		oldAt = youngAt + wordSize // JDK 8 has an array of the two
	}
	edenAt, fromAt := l.offset("DefNewGeneration::_eden_space"), l.offset("DefNewGeneration::_from_space")
	wordsAt, space, ratio := l.regionWords("Generation::_reserved"), l.contiguousSpace(), l.flag("SurvivorRatio")
	grain, ok := l.table.Const("Generation::GenGrain")
	l.need(ok, "Generation::GenGrain")

	edenName, survivorName := "Eden Space", "Survivor Space"
	if parNew, isChoice := l.flags.Uint("UseParNewGC"); parNew != 0 || cms && !isChoice {
		edenName, survivorName = "Par Eden Space", "Par Survivor Space"
	}
	readOld := l.tenured
	if cms {
		readOld = l.cmsOld
	}
	old := readOld()
	return func(m *snapshot, h uint64) heap {
		youngGen, oldGen := m.u64(h+youngAt), m.u64(h+oldAt)
		youngMax, oldMax := m.u64(youngGen+wordsAt)*wordSize, m.u64(oldGen+wordsAt)*wordSize
		survivorMax := survivorSize(youngMax, ratio+2, uint64(grain))
		return sum(youngMax-survivorMax+oldMax,
			space.pool(m, edenName, m.u64(youngGen+edenAt), youngMax-2*survivorMax),
			space.pool(m, survivorName, m.u64(youngGen+fromAt), survivorMax),
			old(m, oldGen, oldMax))
	}
}

type oldSource func(m *snapshot, generation, limit uint64) pool

func (l *layout) tenured() oldSource {
	spaceAt, space := l.offset("TenuredGeneration::_the_space", "OneContigSpaceCardGeneration::_the_space"), l.contiguousSpace()
	return func(m *snapshot, generation, limit uint64) pool {
		return space.pool(m, "Tenured Gen", m.u64(generation+spaceAt), limit)
	}
}

// cmsOld prefers the counter, which like the MXBean holds still during a sweep,
// to adding up free lists that the sweep is rearranging.
func (l *layout) cmsOld() oldSource {
	spaceAt, capacity := l.offset("ConcurrentMarkSweepGeneration::_cmsSpace"), l.contiguousSpace().capacity
	sampled, free := l.sampledCounter("sun.gc.generation.1.space.0.used"), l.cmsFree()
	return func(m *snapshot, generation, limit uint64) pool {
		space := m.u64(generation + spaceAt)
		p := pool{"CMS Old Gen", sampled(), capacity.size(m, space), limit}
		if p.used == unknown {
			p.used = p.committed - free(m, space)
		}
		return p
	}
}

// cmsFree adds up a list for each small size of chunk, a tree of the larger
// ones, and the block that the smallest are cut from.
func (l *layout) cmsFree() func(m *snapshot, space uint64) uint64 {
	const lists = 257 // CompactibleFreeListSpace::IndexSetSize
	listsAt, countAt := l.offset("CompactibleFreeListSpace::_indexedFreeList[0]"), l.offset("AdaptiveFreeList<FreeChunk>::_count")
	treeAt, treeWordsAt := l.offset("CompactibleFreeListSpace::_dictionary"), l.offset("AFLBinaryTreeDictionary::_total_size")
	blockWordsAt := l.offset("CompactibleFreeListSpace::_smallLinearAllocBlock") + l.offset("LinearAllocBlock::_word_size")
	stride, _ := l.table.Size("AdaptiveFreeList<FreeChunk>")
	l.need(stride <= 1024 && countAt < stride && countAt+wordSize <= stride, "AdaptiveFreeList<FreeChunk>")
	return func(m *snapshot, space uint64) uint64 {
		words := m.u64(m.u64(space+treeAt)+treeWordsAt) + m.u64(space+blockWordsAt)
		r := remote.New(m.mem)
		table := r.Bytes(space+listsAt, lists*int(stride))
		if r.Err() != nil {
			m.err = r.Err()
			return 0
		}
		for size := range uint64(lists) {
			words += size * binary.LittleEndian.Uint64(table[size*stride+countAt:])
		}
		return words * wordSize
	}
}

func (l *layout) parallel() heapSource {
	youngAt, oldAt := l.static("ParallelScavengeHeap::_young_gen"), l.static("ParallelScavengeHeap::_old_gen")
	edenAt, fromAt, toAt := l.offset("PSYoungGen::_eden_space"), l.offset("PSYoungGen::_from_space"), l.offset("PSYoungGen::_to_space")
	youngMaxAt, youngMemoryAt := l.offset("PSYoungGen::_max_gen_size"), l.offset("PSYoungGen::_virtual_space")
	objectsAt, oldMemoryAt := l.offset("PSOldGen::_object_space"), l.offset("PSOldGen::_virtual_space")
	reserved := extent{l.offset("PSVirtualSpace::_reserved_low_addr"), l.offset("PSVirtualSpace::_reserved_high_addr")}
	alignmentAt, wordsAt := l.offset("PSVirtualSpace::_alignment"), l.regionWords("CollectedHeap::_reserved")
	space := newSpace(l.offset("MutableSpace::_bottom", "ImmutableSpace::_bottom"), l.offset("MutableSpace::_top"),
		l.offset("MutableSpace::_end", "ImmutableSpace::_end"))
	adaptive, ratio := l.flags.Bool("UseAdaptiveSizePolicy"), l.flag("MinSurvivorRatio")
	numa, sampledEden := l.flags.Bool("UseNUMA"), l.sampledCounter("sun.gc.generation.0.space.0.used")

	return func(m *snapshot, h uint64) heap {
		young, old := m.u64(youngAt), m.u64(oldAt)
		youngMax, from := m.u64(young+youngMaxAt), m.u64(young+fromAt)
		fromSize, toSize := space.capacity.size(m, from), space.capacity.size(m, m.u64(young+toAt))
		eden := space.pool(m, "PS Eden Space", m.u64(young+edenAt), youngMax-fromSize-toSize)
		if numa {
			eden.used = sampledEden() // a space for each node, which vmStructs leaves out
		}
		survivor := space.pool(m, "PS Survivor Space", from, fromSize)
		tenured := space.pool(m, "PS Old Gen", m.u64(old+objectsAt), reserved.size(m, m.u64(old+oldMemoryAt)))
		spare := toSize
		if adaptive {
			spare = survivorSize(youngMax, ratio, m.u64(m.u64(young+youngMemoryAt)+alignmentAt))
		}
		return sum(max(m.u64(h+wordsAt)*wordSize-spare, eden.committed+fromSize+tenured.committed), eden, survivor, tenured)
	}
}

func (l *layout) epsilon() heapSource {
	spaceAt, space := l.offset("EpsilonHeap::_space"), l.contiguousSpace()
	_, reserved := l.virtualSpace("EpsilonHeap::_virtual_space")
	return func(m *snapshot, h uint64) heap {
		limit := reserved.size(m, h)
		return sum(limit, space.pool(m, "Epsilon Heap", m.u64(h+spaceAt), limit))
	}
}
