package elffile

import (
	"bytes"
	"sort"
)

// The formats here are those of the Linux Standard Base Core, "Exception Frames".

const (
	maxUnwindEntry = 256 << 10 // bytes of one CIE or FDE
	usualEntry     = 256       // bytes that are read before the length is known
	indexRow       = 8         // bytes: a function's address and its FDE's
	indexBlock     = 512       // rows that are searched in memory
)

// The DW_EH_PE encodings of a pointer: a format in the low half, a base in the high one.
const (
	pointerNative = 0x00
	pointerULEB   = 0x01
	pointerU16    = 0x02
	pointerU32    = 0x03
	pointerU64    = 0x04
	pointerSLEB   = 0x09
	pointerS16    = 0x0a
	pointerS32    = 0x0b
	pointerS64    = 0x0c
	pointerFormat = 0x0f
	fromHere      = 0x10
	fromIndex     = 0x30
)

// cursor reads DWARF's numbers. After a fault it is empty, and returns zeros.
type cursor struct {
	rest   []byte
	addr   uint64 // of rest
	failed bool
}

func (c *cursor) fail() { c.rest, c.failed = nil, true }

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.rest)) {
		c.fail()
		return nil
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	c.addr += n
	return taken
}

// block takes bytes that follow their count.
func (c *cursor) block() cursor {
	n := c.uleb()
	addr := c.addr
	return cursor{rest: c.take(n), addr: addr}
}

func (c *cursor) unsigned(size uint64) uint64 {
	var word [8]byte
	copy(word[:], c.take(size))
	return le.Uint64(word[:])
}

func (c *cursor) signed(size uint64) int64 {
	spare := 64 - 8*size
	return int64(c.unsigned(size)<<spare) >> spare
}

// leb returns a LEB128 number, and how many high bits it left unset.
func (c *cursor) leb() (value uint64, spare int) {
	for shift := 0; shift < 64; shift += 7 {
		b := c.unsigned(1)
		value |= b & 0x7f << shift
		if b < 0x80 {
			return value, max(64-shift-7, 0)
		}
	}
	c.fail()
	return 0, 0
}

func (c *cursor) uleb() uint64 {
	value, _ := c.leb()
	return value
}

func (c *cursor) sleb() int64 {
	value, spare := c.leb()
	return int64(value<<spare) >> spare
}

func (c *cursor) pointer(encoding uint64) uint64 {
	var base uint64
	switch encoding &^ pointerFormat {
	case 0:
	case fromHere:
		base = c.addr
	default:
		c.fail()
	}
	switch format := encoding & pointerFormat; format {
	case pointerNative:
		return base + c.unsigned(8)
	case pointerULEB:
		return base + c.uleb()
	case pointerSLEB:
		return base + uint64(c.sleb())
	case pointerU16, pointerU32, pointerU64:
		return base + c.unsigned(2<<(format-pointerU16))
	case pointerS16, pointerS32, pointerS64:
		return base + uint64(c.signed(2<<(format-pointerS16)))
	}
	c.fail()
	return 0
}

// unwindIndex is where the sorted table of .eh_frame_hdr is.
type unwindIndex struct{ addr, rows uint64 }

// readIndex returns an empty index unless the table has the one encoding that linkers write.
func (u *Unwinder) readIndex() unwindIndex {
	raw, err := u.bytesAt(u.r, u.unwindIndex, 32)
	if u.unwindIndex == 0 || err != nil || len(raw) < 4 || raw[0] != 1 || raw[3] != fromIndex|pointerS32 {
		return unwindIndex{}
	}
	c := cursor{rest: raw[4:], addr: u.unwindIndex + 4}
	c.pointer(uint64(raw[1])) // of .eh_frame
	rows := c.pointer(uint64(raw[2]))
	return unwindIndex{addr: c.addr, rows: uint64(uint32(rows))}
}

// search returns the address of the last FDE that starts at or before pc.
func (u *Unwinder) search(pc uint64) (uint64, bool) {
	address := func(field []byte) uint64 { return u.unwindIndex + uint64(int32(le.Uint32(field))) }
	low, high := uint64(0), u.index.rows
	for high-low > indexBlock {
		middle := (low + high) / 2
		row, err := u.bytesAt(u.r, u.index.addr+middle*indexRow, indexRow)
		switch {
		case err != nil || len(row) < indexRow:
			return 0, false
		case address(row) > pc:
			high = middle
		default:
			low = middle
		}
	}
	rows, err := u.bytesAt(u.r, u.index.addr+low*indexRow, (high-low)*indexRow)
	after := sort.Search(len(rows)/indexRow, func(i int) bool { return address(rows[i*indexRow:]) > pc })
	if err != nil || after == 0 {
		return 0, false
	}
	return address(rows[(after-1)*indexRow+4:]), true
}

// readEntry returns the CIE or FDE at addr, after its length.
func (u *Unwinder) readEntry(addr uint64) cursor {
	raw, err := u.bytesAt(u.r, addr, usualEntry)
	if err != nil || len(raw) < 4 || le.Uint32(raw) > maxUnwindEntry {
		return cursor{failed: true}
	}
	size := 4 + uint64(le.Uint32(raw))
	if size > uint64(len(raw)) {
		raw, err = u.bytesAt(u.r, addr, size)
	}
	if err != nil || size > uint64(len(raw)) {
		return cursor{failed: true}
	}
	return cursor{rest: raw[4:size], addr: addr + 4}
}

// unwindEntry is a function's FDE together with its CIE.
type unwindEntry struct {
	start          uint64
	codeAlign      uint64
	dataAlign      int64
	returnRegister uint64
	encoding       uint64
	augmented      bool
	signal         bool
	initial, own   cursor // the instructions of the CIE and of the FDE
}

func (u *Unwinder) findEntry(pc uint64) (unwindEntry, bool) {
	addr, ok := u.search(pc)
	if !ok {
		return unwindEntry{}, false
	}
	c := u.readEntry(addr)
	back := c.unsigned(4)
	entry, ok := parseCIE(u.readEntry(addr + 4 - back))
	entry.start = c.pointer(entry.encoding)
	size := c.pointer(entry.encoding & pointerFormat)
	if entry.augmented {
		c.block()
	}
	entry.own = c
	return entry, ok && !c.failed && pc-entry.start < size
}

func parseCIE(c cursor) (unwindEntry, bool) {
	id := c.unsigned(4)
	version := c.unsigned(1)
	augmentation, _, _ := bytes.Cut(c.rest, []byte{0})
	c.take(uint64(len(augmentation)) + 1)
	entry := unwindEntry{codeAlign: c.uleb(), dataAlign: c.sleb(), returnRegister: c.uleb()}
	var data cursor
	for i, letter := range augmentation {
		switch {
		case i == 0 && letter == 'z':
			entry.augmented = true
			data = c.block()
		case letter == 'R':
			entry.encoding = data.unsigned(1)
		case letter == 'L': // the encoding of the exception handlers' data
			data.take(1)
		case letter == 'P': // the personality routine
			data.pointer(data.unsigned(1) & pointerFormat)
		case letter == 'S':
			entry.signal = true
		case letter == 'B', letter == 'G': // arm64: the second signing key, and tagged stacks
		default:
			c.fail()
		}
	}
	entry.initial = c
	return entry, id == 0 && (version == 1 || version == 3) && !c.failed && !data.failed
}
