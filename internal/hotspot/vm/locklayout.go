package vm

// LockLayout is the offsets that lead from a JavaThread to the lock that it waits for, and to that one's owner.
type LockLayout struct {
	// In a JavaThread: the monitor that it is entering, and the java.lang.Thread that runs on it.
	Pending, Thread uint64
	// In an ObjectMonitor. Locker equals Owner in a JDK that has no such field.
	Object, Owner, Locker          uint64
	ThreadIsHandle, ObjectIsHandle bool
	// In a java.lang.Thread: what it parks on, and its JavaThread.
	Blocker, Peer uint64
	// LockOwner is in a lock of java.util.concurrent, and Mirrored in a java.lang.Class.
	LockOwner, Mirrored uint64
	// Coloured says that references are those of the generational ZGC.
	Coloured bool
}

// LockLayout takes the layout of java.lang.Thread from this thread's object.
func (t JavaThread) LockLayout(r *Reader) LockLayout {
	thread, locker := ThreadObject, monitorOwner
	if r.Has(ThreadMounted) {
		thread = ThreadMounted
	}
	if r.Has(monitorLocker) {
		locker = monitorLocker
	}
	e, object := r.Encoding(), t.Platform(r)
	_, coloured := r.objects.zgc.(*generations)
	return LockLayout{
		Pending: r.Offset(threadPending), Thread: r.Offset(thread), ThreadIsHandle: r.IsHandle(thread),
		Object: r.Offset(monitorObject), Owner: r.Offset(monitorOwner), Locker: r.Offset(locker), ObjectIsHandle: !r.Has(monitorBlocks),
		Blocker: object.at(r, threadBlocker) - uint64(object.Oop), Peer: object.at(r, threadPeer) - uint64(object.Oop),
		// That is the only field of AbstractOwnableSynchronizer, which may not be loaded yet. It follows the header.
		LockOwner: (e.LengthOffset + e.RefSize - 1) &^ (e.RefSize - 1),
		Mirrored:  r.Load(MirrorKlass), Coloured: coloured,
	}
}
