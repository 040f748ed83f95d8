// Package locks reads what a JVM's threads wait for and who owns it, and confirms
// deadlocks. It reads no stack.
//
// The JVM runs meanwhile, so two threads are never read at one instant. Under
// contention their owners often seem to form a cycle: only Deadlocks tells a real one.
package locks

import (
	"cmp"
	"errors"
	"slices"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/remote"
)

const (
	// lineSize is what is read at once. It covers most of one object.
	lineSize = 512
	// maxTrails is how many threads' trails a round keeps for the next, and maxTrail how many lines each may have.
	maxTrails, maxTrail = 1024, 24
)

// ErrEnded is the error for a thread that has ended, or has not started.
var ErrEnded = errors.New("the thread is not alive")

// Thread is a thread's state and wait. Its role, pool and stack are left to the caller.
type Thread struct {
	record.DumpedThread
	// Java is the thread itself, or a virtual thread's carrier. It is 0 for an unmounted one.
	Java     vm.JavaThread
	Position vm.Position
	// Object is valid until the next collection.
	Object vm.ThreadOop
	// Mounted is the virtual thread on a carrier. It has the wait, and the carrier has none.
	Mounted *Thread

	owner identity
}

// identity finds a thread again after a collection. java is 0 for a virtual thread.
type identity struct {
	id   int64
	java vm.JavaThread
}

func (t *Thread) identity() identity {
	if t.Virtual {
		return identity{id: t.ID}
	}
	return identity{t.ID, t.Java}
}

// Reader reads one JVM that has started. It is not safe for concurrent use.
type Reader struct {
	// SkipClassWaits leaves out waits for static initialisers, to find which every class is read. Refresh resets it.
	SkipClassWaits bool

	jvm       *vm.JVM
	process   *proc.Process
	nameLimit int
	lines     *remote.Cache
	tids      *proc.TIDs
	files     *proc.Descriptors

	platform *platformIndex // which may be from an earlier round

	round
	// lastTrails is the trails of the round before.
	lastTrails map[vm.JavaThread][]uint64
	// virtual has the virtual threads met since the count of collections became virtualIn.
	virtual   map[int64]vm.ThreadOop
	virtualIn uint64
}

// round has what is read at most once between calls of Refresh, and only if it is needed.
type round struct {
	indexed      bool                    // the platform threads
	lockers      map[vm.Monitor]identity // of the monitors with anonymous owners
	initialising *[]vm.Klass
	polled       map[int64]vm.Polled
	listed       bool // the virtual threads
	// trails has the lines that reading each thread took. They are likely to be those that it takes next time.
	trails map[vm.JavaThread][]uint64
}

// New returns a reader that keeps nameLimit bytes of a thread's name.
func New(jvm *vm.JVM, process *proc.Process, nameLimit int) *Reader {
	r := &Reader{
		jvm: jvm, process: process, nameLimit: nameLimit, lines: remote.NewCache(jvm.Memory, lineSize),
		tids: process.TIDs(), files: process.Descriptors(), virtual: map[int64]vm.ThreadOop{},
	}
	r.Refresh()
	return r
}

// Refresh starts a round of reads. It reads nothing itself.
func (r *Reader) Refresh() {
	r.lastTrails = r.trails
	r.round = round{lockers: map[vm.Monitor]identity{}, trails: map[vm.JavaThread][]uint64{}}
	r.SkipClassWaits = false
	r.jvm.ForgetClasses()
	r.tids.Refresh()
	r.files.Refresh()
}

// Spare keeps the round from naming new sockets, if the kernel's tables of them were read a short while ago.
func (r *Reader) Spare() { r.files.Spare() }

// Spared reports whether Spare had that effect.
func (r *Reader) Spared() bool { return r.files.Spared() }

// Learn takes a thread's tid in our namespace, which saves a search.
func (r *Reader) Learn(local uint32, ours int) { r.tids.Learn(local, ours) }

// Fresh returns a reader of memory as it is now, for one thread. It ends the one before.
func (r *Reader) Fresh() *vm.Reader {
	r.lines.Prefetch(nil)
	return r.jvm.ReaderOf(r.lines)
}

// Platform reads one platform thread, in about ten small reads, or in one if the last round read it too. It can
// fail while a collection moves objects. The thread then has what is not on the heap: TID, Java and Position.
func (r *Reader) Platform(java vm.JavaThread) (Thread, error) {
	r.lines.Prefetch(r.lastTrails[java])
	t, err := r.readPlatform(r.jvm.ReaderOf(r.lines), java)
	if trail := r.lines.AppendUsed(r.lastTrails[java][:0]); len(trail) <= maxTrail && len(r.trails) < maxTrails {
		// The JavaThread is read first, so that a thread which moves after that fails a later check of its Position.
		first := uint64(java.Thread) - lineSize
		slices.SortFunc(trail, func(a, b uint64) int { return cmp.Compare(a-first, b-first) })
		r.trails[java] = trail
	}
	return t, err
}

func (r *Reader) readPlatform(m *vm.Reader, java vm.JavaThread) (Thread, error) {
	bare := Thread{Java: java, Position: java.Position(m)}
	bare.TID = r.tids.Ours(java.TID(m))
	if m.Missing() == nil && (m.Err() != nil || bare.TID == 0) {
		return bare, ErrEnded
	}
	t := bare
	t.Object = java.Platform(m)
	if t.Object.Oop == 0 && m.Err() == nil {
		return bare, ErrEnded
	}
	t.ID, t.Daemon, t.Priority = t.Object.ID(m), t.Object.Daemon(m), t.Object.Priority(m)
	t.Name, t.NameCut = r.name(m, t.Object)
	status := t.Object.Status(m)
	t.State = stateOf(status)
	waiter := &t
	if mounted := java.Mounted(m); mounted.Oop != 0 {
		v := r.newVirtual(m, mounted)
		v.Java, v.Position, v.State, v.Carrier = java, t.Position, t.State, t.TID
		v.Pinned = t.State != record.StateRunnable
		t.Mounted, waiter = &v, &v
	}
	r.readWait(m, waiter, status)
	switch {
	case m.Err() != nil:
		return bare, m.Err()
	case status&vm.StatusEnded != 0:
		return bare, ErrEnded
	}
	return t, nil
}

// Virtual reads one virtual thread, mounted or not.
func (r *Reader) Virtual(object vm.ThreadOop) (Thread, error) {
	m := r.Fresh()
	t, status := r.newVirtual(m, object), object.Status(m)
	if carrier := object.Carrier(m); carrier.Oop != 0 {
		on, err := r.Platform(carrier.Peer(m))
		if err == nil && on.Mounted != nil && on.Mounted.ID == t.ID {
			return *on.Mounted, nil
		}
		status = 0 // It is being mounted or unmounted.
	}
	if status&vm.StatusEnded != 0 {
		return Thread{}, ErrEnded
	}
	t.State = stateOf(status)
	r.readWait(m, &t, status)
	return t, m.Err()
}

func (r *Reader) newVirtual(m *vm.Reader, object vm.ThreadOop) Thread {
	t := Thread{Object: object}
	t.ID, t.Virtual, t.Daemon = object.ID(m), true, true
	t.TID = int(-t.ID)
	t.Name, t.NameCut = r.name(m, object)
	return t
}

func (r *Reader) name(m *vm.Reader, object vm.ThreadOop) (name string, cut bool) {
	name = object.Name(m, r.nameLimit)
	return name, len(name) == r.nameLimit
}

// stateOf follows jdk.internal.misc.VM.toThreadState.
func stateOf(status vm.Status) record.ThreadState {
	switch {
	case status&vm.StatusBlocked != 0:
		return record.StateBlocked
	case status&vm.StatusTimed != 0:
		return record.StateTimedWaiting
	case status != 0:
		return record.StateWaiting
	}
	return record.StateRunnable
}

// Object names an object, which must not be null.
func Object(m *vm.Reader, object vm.Oop) record.Object {
	named := record.Object{Class: object.Class(m).Name, Address: uint64(object)}
	if k := object.Mirrored(m); k != 0 {
		named.Of = k.Name(m)
	}
	return named
}
