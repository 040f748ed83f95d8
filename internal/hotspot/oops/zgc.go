package oops

import (
	"math/bits"
	"runtime"

	"jvmsight/internal/hotspot/vmstructs"
	"jvmsight/internal/remote"
)

// colouring does what ZGC's load barrier does, without healing the reference. A
// field that nobody has loaded since the last relocation still has the old
// address, and a forwarding table has the new one.
type colouring interface {
	address(r *remote.Reader, ref uint64) uint64
}

const (
	granuleShift = 21
	maxProbes    = 256
)

// newColouring returns nil if the layout is not understood.
func newColouring(r *remote.Reader, t *vmstructs.Table, flags vmstructs.Flags, symbol func(string) (uint64, bool)) colouring {
	// JDK 21 to 23 have both collectors, and call the older one X.
	z := "Z"
	if _, both := flags.Addr("ZGenerational"); both && !flags.Bool("ZGenerational") {
		z = "X"
	}
	complete := true
	offset := func(name string) uint64 {
		v, ok := t.Offset(name)
		complete = complete && ok
		return v
	}
	globals, _ := t.Static(z + "GlobalsForVMStructs::_instance_p")
	global := func(name string) uint64 { return r.U64(r.U64(globals) + offset(z+"GlobalsForVMStructs::_"+z+name)) }
	collected, _ := t.Static("Universe::_collectedHeap")
	heap := r.U64(collected) + offset(z+"CollectedHeap::_heap")
	forwardings := func() forwardingLayout {
		size, _ := t.Size(z + "Forwarding")
		return forwardingLayout{offset(z + "Forwarding::_virtual"), offset(z + "Forwarding::_object_alignment_shift"), offset(z + "Forwarding::_entries"), size}
	}

	var c colouring
	if _, generational := t.Offset(z + "GlobalsForVMStructs::_ZPointerLoadGoodMask"); generational {
		g := &generations{goodMask: global("PointerLoadGoodMask"), offsetMask: r.U64(global("AddressOffsetMask")), layout: forwardings()}
		pages := heap + offset("ZHeap::_page_table")
		g.young, g.old = forwardingMap(r, symbol, "_ZN11ZGeneration6_youngE", pages), forwardingMap(r, symbol, "_ZN11ZGeneration4_oldE", pages)
		c = g
	} else if pages, inPages := t.Offset("ZHeap::_pagetable"); inPages {
		mask, _ := t.Const("ZAddressOffsetMask")
		table := pageForwardings{r.U64(heap + pages), offset("ZPage::_virtual"), offset("ZPage::_forwarding")}
		c = &views{global("AddressGoodMask"), global("AddressWeakBadMask"), uint64(mask), table.forward}
	} else {
		layout, granules := forwardings(), r.U64(heap+offset(z+"Heap::_forwarding_table")+offset(z+"GranuleMapForForwarding::_map"))
		c = &views{global("AddressGoodMask"), global("AddressWeakBadMask"), r.U64(global("AddressOffsetMask")),
			func(r *remote.Reader, from uint64) uint64 { return layout.forward(r, granules, from) }}
	}
	if !complete || r.Err() != nil {
		return nil
	}
	return c
}

// views is the ZGC of JDK 11 to 23, which maps the heap once for each colour.
type views struct {
	goodMask, weakBadMask uint64 // addresses: the masks change with each phase
	offsetMask            uint64
	forward               func(r *remote.Reader, from uint64) uint64
}

func (v *views) address(r *remote.Reader, ref uint64) uint64 {
	offset := ref & v.offsetMask
	if ref&r.U64(v.weakBadMask) != 0 {
		offset = v.forward(r, offset)
	}
	return offset | r.U64(v.goodMask)
}

// generations is the generational ZGC, whose colours are in the low 16 bits.
type generations struct {
	goodMask   uint64 // an address
	offsetMask uint64
	young, old uint64 // granule maps of forwardings; 0 without symbols
	layout     forwardingLayout
}

// phase numbers the four remap colours. Its low bit flips with each young
// relocation and its high bit with each old one.
func phase(ref uint64) int {
	if runtime.GOARCH == "arm64" {
		ref = ^ref
	}
	return bits.TrailingZeros64(ref >> 12 & 0xf)
}

func (g *generations) address(r *remote.Reader, ref uint64) uint64 {
	const rememberedBits = 0x30 // both are set in a reference from old to old
	addr := ref >> 16
	if runtime.GOARCH == "amd64" {
		addr = ref >> (13 + phase(ref))
	}
	stale := phase(ref) ^ phase(r.U64(g.goodMask))
	if stale == 0 || addr == 0 {
		return addr
	}
	offset, granules := addr&g.offsetMask, g.old
	if stale == 1 || stale == 3 && ref&rememberedBits != rememberedBits && r.U64(g.young+offset>>granuleShift*8) != 0 {
		granules = g.young
	}
	return addr&^g.offsetMask | g.layout.forward(r, granules, offset)
}

// forwardingMap finds a generation's table, which follows its pointer to the page table.
func forwardingMap(r *remote.Reader, symbol func(string) (uint64, bool), name string, pageTable uint64) uint64 {
	if variable, ok := symbol(name); ok {
		generation := r.U64(variable)
		for at := generation; at < generation+64; at += 8 {
			if r.U64(at) == pageTable {
				return r.U64(at + 16)
			}
		}
	}
	return 0
}

type forwardingLayout struct{ start, shift, length, entries uint64 }

func (l forwardingLayout) forward(r *remote.Reader, granules, from uint64) uint64 {
	forwarding := r.U64(granules + from>>granuleShift*8)
	if forwarding == 0 {
		return from
	}
	index := (from - r.U64(forwarding+l.start)) >> r.U32(forwarding+l.shift)
	return probe(r, forwarding+l.entries, r.U64(forwarding+l.length), index, from, func(entry uint64) (uint64, uint64, bool) {
		return entry >> 46, entry >> 1 & (1<<45 - 1), entry&1 != 0
	})
}

// pageForwardings is JDK 11, where each page holds its own table.
type pageForwardings struct{ granules, start, table uint64 }

func (p pageForwardings) forward(r *remote.Reader, from uint64) uint64 {
	const relocating, mediumPage, mediumShift = 1, 1, 12
	page := r.U64(p.granules + from>>granuleShift*8)
	if page&relocating == 0 {
		return from
	}
	page &^= relocating
	shift := 3
	if r.U8(page) == mediumPage {
		shift = mediumShift
	}
	index := (from - r.U64(page+p.start)) >> shift
	return probe(r, r.U64(page+p.table), r.U64(page+p.table+8), index, from, func(entry uint64) (uint64, uint64, bool) {
		return entry >> 42, entry & (1<<42 - 1), entry != 1<<64-1
	})
}

// probe looks an object up in a forwarding table. One that is not there has not moved yet.
func probe(r *remote.Reader, entries, length, index, from uint64, split func(uint64) (index, to uint64, used bool)) uint64 {
	// ZHash::uint32_to_uint32, which is Thomas Wang's 32-bit mix.
	h := uint32(index)
	h = h<<15 - h - 1
	h ^= h >> 12
	h *= 5
	h ^= h >> 4
	h *= 2057
	h ^= h >> 16
	for i := range uint64(maxProbes) {
		key, to, used := split(r.U64(entries + (uint64(h)+i)&(length-1)*8))
		if !used || r.Err() != nil {
			break
		}
		if key == index {
			return to
		}
	}
	return from
}
