package vm

import (
	"errors"
	"math/bits"
	"runtime"
)

// colouring does what ZGC's load barrier does, without healing the reference. A
// field that nobody has loaded since the last relocation still has the old
// address, and a forwarding table has the new one.
type colouring interface {
	address(r *Reader, ref uint64) uint64
	// space returns the addresses that objects have now, and where the mask is that changes with each phase.
	space(r *Reader) (heap Range, goodMask uint64)
}

// ZSpace is where ZGC has its objects.
type ZSpace struct {
	// Range has a power of two as its size. The ZGC of JDK 11 to 23 maps the heap at several
	// multiples of that, and this is one of them.
	Range
	// GoodMask is the address of a word that changes whenever a relocation starts.
	GoodMask uint64
}

// ZSpace fails for a JVM whose forwarding tables cannot be found.
func (r *Reader) ZSpace() (s ZSpace) {
	r.Encoding()
	if r.objects.zgc != nil {
		s.Range, s.GoodMask = r.objects.zgc.space(r)
	}
	return s
}

// Unrelocated counts the references that were resolved while ZGC had yet to move their objects.
func (j *JVM) Unrelocated() uint64 { return j.unrelocated }

const (
	granuleShift = 21 // gc/z/zGlobals.hpp
	maxProbes    = 256
)

func (r *Reader) readColouring() colouring {
	z, generational := r.Z()
	global := func(f Field) uint64 { return r.Get(r.Load(z.globals), f) }
	heap := r.Load(CollectedHeap) + r.Offset(z.Heap)
	switch {
	case generational:
		pages := heap + r.Offset(zPageTable)
		return &generations{global(z.loadGoodMask), r.U64(global(z.offsetMask)), r.forwardingMap(zYoung, pages), r.forwardingMap(zOld, pages)}
	case r.Has(zPages):
		granules := r.U64(heap + r.Offset(zPages))
		return &views{global(z.goodMask), global(z.weakBadMask), r.Const(zOffsetMask),
			func(r *Reader, from uint64) uint64 { return r.forwardByPage(granules, from) }}
	}
	granules := r.Get(heap+r.Offset(z.forwardingTable), z.granules)
	return &views{global(z.goodMask), global(z.weakBadMask), r.U64(global(z.offsetMask)),
		func(r *Reader, from uint64) uint64 { return z.forward(r, granules, from) }}
}

// views is the ZGC of JDK 11 to 23, which maps the heap once for each colour.
type views struct {
	goodMask, weakBadMask uint64 // addresses: the masks change with each phase
	offsetMask            uint64
	forward               func(r *Reader, from uint64) uint64
}

func (v *views) address(r *Reader, ref uint64) uint64 {
	offset := ref & v.offsetMask
	if ref&r.U64(v.weakBadMask) != 0 {
		offset = v.forward(r, offset)
	}
	return offset | r.U64(v.goodMask)
}

func (v *views) space(r *Reader) (Range, uint64) {
	start := r.U64(v.goodMask)
	return Range{start, start + v.offsetMask + 1}, v.goodMask
}

// generations is the generational ZGC, whose colours are in the low 16 bits (gc/z/zAddress.hpp).
type generations struct {
	goodMask   uint64 // an address
	offsetMask uint64
	young, old uint64 // granule maps of forwardings; 0 without symbols
}

// phase numbers the four remap colours. Its low bit flips with each young
// relocation and its high bit with each old one.
func phase(ref uint64) int {
	if runtime.GOARCH == "arm64" { // cpu/aarch64/gc/z/zAddress_aarch64.inline.hpp
		ref = ^ref
	}
	return bits.TrailingZeros64(ref >> 12 & 0xf)
}

func (g *generations) address(r *Reader, ref uint64) uint64 {
	const rememberedBits = 0x30 // both are set in a reference from old to old
	addr := ref >> 16
	if runtime.GOARCH == "amd64" { // cpu/x86/gc/z/zAddress_x86.inline.hpp
		addr = ref >> (13 + phase(ref))
	}
	stale := phase(ref) ^ phase(r.U64(g.goodMask))
	if stale == 0 || addr == 0 {
		return addr
	}
	offset, granules := addr&g.offsetMask, g.old
	if stale == 1 || stale == 3 && ref&rememberedBits != rememberedBits && r.U64(g.young+offset>>granuleShift*WordSize) != 0 {
		granules = g.young
	}
	return addr&^g.offsetMask | zClasses.forward(r, granules, offset)
}

// uncoloured resolves a reference in a stack. A frame keeps an old address until its thread
// returns to it or the next cycle marks (gc/z/zStackWatermark.cpp), and nothing in the reference
// tells. So an address from which an object has moved is taken for that object's, which is wrong
// only if a newer one has been put at just that address.
func (g *generations) uncoloured(r *Reader, addr uint64) uint64 {
	if addr == 0 || g.young == 0 || g.old == 0 {
		return addr
	}
	// An address that is in no table says nothing of a relocation.
	defer func(before uint64) { r.unrelocated = before }(r.unrelocated)
	offset := addr & g.offsetMask
	for _, granules := range []uint64{g.young, g.old} {
		if to := zClasses.forward(r, granules, offset); to != offset {
			return addr&^g.offsetMask | to
		}
	}
	return addr
}

var errNoForwardings = errors.New("generational ZGC's forwarding tables cannot be found without the symbols of libjvm.so")

// space starts at ZAddressHeapBase, which is the bit above an offset (gc/z/zAddress.cpp).
func (g *generations) space(r *Reader) (Range, uint64) {
	if g.young == 0 || g.old == 0 {
		r.Fail(errNoForwardings)
	}
	return Range{g.offsetMask + 1, 2 * (g.offsetMask + 1)}, g.goodMask
}

// forwardingMap finds a generation's table, which follows its pointer to the page
// table (gc/z/zGeneration.hpp).
func (r *Reader) forwardingMap(variable Global, pageTable uint64) uint64 {
	if !r.Has(variable) {
		return 0
	}
	generation := r.Load(variable)
	for at := generation; at < generation+64; at += WordSize {
		if r.U64(at) == pageTable {
			return r.U64(at + 2*WordSize)
		}
	}
	return 0
}

// forward looks in a ZForwarding, whose entries (gc/z/zForwardingEntry.hpp) follow it.
func (z *ZLayout) forward(r *Reader, granules, from uint64) uint64 {
	forwarding := r.U64(granules + from>>granuleShift*WordSize)
	if forwarding == 0 {
		return from
	}
	index := (from - r.U64(forwarding+r.Offset(z.forwardingStart))) >> r.Get(forwarding, z.forwardingShift)
	entries, length := forwarding+r.Const(z.forwardingSize), r.U64(forwarding+r.Offset(z.entries))
	return r.findForwarding(entries, length, index, from, func(entry uint64) (uint64, uint64, bool) {
		return entry >> 46, entry >> 1 & (1<<45 - 1), entry&1 != 0
	})
}

// forwardByPage serves JDK 11, where each page holds its own table (gc/z/zPageTableEntry.hpp,
// gc/z/zForwardingTableEntry.hpp).
func (r *Reader) forwardByPage(granules, from uint64) uint64 {
	const relocating, mediumPage, mediumShift = 1, 1, 12
	page := r.U64(granules + from>>granuleShift*WordSize)
	if page&relocating == 0 {
		return from
	}
	page &^= relocating
	shift := 3
	if r.U8(page) == mediumPage {
		shift = mediumShift
	}
	index, table := (from-r.U64(page+r.Offset(zPageStart)))>>shift, page+r.Offset(zPageForwarding)
	return r.findForwarding(r.U64(table), r.U64(table+WordSize), index, from, func(entry uint64) (uint64, uint64, bool) {
		return entry >> 42, entry & (1<<42 - 1), entry != 1<<64-1
	})
}

// findForwarding looks an object up in a forwarding table. One that is not there has not moved yet.
func (r *Reader) findForwarding(entries, length, index, from uint64, split func(uint64) (index, to uint64, used bool)) uint64 {
	// ZHash::uint32_to_uint32, which is Thomas Wang's 32-bit mix (gc/z/zHash.inline.hpp).
	h := uint32(index)
	h = h<<15 - h - 1
	h ^= h >> 12
	h *= 5
	h ^= h >> 4
	h *= 2057
	h ^= h >> 16
	for i := range uint64(maxProbes) {
		key, to, used := split(r.U64(entries + (uint64(h)+i)&(length-1)*WordSize))
		if !used || r.Err() != nil {
			break
		}
		if key == index {
			return to
		}
	}
	r.unrelocated++
	return from
}
