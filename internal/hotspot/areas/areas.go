// Package areas finds the ranges of addresses that HotSpot has reserved for its
// heap, its metadata, compiled code and thread stacks.
package areas

import (
	"slices"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/resident"
)

// kinds has the ways to read each category. Where the JVM gives no range of one that
// is not optional, that is reported. ZGC may leave its heap's range empty, and shows
// the heap by the name of a mapping, as an old JVM does its shared archive.
var kinds = []struct {
	category resident.Category
	read     func(*vm.Reader) []vm.Range
	optional bool
}{
	{resident.Metadata, vm.OtherMetaspace.Ranges, false},
	{resident.ClassSpace, vm.ClassMetaspace.Ranges, true},
	{resident.CodeCache, codeCache, false},
	{resident.Stacks, stacks, false},
	{resident.JavaHeap, javaHeap, true},
	{resident.SharedArchive, sharedArchive, true},
}

// Find returns the areas that it can read, and the names of those it cannot.
func Find(jvm *vm.JVM) (found []resident.Area, missing []string) {
	r := jvm.CachedReader()
	for _, kind := range kinds {
		r.Reset()
		ranges := slices.DeleteFunc(kind.read(r), func(a vm.Range) bool { return a.Start == 0 || a.End <= a.Start })
		if r.Missing() != nil || len(ranges) == 0 && !kind.optional {
			missing = append(missing, kind.category.Name)
			continue
		}
		for _, a := range ranges {
			found = append(found, resident.Area{Start: a.Start, End: a.End, Category: kind.category})
		}
	}
	return found, slices.Compact(missing)
}

func javaHeap(r *vm.Reader) []vm.Range { return []vm.Range{r.HeapRange()} }

func sharedArchive(r *vm.Reader) []vm.Range {
	if !r.Has(vm.SharedBase, vm.SharedTop) {
		return nil
	}
	return []vm.Range{{Start: r.Load(vm.SharedBase), End: r.Load(vm.SharedTop)}}
}

func codeCache(r *vm.Reader) (ranges []vm.Range) {
	for _, heap := range r.CodeCache() {
		ranges = append(ranges, vm.Range{Start: heap.Start, End: heap.End})
	}
	return ranges
}

func stacks(r *vm.Reader) (ranges []vm.Range) {
	threads := slices.Collect(r.NonJavaThreads())
	r.Resume()
	for thread := range r.JavaThreads() {
		threads = append(threads, thread.Thread)
	}
	for _, thread := range threads {
		r.Resume() // The one before may have ended.
		ranges = append(ranges, thread.Stack(r))
	}
	return ranges
}
