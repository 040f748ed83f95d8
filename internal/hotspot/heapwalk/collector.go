package heapwalk

import (
	"encoding/binary"
	"errors"
	"fmt"

	"jvmsight/internal/hotspot/vm"
)

func (j *jvm) collections() (collections, error) {
	r := j.reader()
	// One read covers CollectedHeap's flag and its count of collections, which that of
	// full ones follows (gc/shared/collectedHeap.hpp).
	active, all := r.Offset(vm.HeapCollecting), r.Offset(vm.TotalCollections)
	b := r.Bytes(j.heap, int(max(active+1, all+8)))
	if r.Err() != nil {
		return collections{}, r.Err()
	}
	c := collections{active: b[active] != 0, all: uint64(binary.LittleEndian.Uint32(b[all:])), full: uint64(binary.LittleEndian.Uint32(b[all+4:]))}
	if j.cycles != nil {
		return j.cycles.observe(r, c), r.Err()
	}
	if j.compactions == 0 {
		return c, nil
	}
	if c.all != j.last.all && !c.active {
		j.last = collections{all: c.all, full: r.U64(j.compactions)}
	}
	c.full = j.last.full
	return c, r.Err()
}

func (j *jvm) generations() (func(uint64) generation, error) {
	r := j.reader()
	var generationOf func(uint64) generation
	switch j.collector {
	case vm.G1:
		generationOf = j.regions(r)
	case vm.Parallel:
		generationOf = oldWithin(r.PSOldRange())
	case vm.ZGC, vm.Shenandoah: // Any cycle may move any object.
		generationOf = oldWithin(vm.Range{})
	case vm.Epsilon: // It moves nothing.
		generationOf = oldWithin(j.shape.Range)
	default:
		_, tenured := r.Generations()
		generationOf = oldWithin(r.Region(tenured, vm.GenerationReserved))
	}
	if r.Err() != nil {
		return nil, fmt.Errorf("read the heap's regions: %w", r.Err())
	}
	return generationOf, nil
}

func oldWithin(tenured vm.Range) func(uint64) generation {
	return func(addr uint64) generation {
		if tenured.Start <= addr && addr < tenured.End {
			return old
		}
		return young
	}
}

// regions reads the type of each of G1's regions.
func (j *jvm) regions(r *vm.Reader) func(uint64) generation {
	// These bits of a region's type are the same in every JDK. What is none of them is
	// old, or belongs to the shared archive (gc/g1/g1HeapRegionType.hpp).
	const freeTag, youngMask, humongousMask = 0, 2, 4
	const maxRegions = 1 << 20
	table := j.heap + r.Offset(vm.G1RegionManager) + r.Offset(vm.G1RegionTable)
	shift := r.Get(table, vm.G1RegionShift)
	count := j.shape.Size() >> shift
	if count > maxRegions || count<<shift != j.shape.Size() {
		r.Fail(errors.New("they do not add up to the heap"))
	}
	var typeOffset uint64
	if r.Has(vm.G1SpaceSize) && !r.Has(vm.G1RegionType) {
		// In JDK 8 it follows the base class, a pointer, an index and a context (gc_implementation/g1/heapRegion.hpp).
		typeOffset = r.Const(vm.G1SpaceSize) + 16
	} else {
		typeOffset = r.Offset(vm.G1RegionType)
	}
	regions := r.Words(r.Get(table, vm.G1Regions), int(count))
	generations := make([]generation, len(regions))
	for i, region := range regions {
		if region == 0 {
			continue
		}
		switch tag := r.U32(region + typeOffset); {
		case tag&humongousMask != 0:
			generations[i] = humongous
		case tag != freeTag && tag&youngMask == 0:
			generations[i] = old
		}
	}
	return func(addr uint64) generation { return generations[(addr-j.shape.Start)>>shift] }
}
