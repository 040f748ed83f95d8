package vm

// Range is the addresses from Start up to End.
type Range struct{ Start, End uint64 }

// Size is huge if the ends were read while one of them moved past the other.
func (r Range) Size() uint64 { return r.End - r.Start }

// Contains reports whether addr is in the range.
func (r Range) Contains(addr uint64) bool { return addr >= r.Start && addr < r.End }

// Between reads a range from two fields of an object.
func (r *Reader) Between(object uint64, start, end Field) Range {
	return Range{r.Get(object, start), r.Get(object, end)}
}

// Region reads a field that is a MemRegion.
func (r *Reader) Region(object uint64, f Field) Range {
	region := object + r.Offset(f)
	start := r.Get(region, regionStart)
	return Range{start, start + WordSize*r.Get(region, regionWords)}
}

// HeapRange returns what is reserved for the Java heap. ZGC may leave it empty.
func (r *Reader) HeapRange() Range { return r.Region(r.Load(CollectedHeap), heapReserved) }

// Generations returns those of the Serial or the CMS collector.
func (r *Reader) Generations() (young, old uint64) {
	heap := r.Load(CollectedHeap)
	if r.Has(generationArray) {
		array := heap + r.Offset(generationArray)
		return r.U64(array), r.U64(array + WordSize)
	}
	return r.Get(heap, youngGeneration), r.Get(heap, oldGeneration)
}

// PSGenerations returns those of the Parallel collector.
func (r *Reader) PSGenerations() (young, old uint64) {
	if r.Has(psStaticYoung) {
		return r.Load(psStaticYoung), r.Load(psStaticOld)
	}
	heap := r.Load(CollectedHeap)
	return r.Get(heap, psYoung), r.Get(heap, psOld)
}

// PSOldRange returns what is reserved for the Parallel collector's old generation.
func (r *Reader) PSOldRange() Range {
	_, old := r.PSGenerations()
	return r.Between(r.Get(old, psOldMemory), psMemoryStart, psMemoryEnd)
}
