package stacks

import (
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/native"
	"jvmsight/internal/record"
)

// Frames is Sample with the physical frames. They are valid until the next stack is unwound.
func (u *Unwinder) Frames(s *Sample) []Frame {
	u.Sample(s, nil)
	return u.Last()
}

// Last returns the physical frames of the stack that has just been unwound.
func (u *Unwinder) Last() []Frame { return u.walk.frames }

// Stopped is Frames for a thread that is stopped in Java code. The kernel tells only its pc
// and its stack pointer. An interpreter frame's pointer is the nearest that leads to a whole stack.
func (u *Unwinder) Stopped(t vm.JavaThread, pc, sp uint64) (frames []Frame) {
	const codeBytes = 64
	r := u.methods.live
	r.Reset()
	stack := t.Stack(r)
	if !stack.Contains(sp) || !u.code.heaps.Contains(pc) {
		return nil
	}
	s := Sample{Registers: new([33]uint64), Truncated: stack.End-sp > maxCopy, Code: r.Bytes(pc, codeBytes), Unloads: u.methods.count}
	s.Stack = native.Stack{Base: sp, Bytes: r.Bytes(sp, int(min(stack.End-sp, maxCopy)))}
	s.Registers[u.arch.pc], s.Registers[u.arch.sp] = pc, sp
	if !u.code.interprets(pc) {
		return u.Frames(&s)
	}
	for fp := sp; fp < sp+maxArguments; fp += vm.WordSize {
		s.Registers[u.arch.fp] = fp
		frames = u.Frames(&s)
		if frames[len(frames)-1].Frame != &record.StackBroken && frames[0].FP == fp {
			return frames
		}
	}
	return nil
}
