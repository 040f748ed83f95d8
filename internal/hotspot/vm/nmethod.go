package vm

import (
	"cmp"
	"encoding/binary"
	"slices"
)

const maxPcDescs = 1 << 16

// NMethod is the CodeBlob of a compiled method (code/nmethod.hpp).
type NMethod uint64

// Method returns the method that was compiled.
func (n NMethod) Method(r *Reader) Method { return Method(r.Get(uint64(n), nmethodMethod)) }

// CompileID tells this code from any other that has had its address.
func (n NMethod) CompileID(r *Reader) uint32 { return uint32(r.Get(uint64(n), nmethodCompileID)) }

// Optimised reports whether C2 or a JVMCI compiler made the code, and not C1
// (compiler/compilerDefinitions.hpp, CompLevel).
func (n NMethod) Optimised(r *Reader) bool { return r.Get(uint64(n), nmethodLevel) >= 4 }

// VerifiedEntry returns where the code that builds the frame starts.
func (n NMethod) VerifiedEntry(r *Reader) uint64 {
	if r.Has(nmethodEntry) {
		return r.Get(uint64(n), nmethodEntry)
	}
	return CodeBlob(n).Code(r).Start + r.Get(uint64(n), nmethodEntryOffset)
}

// Deoptimisation says how to find where a frame is, once its code has been discarded.
type Deoptimisation struct {
	// Handlers are what the frame's return address may have been replaced with.
	Handlers [2]uint64
	// OriginalPC is how far above its stack pointer the frame keeps the real one.
	OriginalPC uint64
}

// Deoptimisation has no meaning for the wrapper of a native method.
func (n NMethod) Deoptimisation(r *Reader) Deoptimisation {
	blob := uint64(n)
	d := Deoptimisation{OriginalPC: r.Get(blob, nmethodOriginalPC)}
	if r.Has(nmethodDeoptBegin) {
		d.Handlers = [2]uint64{r.Get(blob, nmethodDeoptBegin), r.Get(blob, nmethodDeoptMHBegin)}
		return d
	}
	d.Handlers[0] = blob + r.Get(blob, nmethodDeoptOffset)
	if r.Has(nmethodDeoptMHOffset) {
		d.Handlers[1] = blob + r.Get(blob, nmethodDeoptMHOffset)
	}
	return d
}

// DebugInfo has the addresses of what the compiler recorded about an nmethod.
type DebugInfo struct{ pcs, pcsEnd, scopes, metadata uint64 }

// DebugInfo follows the four layouts that nmethods have had.
func (n NMethod) DebugInfo(r *Reader) DebugInfo {
	blob := uint64(n)
	get := func(f Field) uint64 { return r.Get(blob, f) }
	switch {
	case r.Has(nmethodImmutable):
		data := get(nmethodImmutable)
		info := DebugInfo{pcs: data + get(nmethodPCs), pcsEnd: data + get(nmethodScopes), scopes: data + get(nmethodScopes)}
		if r.Has(blobMutableData) {
			info.metadata = get(blobMutableData) + get(blobRelocationSize)
		} else {
			info.metadata = blob + get(blobDataOffset) + get(nmethodMetadata)
		}
		return info
	case r.Has(nmethodScopesBegin):
		return DebugInfo{blob + get(nmethodPCs), blob + get(nmethodDependencies), get(nmethodScopesBegin), blob + get(nmethodMetadata)}
	}
	return DebugInfo{blob + get(nmethodPCs), blob + get(nmethodDependencies), blob + get(nmethodScopes), blob + get(nmethodMetadata)}
}

// PcDesc is a point in compiled code at which the inlined methods are known (code/pcDesc.hpp).
type PcDesc struct {
	// Offset is from the start of the code. For a call it is that of the return address.
	Offset int32
	// Scope is that of the innermost method, or 0 for none.
	Scope uint32
}

// PcDescs are in the order of their offsets.
type PcDescs []PcDesc

// PcDescs returns them all.
func (d DebugInfo) PcDescs(r *Reader) PcDescs {
	size, offsetAt, scopeAt := r.Const(pcDescSize), r.Offset(pcDescOffset), r.Offset(pcDescScope)
	if max(offsetAt, scopeAt)+4 > size || size > 64 {
		return nil
	}
	raw := r.Bytes(d.pcs, int(size*min((d.pcsEnd-d.pcs)/size, maxPcDescs)))
	descs := make(PcDescs, 0, uint64(len(raw))/size)
	for desc := range slices.Chunk(raw, int(size)) {
		descs = append(descs, PcDesc{int32(binary.LittleEndian.Uint32(desc[offsetAt:])), binary.LittleEndian.Uint32(desc[scopeAt:])})
	}
	return descs
}

// Search returns the index of the first that is at or after an offset.
func (p PcDescs) Search(offset uint64) (i int, exact bool) {
	return slices.BinarySearchFunc(p, int64(offset), func(d PcDesc, offset int64) int { return cmp.Compare(int64(d.Offset), offset) })
}

// Scope is one activation of a method within an nmethod (code/scopeDesc.cpp).
type Scope struct {
	// Caller is the scope that this one was inlined into, or 0.
	Caller uint32
	// Method is 0 if the scope is damaged.
	Method Method
	// BCI is the index of the bytecode, or -1 at the method's entry.
	BCI int
	// Locals and Monitors are where those are described, or 0.
	Locals, Monitors uint32
}

// Stream returns the numbers at an offset of the scopes, in at most size bytes. It
// reads on past the end of the scopes, which are followed by other mapped memory.
func (d DebugInfo) Stream(r *Reader, offset uint32, size int) Unsigned5 {
	return r.Unsigned5(r.Bytes(d.scopes+uint64(offset), size))
}

// Scope decodes the scope at an offset.
func (d DebugInfo) Scope(r *Reader, offset uint32) Scope {
	const numbers, longest = 6, 5
	s := d.Stream(r, offset, numbers*longest)
	caller, index := s.Next(), s.Next()
	if index == 0 {
		return Scope{}
	}
	method := Method(r.U64(d.metadata + WordSize*uint64(index-1)))
	bci, locals, _, monitors := s.Next(), s.Next(), s.Next(), s.Next()
	return Scope{Caller: caller, Method: method, BCI: int(bci) - 1, Locals: locals, Monitors: monitors}
}

// MethodAt returns the innermost inlined method at pc. It gives 0 where the compiler
// recorded no scope, as at a poll before a return.
func (n NMethod) MethodAt(r *Reader, pc uint64) Method {
	info := n.DebugInfo(r)
	descs := info.PcDescs(r)
	i, exact := descs.Search(pc - CodeBlob(n).Code(r).Start)
	if !exact || descs[i].Scope == 0 {
		return 0
	}
	return info.Scope(r, descs[i].Scope).Method
}
