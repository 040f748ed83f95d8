package vm

// Status is a set of the bits in Thread.threadStatus, which are JVMTI's
// (classfile/javaThreadStatus.hpp). A thread with none of these is runnable.
type Status uint32

// The bits of a status. StatusTimed goes with a wait that has a time limit.
const (
	StatusEnded    Status = 0x2
	StatusTimed    Status = 0x20
	StatusSleeping Status = 0x40
	StatusInWait   Status = 0x100
	StatusParked   Status = 0x200
	StatusBlocked  Status = 0x400

	statusBits = StatusEnded | StatusTimed | StatusSleeping | StatusInWait | StatusParked | StatusBlocked
)

// ThreadOop is a java.lang.Thread. Its methods fail for any other object.
type ThreadOop struct{ Oop }

// held is a field that a platform thread has itself until JDK 18, and then in its holder.
type held struct{ own, holders *member }

func heldMember(name string) held {
	return held{&member{threadClass, name}, &member{holderClass, name}}
}

func (t ThreadOop) heldAt(r *Reader, h held) uint64 {
	if t.has(r, threadHolder) {
		return t.ref(r, threadHolder).at(r, h.holders)
	}
	return t.at(r, h.own)
}

// Platform returns the thread's object, or none while it attaches. It fails if
// that object is not the thread's, as when a collection has moved it.
func (t JavaThread) Platform(r *Reader) ThreadOop {
	object := ThreadOop{t.Object(r).Current(r)}
	if object.Oop != 0 && object.Peer(r) != t {
		r.Fail(errOtherThread)
	}
	return object
}

// Mounted returns the virtual thread that runs on a carrier, or none.
func (t JavaThread) Mounted(r *Reader) ThreadOop {
	if !r.Has(ThreadMounted) {
		return ThreadOop{}
	}
	if object := (ThreadOop{r.Object(uint64(t.Thread), ThreadMounted).Current(r)}); object.Oop != 0 && object.IsVirtual(r) {
		return object
	}
	return ThreadOop{}
}

// Peer returns none for a virtual thread, and for one that has ended.
func (t ThreadOop) Peer(r *Reader) JavaThread { return JavaThread{Thread(r.U64(t.at(r, threadPeer)))} }

// ID is Thread.threadId().
func (t ThreadOop) ID(r *Reader) int64 { return int64(r.U64(t.at(r, threadID))) }

// Name returns the start of the thread's name.
func (t ThreadOop) Name(r *Reader, limit int) string {
	return t.ref(r, threadNameMember).Text(r, limit)
}

// Daemon is Thread.isDaemon() of a platform thread.
func (t ThreadOop) Daemon(r *Reader) bool { return r.U8(t.heldAt(r, threadDaemon)) != 0 }

// Priority is Thread.getPriority() of a platform thread.
func (t ThreadOop) Priority(r *Reader) int { return int(int32(r.U32(t.heldAt(r, threadPriority)))) }

// Status returns that of an unmounted virtual thread, or of a platform thread. A carrier
// has the status of the thread that is mounted on it.
func (t ThreadOop) Status(r *Reader) Status {
	if t.IsVirtual(r) {
		return t.virtualStatus(r)
	}
	return Status(r.U32(t.heldAt(r, threadStatus))) & statusBits
}

// Blocker is LockSupport.getBlocker.
func (t ThreadOop) Blocker(r *Reader) Oop { return t.ref(r, threadBlocker) }

// IsLock reports whether the object is a synchronizer that can have an owner. Latches and
// semaphores are of that class too, but never have one.
func (o Oop) IsLock(r *Reader) bool { return o.Class(r).IsLock() }

// IsLock is Oop.IsLock for the class's instances.
func (c *Class) IsLock() bool {
	return c.extends(ownableClass) && !c.extends(latchClass) && !c.extends(semaphoreClass)
}

// LockOwner returns the thread that holds such a lock exclusively, or none.
func (o Oop) LockOwner(r *Reader) ThreadOop { return ThreadOop{o.ref(r, ownableOwner)} }
