package stacks

import (
	"iter"
	"slices"

	"jvmsight/internal/disasm"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/native"
	"jvmsight/internal/record"
)

// This file finds the callers of frames whose shape the JVM does not record: at the top of
// a sample, and at calls of the JVM's own functions. Each gives guesses, the
// likeliest first, and the first from which the rest of the stack can be followed is taken.

const (
	// maxPushed is how many words generated code may have pushed, as around a call of a barrier.
	maxPushed = 64
	// maxArguments is how far above the stack pointer an adapter's caller can have its own.
	maxArguments = 256 * 2 * vm.WordSize
)

func (w *walk) first(guesses ...cursor) end { return w.firstOf(slices.Values(guesses)) }

// firstOf keeps what the likeliest guess proved if none leads to an end.
func (w *walk) firstOf(guesses iter.Seq[cursor]) end {
	before := len(w.frames)
	var likeliest []Frame
	tried := false
	for guess := range guesses {
		if guess.pc == 0 {
			continue
		}
		w.overran = false
		if e := w.from(guess); e != broken {
			return e
		}
		if !tried {
			likeliest, tried = slices.Clone(w.frames[before:]), true
		}
		w.frames = w.frames[:before]
	}
	w.frames = append(w.frames, likeliest...)
	if !tried {
		return w.lost()
	}
	return broken
}

// register returns 0 below the top of a sample, where registers are no longer the frame's.
func (w *walk) register(i int, c cursor) uint64 {
	if w.sample == nil || c.pc != w.sample.Registers[w.arch.pc] || c.sp != w.sample.Registers[w.arch.sp] {
		return 0
	}
	return w.sample.Registers[i]
}

// frameless returns the caller of code that has pushed nothing.
func (w *walk) frameless(c cursor, e evidence) cursor {
	if w.arch.pushesReturn {
		return cursor{pc: w.word(c.sp), sp: c.sp + 8, fp: c.fp, evidence: e}
	}
	return cursor{pc: w.register(w.arch.link, c) & addressMask, sp: c.sp, fp: c.fp, evidence: e}
}

// located returns the caller that the code ahead of c showed.
func (w *walk) located(c cursor, at disasm.Caller, e evidence) cursor {
	caller := cursor{pc: w.register(w.arch.link, c), sp: c.sp + uint64(at.SP), fp: c.fp, evidence: e}
	if at.PC != disasm.InRegister {
		caller.pc = w.slot(c.sp, at.PC)
	}
	if at.FP != disasm.InRegister {
		caller.fp = w.slot(c.sp, at.FP)
	}
	caller.pc &= addressMask
	return caller
}

// top walks from the instruction at which a sample was taken.
func (w *walk) top(c, anchor cursor) end {
	if w.code.heaps.Contains(c.pc) {
		return w.interrupted(c)
	}
	regs := native.Registers{PC: c.pc, SP: c.sp, FP: c.fp}
	if !w.arch.pushesReturn {
		regs.LR = w.sample.Registers[w.arch.link]
	}
	e := w.nativeFrames(regs, true, anchor)
	if e == broken && w.atBreakpoint(c.pc) {
		w.frames = w.frames[:0]
		regs.PC--
		return w.nativeFrames(regs, true, anchor)
	}
	return e
}

// atBreakpoint reports whether the kernel may be handling a uprobe on amd64, where the pc
// is then past the breakpoint although the instruction that it replaces has yet to run.
func (w *walk) atBreakpoint(pc uint64) bool {
	const int3 = 0xcc
	return w.arch.pushesReturn && slices.Equal(w.reader().Bytes(pc-1, 1), []byte{int3})
}

// interrupted walks from any instruction of generated code.
func (w *walk) interrupted(c cursor) end {
	if w.code.interprets(c.pc) {
		return w.inInterpreter(c)
	}
	b := w.blobAt(c.pc)
	switch {
	case b == nil || !w.wasThere(b, c):
		return broken
	case b.stub != nil:
		return w.stubFrame(b, c, true)
	}
	s, hasLine := w.code.exactScope(b, c.pc), true
	if s == nil || w.inlining == record.InliningExact {
		s, hasLine = w.code.scopeAround(b, c.pc)
	}
	w.appendScopes(b, s, hasLine, c.sp)
	if c.pc <= b.entry || b.frameSize == 0 {
		return w.first(w.frameless(c, javaCall))
	}
	code, frame := w.codeAt(b, c), disasm.Frame{Size: int64(b.frameSize), Building: c.pc < b.complete}
	if frame.Building {
		code = code[:min(uint64(len(code)), b.complete-c.pc)]
	}
	at, _ := w.arch.caller(code, frame)
	return w.firstOf(w.compiledCallers(b, c, at))
}

// codeAt returns the instructions that a frame was about to run.
func (w *walk) codeAt(b *blob, c cursor) []byte {
	if w.register(w.arch.pc, c) != 0 {
		return w.sample.Code
	}
	const enough = 48
	return w.reader().Bytes(c.pc, int(min(enough, b.End-c.pc)))
}

// wasThere checks code that may have been put where the sampled code was freed. The JVM
// patches calls in place, so only most of the bytes need be the same.
func (w *walk) wasThere(b *blob, c cursor) bool {
	if !w.code.changed || b.loadedIn != w.code.generation || w.register(w.arch.pc, c) == 0 {
		return true
	}
	then := w.sample.Code[:min(uint64(len(w.sample.Code)), b.End-c.pc)]
	same := 0
	for i, now := range w.reader().Bytes(c.pc, len(then)) {
		if now == then[i] {
			same++
		}
	}
	return 2*same >= len(then)
}

// leafCaller walks from a compiled method that called a stub or a function which cannot stop for a pause.
func (w *walk) leafCaller(b *blob, c cursor) end {
	s, hasLine := w.code.scopeAround(b, c.pc-1)
	w.appendScopes(b, s, hasLine, c.sp)
	return w.firstOf(w.compiledCallers(b, c, w.code.callAt(b, c.pc).caller))
}

func (w *walk) compiledCallers(b *blob, c cursor, ahead disasm.Caller) iter.Seq[cursor] {
	return func(yield func(cursor) bool) {
		likeliest := w.located(c, ahead, javaCall)
		if !yield(likeliest) {
			return
		}
		for pushed := range uint64(maxPushed) {
			if guess := w.above(c.sp+b.frameSize+vm.WordSize*pushed, javaCall); guess != likeliest && !yield(guess) {
				return
			}
		}
	}
}

// inInterpreter walks from any instruction of the interpreter.
func (w *walk) inInterpreter(c cursor) end {
	at, bcp := w.code.codeletAt(c.pc), w.register(w.arch.bcp, c)
	if at.enters && (c.pc < at.framed || c.sp > c.fp+uint64(w.Layout.BCP)) {
		return w.entering(c, c.pc >= at.framed)
	}
	m := w.methods.find(w.r, vm.Method(w.slot(c.fp, w.Layout.Method)), w.unloads)
	if at.returns && w.arch.pushesReturn && (m == nil || !m.code.Contains(bcp)) {
		// The frame is gone. Its sender's stack pointer is in rbx, and the return address on the stack or in r13.
		sp := w.register(w.arch.method, c)
		if e := w.first(cursor{pc: bcp, sp: sp, fp: c.fp}, cursor{pc: w.word(c.sp), sp: sp, fp: c.fp}); e != broken {
			return e
		}
		w.frames = w.frames[:0]
	}
	caller := w.interpreted(c, bcp)
	if caller.pc == 0 && !w.arch.pushesReturn {
		return w.firstOf(w.adapted(c))
	}
	return w.from(caller)
}

// entering walks from a method whose interpreter frame is not whole yet.
func (w *walk) entering(c cursor, framed bool) end {
	if m := w.methods.find(w.r, vm.Method(w.register(w.arch.method, c)), w.unloads); m != nil {
		w.frames = append(w.frames, Frame{Frame: m.frame(m.lines.At(0), record.FrameInterpreted), Java: m.addr})
	}
	if !framed {
		return w.firstOf(w.adapted(c))
	}
	caller := w.above(c.fp+16, javaCall)
	caller.sp = w.register(w.arch.senderSP[0], c)
	if c.sp < c.fp {
		caller.sp = w.slot(c.fp, w.Layout.SenderSP)
	}
	return w.first(caller)
}
