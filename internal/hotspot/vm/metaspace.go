package vm

// Metaspace is the part of the metaspace that holds classes, or the other part.
// Each has a VirtualSpaceList of reserved ranges.
type Metaspace struct {
	// From JDK 16 a MetaspaceContext points to the list. By JDK 25 it has also taken
	// over the count of words in use.
	context, usedWords Global
	// Up to JDK 15 that count is in an array, at an index.
	list  Global
	index uint64
}

// These offsets are from memory/metaspace/metaspaceContext.hpp.
const (
	contextList      = 8
	contextUsedWords = 24
)

// Described reports whether the library has the symbols that Usage needs.
func (m Metaspace) Described(j *JVM) bool {
	return j.Has(m.context, m.usedWords) || j.Has(m.context, contextCounts) || j.Has(m.list, metaspaceWords)
}

// spaceList returns where the list has its first node and its reserved words, which
// its committed words follow (memory/metaspace/virtualSpaceList.hpp).
func (m Metaspace) spaceList(r *Reader) (first, reserved uint64) {
	if r.Has(m.list) {
		list := r.Load(m.list)
		return list, list + 24
	}
	list := r.U64(r.Load(m.context) + contextList)
	return list + 16, list + 40
}

// Usage returns sizes in words.
func (m Metaspace) Usage(r *Reader) (used, committed, reserved uint64) {
	switch {
	case r.Has(m.list):
		used = r.U64(r.Addr(metaspaceWords) + m.index*WordSize)
	case r.Has(contextCounts) && !r.Has(m.usedWords):
		used = r.U64(r.Load(m.context) + contextUsedWords)
	default:
		used = r.Load(m.usedWords)
	}
	_, sizes := m.spaceList(r)
	return used, r.U64(sizes + WordSize), r.U64(sizes)
}

// Ranges returns what is reserved. A node starts with the next, and then has its
// ReservedSpace's base and size. Before JDK 16 a flag may precede that, or a MemRegion
// that repeats the base (memory/metaspace/virtualSpaceNode.hpp).
func (m Metaspace) Ranges(r *Reader) (ranges []Range) {
	const maxNodes, maxSize = 1 << 16, 4 << 30
	first, _ := m.spaceList(r)
	for node := range r.List(r.U64(first), 0, maxNodes) {
		for at := node + 8; at <= node+32; at += WordSize {
			base, size := r.U64(at), r.U64(at+8)
			if base != 0 && size != 0 && (base|size)%pageSize == 0 && size < maxSize && r.U64(at+16) != base && r.Err() == nil {
				ranges = append(ranges, Range{base, base + size})
				break
			}
		}
	}
	return ranges
}

// pageSize divides the page size of every supported kernel.
const pageSize = 4096
