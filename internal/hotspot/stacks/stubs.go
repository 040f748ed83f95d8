package stacks

import (
	"iter"
	"strings"

	"jvmsight/internal/disasm"
	"jvmsight/internal/hotspot/vm"
)

// This file guesses the callers of the JVM's stubs and adapters, as guess.go does for methods.

const (
	// maxStubFrame bounds the search for a stub's return address, in words.
	maxStubFrame = 512
	callAdapters = "I2C/C2I adapters"
)

// adapted guesses the caller of code that moves a call's arguments, and keeps the
// caller's stack pointer and perhaps its return address in registers.
func (w *walk) adapted(c cursor) iter.Seq[cursor] {
	return func(yield func(cursor) bool) {
		plain := w.frameless(c, javaCall)
		var sps []uint64
		for _, i := range w.arch.senderSP {
			if sp := w.register(i, c); sp >= c.sp && sp-c.sp < maxArguments {
				sps = append(sps, sp)
			}
		}
		pcs := []uint64{plain.pc}
		if w.arch.pushesReturn {
			if w.word(c.sp) == c.fp { // It has just been pushed.
				pcs = append(pcs, w.word(c.sp+8))
			}
			pcs = append(pcs, w.register(w.arch.link, c))
		}
		for _, pc := range pcs {
			for _, sp := range append(sps, plain.sp, c.sp) {
				if !yield(cursor{pc: pc, sp: sp, fp: c.fp}) {
					return
				}
			}
		}
	}
}

// patching guesses the caller of an adapter that has saved all registers to redirect a call
// (patch_callers_callsite in cpu/x86/sharedRuntime_x86_64.cpp). On amd64 the first that it
// saved holds the return address, which tells that from the stale ones among the rest.
func (w *walk) patching(c cursor) iter.Seq[cursor] {
	const savedRAX = 4 * vm.WordSize
	return func(yield func(cursor) bool) {
		if !w.arch.pushesReturn {
			yield(w.above(c.fp+16, javaCall))
			return
		}
		for at := c.sp + savedRAX; at < c.sp+vm.WordSize*maxStubFrame; at += vm.WordSize {
			pc, _ := w.stack.Word(at)
			if w.code.heaps.Contains(pc) && pc == w.word(at-savedRAX) && !yield(cursor{pc: pc, sp: at + 8, fp: c.fp}) {
				return
			}
		}
	}
}

// resolves reports whether a stub redirects the call by which it was reached.
func resolves(b *blob) bool {
	name := b.stub.Method
	return strings.Contains(name, "resolve_") || strings.Contains(name, "wrong_method") || strings.Contains(name, "ic_miss")
}

// stubFrame names a stub and walks on. Most stubs have no recorded size.
func (w *walk) stubFrame(b *blob, c cursor, interrupted bool) end {
	w.frames = append(w.frames, Frame{Frame: w.code.stubFrame(b, c.pc)})
	top := len(w.frames)
	if interrupted && (b.stub.Method == callAdapters || b.stub.Method == "MethodHandles adapters") {
		if e := w.firstOf(w.adapted(c)); e != broken {
			return e
		}
		w.frames = w.frames[:top]
	}
	if b.stub.Method == callAdapters {
		return w.firstOf(w.patching(c))
	}
	return w.firstOf(func(yield func(cursor) bool) {
		for guess := range w.stubCallers(b, c, interrupted) {
			if guess.sp >= c.sp && !yield(guess) {
				return
			}
		}
	})
}

func (w *walk) stubCallers(b *blob, c cursor, interrupted bool) iter.Seq[cursor] {
	var likely []cursor
	if interrupted {
		if at, sure := w.arch.caller(w.codeAt(b, c), disasm.Frame{Building: true}); sure {
			likely = append(likely, w.located(c, at, anyCall))
		}
		if b.stub.Method == "vtable chunks" {
			likely = append(likely, w.frameless(c, javaCall))
		}
	}
	if b.frameSize > 0 && (!interrupted || c.pc >= b.complete) {
		likely = append(likely, w.above(c.sp+b.frameSize, anyCall))
	}
	// This one is jumped to once the method's frame is gone, and may align the stack for a call (c1/c1_Runtime1_x86.cpp).
	if w.arch.pushesReturn && strings.Contains(b.stub.Method, "unwind_exception") {
		likely = append(likely, w.frameless(c, javaCall), w.frameless(cursor{sp: c.sp + vm.WordSize, fp: c.fp}, javaCall))
	}
	if interrupted && resolves(b) {
		likely = append(likely, w.frameless(c, javaCall))
		if c.fp+16-c.sp <= b.frameSize {
			likely = append(likely, w.above(c.fp+16, javaCall))
		}
	}
	return func(yield func(cursor) bool) {
		for _, guess := range likely {
			if !yield(guess) {
				return
			}
		}
		// The frame pointer may be that of a much older frame, and the stack holds return
		// addresses of earlier calls. So these must show that they called this stub.
		byFP := w.above(c.fp+16, anyCall)
		for _, guess := range [...]cursor{byFP, w.frameless(c, anyCall)} {
			if w.called(b, guess.pc) && !yield(guess) {
				return
			}
		}
		for sp := c.sp + 16; sp < c.sp+vm.WordSize*maxStubFrame; sp += vm.WordSize {
			pc, _ := w.stack.Word(sp - 8)
			if w.called(b, pc&addressMask) && !yield(cursor{pc: pc & addressMask, sp: sp, fp: c.fp, evidence: anyCall}) {
				return
			}
		}
		// Native code calls the call stub and upcall stubs, and any code reaches some stubs by a jump.
		if !w.code.heaps.Contains(byFP.pc) && !yield(byFP) {
			return
		}
		if interrupted {
			yield(w.frameless(c, anyCall))
		}
	}
}

// called reports whether pc is the return address of a call in generated code that may have been of b.
func (w *walk) called(b *blob, pc uint64) bool {
	if !w.code.heaps.Contains(pc) {
		return false
	}
	caller := w.blobAt(pc)
	if caller == nil {
		return false
	}
	call := w.code.callAt(caller, pc)
	return call.ok && (call.target == 0 || b.Contains(call.target))
}
