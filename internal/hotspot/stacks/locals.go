package stacks

import (
	"slices"
	"time"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/record"
)

// A thread that runs Java code has no stack to read. It is tried so often, in case it stops.
const (
	localsTries = 20
	localsDelay = time.Millisecond
)

// Locals returns the objects in the local variables of all threads that are not running Java
// code, by the name of the method. It leaves out the frames that virtual threads have on the heap.
func (u *Unwinder) Locals() map[string][]vm.Oop {
	u.Refresh()
	l := locals{u: u, objects: map[string][]vm.Oop{}, interpreted: map[uint64]vm.Locals{}, compiled: map[scopeKey][]vm.FrameSlot{}}
	threads := slices.Collect(u.reader().JavaThreads())
	for try := 0; try < localsTries && len(threads) > 0; try++ {
		time.Sleep(localsDelay)
		threads = slices.DeleteFunc(threads, l.addThread)
	}
	return l.objects
}

type locals struct {
	u       *Unwinder
	objects map[string][]vm.Oop
	// These keep what is known of a place in code. The first is by the address of a bytecode.
	interpreted map[uint64]vm.Locals
	compiled    map[scopeKey][]vm.FrameSlot
}

func (l *locals) addThread(t vm.JavaThread) bool {
	frames, carrier, ok := l.u.Thread(t)
	l.addFrames(frames)
	l.addFrames(carrier)
	return ok
}

func (l *locals) addFrames(frames []Frame) {
	// savedFP is where the callee has saved the frame pointer's register.
	var savedFP uint64
	for _, f := range frames {
		if f.Code == 0 && f.FP != 0 {
			l.addInterpreted(f)
			savedFP = f.FP
			continue
		}
		if savedFP == 0 {
			savedFP = f.SP - linkSize
		}
		l.addCompiled(f, savedFP)
		if f.Kind != record.FrameInlined {
			savedFP = 0
		}
	}
}

func (l *locals) addInterpreted(f Frame) {
	if f.Java == 0 {
		return
	}
	w := &l.u.walk
	bcp := w.slot(f.FP, l.u.Layout.BCP)
	references, known := l.interpreted[bcp]
	if !known {
		references = f.Java.References(l.u.reader(), bcp)
		l.interpreted[bcp] = references
	}
	for _, at := range references.Slots(f.FP, w.slot(f.FP, l.u.Layout.Locals)) {
		l.add(f, at, false)
	}
}

func (l *locals) addCompiled(f Frame, savedFP uint64) {
	if f.Scope == 0 {
		return
	}
	key := scopeKey{f.Code, f.Scope}
	slots, known := l.compiled[key]
	if !known {
		slots = f.Code.References(l.u.reader(), f.Scope)
		l.compiled[key] = slots
	}
	for _, slot := range slots {
		if slot.InFP {
			l.add(f, savedFP, slot.Narrow)
		} else {
			l.add(f, f.SP+slot.Offset, slot.Narrow)
		}
	}
}

func (l *locals) add(f Frame, at uint64, narrow bool) {
	word, _ := l.u.walk.stack.Word(at) // 0 beyond the copy
	r := l.u.methods.live
	r.Reset()
	if object := r.SlotRef(word, narrow); object != 0 && r.Err() == nil {
		l.objects[f.Method] = append(l.objects[f.Method], object)
	}
}
