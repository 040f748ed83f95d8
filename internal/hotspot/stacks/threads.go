package stacks

import (
	"slices"
	"strings"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/native"
	"jvmsight/internal/record"
)

const (
	// maxCopy is how much of a live stack is read.
	maxCopy   = 1 << 20
	maxChunks = 64
	// linkSize is the return address and frame pointer below a frame's stack pointer.
	linkSize = 2 * vm.WordSize
)

// Thread returns the stack of a thread that has a last Java frame: one that is blocked, or
// in native code or the JVM's. ok is false if it has none, or moved while it was read.
//
// If the thread runs a virtual thread, frames are that one's and carrier has its own. Frames
// that end in record.StackFrozen go on with those of the virtual thread's Chunk.
func (u *Unwinder) Thread(t vm.JavaThread) (frames, carrier []Frame, ok bool) {
	u.threadLines.Prefetch(nil)
	r := u.threadReader
	r.Reset()
	anchor, stack := t.Anchor(r), t.Stack(r)
	if !stack.Contains(anchor.SP) {
		return nil, nil, false
	}
	base := anchor.SP - linkSize
	copied := native.Stack{Base: base, Bytes: u.stackBuffer(int(min(stack.End-base, maxCopy)))}
	r.Fill(base, copied.Bytes)
	u.threadLines.Prefetch(nil)
	if t.Anchor(r) != anchor || r.Err() != nil {
		return nil, nil, false
	}
	w := u.startWalk(copied, stack.End-base > maxCopy, u.methods.count)
	frames = slices.Clone(w.finish(w.from(w.anchored(anchor))))
	if sp := w.virtualEnd; sp != 0 {
		w = u.startWalk(copied, w.truncated, w.unloads)
		carrier = slices.Clone(w.finish(w.carrier(sp)))
	}
	return frames, carrier, true
}

// stackBuffer returns room for a copy that lasts until the next. Only that of a usual size is kept.
func (u *Unwinder) stackBuffer(size int) []byte {
	const usual = 64 << 10
	if size > usual {
		return make([]byte, size)
	}
	u.copied = slices.Grow(u.copied[:0], size)[:size]
	return u.copied
}

// carrier walks from Continuation.run, whose call is a little above a virtual thread's oldest frame.
func (w *walk) carrier(sp uint64) end {
	for limit := sp + maxArguments; sp < limit; sp += vm.WordSize {
		e := w.from(w.above(sp, javaCall))
		if len(w.frames) > 0 && w.frames[0].Method == "jdk.internal.vm.Continuation.run" {
			return e
		}
		w.frames = w.frames[:0]
	}
	return broken
}

// Chunk returns the frames that a virtual thread has on the heap, from its newest chunk.
// The collector may move them meanwhile, which the caller checks.
func (u *Unwinder) Chunk(chunk vm.Chunk, layout vm.ChunkLayout) []Frame {
	r := u.methods.live
	w, e := u.startWalk(native.Stack{}, false, u.methods.count), frozen
	for n := 0; chunk != 0 && e == frozen && n < maxChunks; n++ {
		r.Reset()
		at, parent := chunk.Frames(r, layout), chunk.Parent(r, layout)
		base := at.Start - linkSize
		e, chunk = w.chunk(native.Stack{Base: base, Bytes: r.Bytes(base, int(min(at.End-base, maxCopy)))}, at), parent
	}
	return slices.Clone(w.finish(e))
}

// freezing reports whether the frames are being moved to the heap, and so may be there too.
func (w *walk) freezing() bool {
	return slices.ContainsFunc(w.frames, func(f Frame) bool {
		return f.Method == "jdk.internal.vm.Continuation.doYield" || strings.Contains(strings.ToLower(f.Method), "freeze")
	})
}

// chunk walks frozen frames. It ends at the root of the virtual thread, or else as frozen. In
// a chunk an interpreter frame's pointers into the stack are counts of words from where they
// belong (cpu/x86/stackChunkFrameStream_x86.inline.hpp, and the same for arm64).
func (w *walk) chunk(copied native.Stack, frames vm.Range) end {
	w.stack, w.truncated = copied, false
	before := len(w.frames)
	relative := func(base uint64, offset int64) uint64 { return base + vm.WordSize*w.slot(base, offset) }
	// link is just above the frame's return address, and sp its own stack pointer.
	for link, sp := frames.Start, frames.Start; link+linkSize < frames.End; {
		if len(w.frames) > record.MaxStackDepth {
			return cut
		}
		pc, next, ok := w.word(link-8)&addressMask, uint64(0), false
		if w.code.interprets(pc) {
			fp := relative(link-linkSize, 0)
			next, sp, ok = fp+linkSize, relative(fp, w.Layout.SenderSP), w.interpretedMethod(fp, 0)
			if relative(fp, w.Layout.Locals)+vm.WordSize >= frames.End {
				next = frames.End
			}
		} else if b := w.blobAt(pc); b != nil {
			ok = b.stub != nil || w.compiledFrame(b, cursor{pc: pc, sp: sp, evidence: anchored})
			sp += b.frameSize
			next = sp
		}
		if !ok || next <= link {
			w.frames = w.frames[:before]
			return frozen
		}
		link = next
	}
	if len(w.frames) > before && w.frames[len(w.frames)-1].Method == "jdk.internal.vm.Continuation.enter" {
		return root
	}
	return frozen
}
