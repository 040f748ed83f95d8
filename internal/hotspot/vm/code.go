package vm

import "slices"

const (
	maxCodeHeaps   = 8
	maxSegmentHops = 1 << 12
	// freeSegment marks unused code in a segment map (memory/heap.hpp).
	freeSegment = 0xff
)

// CodeHeap is one part of the code cache. It does not move or grow past End.
type CodeHeap struct {
	Addr       uint64
	Start, End uint64
	segments   uint64
	shift      uint64
}

// CodeCache is all the code heaps.
type CodeCache []CodeHeap

// CodeCache returns the heaps of a JVM that has started.
func (r *Reader) CodeCache() (cache CodeCache) {
	var heaps []uint64
	if r.Has(OnlyCodeHeap) {
		heaps = []uint64{r.Load(OnlyCodeHeap)}
	} else {
		heaps = r.Array(r.Load(codeHeaps), maxCodeHeaps)
	}
	for _, heap := range heaps {
		memory := heap + r.Offset(CodeHeapMemory)
		cache = append(cache, CodeHeap{
			Addr: heap, Start: r.Get(memory, VirtualSpaceStart), End: r.Get(memory, VirtualSpaceEnd),
			segments: r.Get(heap+r.Offset(codeHeapSegments), VirtualSpaceStart), shift: r.Get(heap, CodeHeapShift),
		})
	}
	return cache
}

// BlobAt returns the code that contains pc, or 0. Each byte of a heap's segment map
// leads back towards the start of a block (memory/heap.cpp, find_block_for).
func (c CodeCache) BlobAt(r *Reader, pc uint64) CodeBlob {
	for _, heap := range c {
		if pc < heap.Start || pc >= heap.End {
			continue
		}
		segment := (pc - heap.Start) >> heap.shift
		for range maxSegmentHops {
			back := uint64(r.U8(heap.segments + segment))
			if back == freeSegment || back > segment || r.Err() != nil {
				return 0
			}
			if back == 0 {
				return CodeBlob(heap.Start + segment<<heap.shift + r.Const(heapBlockSize))
			}
			segment -= back
		}
	}
	return 0
}

// Contains reports whether pc is in the address range of a heap.
func (c CodeCache) Contains(pc uint64) bool {
	return slices.ContainsFunc(c, func(heap CodeHeap) bool { return pc >= heap.Start && pc < heap.End })
}

// AppendState appends bytes that change when code is added or freed: each heap's
// own counts and free list (memory/heap.hpp).
func (c CodeCache) AppendState(r *Reader, state []byte) []byte {
	size := int(r.Const(codeHeapSize))
	for _, heap := range c {
		state = slices.Grow(state, size)[:len(state)+size]
		r.Fill(heap.Addr, state[len(state)-size:])
	}
	return state
}

// CodeBlob is a piece of generated code.
type CodeBlob uint64

// Name says what kind of code it is, such as "Interpreter" or "nmethod".
func (b CodeBlob) Name(r *Reader) string { return r.CString(r.Get(uint64(b), blobName), 64) }

// InUse reports whether the blob's block has not been freed.
func (b CodeBlob) InUse(r *Reader) bool {
	return r.Get(uint64(b)-r.Const(heapBlockSize), heapBlockUsed) == 1
}

// Code returns where the instructions are. The range may end with data.
func (b CodeBlob) Code(r *Reader) Range {
	end := uint64(b) + r.Get(uint64(b), blobSize)
	if r.Has(blobCodeBegin) {
		return Range{r.Get(uint64(b), blobCodeBegin), end}
	}
	return Range{uint64(b) + r.Get(uint64(b), blobCodeOffset), end}
}

// FrameSize returns the bytes of the code's frame, its return address included. It is
// 0 for code that has no frame, or one whose size varies.
func (b CodeBlob) FrameSize(r *Reader) uint64 {
	return WordSize * uint64(max(0, r.GetInt(uint64(b), blobFrameSize)))
}

// FrameComplete returns how far into the code the frame has been built, or a negative number.
func (b CodeBlob) FrameComplete(r *Reader) int64 { return r.GetInt(uint64(b), blobFrameComplete) }

// NMethod returns 0 for other kinds of code (code/nmethod.cpp).
func (b CodeBlob) NMethod(r *Reader) NMethod {
	if name := b.Name(r); name != "nmethod" && name != "native nmethod" {
		return 0
	}
	return NMethod(b)
}
