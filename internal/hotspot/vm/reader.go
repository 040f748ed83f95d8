package vm

import (
	"fmt"
	"io"
	"iter"

	"jvmsight/internal/remote"
)

// Reader reads a JVM by its layout. As with remote.Reader, the first failure sticks
// and the caller checks it. To use an entry that the JVM lacks is such a failure,
// a MissingError, so a missing field is never taken for a zero.
type Reader struct {
	remote.Reader
	*JVM
}

// Reader returns a reader of the JVM's memory as it is at each read.
func (j *JVM) Reader() *Reader { return j.ReaderOf(j.Memory) }

// CachedReader returns a reader for one burst of small reads: see remote.Cached.
func (j *JVM) CachedReader() *Reader { return j.ReaderOf(remote.Cached(j.Memory)) }

// ReaderOf returns a reader of a copy or a cache of the JVM's memory.
func (j *JVM) ReaderOf(mem io.ReaderAt) *Reader { return &Reader{*remote.New(mem), j} }

func (r *Reader) location(e entry) *location {
	l := &r.locations[e]
	if l.rank == 0 {
		r.Fail(MissingError(e))
	}
	return l
}

// Offset returns where a field is in its object.
func (r *Reader) Offset(f Field) uint64 { return r.location(f.entry).value }

// Addr returns where a global is.
func (r *Reader) Addr(g Global) uint64 { return r.location(g.entry).value }

// Const returns a constant or a size.
func (r *Reader) Const(c Const) uint64 { return r.location(c.entry).value }

// IsHandle reports whether an entry holds a handle where earlier releases held the object.
func (r *Reader) IsHandle(e Entry) bool { return r.location(e.index()).handle }

// Get reads a field that is a number or a pointer, at the size that this JVM gives it.
func (r *Reader) Get(object uint64, f Field) uint64 { return r.scalar(object, f.entry) }

// GetInt is Get for a signed number.
func (r *Reader) GetInt(object uint64, f Field) int64 {
	unused := 64 - 8*min(r.locations[f.entry].size, WordSize)
	return int64(r.Get(object, f)) << unused >> unused
}

// Load reads a global that is a number or a pointer.
func (r *Reader) Load(g Global) uint64 {
	if implied := declarations[g.entry].implied; implied != nil && !r.Has(g) {
		return *implied
	}
	return r.scalar(0, g.entry)
}

// Flag reads a boolean flag. It has its default until the JVM has run its ergonomics.
func (r *Reader) Flag(g Global) bool { return r.Load(g) != 0 }

func (r *Reader) scalar(base uint64, e entry) uint64 {
	l := r.location(e)
	switch addr := base + l.value; l.size {
	case 1:
		return uint64(r.U8(addr))
	case 2:
		return uint64(r.U16(addr))
	case 4:
		return uint64(r.U32(addr))
	case 8:
		return r.U64(addr)
	}
	r.Fail(fmt.Errorf("%s has %d bytes in this libjvm.so, and is no number", e, l.size))
	return 0
}

// List yields up to limit nodes of a linked list whose links are at an offset.
func (r *Reader) List(first, link uint64, limit int) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for node, n := first, 0; node != 0 && n < limit && yield(node); n++ {
			node = r.U64(node + link)
		}
	}
}

// Array returns up to limit elements of a GrowableArray of pointers.
func (r *Reader) Array(array uint64, limit int) []uint64 {
	return r.Words(r.Get(array, arrayData), int(min(r.Get(array, arrayLength), uint64(limit))))
}

// virtualSlot finds where a virtual method is, from where objects point into their
// vtable: after its offset to the top and its type information (Itanium C++ ABI, 2.5.2).
func (r *Reader) virtualSlot(vtable, method Global) uint64 {
	const header, maxSlots = 2 * WordSize, 64
	for slot := uint64(0); slot < maxSlots*WordSize; slot += WordSize {
		if r.U64(r.Addr(vtable)+header+slot) == r.Addr(method) {
			return slot
		}
	}
	r.Fail(fmt.Errorf("%s is not in %s", method, vtable))
	return 0
}
