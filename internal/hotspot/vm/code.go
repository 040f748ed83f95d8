package vm

import "sort"

const (
	maxCodeHeaps   = 8
	maxSegmentHops = 1 << 12
	maxPcDescs     = 1 << 16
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

// CodeBlob is a piece of generated code.
type CodeBlob uint64

// Name says what kind of code it is, such as "Interpreter" or "nmethod".
func (b CodeBlob) Name(r *Reader) string { return r.CString(r.Get(uint64(b), blobName), 32) }

// NMethod is the CodeBlob of a compiled method.
type NMethod uint64

// NMethod returns 0 for other kinds of code (code/nmethod.cpp).
func (b CodeBlob) NMethod(r *Reader) NMethod {
	if name := b.Name(r); name != "nmethod" && name != "native nmethod" {
		return 0
	}
	return NMethod(b)
}

// Method returns the method that was compiled.
func (n NMethod) Method(r *Reader) Method { return Method(r.Get(uint64(n), nmethodMethod)) }

// debugInfo has the addresses of an nmethod's parts (code/nmethod.hpp).
type debugInfo struct{ code, pcs, pcsEnd, scopes, metadata uint64 }

func (n NMethod) debugInfo(r *Reader) debugInfo {
	blob := uint64(n)
	get := func(f Field) uint64 { return r.Get(blob, f) }
	switch {
	case r.Has(nmethodImmutable):
		data := get(nmethodImmutable)
		scopes := data + get(nmethodScopes)
		return debugInfo{blob + get(blobCodeOffset), data + get(nmethodPCs), scopes, scopes, get(blobMutableData) + get(blobRelocationSize)}
	case r.Has(blobCodeBegin):
		return debugInfo{get(blobCodeBegin), blob + get(nmethodPCs), blob + get(nmethodDependencies), get(nmethodScopesBegin), blob + get(nmethodMetadata)}
	}
	return debugInfo{blob + get(blobCodeOffset), blob + get(nmethodPCs), blob + get(nmethodDependencies), blob + get(nmethodScopes), blob + get(nmethodMetadata)}
}

// MethodAt returns the innermost inlined method at pc. It gives 0 where the compiler
// recorded no scope, as at a poll before a return.
func (n NMethod) MethodAt(r *Reader, pc uint64) Method {
	info, size := n.debugInfo(r), max(r.Const(pcDescSize), 1)
	count, offset := min((info.pcsEnd-info.pcs)/size, maxPcDescs), int64(pc-info.code)
	i := sort.Search(int(count), func(i int) bool { return r.GetInt(info.pcs+uint64(i)*size, pcDescOffset) >= offset })
	desc := info.pcs + uint64(i)*size
	if i == int(count) || r.GetInt(desc, pcDescOffset) != offset || r.Get(desc, pcDescScope) == 0 {
		return 0
	}
	// A scope starts with its caller's offset and then its method's index, from 1 (code/scopeDesc.cpp).
	scope := r.Unsigned5(r.Bytes(info.scopes+r.Get(desc, pcDescScope), 10))
	scope.Next()
	index := scope.Next()
	if index == 0 {
		return 0
	}
	return Method(r.U64(info.metadata + WordSize*uint64(index-1)))
}
