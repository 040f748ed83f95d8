package heapwalk

import (
	"encoding/binary"
	"fmt"

	"jvmsight/internal/hotspot/perfdata"
	"jvmsight/internal/remote"
)

// counterLayout says where the collector shows that it is at work.
type counterLayout struct {
	// One read covers CollectedHeap's flag and its two counts.
	addr              uint64
	buffer            []byte
	active, all       uint64 // indexes into buffer
	compactions       uint64 // if not 0, the address of a better count of full collections
	lastFull, lastAll uint64 // that count, and the count of all when it was read
}

func (j *jvm) counterLayout(collector string) counterLayout {
	active := j.offset("CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active")
	all := j.offset("CollectedHeap::_total_collections") // _total_full_collections follows
	size := max(active+1, all+8)
	l := counterLayout{addr: j.heap, buffer: make([]byte, j.need(min(size, 4096), size <= 4096, "CollectedHeap")), active: active, all: all}
	// G1 counts each concurrent marking as a full collection, though it moves nothing.
	if prologue, ok := j.Table.Static("PerfMemory::_prologue"); ok && collector == "G1" {
		if counters, err := perfdata.Open(j.Memory, remote.New(j.Memory).U64(prologue)); err == nil {
			l.compactions, _ = counters.Addr("sun.gc.collector.1.invocations")
			l.lastAll = 1 << 32 // no count is that
		}
	}
	return l
}

func (j *jvm) collections() (collections, error) {
	l := &j.counter
	if _, err := j.Memory.ReadAt(l.buffer, int64(l.addr)); err != nil {
		return collections{}, err
	}
	c := collections{
		active: l.buffer[l.active] != 0,
		all:    uint64(binary.LittleEndian.Uint32(l.buffer[l.all:])),
		full:   uint64(binary.LittleEndian.Uint32(l.buffer[l.all+4:])),
	}
	if l.compactions == 0 {
		return c, nil
	}
	if c.all != l.lastAll && !c.active {
		r := remote.New(j.Memory)
		if l.lastAll, l.lastFull = c.all, r.U64(l.compactions); r.Err() != nil {
			return collections{}, r.Err()
		}
	}
	c.full = l.lastFull
	return c, nil
}

func (j *jvm) tiers() (func(uint64) tier, error) {
	r := remote.New(j.Memory)
	tierOf := j.tierMap(r)
	if r.Err() != nil {
		return nil, fmt.Errorf("read the heap's regions: %w", r.Err())
	}
	return tierOf, nil
}

func (j *jvm) tierReader(r *remote.Reader, collector string) func(*remote.Reader) func(uint64) tier {
	start, end := j.shape.start, j.shape.end // Epsilon moves nothing
	switch collector {
	case "G1":
		return j.regionReader(r)
	case "Parallel":
		space := r.U64(r.U64(j.static("ParallelScavengeHeap::_old_gen")) + j.offset("PSOldGen::_virtual_space"))
		start, end = r.U64(space+j.offset("PSVirtualSpace::_reserved_low_addr")), r.U64(space+j.offset("PSVirtualSpace::_reserved_high_addr"))
	case "Serial", "CMS":
		field, ok := j.Table.Offset("SerialHeap::_old_gen", "GenCollectedHeap::_old_gen")
		if !ok {
			field = j.offset("GenCollectedHeap::_gens") + 8 // JDK 8
		}
		reserved := r.U64(j.heap+field) + j.offset("Generation::_reserved")
		start = r.U64(reserved + j.offset("MemRegion::_start"))
		end = start + 8*r.U64(reserved+j.offset("MemRegion::_word_size"))
	}
	tierOf := func(addr uint64) tier {
		if start <= addr && addr < end {
			return old
		}
		return young
	}
	return func(*remote.Reader) func(uint64) tier { return tierOf }
}

// regionReader reads the type of each of G1's regions.
func (j *jvm) regionReader(r *remote.Reader) func(*remote.Reader) func(uint64) tier {
	// These bits of a region's type are the same in every JDK. What is none of
	// them is old, or belongs to the shared archive.
	const freeTag, youngMask, humongousMask = 0, 2, 4
	const maxRegions = 1 << 20
	table := j.heap + j.offset("G1CollectedHeap::_hrm") + j.offset("G1HeapRegionManager::_regions", "HeapRegionManager::_regions")
	regions, shift := r.U64(table+j.offset("G1HeapRegionTable::_base")), r.U32(table+j.offset("G1HeapRegionTable::_shift_by"))
	count := (j.shape.end - j.shape.start) >> shift
	j.need(0, count <= maxRegions && count<<shift == j.shape.end-j.shape.start, "G1's regions")
	typeField, ok := j.Table.Offset("G1HeapRegion::_type", "HeapRegion::_type")
	if !ok {
		// In JDK 8 it follows the base class, a pointer, an index and a context.
		typeField = j.size("G1OffsetTableContigSpace") + 16
	}
	return func(r *remote.Reader) func(uint64) tier {
		tiers := make([]tier, count)
		for i, b := 0, r.Bytes(regions, 8*len(tiers)); len(b) > 0; i, b = i+1, b[8:] {
			if region := binary.LittleEndian.Uint64(b); region != 0 {
				switch tag := r.U32(region + typeField); {
				case tag&humongousMask != 0:
					tiers[i] = fixed
				case tag != freeTag && tag&youngMask == 0:
					tiers[i] = old
				}
			}
		}
		return func(addr uint64) tier { return tiers[(addr-j.shape.start)>>shift] }
	}
}
