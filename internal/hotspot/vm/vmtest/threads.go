package vmtest

import (
	"encoding/binary"

	"golang.org/x/text/encoding/charmap"

	"jvmsight/internal/hotspot/vm"
)

// Where the threads and objects of an image keep their fields.
const (
	threadOSThread, threadNext, threadObject, threadAllocated, threadTLAB = 8, 16, 24, 32, 40
	objectName, objectPeer                                                = 16, 24
	stringValue, stringCoder                                              = 16, 24
)

// Threads is an image with Java threads. Its references and class pointers are not compressed.
type Threads struct {
	*Image
	// Collections is the address of the count of collections.
	Collections uint64

	linked                               bool
	head                                 uint64
	started                              []uint64
	threadKlass, stringKlass, bytesKlass uint64
}

// NewThreads keeps its threads in a linked list, as JDK 8 does, or else in an array.
func NewThreads(linked bool) *Threads {
	m := &Threads{Image: New(), linked: linked}
	if linked {
		m.head = m.Static("Threads::_thread_list", "JavaThread*", 0)
		m.Field("JavaThread::_next", "JavaThread*", threadNext)
	} else {
		m.head = m.Static("ThreadsSMRSupport::_java_thread_list", "ThreadsList*", m.Words(0, 0))
		m.Field("ThreadsList::_length", "const uint", 0)
		m.Field("ThreadsList::_threads", "JavaThread**", 8)
	}
	m.Field("Thread::_osthread", "OSThread*", threadOSThread)
	m.Field("OSThread::_thread_id", "int", 4)
	m.Field("JavaThread::_threadObj", "OopHandle", threadObject)
	m.Field("Thread::_allocated_bytes", "jlong", threadAllocated)
	m.Field("Thread::_tlab", "ThreadLocalAllocBuffer", threadTLAB)
	m.Field("ThreadLocalAllocBuffer::_start", "HeapWord*", 0)
	m.Field("ThreadLocalAllocBuffer::_top", "HeapWord*", 8)
	m.Variable("_ZN16java_lang_Thread12_name_offsetE", 4, objectName)
	m.Variable("_ZN16java_lang_Thread13_eetop_offsetE", 4, objectPeer)
	m.Variable("_ZN16java_lang_String13_value_offsetE", 4, stringValue)
	m.Variable("_ZN16java_lang_String13_coder_offsetE", 4, stringCoder)
	m.Flag("UseCompressedOops", "bool", 0)
	m.Flag("UseCompressedClassPointers", "bool", 0)
	m.Collections = m.Words(0)
	m.Static("Universe::_collectedHeap", "CollectedHeap*", m.Collections)
	m.Field("CollectedHeap::_total_collections", "uint", 0)
	m.threadKlass, m.stringKlass, m.bytesKlass = m.Klass("java/lang/Thread", 32), m.Klass("java/lang/String", 32), m.Klass("[B", 0xc0180800)
	return m
}

// NewSymbol adds a name as the JVM's symbol table holds it.
func (m *Image) NewSymbol(text string) uint64 {
	m.Field("Symbol::_length", "u2", 0)
	m.Field("Symbol::_body", "u1", 2)
	return m.Bytes(append(binary.LittleEndian.AppendUint16(nil, uint16(len(text))), text...))
}

// Klass adds a class that has only a name and a layout helper.
func (m *Image) Klass(name string, layoutHelper uint32) uint64 {
	m.Field("Klass::_name", "Symbol*", 0)
	m.Field("Klass::_layout_helper", "int", 8)
	return m.Words(m.NewSymbol(name), uint64(layoutHelper))
}

// Start adds a thread, which a JVM that is open sees too.
func (m *Threads) Start(tid uint32, name string) vm.JavaThread {
	var next uint64
	if len(m.started) > 0 {
		next = m.started[len(m.started)-1]
	}
	const vtable = Base
	addr := m.Words(vtable, m.Words(uint64(tid)<<32), next, 0, 0, 0, 0)
	m.Set(addr+threadObject, m.Words(m.Words(0, m.threadKlass, 0, addr)))
	m.started = append(m.started, addr)
	if m.linked {
		m.Set(m.head, addr)
	} else {
		m.Set(m.head, m.Words(uint64(len(m.started)), m.Words(m.started...)))
	}
	thread := vm.JavaThread{Thread: vm.Thread(addr)}
	m.Rename(thread, name)
	return thread
}

func (m *Image) word(addr uint64) uint64 { return binary.LittleEndian.Uint64(m.data[addr-Base:]) }

// Rename gives a thread a new String, whose text must be Latin-1.
func (m *Threads) Rename(t vm.JavaThread, name string) {
	text, _ := charmap.ISO8859_1.NewEncoder().Bytes([]byte(name))
	array := m.Words(0, m.bytesKlass, uint64(len(text)))
	m.Bytes(text)
	m.Set(m.word(m.word(uint64(t.Thread)+threadObject))+objectName, m.Words(0, m.stringKlass, array, 0))
}

// Allocate sets what a thread has allocated in earlier TLABs and in its present one.
func (m *Threads) Allocate(t vm.JavaThread, earlier, present uint64) {
	m.Set(uint64(t.Thread)+threadAllocated, earlier)
	m.Set(uint64(t.Thread)+threadTLAB, Base)
	m.Set(uint64(t.Thread)+threadTLAB+8, Base+present)
}
