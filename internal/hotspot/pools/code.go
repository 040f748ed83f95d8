package pools

import "strings"

const maxCodeHeaps = 8

// codeHeap locates a CodeHeap's fields. vmStructs stops at _log2_segment_size.
// The segment size precedes that; after it come the count of segments handed
// out, the free list, a hint into that list (in JDK 14 and later updates of 11),
// the count of free segments, two statistics and, from JDK 9, the name.
type codeHeap struct {
	committed, reserved extent
	shiftAt             uint64
}

func (c codeHeap) pool(m *snapshot, heap uint64, name string, freeWord uint64) pool {
	at := heap + c.shiftAt
	p := pool{name, unknown, c.committed.size(m, heap), c.reserved.size(m, heap)}
	shift, taken, free := m.u32(at), m.u64(at+wordSize), m.u64(at+freeWord*wordSize)
	if m.u64(at-wordSize) == 1<<shift && free <= taken && taken <= p.committed>>shift {
		p.used = (taken - free) << shift
	}
	return p
}

// identify finds the name, and by it the word that counts free segments.
func (c codeHeap) identify(m *snapshot, heap uint64) (name string, freeWord uint64) {
	for _, freeWord := range []uint64{4, 3} {
		if name := m.text(m.u64(heap + c.shiftAt + (freeWord+3)*wordSize)); strings.HasPrefix(name, "Code") {
			return name, freeWord
		}
	}
	return "", 0
}

func (l *layout) codeHeaps() poolSource {
	c := codeHeap{shiftAt: l.offset("CodeHeap::_log2_segment_size")}
	c.committed, c.reserved = l.virtualSpace("CodeHeap::_memory")
	if onlyAt, ok := l.table.Static("CodeCache::_heap"); ok { // JDK 8
		return func(m *snapshot) []pool { return []pool{c.pool(m, m.u64(onlyAt), "Code Cache", 3)} }
	}
	listAt := l.static("CodeCache::_heaps")
	lengthAt, dataAt := l.offset("GrowableArrayBase::_len", "GenericGrowableArray::_len"), l.offset("GrowableArray<int>::_data")
	var (
		names    [maxCodeHeaps]string
		freeWord uint64
	)
	return func(m *snapshot) (pools []pool) {
		list := m.u64(listAt)
		for i := range uint64(min(m.u32(list+lengthAt), maxCodeHeaps)) {
			heap := m.u64(m.u64(list+dataAt) + i*wordSize)
			if names[i] == "" {
				name, word := c.identify(m, heap)
				if name == "" {
					continue
				}
				names[i], freeWord = name, word
			}
			pools = append(pools, c.pool(m, heap, names[i], freeWord))
		}
		return pools
	}
}
