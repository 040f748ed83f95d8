package vm

import (
	"cmp"
	"iter"
	"slices"
)

// MaxVirtualThreads bounds a list of virtual threads, and the table and the nodes of each map.
const MaxVirtualThreads = 1 << 21

// IsVirtual is Thread.isVirtual().
func (t ThreadOop) IsVirtual(r *Reader) bool { return t.Class(r).extends(virtualClass) }

func (t ThreadOop) virtualStatus(r *Reader) Status {
	const suspended = 1 << 8 // by a debugger
	if r.java.statuses == nil {
		k, statuses := t.Klass(r), map[uint32]Status{}
		for _, f := range k.Fields(r) {
			if status := virtualStatuses[k.FieldName(r, f)]; status != 0 && f.Static {
				statuses[r.U32(uint64(k.Mirror(r))+uint64(f.Offset))&^suspended] = status
			}
		}
		// A mirror that a collection is moving has other numbers.
		const terminated = 99
		if r.Err() != nil || statuses[terminated] != StatusEnded {
			r.Fail(errOtherThread)
			return 0
		}
		r.java.statuses = statuses
	}
	return r.java.statuses[r.U32(t.at(r, virtualState))&^suspended]
}

// Carrier returns the thread on which a virtual thread is mounted, or none.
func (t ThreadOop) Carrier(r *Reader) ThreadOop { return ThreadOop{t.ref(r, virtualCarrier)} }

// Chunk returns the newest of the frames that a virtual thread has on the heap, or 0.
func (t ThreadOop) Chunk(r *Reader) Chunk {
	return Chunk(t.ref(r, virtualContinuation).ref(r, continuationTail))
}

// Monitor returns the one that an unmounted thread is entering or waits on, or 0 if that is not known.
func (t ThreadOop) Monitor(r *Reader) Monitor {
	const waiterMonitor = 32 // runtime/objectMonitor.hpp, ObjectWaiter
	if !r.Has(virtualWaiter) {
		return 0
	}
	waiter := r.U64(uint64(t.Oop) + r.Load(virtualWaiter))
	if waiter == 0 {
		return 0
	}
	return Monitor(r.U64(waiter + waiterMonitor))
}

// HasLocked reports whether an object is on an unmounted thread's lock stack, which
// starts its chunk's stack (oops/stackChunkOop.cpp).
func (t ThreadOop) HasLocked(r *Reader, object Oop) bool {
	chunk := t.Chunk(r)
	if chunk == 0 || !r.Has(chunkLockCount, chunkStackStart) {
		return false
	}
	count := min(r.U8(uint64(chunk)+r.Load(chunkLockCount)), maxLockStack)
	return slices.ContainsFunc(r.Words(uint64(chunk)+r.Load(chunkStackStart), int(count)), func(word uint64) bool {
		return r.SlotRef(word, chunk.compressed(r)) == object
	})
}

// compressed reports whether a collection has made every reference in the chunk narrow
// (oops/stackChunkOop.hpp, FLAG_HAS_BITMAP).
func (c Chunk) compressed(r *Reader) bool {
	const hasBitmap = 1 << 4
	return r.Encoding().RefSize < WordSize && r.U8(uint64(c)+r.Load(chunkFlags))&hasBitmap != 0
}

// CompressedAt reports whether an address is in a frame of this chunk or an older one, and that is compressed.
func (c Chunk) CompressedAt(r *Reader, l ChunkLayout, addr uint64) bool {
	const maxChunks = 64
	for n := 0; c != 0 && n < maxChunks; n, c = n+1, c.Parent(r, l) {
		if uint64(c) <= addr && addr < c.Frames(r, l).End {
			return c.compressed(r)
		}
	}
	return false
}

// VirtualThreads returns the threads in the JDK's containers of virtual threads, by
// address. An executor can have platform threads there too. tracked is false if those
// that no executor started are in no container.
func (r *Reader) VirtualThreads() (threads []ThreadOop, tracked bool) {
	if !r.Has(ThreadMounted) {
		return nil, true
	}
	containers := r.loadedKlass(containersClass)
	root := containers.static(r, "ROOT_CONTAINER")
	var sets []Oop
	if root != 0 && root.Class(r).extends(rootClass) {
		sets = append(sets, root.Klass(r).static(r, "VTHREADS"))
	}
	tracked = root == 0 || len(sets) > 0
	for _, reference := range containers.static(r, "CONTAINER_REGISTRY").members(r, MaxVirtualThreads) {
		switch container := reference.ref(r, referent); {
		case container.has(r, executorThreads):
			sets = append(sets, container.ref(r, executorThreads))
		case container.has(r, sharedThreads):
			sets = append(sets, container.ref(r, sharedThreads))
		case container.has(r, containerFlock):
			sets = append(sets, container.ref(r, containerFlock).ref(r, flockThreads))
		}
	}
	var objects []Oop
	for _, set := range sets {
		objects = append(objects, set.members(r, MaxVirtualThreads-len(objects))...)
	}
	slices.Sort(objects)
	for _, object := range slices.Compact(objects) {
		threads = append(threads, ThreadOop{object})
	}
	return threads, tracked
}

// members returns up to limit keys of a ConcurrentHashMap's key set.
func (o Oop) members(r *Reader, limit int) (keys []Oop) {
	if o == 0 {
		return nil
	}
	for node := range o.ref(r, setMap).nodes(r, limit) {
		keys = append(keys, node.ref(r, nodeKey))
	}
	return keys
}

// nodes yields up to limit entries of a ConcurrentHashMap. While it grows, an entry can be in both its tables.
func (o Oop) nodes(r *Reader, limit int) iter.Seq[Oop] {
	return func(yield func(Oop) bool) {
		bins := slices.Concat(o.ref(r, mapTable).elements(r, 4*limit), o.ref(r, mapNextTable).elements(r, 4*limit))
		slices.Sort(bins) // Neighbours share pages.
		for _, node := range bins {
			if node.has(r, treeFirst) {
				node = node.ref(r, treeFirst)
			}
			// The node of a bin that has moved to the next table has no key.
			for ; node != 0 && node.ref(r, nodeKey) != 0; node = node.ref(r, nodeNext) {
				limit--
				if limit < 0 || !yield(node) {
					return
				}
			}
		}
	}
}

// pollerGroups are the classes that keep the pollers: one from JDK 22, and one for each mode from JDK 27.
var pollerGroups = []pollerGroup{pollerGroupOf("Pollers"), pollerGroupOf("VThreadsPollerGroup"), pollerGroupOf("SystemThreadsPollerGroup")}

type pollerGroup struct{ reads, writes *member }

func pollerGroupOf(name string) pollerGroup {
	return pollerGroup{&member{pollerClass + "$" + name, "readPollers"}, &member{pollerClass + "$" + name, "writePollers"}}
}

// Polled is the descriptor for which a virtual thread has parked.
type Polled struct {
	FD    int
	Write bool
}

// PolledThreads returns what the JDK's pollers wait for, by the id of the thread that they will unpark.
func (r *Reader) PolledThreads() map[int64]Polled {
	const maxPollers = 1 << 12
	poller := r.loadedKlass(pollerClass)
	reads, writes := poller.static(r, "READ_POLLERS"), poller.static(r, "WRITE_POLLERS")
	group := cmp.Or(poller.static(r, "POLLERS"), poller.static(r, "POLLER_GROUP"))
	for _, g := range pollerGroups {
		if group.has(r, g.reads) {
			reads, writes = group.ref(r, g.reads), group.ref(r, g.writes)
		}
	}
	polled := map[int64]Polled{}
	for i, array := range []Oop{reads, writes} {
		for _, p := range array.elements(r, maxPollers) {
			for node := range p.ref(r, pollerMap).nodes(r, MaxVirtualThreads-len(polled)) {
				id, fd := ThreadOop{node.ref(r, nodeValue)}.ID(r), r.U32(node.ref(r, nodeKey).at(r, integerValue))
				if r.Err() == nil {
					polled[id] = Polled{int(fd), i == 1}
				}
			}
		}
	}
	return polled
}
