package hotspot

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/record"
	"jvmsight/internal/remote"
	"jvmsight/internal/runtimes"
)

// threadsAtOnce is how many threads share each vectored read.
const threadsAtOnce = 256

// threadReader reads the names and allocation of threads.
type threadReader struct {
	vm *vm.JVM
	// err says why threads cannot be read, and namesErr why their names cannot.
	err, namesErr error

	known    map[uint32]*javaThread // by the tid in the JVM's namespace
	searched map[uint32]bool        // threads found not to be Java threads
	vtables  map[uint64]bool        // of the kinds of JavaThread met
	carriers map[vm.Klass]bool

	// fields holds a part of each JavaThread, from spanOffset on, and words one word for each.
	fields, words *remote.Cache
	spanOffset    uint64
}

// javaThread is what is remembered of one thread between samples.
type javaThread struct {
	java             vm.JavaThread
	*runtimes.Thread // nil until it is first inspected
	retirements      uint32
	name             cachedName
	cpuWhenRead      time.Duration
}

// onlyWoke reports whether a thread that runs no Java code has done little since it was read but wake on its timer.
func (t *javaThread) onlyWoke() bool {
	const work = 5 * time.Millisecond
	return t.Thread != nil && t.name.ok && (t.Role == record.RoleJIT || t.Name == monitorDeflater) && t.CPU-t.cpuWhenRead < work
}

func newThreadReader(jvm *vm.JVM) *threadReader {
	r := jvm.CachedReader()
	offset, size := r.ThreadSpan()
	tr := &threadReader{
		vm: jvm, known: map[uint32]*javaThread{}, searched: map[uint32]bool{}, vtables: map[uint64]bool{}, carriers: map[vm.Klass]bool{},
		fields: remote.NewCache(jvm.Memory, int(size)), words: remote.NewCache(jvm.Memory, vm.WordSize), spanOffset: offset,
	}
	// A thread that ends under this first read is no reason to give up.
	r.Offset(vm.OSThreadID)
	for range r.JavaThreads() {
		break
	}
	if errors.As(r.Err(), new(vm.MissingError)) {
		tr.err = r.Err()
	}
	names := jvm.Reader()
	names.NameOffset()
	names.Encoding()
	names.Collections()
	tr.namesErr = cmp.Or(tr.err, names.Err())
	return tr
}

func (tr *threadReader) inspect(threads []*runtimes.Thread) {
	if tr.err != nil {
		return
	}
	var live []*javaThread
	var r *vm.Reader
	for _, t := range threads {
		tid := t.LocalTID
		t.NameMoving = false
		if jt := tr.known[tid]; t.Exit != 0 || jt != nil && jt.Thread != nil && jt.retirements != t.Retirements {
			delete(tr.known, tid)
			delete(tr.searched, tid)
		}
		// The JVM's own threads never become Java threads, as a native one can.
		if t.Exit != 0 || tr.searched[tid] && tr.known[tid] == nil && t.Role != record.RoleApplication {
			continue
		}
		if tr.known[tid] == nil && r == nil {
			r = tr.vm.CachedReader()
			tr.addNewest(r)
		}
		if tr.known[tid] == nil && !tr.searched[tid] {
			r.Reset()
			tr.search(r, t)
		}
		if jt := tr.known[tid]; jt != nil && !jt.onlyWoke() {
			jt.Thread, jt.retirements, jt.cpuWhenRead = t, t.Retirements, t.CPU
			live = append(live, jt)
		}
	}
	for chunk := range slices.Chunk(live, threadsAtOnce) {
		tr.read(chunk)
	}
}

// addNewest walks from the newest thread to the first that is known. What it finds
// is checked again at each use.
func (tr *threadReader) addNewest(r *vm.Reader) {
	if len(tr.known) > vm.MaxThreads {
		clear(tr.known)
	}
	for thread := range r.JavaThreads() {
		tid := thread.TID(r)
		if was := tr.known[tid]; r.Err() != nil || was != nil && was.java == thread {
			return
		}
		tr.known[tid] = &javaThread{java: thread}
		if len(tr.vtables) < 64 {
			tr.vtables[thread.Vtable(r)] = true
		}
	}
}

// search names one of the JVM's own threads, for which the kernel may have only "java".
func (tr *threadReader) search(r *vm.Reader, t *runtimes.Thread) {
	thread := r.ThreadByDescriptor(t.Descriptor, t.LocalTID)
	// A new thread may not have told the JVM its tid yet.
	tr.searched[t.LocalTID] = thread != 0 || t.Role != ""
	switch {
	case thread == 0 || t.Retirements > 0:
	case tr.vtables[thread.Vtable(r)]:
		tr.known[t.LocalTID] = &javaThread{java: vm.JavaThread{Thread: thread}}
	case t.CommCut && strings.HasPrefix(vm.WatcherName, t.Comm):
		t.Name = vm.WatcherName
	default:
		if name := thread.NativeName(r); r.Err() == nil && roleOf(name, false) != record.RoleApplication {
			t.Name = name
		}
	}
}

// prefetch fills a cache from an address for each thread, and returns a reader of it.
func (tr *threadReader) prefetch(cache *remote.Cache, threads []*javaThread, address func(i int) uint64) *vm.Reader {
	var addrs [threadsAtOnce]uint64
	for i := range threads {
		addrs[i] = address(i)
	}
	cache.Prefetch(addrs[:len(threads)])
	return tr.vm.ReaderOf(cache)
}

func (tr *threadReader) read(threads []*javaThread) {
	fields := tr.prefetch(tr.fields, threads, func(i int) uint64 { return threads[i].addr() + tr.spanOffset })
	tidAddress := func(i int) uint64 {
		fields.Reset()
		return fields.Get(threads[i].addr(), vm.ThreadOSThread) + fields.Offset(vm.OSThreadID)
	}
	tids := tr.prefetch(tr.words, threads, tidAddress)
	var named []*javaThread
	for i, t := range threads {
		tids.Reset()
		if tids.U32(tidAddress(i)) != t.LocalTID {
			delete(tr.known, t.LocalTID)
			continue
		}
		t.Allocated, t.AllocationKnown = max(t.Allocated, t.RetiredBytes+int64(t.java.Allocated(fields))), true
		if tr.namesErr == nil && fields.Get(t.addr(), vm.ThreadObject) != 0 {
			named = append(named, t)
		}
	}
	if len(named) > 0 {
		tr.readNames(fields, named)
	}
}

func (t *javaThread) addr() uint64 { return uint64(t.java.Thread) }
