package locks

import (
	"cmp"
	"slices"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/record"
)

// platformIndex finds platform threads by what a monitor knows of its owner.
type platformIndex struct {
	threads []indexed // by stack
	byID    map[int64]vm.JavaThread
	known   map[vm.JavaThread]bool
}

type indexed struct {
	java  vm.JavaThread
	stack vm.Range
}

// index reads every platform thread, once in a round. A carrier is also under the id of its virtual thread.
func (r *Reader) index() *platformIndex {
	if r.indexed {
		return r.platform
	}
	x := &platformIndex{byID: map[int64]vm.JavaThread{}, known: map[vm.JavaThread]bool{}}
	m := r.jvm.CachedReader()
	for _, java := range slices.Collect(m.JavaThreads()) {
		m.Reset()
		x.threads, x.known[java] = append(x.threads, indexed{java, java.Stack(m)}), true
		x.byID[java.OwnerID(m)] = java
	}
	slices.SortFunc(x.threads, func(a, b indexed) int { return cmp.Compare(a.stack.End, b.stack.End) })
	r.platform, r.indexed = x, true
	return x
}

// lookUp asks the index of an earlier round first, and believes it if the thread is alive and still fits.
func (r *Reader) lookUp(find func(*platformIndex) vm.JavaThread, fits func(*vm.Reader, vm.JavaThread) bool) vm.JavaThread {
	if r.platform != nil && !r.indexed {
		java, m := find(r.platform), r.jvm.ReaderOf(r.lines)
		if java.Thread != 0 && fits(m, java) && java.Platform(m).Oop != 0 && m.Err() == nil {
			return java
		}
	}
	return find(r.index())
}

// at returns the thread that has this address, or has it in its stack.
func (x *platformIndex) at(addr uint64) vm.JavaThread {
	if java := (vm.JavaThread{Thread: vm.Thread(addr)}); x.known[java] {
		return java
	}
	i, _ := slices.BinarySearchFunc(x.threads, addr, func(t indexed, addr uint64) int { return cmp.Compare(t.stack.End, addr+1) })
	if i < len(x.threads) && x.threads[i].stack.Start <= addr {
		return x.threads[i].java
	}
	return vm.JavaThread{}
}

// running returns the virtual thread that is mounted on a thread, or else the thread's own object.
func running(m *vm.Reader, java vm.JavaThread) vm.ThreadOop {
	if java.Thread == 0 {
		return vm.ThreadOop{}
	}
	if mounted := java.Mounted(m); mounted.Oop != 0 {
		return mounted
	}
	return java.Platform(m)
}

// monitorOwner returns none if the monitor is free, or its owner is not found.
func (r *Reader) monitorOwner(m *vm.Reader, monitor vm.Monitor, object vm.Oop) vm.ThreadOop {
	switch owner := monitor.Owner(m); {
	case owner.Address != 0:
		return running(m, r.lookUp(func(x *platformIndex) vm.JavaThread { return x.at(owner.Address) },
			func(m *vm.Reader, java vm.JavaThread) bool {
				return uint64(java.Thread) == owner.Address || java.Stack(m).Contains(owner.Address)
			}))
	case owner.ID != 0:
		return r.object(m, identity{owner.ID, r.lookUp(func(x *platformIndex) vm.JavaThread { return x.byID[owner.ID] },
			func(m *vm.Reader, java vm.JavaThread) bool { return java.OwnerID(m) == owner.ID })})
	case owner.Anonymous:
		return r.anonymousOwner(m, monitor, object)
	}
	return vm.ThreadOop{}
}

// object returns a thread's object as it is now, or none.
func (r *Reader) object(m *vm.Reader, who identity) vm.ThreadOop {
	if who.java.Thread != 0 {
		for _, object := range []vm.ThreadOop{who.java.Platform(m), who.java.Mounted(m)} {
			if object.Oop != 0 && object.ID(m) == who.id {
				return object
			}
		}
	}
	if r.virtuals()[who.id].Oop == 0 && !r.listed {
		r.ListVirtual()
	}
	return r.virtual[who.id]
}

// anonymousOwner searches every lock stack, once for all the waiters of one owner.
func (r *Reader) anonymousOwner(m *vm.Reader, monitor vm.Monitor, object vm.Oop) vm.ThreadOop {
	switch was, searched := r.lockers[monitor]; {
	case searched && was == identity{}:
		return vm.ThreadOop{}
	case was.java.Thread != 0 && was.java.HasLocked(m, object):
		return running(m, was.java)
	case was.id != 0 && r.virtuals()[was.id].Oop != 0 && r.virtual[was.id].HasLocked(m, object):
		return r.virtual[was.id]
	}
	if java := r.searchLockStacks(monitor, object); java.Thread != 0 {
		return running(m, java)
	}
	// An owner that has just unlocked is on no lock stack either.
	if !monitor.Owner(r.jvm.Reader()).Anonymous {
		delete(r.lockers, monitor)
		return vm.ThreadOop{}
	}
	if !r.listed {
		r.ListVirtual()
	}
	search := r.jvm.CachedReader()
	for id, thread := range r.virtuals() {
		search.Reset()
		if thread.HasLocked(search, object) {
			r.lockers[monitor] = identity{id: id}
			return thread
		}
	}
	return vm.ThreadOop{}
}

// searchLockStacks finds the platform thread that has locked a monitor's object, and notes the outcome for this round.
func (r *Reader) searchLockStacks(monitor vm.Monitor, object vm.Oop) vm.JavaThread {
	search := r.jvm.CachedReader()
	for _, t := range r.index().threads {
		search.Reset()
		if t.java.HasLocked(search, object) {
			r.lockers[monitor] = identity{java: t.java}
			return t.java
		}
	}
	r.lockers[monitor] = identity{}
	return vm.JavaThread{}
}

// setOwner names the owner of what a thread waits for.
func (r *Reader) setOwner(m *vm.Reader, t *Thread, owner vm.ThreadOop) {
	if owner.Oop == 0 {
		return
	}
	who, ref := identity{owner.ID(m), owner.Peer(m)}, record.ThreadRef{}
	ref.Name, ref.NameCut = r.name(m, owner)
	switch {
	case owner.Status(m)&vm.StatusEnded != 0:
		t.WaitsFor.Owner, t.WaitsFor.OwnerEnded = &ref, true
		return
	case owner.IsVirtual(m):
		ref.TID = int(-who.id)
		r.virtuals()[who.id] = owner
	default:
		ref.TID = r.tids.Ours(who.java.TID(m))
	}
	t.owner = who
	// A thread that seems to wait for itself has just got its lock, unless Deadlocks confirms it.
	if who.id != t.ID {
		t.WaitsFor.Owner = &ref
	}
}

// virtuals returns the virtual threads that are known, none of which has moved.
func (r *Reader) virtuals() map[int64]vm.ThreadOop {
	if collections := r.jvm.Reader().Collections(); collections != r.virtualIn {
		r.virtual, r.virtualIn, r.listed = map[int64]vm.ThreadOop{}, collections, false
	}
	return r.virtual
}

// Listing is the virtual threads that a JVM keeps track of.
type Listing struct {
	// IDs has the id of each of the Threads.
	Threads []vm.ThreadOop
	IDs     []int64
	// Untracked says that the JVM does not know those that no executor started.
	Untracked bool
	// Torn says that a collection got in the way, so that some may be missing.
	Torn bool
	// Cut says that the list has reached vm.MaxVirtualThreads.
	Cut bool
}

// ListVirtual reads the id of every virtual thread.
func (r *Reader) ListVirtual() Listing {
	known, m := r.virtuals(), r.jvm.CachedReader()
	objects, tracked := m.VirtualThreads()
	list := Listing{Untracked: !tracked, Torn: m.Err() != nil, Cut: len(objects) == vm.MaxVirtualThreads}
	for _, object := range objects {
		m.Reset()
		id, virtual := object.ID(m), object.IsVirtual(m)
		list.Torn = list.Torn || m.Err() != nil
		if virtual && m.Err() == nil {
			list.Threads, list.IDs, known[id] = append(list.Threads, object), append(list.IDs, id), object
		}
	}
	r.listed = true
	return list
}
