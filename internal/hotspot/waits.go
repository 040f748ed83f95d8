package hotspot

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strings"

	"jvmsight/internal/hotspot/locks"
	"jvmsight/internal/hotspot/stacks"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// stackTries is how often a thread that keeps moving is read before it counts as running.
const stackTries = 3

// waitReader joins what a thread waits for with its stack. Its Platform reads one thread
// without a stack, withStack reads one with, and Deadlocks confirms those among any threads.
// refresh must come before each round of them.
type waitReader struct {
	*locks.Reader
	vm       *vm.JVM
	process  *proc.Process
	unwinder *stacks.Unwinder
	chunks   vm.ChunkLayout // once a chunk has been met

	// These last for a round. shown has nil for a frame that stack traces leave out.
	monitors *stacks.Monitors
	shown    map[*record.Frame]*record.Frame
	shared   map[uint64][]*record.Frame
	sampled  map[int]bool // by tid
	seed     maphash.Seed
	scratch  []*record.Frame
}

// waits makes the reader when it is first needed.
func (j *JVM) waits() (*waitReader, error) {
	if !j.started {
		return nil, cmp.Or(j.unreadable, errStarting)
	}
	if j.waitReader == nil {
		unwinder, err := stacks.New(j.vm, nil)
		if err != nil {
			return nil, err
		}
		j.waitReader = &waitReader{
			Reader: locks.New(j.vm, j.process, runtimes.MaxThreadName),
			vm:     j.vm, process: j.process, unwinder: unwinder, seed: maphash.MakeSeed(),
		}
	}
	return j.waitReader, nil
}

func (w *waitReader) refresh() {
	w.Refresh()
	w.unwinder.Refresh()
	w.sampled = map[int]bool{}
	w.monitors, w.shown, w.shared = w.unwinder.Monitors(), map[*record.Frame]*record.Frame{}, map[uint64][]*record.Frame{}
}

// withStack reads a platform thread, and any virtual thread on it, with stacks that go with their states.
func (w *waitReader) withStack(java vm.JavaThread) (t locks.Thread, err error) {
	for range stackTries {
		t, err = w.Platform(java)
		if err != nil {
			break
		}
		w.addStack(&t)
		if t.NoStack == "" {
			break
		}
	}
	return t, err
}

// addStack sets the stack of a thread that has just been read, or says why there is none.
func (w *waitReader) addStack(t *locks.Thread) {
	if t.Java.Thread == 0 {
		w.addFrozen(t)
		return
	}
	if t.Position.Frameless() {
		return
	}
	frames, carrier, ok := w.unwinder.Thread(t.Java)
	top := cmp.Or(t.Mounted, t)
	// A carrier has its own frames alone while it mounts or unmounts a thread.
	if !ok || top.Virtual != (carrier != nil) || t.Java.Position(w.vm.Reader()) != t.Position {
		t.NoStack, top.NoStack = record.NoStackRunning, record.NoStackRunning
		return
	}
	w.setFrames(top, frames, 0)
	if t.Mounted != nil {
		w.setFrames(t, carrier, 0)
	}
	if top.Virtual && frames[len(frames)-1].Frame == &record.StackFrozen {
		w.addFrozen(top)
	}
}

// addFrozen continues a virtual thread's stack with the frames that it has on the heap.
func (w *waitReader) addFrozen(t *locks.Thread) {
	r := w.vm.Reader()
	chunk := t.Object.Chunk(r)
	if chunk != 0 && w.chunks.Stack == 0 {
		if layout := vm.Oop(chunk).Klass(r).ChunkLayout(r); r.Err() == nil {
			w.chunks = layout
		}
	}
	if chunk == 0 && r.Err() == nil {
		return // It has yet to run.
	}
	var frames []stacks.Frame
	if r.Err() == nil {
		frames = w.unwinder.Chunk(chunk, w.chunks)
	}
	switch {
	case len(frames) > 0 && frames[len(frames)-1].Frame != &record.StackFrozen:
		t.Frames = t.Frames[:max(len(t.Frames)-1, 0)] // the marker
		w.setFrames(t, frames, chunk)
	case t.Frames == nil:
		t.NoStack = "it ran, or a collection moved it, while it was read"
	}
}

// setFrames appends frames that have just been unwound, and their monitors. They are from a chunk unless that is 0.
func (w *waitReader) setFrames(t *locks.Thread, frames []stacks.Frame, chunk vm.Chunk) {
	entered := w.monitors.In(frames)
	stack := append(w.scratch[:0], t.Frames...)
	// The top frame already lists the monitor that it waits to enter.
	entering := t.State == record.StateBlocked && t.Position.Waiting == 0 && len(stack) == 0
	for i, f := range frames {
		if shown := w.show(f); shown != nil {
			stack = append(stack, shown)
		}
		for ; len(entered) > 0 && entered[0].Frame == i; entered = entered[1:] {
			object, ok := w.lockedObject(entered[0], chunk)
			if ok && (!entering || len(stack) > 1) {
				t.Locked = append(t.Locked, record.Locked{Object: object, Frame: max(len(stack)-1, 0)})
			}
			entering = false
		}
	}
	t.Frames, w.scratch = w.share(stack), stack
	locks.ApplyStack(&t.DumpedThread)
}

func (w *waitReader) lockedObject(e stacks.Entered, chunk vm.Chunk) (record.Object, bool) {
	r := w.vm.Reader()
	narrow := e.Narrow || chunk.CompressedAt(r, w.chunks, e.At)
	object := locks.Object(r, r.SlotRef(e.Word, narrow))
	return object, r.Err() == nil
}

// show returns a frame as a dump has it, or nil for one that a stack trace would not have.
func (w *waitReader) show(f stacks.Frame) *record.Frame {
	shown, known := w.shown[f.Frame]
	if known {
		return shown
	}
	generated := strings.Contains(f.Method, "$$Lambda") || strings.HasPrefix(f.Method, "java.lang.invoke.LambdaForm$")
	if f.Kind == record.FrameMarker || f.IsJava() && !generated && !f.Java.Hidden(w.vm.Reader()) {
		shown = &record.Frame{Method: f.Method, File: f.File, Line: f.Line, Kind: f.Kind}
	}
	w.shown[f.Frame] = shown
	return shown
}

// share returns one copy for all equal stacks.
func (w *waitReader) share(stack []*record.Frame) []*record.Frame {
	var h maphash.Hash
	h.SetSeed(w.seed)
	for _, f := range stack {
		maphash.WriteComparable(&h, f)
	}
	key := h.Sum64()
	if !slices.Equal(w.shared[key], stack) {
		w.shared[key] = slices.Clone(stack)
	}
	return w.shared[key]
}
