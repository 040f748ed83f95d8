package vm

import (
	"encoding/binary"
	"errors"
	"iter"
	"slices"
)

// MaxThreads bounds a walk of the list of threads.
const MaxThreads = 1 << 18

// descriptorSize is how much of the C library's descriptor of a thread is searched.
const descriptorSize = 0x600

// Thread is any thread of the JVM. Once it has ended its address is that of freed
// memory, and then often of another thread.
type Thread uint64

// JavaThread is a Thread that can run Java code.
type JavaThread struct{ Thread }

// JavaThreads yields the Java threads, newest first. The list changes while it is read.
func (r *Reader) JavaThreads() iter.Seq[JavaThread] {
	return func(yield func(JavaThread) bool) {
		if r.Has(FirstThread) {
			for thread := range r.List(r.Load(FirstThread), r.Offset(ThreadNext), MaxThreads) {
				if !yield(JavaThread{Thread(thread)}) {
					return
				}
			}
			return
		}
		list := r.Load(ThreadsList)
		array := r.Get(list, ThreadsListArray)
		for i := min(r.Get(list, ThreadsListSize), MaxThreads); i > 0; i-- {
			thread := Thread(r.U64(array + WordSize*(i-1)))
			if r.Err() != nil || !yield(JavaThread{thread}) {
				return
			}
		}
	}
}

// ThreadByDescriptor finds any of the JVM's threads from the C library's descriptor of
// it, or gives 0. The first thread-specific values follow glibc's tid field and musl's
// thread pointer, and the JVM keeps its Thread among them.
// The JVM's own threads are on no list that JDK 8 has.
func (r *Reader) ThreadByDescriptor(descriptor uint64, tid uint32) Thread {
	var raw [descriptorSize]byte
	n, _ := r.Memory.ReadAt(raw[:], int64(descriptor&^7)) // With musl the mapping ends sooner.
	for at := 0; at+WordSize <= n; at += WordSize {
		word := binary.LittleEndian.Uint64(raw[at:])
		r.Reset()
		// A pointer into the thread's stack can lead to its OSThread too, but has no vtable.
		plausible := word >= 1<<16 && word < 1<<56 && word%WordSize == 0
		if t := Thread(word); plausible && r.Library.Contains(t.Vtable(r)) && t.TID(r) == tid {
			return t
		}
	}
	return 0
}

// DescriptorSlot returns how far from its descriptor the thread is kept, which is the same
// for all of a JVM's threads. It returns 0 if it is not there.
func (t Thread) DescriptorSlot(r *Reader, descriptor uint64) uint64 {
	var raw [descriptorSize]byte
	n, _ := r.Memory.ReadAt(raw[:], int64(descriptor&^7)) // With musl the mapping ends sooner.
	for at := 0; at+WordSize <= n; at += WordSize {
		if Thread(binary.LittleEndian.Uint64(raw[at:])) == t {
			return uint64(at)
		}
	}
	return 0
}

// Vtable tells the kinds of thread apart.
func (t Thread) Vtable(r *Reader) uint64 { return r.U64(uint64(t)) }

// TID returns the thread's id in the JVM's PID namespace.
func (t Thread) TID(r *Reader) uint32 {
	return uint32(r.Get(r.Get(uint64(t), ThreadOSThread), OSThreadID))
}

// WatcherName is that of the one thread that keeps its name in no field (runtime/nonJavaThread.hpp).
const WatcherName = "VM Periodic Task Thread"

// NativeName returns the name of one of the JVM's own threads. Not every kind has
// that field, so the caller believes only a name that it knows.
func (t Thread) NativeName(r *Reader) string {
	if r.Has(watcherThread) && Thread(r.Load(watcherThread)) == t {
		return WatcherName
	}
	return r.CString(r.Get(uint64(t), namedThreadName), 64)
}

// Allocated returns the bytes that the thread has allocated, in its present TLAB too.
func (t JavaThread) Allocated(r *Reader) uint64 {
	const maxTLAB = 1 << 32 // more is read from one that is being replaced
	tlab, bytes := uint64(t.Thread)+r.Offset(ThreadTLAB), r.Get(uint64(t.Thread), ThreadAllocated)
	if start, top := r.Get(tlab, tlabStart), r.Get(tlab, tlabTop); start != 0 && top-start < maxTLAB {
		bytes += top - start
	}
	return bytes
}

// ThreadSpan returns the part of a JavaThread that TID, Allocated and Object read.
func (r *Reader) ThreadSpan() (offset, size uint64) {
	tlab := r.Offset(ThreadTLAB)
	fields := []uint64{tlab + r.Offset(tlabStart), tlab + r.Offset(tlabTop), r.Offset(ThreadAllocated), r.Offset(ThreadObject), r.Offset(ThreadOSThread)}
	return slices.Min(fields), slices.Max(fields) - slices.Min(fields) + WordSize
}

// Object returns the thread's java.lang.Thread.
func (t JavaThread) Object(r *Reader) Oop { return r.Object(uint64(t.Thread), ThreadObject) }

// NameOffset returns where a java.lang.Thread refers to its name.
func (r *Reader) NameOffset() uint64 {
	r.needOffset(javaThreadPeer)
	r.needOffset(stringValue)
	return r.needOffset(javaThreadName)
}

var errOtherThread = errors.New("the Thread object is not that of this thread")

// Name returns the start of the thread's name, and the class of its object.
func (t JavaThread) Name(r *Reader, limit int) (string, Klass) {
	object := t.Object(r)
	if r.U64(uint64(object)+r.needOffset(javaThreadPeer)) != uint64(t.Thread) {
		r.Fail(errOtherThread)
	}
	return r.Ref(uint64(object)+r.NameOffset()).Text(r, limit), object.Klass(r)
}
