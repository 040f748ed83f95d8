package probes

import (
	"cmp"
	"slices"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// JVM_StartThread deletes a thread only if it could not be started (prims/jvm.cpp).
var shortageFeature = feature{
	name: "out of memory",
	sites: allOf(
		entries(kernel.BPFSiteKindSITE_OUT_OF_MEMORY, "_Z25report_java_out_of_memoryPKc", false, 0),
		firstOf(calls(kernel.BPFSiteKindSITE_OUT_OF_MEMORY, "JVM_StartThread", mangled("JavaThread", "smr_delete")), nothing),
		firstOf(method(kernel.BPFSiteKindSITE_CODE_CACHE_FULL, "CompileBroker", "handle_full_code_cache"), nothing)),
	newDecoder: func(s *Set) decoder { return &shortages{Set: s} },
}

// java.nio.Bits.reserveMemory waits for references to be processed when a direct buffer does not fit, and
// then calls System.gc(). From JDK 9 that wait calls this function, which nothing else in the JDK does.
var directLimitFeature = feature{
	name:       directLimitProbes,
	sites:      entries(kernel.BPFSiteKindSITE_DIRECT_LIMIT, "JVM_HasReferencePendingList", false),
	newDecoder: func(s *Set) decoder { return &directLimit{Set: s} },
}

const directLimitProbes = "direct buffer"

type directLimit struct {
	*Set
	hits int64
}

func (d *directLimit) decode(event kernel.Event, _ *record.Pause) {
	if event.Kind() == kernel.BPFEventKindEVENT_DIRECT_LIMIT {
		d.hits++
	}
}

func (*directLimit) hasTotals() bool { return false }

func (d *directLimit) addTotals(t *runtimes.Totals) {
	if d.hits > 0 || d.watch != nil && d.watch.Enabled(directLimitProbes) {
		t.DirectLimitHits = new(d.hits)
	}
}

// shortageKinds has the messages of OutOfMemoryError (memory/universe.cpp).
var shortageKinds = map[string]record.ShortageKind{
	"Java heap space":                       record.ShortOfHeap,
	"GC overhead limit exceeded":            record.ShortOfGCTime,
	"Metaspace":                             record.ShortOfMetaspace,
	"Compressed class space":                record.ShortOfClassSpace,
	"Requested array size exceeds VM limit": record.ShortOfArraySize,
}

// runCompilation is the state of compilers that take new work (compiler/compileBroker.hpp).
const runCompilation = 1

type shortages struct {
	*Set
	seen      []record.Shortage
	codeCache record.CodeCache
}

func (s *shortages) decode(event kernel.Event, _ *record.Pause) {
	switch event.Kind() {
	case kernel.BPFEventKindEVENT_CODE_CACHE_FULL:
		s.codeCache.FullCount++
	case kernel.BPFEventKindEVENT_OUT_OF_MEMORY:
		e := kernel.As[kernel.BPFShortageEvent](event)
		kind := record.ShortOfThreads
		if e.Message != 0 {
			kind = cmp.Or(shortageKinds[s.lib.Text(e.Message)], record.ShortOfOther)
		}
		i := slices.IndexFunc(s.seen, func(have record.Shortage) bool { return have.Kind == kind })
		if i < 0 {
			i, s.seen = len(s.seen), append(s.seen, record.Shortage{Kind: kind})
		}
		s.seen[i].Count++
		s.seen[i].Thread = s.out.Thread(uint32(e.Tid))
	}
}

func (*shortages) hasTotals() bool { return false }

// addTotals reads the compilers' state, so that a cache that filled before the attach is seen too.
func (s *shortages) addTotals(t *runtimes.Totals) {
	t.Shortages = slices.Clone(s.seen)
	r := s.jvm.Reader()
	if !r.Has(vm.CompilerState) {
		return
	}
	state := r.Load(vm.CompilerState)
	// After an exec the memory is another program's.
	if r.Err() == nil && (s.watch == nil || !s.watch.Ended()) {
		s.codeCache.CompilerStopped = state != runCompilation
	}
	t.CodeCache = new(s.codeCache)
}
