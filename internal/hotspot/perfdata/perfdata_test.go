package perfdata

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

const base = 0x1000

// region is the counters of an imagined JVM, mapped at base.
type region struct {
	data  []byte
	reads int
}

func newRegion() *region {
	r := &region{data: make([]byte, prologueSize)}
	copy(r.data, magic+"\x01\x02")
	r.put(8, prologueSize)
	r.put(24, prologueSize)
	return r
}

func (r *region) ReadAt(p []byte, addr int64) (int, error) {
	r.reads++
	return bytes.NewReader(r.data).ReadAt(p, addr-base)
}

func (r *region) put(at, value int) { le.PutUint32(r.data[at:], uint32(value)) }

func (r *region) add(name string, typ byte, length int, value []byte) (at int) {
	at, dataAt := len(r.data), (headerSize+len(name)+8)&^7
	r.data = append(append(r.data, make([]byte, dataAt)...), value...)
	r.data[at+12] = typ
	copy(r.data[at+headerSize:], name)
	for offset, word := range map[int]int{0: dataAt + len(value), 4: headerSize, 8: length, 16: dataAt} {
		r.put(at+offset, word)
	}
	r.put(8, len(r.data))
	return at
}

func (r *region) long(name string, value int64) int {
	return r.add(name, 'J', 0, le.AppendUint64(nil, uint64(value)))
}

func (r *region) text(name, value string) {
	r.add(name, 'B', len(value)+3, []byte(value+"\x00xx"))
}

func TestRefreshFollowsTheJVM(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newRegion()
		c, err := Open(r, base)
		if err != nil {
			t.Fatal(err)
		}
		longs := rapid.MapOf(rapid.StringMatching(`n[a-z.]{0,40}`), rapid.Int64()).Draw(t, "longs")
		texts := rapid.MapOf(rapid.StringMatching(`s[a-z.]{0,40}`), rapid.StringMatching(`[ -~]{0,80}`)).Draw(t, "texts")
		for name := range longs {
			r.long(name, 0)
		}
		err = c.Refresh()
		for name, value := range texts {
			r.text(name, value)
			err = errors.Join(err, c.Refresh())
		}
		for name, value := range longs {
			addr, _ := c.Addr(name)
			le.PutUint64(r.data[addr-base:], uint64(value))
		}
		r.reads = 0
		err = errors.Join(err, c.Refresh())
		if err != nil || r.reads != 1 {
			t.Fatalf("%v, in %d reads", err, r.reads)
		}
		for name, want := range longs {
			_, isString := c.String(name)
			if got, ok := c.Long(name); !ok || got != want || isString {
				t.Errorf("%s: %d, want %d", name, got, want)
			}
		}
		for name, want := range texts {
			_, isLong := c.Long(name)
			if got, ok := c.String(name); !ok || got != want || isLong {
				t.Errorf("%s: %q, want %q", name, got, want)
			}
		}
	})
}

func TestAnEntryBeingWrittenComesLater(t *testing.T) {
	r := newRegion()
	at := r.long("late", 7)
	whole := slices.Clone(r.data)
	r.put(at+16, 0)
	c, err := Open(r, base)
	if _, ok := c.Long("late"); ok || err != nil {
		t.Fatalf("present: %t, %v", ok, err)
	}
	r.data = whole
	err = c.Refresh()
	if got, _ := c.Long("late"); got != 7 || err != nil {
		t.Errorf("%d, %v", got, err)
	}
}

func TestDamageIsAnErrorThatKeepsTheLastValues(t *testing.T) {
	for name, damage := range map[string]func(r *region, entry int){
		"magic":           func(r *region, _ int) { r.data[0] = 0 },
		"huge region":     func(r *region, _ int) { r.put(8, 1<<31) },
		"truncated":       func(r *region, entry int) { r.data = r.data[:entry+4] },
		"backwards entry": func(r *region, entry int) { r.put(entry, -40) },
		"value outside":   func(r *region, entry int) { r.put(entry+16, 4096) },
		"name outside":    func(r *region, entry int) { r.put(entry+4, 4096) },
		"too many": func(r *region, _ int) {
			for range maxCounters {
				r.long("more", 0)
			}
		},
	} {
		r := newRegion()
		r.long("kept", 7)
		c, _ := Open(r, base)
		damage(r, r.long("new", 8))
		err := c.Refresh()
		if got, _ := c.Long("kept"); err == nil || got != 7 {
			t.Errorf("%s: %d, %v", name, got, err)
		}
	}
}

func TestWithoutCounters(t *testing.T) {
	for _, prologue := range []uint64{0, base} {
		c, err := Open(&region{data: make([]byte, prologueSize)}, prologue)
		if _, ok := c.Long("any"); ok || !errors.Is(err, ErrNotReady) {
			t.Errorf("prologue %#x: %v", prologue, err)
		}
	}
}

func FuzzRefresh(f *testing.F) {
	seed := newRegion()
	seed.long("long", 1)
	first := slices.Clone(seed.data)
	seed.text("text", "value")
	f.Add(first, seed.data)
	f.Fuzz(func(t *testing.T, first, second []byte) {
		r := &region{data: first}
		c, err := Open(r, base)
		if err != nil {
			return
		}
		r.data = second
		_ = c.Refresh() // Whether it fails or not, every counter must still be readable.
		for _, e := range c.counters {
			_, isLong := c.Long(e.name.Value())
			if text, isString := c.String(e.name.Value()); isLong == isString || len(text) > maxString {
				t.Fatalf("%q: long %t, string %t of %d bytes", e.name.Value(), isLong, isString, len(text))
			}
		}
	})
}
