package hotspot

import (
	"cmp"
	"encoding/binary"
	"slices"

	"jvmsight/internal/hotspot/oops"
	"jvmsight/internal/kernel"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/remote"
	"jvmsight/internal/runtimes"
)

// threadsAtOnce is how many threads share each vectored read.
const threadsAtOnce = 256

// threadReader reads the names and allocation of threads.
type threadReader struct {
	mem     *proc.Memory
	buffers [2][]byte
	list    threadList
	// Offsets in a JavaThread. One read covers them, from tlab to end.
	tlab, allocated, object, end uint64
	handles                      bool // the Thread object is behind a handle (JDK 17 on)

	objects    *oops.Decoder
	strings    *oops.Strings // nil without symbols
	name, peer uint64        // fields of java.lang.Thread
	carriers   map[uint64]bool
	// collections is the address of a count that changes when objects may have moved.
	collections uint64

	nativeName, watcher uint64
	searched            map[uint32]bool // threads found not to be Java threads
}

func newThreadReader(r *remote.Reader, j *JVM) *threadReader {
	f := fields{table: j.table}
	offset := func(names ...string) uint64 { return uint64(f.offset(names...)) }
	t := &threadReader{
		mem: j.mem, objects: j.objects, carriers: map[uint64]bool{}, searched: map[uint32]bool{},
		list: threadList{osThread: uint64(j.layout.OsThread), tid: uint64(j.layout.ThreadId), known: map[uint32]*javaThread{}, vtables: map[uint64]bool{}},
		tlab: uint64(j.layout.Tlab), allocated: uint64(j.layout.AllocatedBytes), object: offset("JavaThread::_threadObj"),
		handles:    j.table.Type("JavaThread::_threadObj") == "OopHandle",
		nativeName: offset("NamedThread::_name"),
	}
	t.end = max(t.tlab+8, t.allocated, t.object, t.list.osThread) + 8
	t.list.head, t.list.next = j.layout.ThreadList, uint64(j.layout.NextThread)
	t.list.length, t.list.elements = uint64(j.layout.ListLength), uint64(j.layout.ListElements)
	t.list.inLibrary = func(addr uint64) bool {
		_, ok := j.lib.Symbols.Offset(addr - j.lib.Bias)
		return ok
	}
	heap, _ := j.table.Static("Universe::_collectedHeap")
	t.collections = r.U64(heap) + offset("CollectedHeap::_total_collections")
	t.watcher, _ = j.lib.Address("_ZN13WatcherThread15_watcher_threadE")
	t.name = oops.FieldOffset(r, j.lib.Address, "_ZN16java_lang_Thread12_name_offsetE")
	t.peer = oops.FieldOffset(r, j.lib.Address, "_ZN16java_lang_Thread13_eetop_offsetE")
	if j.objects != nil && t.name != 0 && t.peer != 0 {
		t.strings = j.objects.Strings()
	}
	if f.err != nil || r.Err() != nil || min(t.allocated, t.object, t.list.osThread) < t.tlab {
		return nil
	}
	return t
}

// Inspect updates threads from the JVM's memory.
func (j *JVM) Inspect(threads []*runtimes.Thread) {
	var java map[*runtimes.Thread]bool
	if j.threads != nil {
		java = j.threads.inspect(threads)
	}
	for _, t := range threads {
		retired := t.Kernel.Retirements > 0
		if retired {
			t.Allocated, t.AllocationKnown = max(t.Allocated, int64(t.Kernel.RetiredBytes)), true
		}
		if last, ok := j.lastAllocation[t.Kernel.LocalTid]; ok && !retired {
			t.Allocated, t.AllocationKnown = max(t.Allocated, last), true
		}
		t.Role = roleOf(cmp.Or(t.Name, t.Comm), retired || java[t] || t.AllocationKnown)
		if t.RunsPauses = !t.AllocationKnown && cmp.Or(t.Name, t.Comm) == vmThreadName; t.RunsPauses {
			pause := j.state.Pause
			t.Collecting = pause.Begin != 0 && startsWithAny(j.Operation(&pause), gcOperations)
		}
	}
}

// exiting keeps what BPF read of the threads as the JVM began to exit.
func (j *JVM) exiting(e *kernel.BPFExitingEvent) {
	j.lastAllocation = map[uint32]int64{}
	for _, t := range e.Threads[:min(e.Count, uint64(len(e.Threads)))] {
		j.lastAllocation[uint32(t.LocalTid)] = int64(t.Allocated)
	}
}

// inspect returns the threads that are Java threads now.
func (tr *threadReader) inspect(threads []*runtimes.Thread) map[*runtimes.Thread]bool {
	var live []*runtimes.Thread
	var cached *remote.Reader
	for _, t := range threads {
		tid := t.Kernel.LocalTid
		t.NameMoving = false
		if jt := tr.list.known[tid]; t.Kernel.ExitTime != 0 || jt != nil && jt.inspected && jt.retirements != t.Kernel.Retirements {
			delete(tr.list.known, tid)
			delete(tr.searched, tid)
		}
		// The JVM's own threads never become Java threads, as a native one can.
		if t.Kernel.ExitTime != 0 || tr.searched[tid] && tr.list.known[tid] == nil && t.Role != record.RoleApplication {
			continue
		}
		if tr.list.known[tid] == nil && cached == nil {
			cached = remote.New(remote.Cached(tr.mem))
			tr.list.refresh(cached)
		}
		if tr.list.known[tid] == nil && !tr.searched[tid] {
			cached.Reset()
			tr.search(cached, t)
		}
		if tr.list.known[tid] != nil {
			live = append(live, t)
		}
	}
	java := make(map[*runtimes.Thread]bool, len(live))
	for chunk := range slices.Chunk(live, threadsAtOnce) {
		tr.read(chunk, java)
	}
	return java
}

// search names one of the JVM's own threads, for which the kernel may have only "java".
func (tr *threadReader) search(r *remote.Reader, t *runtimes.Thread) {
	thread := tr.list.byDescriptor(r, &t.Kernel)
	// A new thread may not have told the JVM its tid yet.
	tr.searched[t.Kernel.LocalTid] = thread != 0 || t.Role != ""
	switch {
	case thread == 0 || t.Kernel.Retirements > 0:
	case tr.list.vtables[r.U64(thread)]:
		tr.list.add(r, thread)
	case tr.watcher != 0 && r.U64(tr.watcher) == thread:
		t.Name = "VM Periodic Task Thread"
	default:
		// Not every kind of thread has this field, so only a name that the JVM gives is believed.
		if name := r.CString(r.U64(thread+tr.nativeName), 64); r.Err() == nil && roleOf(name, false) != record.RoleApplication {
			t.Name = name
		}
	}
}

// gather reads size bytes at an address for each index, into buf. Unreadable ones are zero.
func (tr *threadReader) gather(buf *[]byte, n int, size uint64, address func(i int) uint64) (at func(i int, offset uint64) uint64) {
	var addrs [threadsAtOnce]uint64
	var ok [threadsAtOnce]bool
	for i := range n {
		addrs[i] = address(i)
	}
	// The last word that is asked for may be shorter than 8 bytes.
	out := slices.Grow((*buf)[:0], n*int(size)+8)[:n*int(size)+8]
	*buf = out
	tr.mem.Gather(addrs[:n], int(size), out[:n*int(size)], ok[:n])
	return func(i int, offset uint64) uint64 { return binary.LittleEndian.Uint64(out[uint64(i)*size+offset:]) }
}

func (tr *threadReader) read(threads []*runtimes.Thread, java map[*runtimes.Thread]bool) {
	known := make([]*javaThread, len(threads))
	for i, t := range threads {
		known[i] = tr.list.known[t.Kernel.LocalTid]
	}
	if slices.Contains(known, nil) { // Two threads claim one tid.
		return
	}
	block := tr.gather(&tr.buffers[0], len(known), tr.end-tr.tlab, func(i int) uint64 { return known[i].address + tr.tlab })
	field := func(i int, offset uint64) uint64 { return block(i, offset-tr.tlab) }
	tids := tr.gather(&tr.buffers[1], len(known), 4, func(i int) uint64 { return known[i].osThread + tr.list.tid })
	var named []namedThread
	for i, t := range threads {
		jt := known[i]
		if field(i, tr.list.osThread) != jt.osThread || uint32(tids(i, 0)) != t.Kernel.LocalTid {
			delete(tr.list.known, t.Kernel.LocalTid)
			continue
		}
		java[t], jt.inspected, jt.retirements = true, true, t.Kernel.Retirements
		allocated := t.Kernel.RetiredBytes + field(i, tr.allocated)
		if start, top := field(i, tr.tlab), field(i, tr.tlab+8); start != 0 && top >= start && top-start < 1<<32 {
			allocated += top - start
		}
		t.Allocated, t.AllocationKnown = max(t.Allocated, int64(allocated)), true
		if object := field(i, tr.object); object != 0 && tr.strings != nil {
			named = append(named, namedThread{thread: t, java: jt, root: object})
		}
	}
	if len(named) > 0 {
		tr.readNames(named)
	}
}
