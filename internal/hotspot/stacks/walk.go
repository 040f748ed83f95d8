package stacks

import (
	"strings"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/native"
	"jvmsight/internal/record"
)

const (
	// maxSteps bounds a walk with all its wrong guesses.
	maxSteps = 4 * record.MaxStackDepth
	// pastCopy is how far beyond a truncated copy a caller may be, and not be a wild pointer.
	pastCopy = 64 << 10
)

// end is how a walk ended.
type end uint8

const (
	broken end = iota
	root
	cut
	// frozen is at the oldest frame on the stack of a virtual thread that has more on the heap.
	frozen
)

var markers = [...]*record.Frame{broken: &record.StackBroken, cut: &record.StackCut, frozen: &record.StackFrozen}

// evidence is what a pc must show before it is believed.
type evidence uint8

const (
	// javaCall is a return address from a Java method. The JVM records each such call.
	javaCall evidence = iota
	// anyCall is a return address from a stub or a native function.
	anyCall
	// anchored is what the JVM wrote down itself.
	anchored
)

// cursor is a frame that has yet to be named. Its pc is 0 if that could not be read.
type cursor struct {
	pc, sp, fp uint64
	evidence   evidence
}

// walk is the unwinding of one stack.
type walk struct {
	*Unwinder
	sample    *Sample // nil for a stack that was read from the JVM as it is
	stack     native.Stack
	truncated bool
	unloads   uint32
	frames    []Frame
	steps     int
	// overran says that a read was just past the copy.
	overran bool
	// virtualEnd is the stack pointer at which a virtual thread's frames ended, or 0.
	virtualEnd uint64
}

func (u *Unwinder) startWalk(stack native.Stack, truncated bool, unloads uint32) *walk {
	u.walk = walk{Unwinder: u, stack: stack, truncated: truncated, unloads: unloads, frames: u.walk.frames[:0]}
	return &u.walk
}

// finish returns the frames, which are valid until the next walk.
func (w *walk) finish(e end) []Frame {
	if len(w.frames) > record.MaxStackDepth {
		w.frames, e = w.frames[:record.MaxStackDepth], cut
	}
	if e == root && len(w.frames) == 0 {
		e = broken
	}
	if e != root {
		w.frames = append(w.frames, Frame{Frame: markers[e]})
	}
	return w.frames
}

// word returns 0 for what is not in the copy.
func (w *walk) word(addr uint64) uint64 {
	word, ok := w.stack.Word(addr)
	if !ok && addr-w.stack.Base-uint64(len(w.stack.Bytes)) < pastCopy {
		w.overran = true
	}
	return word
}

func (w *walk) slot(fp uint64, offset int64) uint64 { return w.word(fp + uint64(offset)) }

// lost says why a frame could not be followed.
func (w *walk) lost() end {
	if w.truncated && w.overran {
		return cut
	}
	return broken
}

// above returns the caller of a whole frame, by the caller's stack pointer.
func (w *walk) above(sp uint64, e evidence) cursor {
	return cursor{pc: w.word(sp-8) & addressMask, sp: sp, fp: w.word(sp - 16), evidence: e}
}

// anchored returns the frame of an anchor. Its pc is 0 if there is none.
func (w *walk) anchored(a vm.Anchor) cursor {
	if a.SP == 0 {
		return cursor{}
	}
	if a.PC == 0 {
		a.PC, _ = w.stack.Word(a.SP - 8)
	}
	return cursor{pc: a.PC & addressMask, sp: a.SP, fp: a.FP, evidence: anchored}
}

// from walks from a frame that has made a call.
func (w *walk) from(c cursor) end {
	// proven is how many frames are not in doubt. A compiled one is, until its size has led to a caller.
	proven := len(w.frames)
	for ; w.steps < maxSteps && c.pc != 0; w.steps++ {
		if len(w.frames) > record.MaxStackDepth {
			return cut
		}
		before := len(w.frames)
		if w.code.interprets(c.pc) {
			c = w.interpreted(c, 0)
			if len(w.frames) > before {
				proven = len(w.frames)
			}
			continue
		}
		if c.pc == w.callStubReturn {
			return w.entry(c)
		}
		if !w.code.heaps.Contains(c.pc) {
			if c.evidence == anyCall {
				return w.nativeFrames(native.Registers{PC: c.pc, SP: c.sp, FP: c.fp}, false, cursor{})
			}
			break
		}
		b := w.blobAt(c.pc)
		if b == nil {
			break
		}
		if c.evidence == javaCall && w.endsVirtualThread(b, c.pc) {
			w.virtualEnd = c.sp
			if b.stub != nil {
				return frozen
			}
			return root
		}
		if b.stub != nil {
			if c.evidence == anchored || w.code.callAt(b, c.pc).ok {
				return w.stubFrame(b, c, false)
			}
			break
		}
		if !w.compiledFrame(b, c) {
			if c.evidence != javaCall && w.code.callAt(b, c.pc).ok {
				return w.leafCaller(b, c)
			}
			break
		}
		proven, c = before, w.above(c.sp+b.frameSize, javaCall)
	}
	e := w.lost()
	if e == broken {
		w.frames = w.frames[:proven]
	}
	return e
}

// blobAt returns nil for code that may be newer than the sample.
func (w *walk) blobAt(pc uint64) *blob {
	b := w.code.blobAt(pc)
	if b != nil && b.compiled != nil && w.sample != nil && !b.predates(w.sample) {
		return nil
	}
	return b
}

// endsVirtualThread takes the return address of a Java method (runtime/continuationEntry.hpp).
func (w *walk) endsVirtualThread(b *blob, pc uint64) bool {
	if b.compiled != nil {
		return b.outer.method.native && b.outer.frame.Method == "jdk.internal.vm.Continuation.enterSpecial"
	}
	if w.returnBarrier != 0 {
		return pc == w.returnBarrier
	}
	return strings.Contains(strings.ToLower(b.stub.Method), "continuation")
}

// interpreted names an interpreter frame, and returns its caller. It takes the
// frame's own bytecode pointer unless bcp is in the method.
func (w *walk) interpreted(c cursor, bcp uint64) cursor {
	if c.fp < c.sp || c.fp%vm.WordSize != 0 {
		return cursor{}
	}
	caller := w.above(c.fp+16, javaCall)
	// On arm64 an interpreted caller keeps room for its operands, and the callee builds its frame
	// within that (generate_normal_entry in cpu/aarch64/templateInterpreterGenerator_aarch64.cpp).
	if w.arch.pushesReturn || w.code.heaps.Contains(caller.pc) && !w.code.interprets(caller.pc) && caller.pc != w.callStubReturn {
		caller.sp = w.slot(c.fp, w.Layout.SenderSP)
	}
	if caller.sp <= c.fp || !w.interpretedMethod(c.fp, bcp) {
		return cursor{}
	}
	return caller
}

func (w *walk) interpretedMethod(fp, bcp uint64) bool {
	addr, saved := vm.Method(w.slot(fp, w.Layout.Method)), w.slot(fp, w.Layout.BCP)
	m := w.methods.find(w.r, addr, w.unloads)
	if m != nil && !m.native && !m.code.Contains(saved) {
		delete(w.methods.known, addr) // A redefined method's memory is used again, and nothing counts that.
		m = w.methods.find(w.r, addr, w.unloads)
	}
	if m == nil {
		if addr == 0 || w.methods.countNow() == w.unloads {
			return false
		}
		w.frames = append(w.frames, Frame{Frame: &record.UnknownMethod, FP: fp})
		return true
	}
	if !m.code.Contains(bcp) {
		bcp = saved
	}
	if !m.native && !m.code.Contains(bcp) {
		return false
	}
	m.ran(w.unloads)
	w.frames = append(w.frames, Frame{Frame: m.frame(m.lines.At(int(bcp-m.code.Start)), record.FrameInterpreted), FP: fp, Java: addr})
	return true
}

// compiledFrame names a compiled frame if it is at a call that the JVM recorded.
func (w *walk) compiledFrame(b *blob, c cursor) bool {
	if b.frameSize == 0 {
		return false
	}
	s := b.outer
	if s.method.native {
		if c.evidence != anchored {
			return false // Its stack pointer is in doubt, and only enterSpecial calls Java code.
		}
	} else {
		if c.pc == b.deopt.Handlers[0] || c.pc == b.deopt.Handlers[1] {
			c.pc = w.word(c.sp+b.deopt.OriginalPC) & addressMask
		}
		s = w.code.exactScope(b, c.pc)
	}
	if s != nil {
		w.appendScopes(b, s, true, c.sp)
	}
	return s != nil
}

func (w *walk) appendScopes(b *blob, s *scope, hasLine bool, sp uint64) {
	top := len(w.frames)
	for at := s; at != nil; at = at.caller {
		w.frames = append(w.frames, Frame{Frame: at.frame, SP: sp, Code: vm.NMethod(b.addr), Scope: at.offset, Java: at.method.addr})
	}
	if !hasLine {
		w.frames[top].Frame = s.method.frame(0, s.frame.Kind)
	}
}

// entry continues past the frame by which the JVM called Java code. Its wrapper has
// the anchor of the Java frames before it, and an empty one marks the thread's first
// (runtime/javaCalls.hpp). The native frames that start a thread are left out.
func (w *walk) entry(c cursor) end {
	wrapper, at := w.slot(c.fp, w.Layout.Wrapper), w.Layout.WrapperAnchor
	sp, ok := w.stack.Word(wrapper + at.SP)
	anchor := w.anchored(vm.Anchor{SP: sp, PC: w.word(wrapper + at.PC), FP: w.word(wrapper + at.FP)})
	switch {
	case !ok || c.fp < c.sp || wrapper <= c.fp || sp != 0 && sp <= wrapper:
		return w.lost()
	case sp == 0:
		return root
	case w.native == nil:
		return w.from(anchor)
	}
	caller := w.above(c.fp+16, anyCall)
	return w.nativeFrames(native.Registers{PC: caller.pc, SP: caller.sp, FP: caller.fp}, false, anchor)
}

// nativeFrames walks to the thread's root or to generated code. The anchor, if there is one, is the next Java frame.
func (w *walk) nativeFrames(regs native.Registers, top bool, anchor cursor) end {
	guessed := false
	for !w.code.heaps.Contains(regs.PC) {
		if len(w.frames) > record.MaxStackDepth {
			return cut
		}
		if w.native == nil || w.steps >= maxSteps {
			return broken
		}
		w.steps++
		frame, caller, result := w.native.Step(regs, top, w.stack)
		if frame != nil {
			w.frames = append(w.frames, Frame{Frame: frame})
		}
		switch {
		case result == native.Root:
			return root
		case result == native.Cut && w.truncated:
			return cut
		case result == native.Caller || result == native.Guessed:
			regs, top, guessed = caller, false, guessed || result == native.Guessed
		case anchor.pc != 0 && anchor.sp >= regs.SP:
			w.frames = append(w.frames, Frame{Frame: &record.UnknownNative})
			return w.from(anchor)
		default:
			return broken
		}
	}
	c := cursor{pc: regs.PC, sp: regs.SP, fp: regs.FP, evidence: anyCall}
	switch {
	case w.native != nil && w.native.Interrupted(regs):
		return w.interrupted(c)
	case guessed: // A function with no frame pointer would have hidden its callers.
		return w.first(anchor, c)
	}
	return w.first(c, anchor)
}
