package vm

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// maxLocalBytes bounds what is read of the description of one scope's locals.
const maxLocalBytes = 1024

// References returns the locals that hold references while the interpreter is at a bytecode.
func (m Method) References(r *Reader, bcp uint64) Locals {
	code := m.Bytecodes(r)
	if !code.Contains(bcp) {
		return 0
	}
	parameters := parameterReferences(m.Descriptor(r), r.Get(uint64(m), methodAccess)&accStatic != 0)
	references := referencesAt(r.Bytes(code.Start, int(code.Size())), m.handlers(r), parameters, int(bcp-code.Start))
	if r.Err() != nil {
		return 0
	}
	return references
}

// handlers reads the exception table. A ConstMethod ends with its tables, each followed by
// its length, and then with pointers to its annotations (oops/constMethod.cpp).
func (m Method) handlers(r *Reader) (handlers []handler) {
	const lengthSize, parameterSize, throwsSize, handlerSize = 2, 4, 2, 8
	constant := r.Get(uint64(m), MethodConst)
	flags, end := r.Get(constant, constMethodFlags), constant+WordSize*r.Get(constant, constMethodWords)
	has := func(flag Const) bool { return flags&r.Const(flag) != 0 }
	if !has(hasHandlers) {
		return nil
	}
	for _, kind := range hasAnnotations {
		if has(kind) {
			end -= WordSize
		}
	}
	if has(hasGenericSignature) {
		end -= lengthSize
	}
	if has(hasParameterNames) {
		end -= lengthSize + parameterSize*uint64(r.U16(end-lengthSize))
	}
	if has(hasThrows) {
		end -= lengthSize + throwsSize*uint64(r.U16(end-lengthSize))
	}
	size := handlerSize * int(r.U16(end-lengthSize))
	for entry := range slices.Chunk(r.Bytes(end-lengthSize-uint64(size), size), handlerSize) {
		number := func(i int) int { return int(binary.LittleEndian.Uint16(entry[2*i:])) }
		handlers = append(handlers, handler{start: number(0), end: number(1), target: number(2)})
	}
	return handlers
}

// Slots returns where an interpreter frame has these locals. first is the word in its slot Locals:
// the address of local 0 or, from JDK 21, a count of words from fp. The others lie below that.
func (l Locals) Slots(fp, first uint64) (slots []uint64) {
	if first < fp {
		first = fp + WordSize*first
	}
	for ; l != 0; l &= l - 1 {
		slots = append(slots, first-WordSize*uint64(bits.TrailingZeros64(uint64(l))))
	}
	return slots
}

// References returns where a compiled frame keeps the references among one scope's locals
// (code/debugInfo.cpp, ScopeValue). The compiler leaves out those that it will not use again.
func (n NMethod) References(r *Reader, scope uint32) (slots []FrameSlot) {
	const location, constantInt, constantOop, constantLong, constantDouble, objectID, marker = 0, 1, 2, 3, 4, 6, 7
	const typeMask = 0xf
	info := n.DebugInfo(r)
	list := info.Scope(r, scope).Locals
	if list == 0 {
		return nil
	}
	s := info.Stream(r, list, maxLocalBytes)
	for range s.Next() {
		switch s.Next() {
		case location:
			value := uint64(s.Next())
			if kind := value & typeMask; !s.Failed && (kind == r.Const(locationWide) || kind == r.Const(locationNarrow)) {
				slots = appendLocation(r, slots, value)
			}
		case constantInt, constantOop, objectID:
			s.Next()
		case constantLong, constantDouble:
			s.Next()
			s.Next()
		case marker:
		default: // An object that the compiler has taken apart is described at length.
			return slots
		}
		if s.Failed {
			break
		}
	}
	return slots
}
