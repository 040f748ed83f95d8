package remote

import (
	"cmp"
	"io"
	"slices"
	"sort"
)

const (
	// maxLines bounds a cache of pages at 4 MiB.
	maxLines = 1024
	// maxSpare is how many lines' buffers outlive the emptying of a cache.
	maxSpare = 32
)

// Gatherer is memory that can read many ranges with one system call, as proc.Memory can.
type Gatherer interface {
	Gather(addrs []uint64, size int, out []byte, ok []bool)
}

// Cache is a view of memory that reads it in lines of one size, each of them once.
// It never notices that memory changed, and is not safe for concurrent use.
type Cache struct {
	mem      io.ReaderAt
	lineSize uint64
	lines    []line // by address
	// spare has buffers for single lines, of which the first taken are in use.
	spare [][]byte
	taken int
	// Buffers that each Prefetch uses again.
	addrs []uint64
	data  []byte
	ok    []bool
}

type line struct {
	addr uint64
	data []byte // nil if it cannot be read whole
	used bool
}

// NewCache returns an empty cache. A read that is longer than a line goes to mem.
func NewCache(mem io.ReaderAt, lineSize int) *Cache {
	return &Cache{mem: mem, lineSize: uint64(lineSize)}
}

// Cached returns a cache of whole pages, for one burst of small reads.
func Cached(mem io.ReaderAt) *Cache { return NewCache(mem, pageSize) }

// Prefetch empties the cache. If the memory is a Gatherer, it then reads a line at
// each of addrs, which need not be aligned.
func (c *Cache) Prefetch(addrs []uint64) {
	c.lines, c.taken = c.lines[:0], 0
	mem, ok := c.mem.(Gatherer)
	if !ok {
		return
	}
	size := int(c.lineSize)
	c.data, c.ok = slices.Grow(c.data, len(addrs)*size), slices.Grow(c.ok, len(addrs))
	data, read := c.data[:len(addrs)*size], c.ok[:len(addrs)]
	mem.Gather(addrs, size, data, read)
	for i, addr := range addrs {
		if read[i] {
			c.lines = append(c.lines, line{addr: addr, data: data[i*size:][:size]})
		}
	}
	slices.SortFunc(c.lines, func(a, b line) int { return cmp.Compare(a.addr, b.addr) })
}

// Refresh prefetches the lines that have been used since the cache was last emptied.
// A caller that follows the same pointers each time so makes one system call.
func (c *Cache) Refresh() {
	c.addrs = c.AppendUsed(c.addrs[:0])
	c.Prefetch(c.addrs)
}

// AppendUsed appends the addresses of the lines that have been used since the cache was last emptied.
func (c *Cache) AppendUsed(addrs []uint64) []uint64 {
	for _, l := range c.lines {
		if l.used {
			addrs = append(addrs, l.addr)
		}
	}
	return addrs
}

// ReadAt implements io.ReaderAt.
func (c *Cache) ReadAt(p []byte, addr int64) (int, error) {
	if uint64(len(p)) > c.lineSize || addr < 0 {
		return c.mem.ReadAt(p, addr)
	}
	for n := 0; n < len(p); {
		at := uint64(addr) + uint64(n)
		l := c.line(at)
		if l.data == nil {
			return c.mem.ReadAt(p, addr) // for its own error, or a source that ends within a line
		}
		l.used = true
		n += copy(p[n:], l.data[at-l.addr:])
	}
	return len(p), nil
}

// line returns a line that has the byte at addr, which it reads if there is none.
func (c *Cache) line(addr uint64) *line {
	i := sort.Search(len(c.lines), func(i int) bool { return c.lines[i].addr > addr })
	if i > 0 && addr-c.lines[i-1].addr < c.lineSize {
		return &c.lines[i-1]
	}
	if len(c.lines) >= maxLines {
		c.lines, c.taken, i = c.lines[:0], 0, 0
	}
	l := line{addr: addr - addr%c.lineSize, data: c.buffer()}
	if err := readFull(c.mem, l.addr, l.data); err != nil {
		l.data = nil
	}
	c.lines = slices.Insert(c.lines, i, l)
	return &c.lines[i]
}

func (c *Cache) buffer() []byte {
	if c.taken == maxSpare {
		return make([]byte, c.lineSize)
	}
	if c.taken == len(c.spare) {
		c.spare = append(c.spare, make([]byte, c.lineSize))
	}
	c.taken++
	return c.spare[c.taken-1]
}
