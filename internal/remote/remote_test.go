package remote

import (
	"bytes"
	"io"
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"
)

type counting struct {
	io.ReaderAt
	reads int
}

func (c *counting) ReadAt(p []byte, addr int64) (int, error) {
	c.reads++
	return c.ReaderAt.ReadAt(p, addr)
}

func noise(size int) []byte {
	p := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(p)
	return p
}

func TestValuesAreLittleEndian(t *testing.T) {
	r := New(bytes.NewReader([]byte{0, 1, 2, 3, 4, 5, 6, 7, 8}))
	if r.U8(1) != 1 || r.U16(1) != 0x0201 || r.U32(1) != 0x04030201 || r.U64(1) != 0x0807060504030201 || r.Err() != nil {
		t.Errorf("%#x, %v", r.U64(1), r.Err())
	}
}

func TestFailureIsSticky(t *testing.T) {
	for name, fail := range map[string]func(*Reader){
		"across the end": func(r *Reader) { r.U64(4) },
		"kernel address": func(r *Reader) { r.U8(math.MaxUint64) },
		"wrapping":       func(r *Reader) { r.U64(math.MaxInt64 - 3) },
		"huge":           func(r *Reader) { r.Bytes(0, 1<<40) },
		"negative":       func(r *Reader) { r.Bytes(0, -1) },
		"endless string": func(r *Reader) { r.CString(0, math.MaxInt) },
	} {
		mem := &counting{ReaderAt: bytes.NewReader([]byte("abcdefgh"))}
		r := New(mem)
		fail(r)
		mem.reads = 0
		if r.Err() == nil || r.U8(0) != 0 || r.Bytes(0, 1) != nil || r.CString(0, 4) != "" || mem.reads != 0 {
			t.Errorf("%s: error %v, then %d reads", name, r.Err(), mem.reads)
		}
		r.Reset()
		if r.U8(0) != 'a' {
			t.Errorf("%s: no read after Reset", name)
		}
	}
}

func TestCStringMayEndWithTheLastPage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SliceOfN(rapid.ByteMin(1), 0, 600).Draw(t, "text")
		slack, limit := rapid.IntRange(0, pageSize).Draw(t, "slack"), rapid.IntRange(0, 700).Draw(t, "limit")
		mem := make([]byte, 2*pageSize)
		at := len(mem) - slack - 1 - len(text)
		copy(mem[at:], text)
		r := New(bytes.NewReader(mem))
		if got := r.CString(uint64(at), limit); got != string(text[:min(limit, len(text))]) || r.Err() != nil {
			t.Fatalf("%q, %v", got, r.Err())
		}
	})
}

func TestCacheIsTransparent(t *testing.T) {
	mem := bytes.NewReader(noise(3*pageSize + 100))
	rapid.Check(t, func(t *rapid.T) {
		plain, cached := New(mem), New(Cached(mem))
		for range 20 {
			addr, n := rapid.Uint64Max(4*pageSize).Draw(t, "addr"), rapid.IntRange(0, pageSize+9).Draw(t, "n")
			plain.Reset()
			cached.Reset()
			if !bytes.Equal(plain.Bytes(addr, n), cached.Bytes(addr, n)) || (plain.Err() == nil) != (cached.Err() == nil) {
				t.Fatalf("plain: %v, cached: %v", plain.Err(), cached.Err())
			}
		}
	})
}

func TestCacheReadsAPageOnceAndIsBounded(t *testing.T) {
	data := noise((maxLines + 50) * pageSize)
	mem := &counting{ReaderAt: bytes.NewReader(data)}
	cached := Cached(mem)
	r := New(cached)
	for addr := 0; addr < len(data); addr += 512 {
		if r.U8(uint64(addr)) != data[addr] {
			t.Fatalf("wrong byte at %d", addr)
		}
	}
	if held := len(cached.lines); mem.reads != maxLines+50 || held > maxLines {
		t.Errorf("%d reads, %d pages held", mem.reads, held)
	}
}

// gathering counts a Gather as one read.
type gathering struct{ counting }

func (g *gathering) Gather(addrs []uint64, size int, out []byte, ok []bool) {
	g.reads++
	for i, addr := range addrs {
		ok[i] = readFull(g.ReaderAt, addr, out[i*size:][:size]) == nil
	}
}

func TestPrefetchIsTransparentAndOneRead(t *testing.T) {
	data := noise(2 * pageSize)
	rapid.Check(t, func(t *rapid.T) {
		mem, size := &gathering{counting{ReaderAt: bytes.NewReader(data)}}, rapid.IntRange(1, 300).Draw(t, "size")
		addrs := rapid.SliceOf(rapid.Uint64Max(3*pageSize)).Draw(t, "addrs")
		cache := NewCache(mem, size)
		cache.Prefetch(addrs)
		check := func(addr uint64) {
			plain, cached := New(mem.ReaderAt), New(cache)
			if !bytes.Equal(plain.Bytes(addr, size), cached.Bytes(addr, size)) || (plain.Err() == nil) != (cached.Err() == nil) {
				t.Fatalf("at %d: plain: %v, cached: %v", addr, plain.Err(), cached.Err())
			}
		}
		for _, addr := range addrs {
			if int(addr)+size <= len(data) {
				check(addr)
			}
		}
		if mem.reads != 1 {
			t.Fatalf("%d reads", mem.reads)
		}
		for _, addr := range append(addrs, rapid.SliceOf(rapid.Uint64Max(3*pageSize)).Draw(t, "others")...) {
			check(addr)
		}
	})
}

func TestRefreshReadsAgainOnlyWhatWasUsed(t *testing.T) {
	data := make([]byte, pageSize)
	mem := &gathering{counting{ReaderAt: bytes.NewReader(data)}}
	cache := NewCache(mem, 128)
	r := New(cache)
	r.U8(0)
	r.U8(1000)
	for value := range byte(3) {
		data[1000], mem.reads = value, 0
		cache.Refresh()
		if got := r.U8(1000); got != value || mem.reads != 1 {
			t.Errorf("got %d in %d reads, want %d in 1", got, mem.reads, value)
		}
	}
	if len(cache.lines) != 1 {
		t.Errorf("%d lines are held, want 1", len(cache.lines))
	}
}
