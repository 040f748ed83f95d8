package locks

import (
	"cmp"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
)

// readWait sets what a thread waits for, if it does.
func (r *Reader) readWait(m *vm.Reader, t *Thread, status vm.Status) {
	// A thread that was notified is blocked on the monitor that it waited on.
	monitor := cmp.Or(t.Position.Pending, t.Position.Waiting)
	if t.Java.Thread == 0 && status&(vm.StatusBlocked|vm.StatusInWait) != 0 {
		monitor = t.Object.Monitor(m)
	}
	switch {
	case status&vm.StatusBlocked != 0:
		t.WaitsFor = &record.Wait{Kind: record.WaitMonitor}
		if object := monitorObject(m, t, monitor); object != 0 {
			r.setOwner(m, t, r.monitorOwner(m, monitor, object))
		}
	case status&vm.StatusInWait != 0:
		t.WaitsFor = &record.Wait{Kind: record.WaitCondition}
		monitorObject(m, t, monitor)
	case status&vm.StatusSleeping != 0:
		t.WaitsFor = &record.Wait{Kind: record.WaitSleep}
	case status&vm.StatusParked != 0:
		r.readPark(m, t)
	case t.Position.MayAwaitClass(m) && !r.SkipClassWaits:
		r.readClassWait(m, t)
	case t.Position.InNative:
		call := r.process.Call(t.kernelTID())
		t.WaitsFor = r.descriptorWait(call.Operation, call.FD)
		if call.Waits {
			t.WaitsFor = &record.Wait{Kind: record.WaitCondition}
		}
	}
}

// kernelTID returns 0 for an unmounted thread.
func (t *Thread) kernelTID() int {
	if t.Virtual {
		return t.Carrier
	}
	return t.TID
}

// monitorObject puts a monitor's object into the thread's wait, and returns it. The
// status changes a little before and after the monitor does, so there may be none.
func monitorObject(m *vm.Reader, t *Thread, monitor vm.Monitor) vm.Oop {
	if monitor == 0 {
		return 0
	}
	object := monitor.Object(m)
	if object != 0 {
		t.WaitsFor.Object = Object(m, object)
	}
	return object
}

func (r *Reader) readPark(m *vm.Reader, t *Thread) {
	t.WaitsFor = &record.Wait{Kind: record.WaitCondition}
	blocker := t.Object.Blocker(m)
	if blocker == 0 {
		if t.Virtual {
			t.WaitsFor = cmp.Or(r.polledWait(t.ID), t.WaitsFor)
		}
		return
	}
	t.WaitsFor.Object = Object(m, blocker)
	if !blocker.IsLock(m) {
		return
	}
	t.WaitsFor.Kind = record.WaitLock
	owner := blocker.LockOwner(m)
	r.setOwner(m, t, owner)
	// It may have unlocked and ended since the lock was read.
	if t.WaitsFor.OwnerEnded && blocker.LockOwner(r.jvm.Reader()) != owner {
		t.WaitsFor.Owner, t.WaitsFor.OwnerEnded = nil, false
	}
}

func (r *Reader) readClassWait(m *vm.Reader, t *Thread) {
	if r.initialising == nil {
		r.initialising = new(r.jvm.CachedReader().Initialising())
	}
	for _, k := range *r.initialising {
		if t.Java.Awaits(m, t.Position, k) {
			t.WaitsFor = &record.Wait{Kind: record.WaitClassInit, Object: record.Object{Class: k.Name(m)}}
			r.setOwner(m, t, running(m, k.Initialiser(m)))
			return
		}
	}
}

// polledWait returns the socket for which a virtual thread has parked, or nil.
func (r *Reader) polledWait(id int64) *record.Wait {
	if r.polled == nil {
		r.polled = r.jvm.CachedReader().PolledThreads()
	}
	polled, ok := r.polled[id]
	switch {
	case !ok:
		return nil
	case polled.Write:
		return r.descriptorWait(proc.OpWrite, polled.FD)
	}
	return r.descriptorWait(proc.OpRead, polled.FD)
}

// descriptorWait returns nil if there is no operation, or its descriptor has been closed.
func (r *Reader) descriptorWait(operation string, fd int) *record.Wait {
	switch operation {
	case "":
		return nil
	case proc.OpSelect:
		return &record.Wait{Kind: record.WaitSelector}
	}
	d, open := r.files.Describe(fd)
	// With a time limit, accept and connect are polls for reading and writing.
	switch {
	case !open:
		return nil
	case d.Path != "":
		return &record.Wait{Kind: record.WaitFile, Operation: operation, Path: d.Path}
	case d.Listening:
		operation = proc.OpAccept
	case d.Connecting:
		operation = proc.OpConnect
	}
	if d.Peer == "" {
		return &record.Wait{Kind: record.WaitSocket, Operation: operation, Local: d.Local}
	}
	return &record.Wait{Kind: record.WaitSocket, Operation: operation, Peer: d.Peer}
}
