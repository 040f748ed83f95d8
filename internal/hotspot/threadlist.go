package hotspot

import (
	"encoding/binary"

	"jvmsight/internal/kernel"
	"jvmsight/internal/remote"
)

// threadList finds the JavaThread of each tid.
type threadList struct {
	// head is the variable with the first of a linked list whose links are at
	// next (JDK 8 and 11), or with a ThreadsList if next is 0.
	head, next       uint64
	length, elements uint64 // in a ThreadsList
	osThread, tid    uint64
	known            map[uint32]*javaThread // by the tid in the JVM's namespace
	inLibrary        func(addr uint64) bool
	vtables          map[uint64]bool // of the kinds of JavaThread met
}

// javaThread is what is remembered of one thread between samples.
type javaThread struct {
	address, osThread uint64
	// name is read again when nameRef changes. A new string can also take the place
	// of a young one, so that is ruled out once, after the collection that follows readIn.
	name        threadName
	nameRef     uint64
	readIn      uint32
	settled     bool
	tries       uint8 // failed reads in a row
	retirements uint32
	inspected   bool
}

// refresh walks from the newest thread to the first that is known. The list
// changes while it is read, so what it yields is checked again at each use.
func (l *threadList) refresh(r *remote.Reader) {
	if len(l.known) > 2*kernel.MaxThreads {
		clear(l.known)
	}
	if l.next != 0 {
		for thread, n := r.U64(l.head), 0; thread != 0 && n < kernel.MaxThreads && l.add(r, thread); n++ {
			thread = r.U64(thread + l.next)
		}
		return
	}
	list := r.U64(l.head)
	elements := r.U64(list + l.elements)
	for i := min(uint64(r.U32(list+l.length)), kernel.MaxThreads); i > 0 && l.add(r, r.U64(elements+8*(i-1))); i-- {
	}
}

// add reports whether the thread was new.
func (l *threadList) add(r *remote.Reader, thread uint64) bool {
	osThread := r.U64(thread + l.osThread)
	tid := r.U32(osThread + l.tid)
	if was := l.known[tid]; r.Err() != nil || was != nil && was.address == thread {
		return false
	}
	l.known[tid] = &javaThread{address: thread, osThread: osThread}
	if len(l.vtables) < 64 {
		l.vtables[r.U64(thread)] = true
	}
	return true
}

// descriptorBytes of glibc's thread descriptor, from its tid field on, hold the
// start routine's argument and the first thread-specific values.
const descriptorBytes = 0x600

// byDescriptor finds the Thread of any of the JVM's threads, which keeps a pointer
// to it in both of those places. The JVM's own threads are on no list that JDK 8 has.
func (l *threadList) byDescriptor(r *remote.Reader, t *kernel.BPFThread) uint64 {
	words := r.Bytes(t.TidAddress&^7, descriptorBytes)
	for ; len(words) >= 8; words = words[8:] {
		thread := binary.LittleEndian.Uint64(words)
		// A pointer into the thread's stack can lead to its OSThread too, but has no vtable.
		plausible := thread >= 1<<16 && thread < 1<<56 && thread%8 == 0
		if r.Reset(); plausible && l.inLibrary(r.U64(thread)) && r.U32(r.U64(thread+l.osThread)+l.tid) == t.LocalTid {
			return thread
		}
	}
	return 0
}
