package hotspot

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"jvmsight/internal/hotspot/locks"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// hiddenThreads are those, beside the compilers, that ThreadMXBean leaves out (is_hidden_from_external_view).
var hiddenThreads = []string{"Service Thread", "Monitor Deflation Thread", "StringDedupThread"}

// Reads implements runtimes.Looking.
func (j *JVM) Reads(t *runtimes.Thread) bool {
	hidden := t.Role == record.RoleJIT || t.Role == record.RoleVM && slices.Contains(hiddenThreads, t.Name)
	return !hidden && j.threads != nil && j.threads.known[t.LocalTID] != nil
}

// look implements runtimes.Look.
type look struct {
	*waitReader
	jvm *JVM
	// waiters has the threads that were read waiting for an owner.
	waiters []locks.Thread
	frames  []*record.Frame
}

// Look implements runtimes.Looking.
func (j *JVM) Look() (runtimes.Look, error) {
	w, err := j.waits()
	if err == nil {
		err = j.statesErr()
	}
	if err != nil {
		return nil, err
	}
	w.refresh()
	w.Spare()
	j.holders.age()
	return &look{waitReader: w, jvm: j}, nil
}

// statesErr says why the states of a started JVM's threads cannot be read.
func (j *JVM) statesErr() error {
	r := j.vm.Reader()
	r.NeedFrames()
	r.NeedPositions()
	return cmp.Or(j.threads.namesErr, j.objectsErr, r.Err())
}

// platform reads a thread without its stack.
func (l *look) platform(t *runtimes.Thread) (locks.Thread, error) {
	known := l.jvm.threads.known[t.LocalTID]
	if known == nil {
		return locks.Thread{}, locks.ErrEnded
	}
	l.Learn(t.LocalTID, int(t.TID))
	thread, err := l.Platform(known.java)
	if err == nil && thread.TID != int(t.TID) {
		err = locks.ErrEnded
	}
	return thread, err
}

var errMoved = errors.New("the thread kept moving while it was read")

func (l *look) Read(t *runtimes.Thread, rested bool) (runtimes.State, error) {
	// The search for an awaited class reads every class, and a thread at a safepoint looks the same.
	l.SkipClassWaits = !rested || t.Role != record.RoleApplication
	defer func() { l.SkipClassWaits = true }()
	for range stackTries {
		thread, err := l.platform(t)
		if err != nil {
			return runtimes.State{}, err
		}
		if state, ok := l.stateOf(&thread, t.Role); ok {
			return state, nil
		}
	}
	if rested {
		return runtimes.State{}, errMoved
	}
	return runtimes.State{Activity: record.Running, Java: record.StateRunnable}, nil
}

// stateOf returns false if the thread has moved since it was read.
func (l *look) stateOf(t *locks.Thread, role record.Role) (s runtimes.State, ok bool) {
	top := cmp.Or(t.Mounted, t)
	s = runtimes.State{Activity: top.WaitsFor.Activity(), Java: t.State}
	if t.Mounted != nil {
		s.Java = record.StateWaiting // as a carrier is to Thread.getState
	}
	switch {
	case s.Activity != record.Blocked && role != record.RoleApplication && (t.Position.Blocked || top.WaitsFor != nil), t.Position.Frameless():
		s.Activity = record.Idle
		return s, true
	case top.WaitsFor == nil && !t.Position.Blocked:
		return s, true
	}
	if !l.addFrames(t) {
		return s, false
	}
	switch {
	case top.Idle:
		s.Activity = record.Idle
		return s, true
	case top.WaitsFor == nil:
		s.Unsure = l.SkipClassWaits && t.Position.MayAwaitClass(l.vm.Reader())
		return s, true
	}
	if top.WaitsFor.Owner != nil || top.WaitsFor.Kind == record.WaitLock {
		l.waiters = append(l.waiters, *t)
	}
	describeWait(&s, &top.DumpedThread)
	s.Unsure = s.Wait.Kind == record.WaitSocket && s.Wait.Peer == "" && s.Wait.Local == "" && l.Spared()
	return s, true
}

// addFrames is a cheaper addStack. It finds a platform thread no monitors, and its frames last until the next call.
func (l *look) addFrames(t *locks.Thread) bool {
	if t.Mounted != nil {
		l.addStack(t)
		return t.NoStack == ""
	}
	frames, _, ok := l.unwinder.Thread(t.Java)
	if !ok || t.Java.Position(l.Fresh()) != t.Position {
		return false
	}
	l.frames = l.frames[:0]
	for _, f := range frames {
		if shown := l.show(f); shown != nil && f.IsJava() {
			l.frames = append(l.frames, shown)
		}
	}
	t.Frames = l.frames
	locks.ApplyStack(&t.DumpedThread)
	return true
}

// describeWait takes a thread that waits, with its frames.
func describeWait(s *runtimes.State, t *record.DumpedThread) {
	s.Wait = plainWait(t.WaitsFor)
	s.Awaits, s.Serving = locks.Awaited(s.Wait.Kind, t.Frames), locks.Serving(t.Frames)
	frame := record.ApplicationFrame(t.Frames)
	s.Frame = record.Value(place(frame))
	if i := slices.Index(t.Frames, frame); i > 0 {
		s.Call = t.Frames[i-1].Method
	}
	if s.Activity == record.Blocked {
		taker := record.Value(locks.Taker(t.Frames))
		s.Wait.Address, s.TakenBy = t.WaitsFor.Address, strings.TrimSuffix(taker.Method, "."+taker.ShortName())
	}
	if !t.Pinned {
		return
	}
	s.Pinned, s.PinnedIn = true, s.Frame
	switch {
	case len(t.Locked) > 0:
		outermost := t.Locked[len(t.Locked)-1]
		s.PinnedIn = record.Value(place(cmp.Or(record.ApplicationFrame(t.Frames[outermost.Frame:]), t.Frames[outermost.Frame])))
		s.PinnedBy = record.Object{Class: outermost.Class, Of: outermost.Of}
	case s.Wait.Kind == record.WaitMonitor:
		s.PinnedBy = record.Object{Class: s.Wait.Class, Of: s.Wait.Of}
	}
}

// plainWait leaves out what differs between equal waits.
func plainWait(w *record.Wait) record.Wait {
	plain := *w
	plain.Address, plain.Owner, plain.OwnerEnded = 0, nil, false
	return plain
}

// place returns a frame without how it was compiled, or nil for nil.
func place(f *record.Frame) *record.Frame {
	if f == nil {
		return nil
	}
	return &record.Frame{Method: f.Method, File: f.File, Line: f.Line}
}

func (l *look) Queued(worker *runtimes.Thread) *int {
	var java vm.JavaThread
	if known := l.jvm.threads.known[worker.LocalTID]; known != nil {
		java = known.java
	}
	r := l.Fresh()
	if tasks, known := java.Platform(r).Queued(r); known {
		return &tasks
	}
	return nil
}

func (l *look) Deadlocks() (found [][]record.WaitingThread) {
	l.SkipClassWaits = false
	l.jvm.deadlocks = l.UpdateDeadlocks(l.jvm.deadlocks, l.waiters, record.MaxWaitEntries)
	for _, cycle := range l.jvm.deadlocks {
		var threads []record.WaitingThread
		for i := range cycle {
			t := &cycle[i]
			if t.Frames == nil {
				l.addStack(t)
			}
			wait := *t.WaitsFor
			wait.Address = 0
			threads = append(threads, record.WaitingThread{ThreadRef: t.ThreadRef, WaitsFor: wait, Frame: place(record.ApplicationFrame(t.Frames))})
		}
		found = append(found, threads)
	}
	return found
}
