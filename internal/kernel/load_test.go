package kernel

import (
	"maps"
	"runtime"
	"slices"
	"testing"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"jvmsight/internal/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAProgramAndItsMapsAreLoadedWhenAskedFor(t *testing.T) {
	k := load(t, Options{ManyEvents: true})
	expect := func(want ...string) {
		t.Helper()
		want = slices.Concat([]string{".bss", ".rodata", BPFMapEvents, BPFMapOffered, BPFMapRan, BPFMapThreads}, want)
		slices.Sort(want)
		if got := slices.Sorted(maps.Keys(k.loader.loaded.Maps)); !slices.Equal(got, want) {
			t.Errorf("the maps are %v, want %v", got, want)
		}
	}
	expect()
	_, events, err := k.loader.program(BPFProgOnOmr, BPFMapEvents)
	must(t, err)
	expect(BPFMapSites)
	if k.loader.loaded.Programs[BPFProgOnHotspot] != nil || events.MaxEntries() != 4<<20 {
		t.Errorf("the programs are %v, and the ring has %d bytes", k.loader.loaded.Programs, events.MaxEntries())
	}
	_, _, err = k.loader.program(BPFProgOnHotspot, "")
	must(t, err)
	expect(BPFMapSites, BPFMapCompilations, BPFMapStalls)
	if _, _, err := k.loader.program("absent", ""); err == nil {
		t.Error("a program that does not exist was loaded")
	}
}

func TestEveryProgramLoadsAtStartAndLater(t *testing.T) {
	spec, err := LoadBPF()
	must(t, err)
	var all []Program
	for name := range spec.Programs {
		all = append(all, Program(name))
	}
	early, late := load(t, Options{Programs: all}), load(t, Options{})
	for _, name := range all {
		program, _, err := late.loader.program(string(name), "")
		if err != nil || program == nil || early.loader.loaded.Programs[string(name)] == nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestKernelTypesDoNotStayInMemory(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	k := load(t, Options{})
	_, _, err := k.loader.program(BPFProgOnHotspot, "")
	must(t, err)
	if kept := heap() - before; kept > 512<<10 {
		t.Errorf("loading left %d bytes on the heap", kept)
	}
}

// Before Linux 6.1, a tracing program with any other kind of hash map causes a kernel warning.
func TestMapsArePreallocated(t *testing.T) {
	spec, err := LoadBPF()
	must(t, err)
	for name, m := range spec.Maps {
		if m.Type == ebpf.Hash && m.Flags&unix.BPF_F_NO_PREALLOC != 0 {
			t.Errorf("%s is not preallocated", name)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	testenv.NeedRoot(b)
	for name, programs := range map[string][]Program{"core": nil, "hotspot": {HotSpotProbes}, "all": {HotSpotProbes, OMRProbes}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				k, err := Load(Options{Programs: programs})
				must(b, err)
				b.StopTimer()
				must(b, k.Close())
				b.StartTimer()
			}
		})
	}
}
