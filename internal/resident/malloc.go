package resident

import (
	"encoding/binary"
	"io"
)

const (
	minPageSize = 4096
	// glibc reserves each heap of a thread's arena at this size and alignment.
	arenaHeapSize = 64 << 20
	// isMapped is the only flag in the size of a block with a mapping of its own.
	isMapped = 2
)

// native divides anonymous memory that no runtime claims. Blocks of glibc's
// malloc are known by their headers, for as long as one follows another.
func native(mem io.ReaderAt, start, end uint64) []Area {
	var parts []Area
	at := start
	for at < end {
		size := mallocBlock(mem, at)
		if size == 0 || size > end-at {
			break
		}
		at += size
	}
	if at > start {
		parts = append(parts, Area{start, at, Malloc})
	}
	if at < end {
		parts = append(parts, Area{at, end, Unattributed})
	}
	return parts
}

// mallocBlock gives the size of the arena heap or mapped block at addr, or 0.
func mallocBlock(mem io.ReaderAt, addr uint64) uint64 {
	var header [32]byte
	if _, err := mem.ReadAt(header[:], int64(addr)); err != nil {
		return 0
	}
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(header[8*i:]) }
	// struct malloc_chunk: the size of the block before, then its own.
	// From glibc 2.43 on that size leaves out these two words.
	for _, size := range []uint64{word(1) - isMapped, word(1) - isMapped + 16} {
		if word(0) == 0 && size%minPageSize == 0 {
			return size
		}
	}
	// struct heap_info: the arena, which follows the header of its first heap;
	// the heap before; the size in use; the size that is writable.
	arena, previous, used, writable := word(0)%arenaHeapSize, word(1), word(2), word(3)
	if addr%arenaHeapSize == 0 && arena > 0 && arena < minPageSize && previous%arenaHeapSize == 0 &&
		used > 0 && used <= writable && writable <= arenaHeapSize && writable%minPageSize == 0 {
		return writable
	}
	return 0
}
