package vm

import "runtime"

// maxFrameMonitors is more than any method nests.
const maxFrameMonitors = 64

// FrameSlot says where a compiled frame keeps a reference.
type FrameSlot struct {
	// Offset is from the frame's stack pointer, unless the object is InFP or a Constant.
	Offset uint64
	// InFP says that it is in the frame pointer's register, which the callee has saved.
	InFP bool
	// Constant is the address of a reference in the compiled method.
	Constant uint64
	// Narrow says that the reference is compressed.
	Narrow bool
}

// Monitors returns those of one scope, outermost first (code/debugInfo.cpp, MonitorValue).
// It leaves out those that the compiler eliminated, and those in other registers.
func (n NMethod) Monitors(r *Reader, scope uint32) (slots []FrameSlot) {
	const location, constantOop, objectID = 0, 2, 6
	info := n.DebugInfo(r)
	list := info.Scope(r, scope).Monitors
	if list == 0 {
		return nil
	}
	s := info.Stream(r, list, 16*maxFrameMonitors)
	for range min(s.Next(), maxFrameMonitors) {
		_, kind, value := s.Next(), s.Next(), uint64(s.Next())
		if s.Failed || len(s.Rest) == 0 || kind != location && kind != constantOop && kind != objectID {
			break
		}
		eliminated := s.Rest[0] != 0 // a plain byte
		s.Rest = s.Rest[1:]
		switch {
		case eliminated:
		case kind == constantOop && value > 0:
			slots = append(slots, FrameSlot{Constant: n.oops(r) + WordSize*(value-1)})
		case kind == location:
			slots = appendLocation(r, slots, value)
		}
	}
	return slots
}

func (n NMethod) oops(r *Reader) uint64 {
	if r.Has(nmethodOops) {
		return uint64(n) + r.Get(uint64(n), nmethodOops)
	}
	return uint64(n) + r.Get(uint64(n), blobDataOffset)
}

// appendLocation decodes a Location: its type, whether it is a register, and a number of
// 32-bit slots (code/location.hpp). Each register counts as two.
func appendLocation(r *Reader, slots []FrameSlot, location uint64) []FrameSlot {
	const typeMask, inRegister, numberShift = 0xf, 0x10, 5
	framePointer := uint64(2 * 5) // rbp
	if runtime.GOARCH == "arm64" {
		framePointer = 2 * 29
	}
	number, narrow := location>>numberShift, location&typeMask == r.Const(locationNarrow)
	switch {
	case location&inRegister == 0:
		return append(slots, FrameSlot{Offset: 4 * number, Narrow: narrow})
	case number == framePointer:
		return append(slots, FrameSlot{InFP: true, Narrow: narrow})
	}
	return slots
}

// MonitorTop returns where an interpreter frame keeps the lower end of its monitors, which
// lie just below that slot (cpu/x86/frame_x86.hpp, interpreter_frame_monitor_block_top_offset).
func (l FrameLayout) MonitorTop(fp uint64) uint64 { return fp + uint64(l.BCP) - WordSize }

// InterpreterMonitors returns the addresses of the references in an interpreter frame's
// monitors, innermost first. top is the word at MonitorTop. From JDK 22, and in a
// chunk, it is a count of words from fp.
func (r *Reader) InterpreterMonitors(l FrameLayout, fp, top uint64) (slots []uint64) {
	if int64(top) < 0 {
		top = fp + WordSize*top
	}
	end, size := l.MonitorTop(fp), max(r.Const(objectLockSize), WordSize)
	if end-top > maxFrameMonitors*size {
		return nil
	}
	for ; top < end; top += size {
		slots = append(slots, top+r.Offset(objectLockObject))
	}
	return slots
}

// SlotRef returns the object of a word that was read from a frame.
func (r *Reader) SlotRef(word uint64, narrow bool) Oop {
	if !narrow {
		return r.StackRef(word)
	}
	if e := r.Encoding(); uint32(word) != 0 {
		return Oop(e.RefBase + uint64(uint32(word))<<e.RefShift).Current(r)
	}
	return 0
}

// Hidden reports whether stack traces leave the method out. JDK 8 does not say.
func (m Method) Hidden(r *Reader) bool {
	const hidden = 1 << 12 // oops/constMethodFlags.hpp
	switch {
	case r.Has(methodHidden):
		return r.Get(uint64(m), methodFlags)&r.Const(methodHidden) != 0
	case r.Has(KlassFieldStream):
		return r.Get(r.Get(uint64(m), MethodConst), constMethodFlags)&hidden != 0
	}
	return false
}
