package pools

import (
	"strings"

	"jvmsight/internal/hotspot/vm"
)

// codeHeap is a CodeHeap, of which vmStructs describes nothing past the logarithm of
// its segment size. That size precedes it. After it come the count of segments handed
// out, the free list, a hint into that list (in JDK 14 and later updates of 11), the
// count of free segments, two statistics and, from JDK 9, the name (memory/heap.hpp).
type codeHeap struct {
	vm.CodeHeap
	name string
	// freeWord is how many words after the logarithm the free segments are counted.
	freeWord uint64
}

// findCodeHeaps tells each heap's layout by where it has its name.
func findCodeHeaps(jvm *vm.JVM) (heaps []codeHeap) {
	r := jvm.Reader()
	cache := r.CodeCache()
	if r.Err() != nil {
		return nil
	}
	if r.Has(vm.OnlyCodeHeap) {
		return []codeHeap{{cache[0], "Code Cache", 3}}
	}
	for _, heap := range cache {
		for _, freeWord := range []uint64{4, 3} {
			r.Reset()
			name := r.CString(r.U64(heap.Addr+r.Offset(vm.CodeHeapShift)+(freeWord+3)*vm.WordSize), 64)
			if strings.HasPrefix(name, "Code") {
				heaps = append(heaps, codeHeap{heap, name, freeWord})
				break
			}
		}
	}
	return heaps
}

func (p *Reader) codeCache(r *vm.Reader) (pools []pool) {
	for _, heap := range p.codeHeaps {
		committed := r.Between(heap.Addr+r.Offset(vm.CodeHeapMemory), vm.VirtualSpaceLow, vm.VirtualSpaceHigh).Size()
		at, shift := heap.Addr+r.Offset(vm.CodeHeapShift), r.Get(heap.Addr, vm.CodeHeapShift)
		taken, free := r.U64(at+vm.WordSize), r.U64(at+heap.freeWord*vm.WordSize)
		if r.U64(at-vm.WordSize) == 1<<shift && free <= taken && taken <= committed>>shift {
			pools = append(pools, pool{heap.name, (taken - free) << shift, committed, heap.End - heap.Start})
		}
	}
	return pools
}
