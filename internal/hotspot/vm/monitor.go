package vm

import "slices"

// maxLockStack is more than the 8 objects that a lock stack holds (runtime/lockStack.hpp).
const maxLockStack = 32

// Monitor is an ObjectMonitor, which an object gets when a thread has to wait for it.
type Monitor uint64

// Object returns the object whose monitor it is. vmStructs does not say that it is a handle from JDK 16.
func (m Monitor) Object(r *Reader) Oop {
	ref := r.Get(uint64(m), monitorObject)
	if ref != 0 && !r.Has(monitorBlocks) {
		ref = r.U64(ref)
	}
	return r.Resolve(ref).Current(r)
}

// Owner is what a monitor knows of its owner: one of these, or nothing if it is free.
type Owner struct {
	// ID is the owner's Thread.threadId(), from JDK 24.
	ID int64
	// Address is that of its JavaThread, or one in its stack.
	Address uint64
	// Anonymous says that the owner has the object on its lock stack.
	Anonymous bool
}

// Owner reads the monitor's owner (runtime/objectMonitor.hpp).
func (m Monitor) Owner(r *Reader) Owner {
	var locker uint64
	owner := r.Get(uint64(m), monitorOwner)
	if r.Has(monitorLocker) {
		locker = r.Get(uint64(m), monitorLocker)
	}
	return r.OwnerOf(owner, locker)
}

// OwnerOf takes the words at a LockLayout's Owner and Locker.
func (r *Reader) OwnerOf(owner, locker uint64) Owner {
	const anonymous, deflating = 1, 2 // Until JDK 20 the latter is -1.
	switch {
	case owner == anonymous && r.Has(monitorLocker) && locker != 0:
		return Owner{Address: locker}
	case owner == anonymous:
		return Owner{Anonymous: true}
	case int64(owner) <= deflating && !r.Has(threadOwnerID), owner == deflating:
		return Owner{}
	case r.Has(threadOwnerID):
		return Owner{ID: int64(owner)}
	default:
		return Owner{Address: owner}
	}
}

// Position is where a thread is. One that has the same position before and after its
// stack was read has stayed in one call out of Java code, or has come back to it.
type Position struct {
	// Pending is the monitor that it is entering, and Waiting that on which it has called wait.
	Pending, Waiting Monitor
	// InNative is true in a native method, and Blocked while it waits inside the JVM.
	InNative, Blocked bool
	anchor            Anchor
}

// Position reads the thread's position.
func (t JavaThread) Position(r *Reader) Position {
	thread := uint64(t.Thread)
	execution := r.Get(thread, threadExecution)
	// The next number marks a thread that is leaving the state (utilities/globalDefinitions.hpp).
	execution &^= 1
	return Position{
		Pending: Monitor(r.Get(thread, threadPending)), Waiting: Monitor(r.Get(thread, threadWaiting)),
		InNative: execution == r.Const(threadInNative), Blocked: execution == r.Const(threadBlocked),
		anchor: t.Anchor(r),
	}
}

// NeedPositions fails if the JVM lacks a field that Position reads.
func (r *Reader) NeedPositions() {
	for _, f := range []Field{threadExecution, threadPending, threadWaiting, monitorObject, monitorOwner} {
		r.Offset(f)
	}
}

// Frameless reports whether the thread is outside Java code and has none on its stack.
func (p Position) Frameless() bool { return p.anchor.SP == 0 && (p.InNative || p.Blocked) }

// HasLocked reports whether an object is on the thread's lock stack, whose top is an offset in the thread.
func (t JavaThread) HasLocked(r *Reader, object Oop) bool {
	stack := uint64(t.Thread) + r.Offset(threadLockStack)
	base, top := stack+r.Offset(lockStackBase), uint64(t.Thread)+r.Get(stack, lockStackTop)
	return slices.ContainsFunc(r.Words(base, int(min((top-base)/WordSize, maxLockStack))), func(ref uint64) bool { return r.StackRef(ref) == object })
}

// StackRef returns the object of a full-width reference in a stack or in compiled code.
// The generational ZGC leaves the colours off those, except in a stack chunk that it has
// met. Colours shift the address past 48 bits (gc/z/zAddress.hpp).
func (r *Reader) StackRef(ref uint64) Oop {
	r.Encoding()
	if g, generational := r.objects.zgc.(*generations); generational && ref>>48 == 0 {
		return Oop(g.uncoloured(r, ref))
	}
	return r.Resolve(ref).Current(r)
}

// OwnerID returns the id under which the thread owns monitors: that of its virtual thread
// while it carries one. It is 0 before JDK 24.
func (t JavaThread) OwnerID(r *Reader) int64 {
	if !r.Has(threadOwnerID) {
		return 0
	}
	return r.GetInt(uint64(t.Thread), threadOwnerID)
}
