// Package areas finds the ranges of addresses that HotSpot has reserved for its
// heap, its metadata, compiled code and thread stacks.
package areas

import (
	"io"

	"jvmsight/internal/hotspot/vmstructs"
	"jvmsight/internal/remote"
	"jvmsight/internal/resident"
)

// Symbols of libjvm for what vmStructs leaves out.
const (
	metadataList    = "_ZN9Metaspace11_space_listE" // before JDK 16
	classList       = "_ZN9Metaspace17_class_space_listE"
	metadataContext = "_ZN9metaspace16MetaspaceContext23_nonclass_space_contextE"
	classContext    = "_ZN9metaspace16MetaspaceContext20_class_space_contextE"
	nonJavaThreads  = "_ZN13NonJavaThread9_the_listE" // from JDK 11
)

const (
	pageSize = 4096
	// maxNodes bounds each list that is followed.
	maxNodes = 1 << 16
)

// Wants reports whether Find asks for a symbol.
func Wants(name []byte) bool {
	switch string(name) {
	case metadataList, classList, metadataContext, classContext, nonJavaThreads:
		return true
	}
	return false
}

// Find returns the areas that it can read, and the names of those it cannot.
// threads holds the address of each JavaThread.
func Find(mem io.ReaderAt, t *vmstructs.Table, symbol func(string) (uint64, bool), threads []uint64) (found []resident.Area, missing []string) {
	f := finder{mem: remote.New(remote.Cached(mem)), table: t, symbol: symbol}
	for _, step := range []struct {
		name string
		find func()
	}{
		{resident.Metadata.Name, f.metaspace},
		{resident.CodeCache.Name, f.codeCache},
		{resident.Stacks.Name, func() { f.stacks(threads) }},
	} {
		before := len(f.areas)
		f.mem.Reset()
		if step.find(); len(f.areas) == before {
			missing = append(missing, step.name)
		}
	}
	// ZGC may leave its heap undescribed, and shows it by the name of a mapping.
	f.mem.Reset()
	f.heap()
	f.sharedArchive()
	return f.areas, missing
}

type finder struct {
	mem    *remote.Reader
	table  *vmstructs.Table
	symbol func(string) (uint64, bool)
	areas  []resident.Area
}

func (f *finder) add(category resident.Category, start, end uint64) {
	if f.mem.Err() == nil && start != 0 && start < end {
		f.areas = append(f.areas, resident.Area{Start: start, End: end, Category: category})
	}
}

// static reads a static field, and field one of the object at addr. Both give
// 0 for a field that this JDK lacks.
func (f *finder) static(name string) uint64 {
	if addr, ok := f.table.Static(name); ok {
		return f.mem.U64(addr)
	}
	return 0
}

func (f *finder) field(addr uint64, name string) uint64 {
	if offset, ok := f.table.Offset(name); ok {
		return f.mem.U64(addr + offset)
	}
	return 0
}

func (f *finder) heap() {
	if offset, ok := f.table.Offset("CollectedHeap::_reserved"); ok {
		region := f.static("Universe::_collectedHeap") + offset
		start := f.field(region, "MemRegion::_start")
		f.add(resident.JavaHeap, start, start+8*f.field(region, "MemRegion::_word_size"))
	}
}

func (f *finder) codeCache() {
	if heap := f.static("CodeCache::_heap"); heap != 0 { // JDK 9 divided it into several
		offset, _ := f.table.Offset("CodeHeap::_memory")
		f.add(resident.CodeCache, f.field(heap+offset, "VirtualSpace::_low_boundary"), f.field(heap+offset, "VirtualSpace::_high_boundary"))
		return
	}
	f.add(resident.CodeCache, f.static("CodeCache::_low_bound"), f.static("CodeCache::_high_bound"))
}

func (f *finder) sharedArchive() {
	f.mem.Reset()
	f.add(resident.SharedArchive, f.static("MetaspaceObj::_shared_metaspace_base"), f.static("MetaspaceObj::_shared_metaspace_top"))
}

func (f *finder) metaspace() {
	f.spaceList(resident.Metadata, metadataList, metadataContext)
	f.spaceList(resident.ClassSpace, classList, classContext)
}

// spaceList follows a VirtualSpaceList. From JDK 16 a context has it after a
// name, and its first node comes after a vtable and a name. A node starts with
// the next.
func (f *finder) spaceList(category resident.Category, listSymbol, contextSymbol string) {
	var node uint64
	if addr, ok := f.symbol(listSymbol); ok {
		node = f.mem.U64(f.mem.U64(addr))
	} else if addr, ok := f.symbol(contextSymbol); ok {
		node = f.mem.U64(f.mem.U64(f.mem.U64(addr)+8) + 16)
	}
	for i := 0; node != 0 && i < maxNodes; i++ {
		f.reservation(category, node)
		node = f.mem.U64(node)
	}
}

// reservation finds the base and size of a node's ReservedSpace. Before JDK 16
// a flag may precede it, or a MemRegion that repeats the base.
func (f *finder) reservation(category resident.Category, node uint64) {
	for at := node + 8; at <= node+32; at += 8 {
		base, size := f.mem.U64(at), f.mem.U64(at+8)
		if base != 0 && size != 0 && (base|size)%pageSize == 0 && size < 4<<30 && f.mem.U64(at+16) != base {
			f.add(category, base, base+size)
			return
		}
	}
}

func (f *finder) stacks(threads []uint64) {
	for _, thread := range threads {
		f.stack(thread)
	}
	// A NonJavaThread adds its link to the fields of Thread.
	link, _ := f.table.Size("Thread")
	if list, ok := f.symbol(nonJavaThreads); ok && link != 0 {
		for i, thread := 0, f.mem.U64(list); thread != 0 && i < maxNodes; i, thread = i+1, f.mem.U64(thread+link) {
			f.stack(thread)
		}
	}
}

func (f *finder) stack(thread uint64) {
	const maxStack = 4 << 30 // more is read from a thread that has just ended
	base, size := f.field(thread, "JavaThread::_stack_base"), f.field(thread, "JavaThread::_stack_size")
	if size < maxStack && (base|size)%pageSize == 0 {
		f.add(resident.Stacks, base-size, base)
	}
	f.mem.Reset()
}
