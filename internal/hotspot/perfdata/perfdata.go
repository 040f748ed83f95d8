// Package perfdata reads the counters that jstat shows, from a JVM's memory
// rather than from its hsperfdata file, which may be absent or out of reach.
package perfdata

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"unique"

	"jvmsight/internal/remote"
)

// Version 2 of the format, unchanged since JDK 5: a prologue, then entries of a
// header, a name and a value (runtime/perfMemory.hpp).
const (
	magic        = "\xca\xfe\xc0\xc0"
	prologueSize = 32
	headerSize   = 20
)

const (
	maxRegion   = 2 << 20 // the most that -XX:PerfDataMemorySize allows
	maxCounters = 8192
	maxName     = 256
	maxString   = 4096
)

// ErrNotReady means that the JVM has not made its counters. With
// -XX:-UsePerfData it never will.
var ErrNotReady = errors.New("the JVM has no performance counters")

var le = binary.LittleEndian

// buffers keeps a copy of the region for each Refresh under way, not for each JVM.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Counters holds the values as of the last Refresh that succeeded. A nil
// *Counters has no counter. It is not safe for concurrent use.
type Counters struct {
	mem      io.ReaderAt
	base     uint64
	used     uint32    // the size of the region
	next     uint32    // the offset of the first entry that is not in counters
	counters []counter // sorted by name
	text     []byte    // the strings, each ending in NUL
}

type counter struct {
	name   unique.Handle[string]
	offset uint32
	length uint32 // of a string; 0 for a long
	value  int64  // for a string, its offset in text
}

// Open reads the counters. prologue is the value of PerfMemory::_prologue.
func Open(mem io.ReaderAt, prologue uint64) (*Counters, error) {
	if prologue == 0 {
		return nil, ErrNotReady
	}
	c := &Counters{mem: mem, base: prologue, used: prologueSize}
	if err := c.Refresh(); err != nil {
		return nil, err
	}
	return c, nil
}

// Refresh reads every value anew, in one read unless counters were added.
func (c *Counters) Refresh() error {
	buf := buffers.Get().(*[]byte)
	defer buffers.Put(buf)
	err := c.read(buf)
	if err == nil {
		err = c.index(*buf)
	}
	if err != nil {
		return fmt.Errorf("read performance counters: %w", err)
	}
	c.store(*buf)
	return nil
}

// read copies the region into buf. The region never shrinks.
func (c *Counters) read(buf *[]byte) error {
	r := remote.New(c.mem)
	fill := func(size uint32) {
		*buf = slices.Grow((*buf)[:0], int(size))[:size]
		r.Fill(c.base, *buf)
	}
	fill(c.used)
	if r.Err() != nil {
		return r.Err()
	}
	p := *buf
	used, first := le.Uint32(p[8:]), le.Uint32(p[24:])
	switch {
	case first == 0:
		return ErrNotReady
	case string(p[:4]) != magic || p[4] != 1 || p[5] != 2:
		return fmt.Errorf("unknown prologue % x", p[:7])
	case used > maxRegion || first < prologueSize || first > maxRegion:
		return fmt.Errorf("entries from %d to %d", first, used)
	case used > c.used:
		fill(used)
	}
	if r.Err() != nil {
		return r.Err()
	}
	c.used, c.next = max(c.used, used), max(c.next, first)
	return nil
}

// index adds the entries that are new, or none if one of them is malformed.
func (c *Counters) index(region []byte) error {
	var added []counter
	at := c.next
	for int(at)+headerSize <= len(region) {
		entry := region[at:]
		size, nameAt, length, dataAt := le.Uint32(entry), le.Uint32(entry[4:]), le.Uint32(entry[8:]), le.Uint32(entry[16:])
		if size == 0 || nameAt == 0 || dataAt == 0 || entry[12] == 0 {
			break // the JVM counts an entry as used before it writes it
		}
		if int(size) > len(entry) || nameAt < headerSize || dataAt <= nameAt || dataAt > size {
			return fmt.Errorf("malformed entry at %d", at)
		}
		isLong := entry[12] == 'J' && length == 0 && size-dataAt >= 8
		isString := entry[12] == 'B' && length > 0 && size-dataAt >= length
		if name := untilNUL(entry[nameAt:dataAt]); (isLong || isString) && len(name) <= maxName {
			added = append(added, counter{name: unique.Make(string(name)), offset: at + dataAt, length: min(length, maxString)})
		}
		if len(c.counters)+len(added) > maxCounters {
			return fmt.Errorf("more than %d counters", maxCounters)
		}
		at += size
	}
	c.next = at
	if len(added) > 0 {
		c.counters = slices.Concat(c.counters, added)
		slices.SortStableFunc(c.counters, func(a, b counter) int { return compareName(a, b.name.Value()) })
	}
	return nil
}

func (c *Counters) store(region []byte) {
	c.text = c.text[:0]
	for i := range c.counters {
		e := &c.counters[i]
		if e.length == 0 {
			e.value = int64(le.Uint64(region[e.offset:]))
			continue
		}
		e.value = int64(len(c.text))
		c.text = append(append(c.text, untilNUL(region[e.offset:][:e.length])...), 0)
	}
}

func untilNUL(p []byte) []byte {
	p, _, _ = bytes.Cut(p, []byte{0})
	return p
}

func compareName(e counter, name string) int { return strings.Compare(e.name.Value(), name) }

func (c *Counters) find(name string) (counter, bool) {
	if c != nil {
		if i, ok := slices.BinarySearchFunc(c.counters, name, compareName); ok {
			return c.counters[i], true
		}
	}
	return counter{}, false
}

// Long returns a numeric counter.
func (c *Counters) Long(name string) (int64, bool) {
	if e, ok := c.find(name); ok && e.length == 0 {
		return e.value, true
	}
	return 0, false
}

// String returns a text counter, cut to 4,096 bytes. It is the target's text.
func (c *Counters) String(name string) (string, bool) {
	if e, ok := c.find(name); ok && e.length > 0 {
		return string(untilNUL(c.text[e.value:])), true
	}
	return "", false
}

// Addr returns the address of a counter's value in the JVM.
func (c *Counters) Addr(name string) (uint64, bool) {
	if e, ok := c.find(name); ok {
		return c.base + uint64(e.offset), true
	}
	return 0, false
}
