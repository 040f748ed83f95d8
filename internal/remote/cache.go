package remote

import "io"

// maxPages bounds a cache at 4 MiB.
const maxPages = 1024

type page [pageSize]byte

type cache struct {
	mem   io.ReaderAt
	pages map[int64]*page
}

// Cached returns a view of mem that reads each page once, for a burst of small
// reads. It never notices that memory changed, so drop it after the burst. It
// holds at most 4 MiB, and is not safe for concurrent use.
func Cached(mem io.ReaderAt) io.ReaderAt {
	return &cache{mem: mem, pages: map[int64]*page{}}
}

func (c *cache) ReadAt(p []byte, addr int64) (int, error) {
	if len(p) > pageSize || addr < 0 {
		return c.mem.ReadAt(p, addr)
	}
	for n := 0; n < len(p); {
		at := addr + int64(n)
		pg := c.page(at &^ (pageSize - 1))
		if pg == nil {
			return c.mem.ReadAt(p, addr) // for its own error, or a source that ends within a page
		}
		n += copy(p[n:], pg[at%pageSize:])
	}
	return len(p), nil
}

// page returns nil if the page cannot be read whole.
func (c *cache) page(addr int64) *page {
	pg, seen := c.pages[addr]
	if seen {
		return pg
	}
	if len(c.pages) == maxPages {
		for victim, old := range c.pages {
			delete(c.pages, victim)
			pg = old
			break
		}
	}
	if pg == nil {
		pg = new(page)
	}
	if readFull(c.mem, uint64(addr), pg[:]) != nil {
		pg = nil
	}
	c.pages[addr] = pg
	return pg
}
