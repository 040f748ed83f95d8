package vmstructs

import (
	"encoding/binary"

	"jvmsight/internal/remote"
)

const maxJavaThreads = 1 << 18

// JavaThreads returns the address of each JavaThread. One that ends meanwhile
// leaves an address of freed memory. The caller checks r's error.
func (t *Table) JavaThreads(r *remote.Reader) []uint64 {
	var threads []uint64
	if head, ok := t.Static("Threads::_thread_list"); ok { // until JDK 12
		next, _ := t.Offset("JavaThread::_next")
		for thread := r.U64(head); thread != 0 && len(threads) < maxJavaThreads; thread = r.U64(thread + next) {
			threads = append(threads, thread)
		}
		return threads
	}
	head, _ := t.Static("ThreadsSMRSupport::_java_thread_list")
	length, _ := t.Offset("ThreadsList::_length")
	array, _ := t.Offset("ThreadsList::_threads")
	list := r.U64(head)
	for b := r.Bytes(r.U64(list+array), 8*int(min(r.U32(list+length), maxJavaThreads))); len(b) > 0; b = b[8:] {
		threads = append(threads, binary.LittleEndian.Uint64(b))
	}
	return threads
}
