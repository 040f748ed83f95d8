package hotspot

import (
	"cmp"
	"errors"
	"slices"

	"jvmsight/internal/hotspot/locks"
	"jvmsight/internal/hotspot/stacks"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// catchRunning takes the stacks of the threads that were running. The error says why it could not sample.
func (w *waitReader) catchRunning(threads []locks.Thread, sample runtimes.Sampler) error {
	running := map[int]*locks.Thread{}
	for i := range threads {
		if t := &threads[i]; t.NoStack != "" && !w.catchStopped(t) {
			running[t.TID] = t
		}
	}
	if len(running) == 0 || sample == nil {
		return nil
	}
	// No sample is older than this count.
	_, unloadsAt := w.unwinder.Counts()
	unloads := w.vm.Reader().U32(unloadsAt)
	return sample(func(batch *kernel.Batch) bool {
		w.unwinder.Refresh()
		for stack := range batch.Stacks() {
			if t := running[int(stack.Thread.TID)]; t != nil {
				s := SampleOf(stack)
				s.Unloads = unloads
				if w.applySample(t, w.unwinder.Frames(&s)) {
					delete(running, t.TID)
				}
			}
		}
		// A thread that has stopped running since will be in no sample.
		for tid, t := range running {
			now, err := w.withStack(t.Java)
			if errors.Is(err, locks.ErrEnded) || err == nil && now.TID != tid {
				delete(running, tid)
			} else if err == nil {
				*t = now
			}
			if t.NoStack == "" {
				delete(running, tid)
			}
		}
		return len(running) > 0
	})
}

// catchStopped takes the stack of a thread that a signal or a freezer stopped in Java code.
func (w *waitReader) catchStopped(t *locks.Thread) bool {
	call := w.process.Call(t.TID)
	return call.SP != 0 && w.applySample(t, w.unwinder.Stopped(t.Java, call.PC, call.SP))
}

// applySample gives a thread frames that have just been unwound, unless they are broken.
func (w *waitReader) applySample(t *locks.Thread, frames []stacks.Frame) bool {
	if len(frames) == 0 || frames[len(frames)-1].Frame == &record.StackBroken {
		return false
	}
	last := frames[len(frames)-1]
	virtual := last.Frame == &record.StackFrozen || last.Method == "jdk.internal.vm.Continuation.enter"
	if virtual || t.Mounted != nil {
		// A carrier's sample is of the virtual thread that it had both before and after.
		now, _ := w.Platform(t.Java) // It has none if it cannot be read.
		if !virtual || t.Mounted == nil || record.Value(now.Mounted).ID != t.Mounted.ID {
			return false
		}
	}
	top := cmp.Or(t.Mounted, t)
	t.State, t.NoStack = record.StateRunnable, ""
	top.State, top.NoStack, top.WaitsFor, top.Pinned = record.StateRunnable, "", nil, false
	w.setFrames(top, frames, 0)
	if last.Frame == &record.StackFrozen {
		w.addFrozen(top)
	}
	w.sampled[top.TID] = true
	return true
}

// checkSampled keeps, of the monitors in a sampled stack, those that another thread waits for this one to
// let go of. A sample's references are not brought up to date, and its top frame is between two known points.
func (w *waitReader) checkSampled(threads []locks.Thread) {
	owners := map[uint64]int{}
	for _, t := range threads {
		if wait := t.WaitsFor; wait != nil && wait.Owner != nil {
			owners[wait.Address] = wait.Owner.TID
		}
	}
	for i, t := range threads {
		if w.sampled[t.TID] {
			threads[i].Locked = slices.DeleteFunc(t.Locked, func(l record.Locked) bool { return owners[l.Address] != t.TID })
		}
	}
}
