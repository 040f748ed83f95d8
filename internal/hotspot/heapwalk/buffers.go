package heapwalk

import "jvmsight/internal/hotspot/vm"

// bufferLayout has offsets in a java.nio.DirectByteBuffer.
type bufferLayout struct {
	address, capacity uint64
	// owners are the fields that say whose memory the buffer only shows: another
	// buffer's, a file's or, from JDK 14, a memory segment's.
	owners []uint64
}

func readBufferLayout(r *vm.Reader, k vm.Klass) *bufferLayout {
	l := &bufferLayout{
		address: k.FieldOffset(r, "address"), capacity: k.FieldOffset(r, "capacity"),
		owners: []uint64{k.FieldOffset(r, "att"), k.FieldOffset(r, "fd")},
	}
	try := r.JVM.Reader()
	if segment := k.FieldOffset(try, "segment"); try.Err() == nil {
		l.owners = append(l.owners, segment)
	}
	return l
}

// nativeBytes returns the memory outside the heap that is a direct buffer's own.
func (w *walker) nativeBytes(addr uint64, l *bufferLayout) int64 {
	for _, owner := range l.owners {
		if w.reference(addr+owner) != 0 {
			return 0
		}
	}
	// Native code can wrap a buffer around a file that it mapped, as the JDK does around its modules.
	if address, _ := w.field(addr+l.address, 8); w.options.InFile != nil && w.options.InFile(address) {
		return 0
	}
	capacity, _ := w.field(addr+l.capacity, 4)
	return int64(max(0, int32(capacity)))
}
