package pools_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/elffile"
	"jvmsight/internal/hotspot/perfdata"
	"jvmsight/internal/hotspot/pools"
	"jvmsight/internal/hotspot/vmstructs"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/record/recordtest"
	"jvmsight/internal/remote"
	"jvmsight/internal/testenv"
)

func TestMain(m *testing.M) {
	recordtest.Seed()
	harness.Main(m)
}

// target is a JVM that runs testdata/Pools.java.
type target struct {
	*harness.Process
	mem      *proc.Memory
	symbol   func(string) (uint64, bool)
	table    *vmstructs.Table
	flags    vmstructs.Flags
	counters *perfdata.Counters
}

func compile(t testing.TB, jdk harness.JDK) string {
	dir := t.TempDir()
	harness.Exec(t, jdk.Tool("javac"), "-J-XX:TieredStopAtLevel=1", "-d", dir, "testdata/Pools.java")
	return dir
}

func start(t testing.TB, jdk harness.JDK, classes string, flags ...string) *target {
	args := slices.Concat([]string{"-Xms24m", "-Xmx202m", "-Xbatch", "-cp", classes}, flags, []string{"Pools"})
	j := &target{Process: harness.Spawn(t, exec.Command(jdk.Tool("java"), args...))}
	j.ask(t, "")
	p, err := proc.Open(j.PID)
	harness.Must(t, err)
	t.Cleanup(p.Close)
	j.mem, j.symbol = p.Memory(), libjvmSymbols(t, p)
	j.table, err = vmstructs.Read(j.mem, j.symbol)
	harness.Must(t, err)
	j.flags, err = j.table.Flags(j.mem)
	harness.Must(t, err)
	prologue, _ := j.table.Static("PerfMemory::_prologue")
	if j.counters, err = perfdata.Open(j.mem, remote.New(j.mem).U64(prologue)); j.flags.Bool("UsePerfData") {
		harness.Must(t, err)
	}
	return j
}

func libjvmSymbols(t testing.TB, p *proc.Process) func(string) (uint64, bool) {
	images, err := p.Images()
	harness.Must(t, err)
	image := images[slices.IndexFunc(images, func(i proc.Image) bool { return i.Name == "libjvm.so" })]
	f, err := p.OpenImage(image)
	harness.Must(t, err)
	defer f.Close()
	info, err := f.Stat()
	harness.Must(t, err)
	file, err := elffile.Read(f, info.Size(), func(name []byte) bool {
		return pools.Wants(name) || bytes.HasPrefix(name, []byte(vmstructs.SymbolPrefix))
	})
	harness.Must(t, err)
	bias, _ := file.Bias(image.Start, image.Offset)
	return func(name string) (uint64, bool) {
		s, ok := file.Lookup(name)
		return s.Addr + bias, ok
	}
}

func noSymbols(string) (uint64, bool) { return 0, false }

func (j *target) ask(t testing.TB, request string) *record.Heap {
	fmt.Fprintln(j.Stdin, request)
	heap := new(record.Heap)
	harness.Must(t, json.Unmarshal([]byte(j.Stdout.AwaitLine(`^\{.*`)[0]), heap))
	return heap
}

func (j *target) reader(t testing.TB, mem io.ReaderAt, symbol func(string) (uint64, bool)) *pools.Reader {
	r, err := pools.New(mem, j.table, j.flags, symbol, j.counters)
	harness.Must(t, err)
	return r
}

// agree requires equality to the byte. Answering makes the JVM allocate and
// compile, so it asks until one answer has left everything as it was.
func (j *target) agree(t *testing.T, r *pools.Reader, ignore ...string) {
	t.Helper()
	options := cmp.Options{cmpopts.SortSlices(func(a, b record.HeapPool) bool { return a.Name < b.Name })}
	ignored := func(p record.HeapPool) bool { return slices.Contains(ignore, p.Name) }
	var diff string
	for range 2000 {
		want := j.ask(t, "")
		if j.counters != nil {
			harness.Must(t, j.counters.Refresh())
		}
		got, err := r.Read()
		harness.Must(t, err)
		for _, p := range want.Pools {
			if pools.IsHeap(p.Name) != (p.Type == record.PoolHeap) {
				t.Fatalf("IsHeap(%q) is wrong", p.Name)
			}
		}
		want.Pools, got.Pools = slices.DeleteFunc(want.Pools, ignored), slices.DeleteFunc(got.Pools, ignored)
		if diff = cmp.Diff(want, got, options); diff == "" {
			return
		}
	}
	t.Errorf("-MXBeans +ours:\n%s", diff)
}

func variants(jdk harness.JDK) []harness.Collector {
	var list []harness.Collector
	add := func(name, family, flags string) {
		list = append(list, harness.Collector{Name: name, Family: family, Flags: strings.Fields(flags)})
	}
	for _, c := range jdk.Collectors() {
		add(c.Name, c.Family, "-XX:-UsePerfData "+strings.Join(c.Flags, " "))
		if c.Family == "CMS" {
			add("CMSWithCounters", c.Family, strings.Join(c.Flags, " "))
		}
	}
	add("SerialTuned", "Serial", "-XX:+UseSerialGC -XX:SurvivorRatio=5 -Xmn21m -XX:MaxMetaspaceSize=96m -XX:-TieredCompilation")
	add("ParallelTuned", "Parallel", "-XX:+UseParallelGC -XX:-UseAdaptiveSizePolicy -XX:-UseCompressedOops -XX:-UseCompressedClassPointers")
	if jdk.Version == 8 {
		add("ParNew", "Serial", "-XX:+UseParNewGC")
	} else {
		add("Epsilon", "Epsilon", "-XX:+UnlockExperimentalVMOptions -XX:+UseEpsilonGC")
	}
	return list
}

func TestJDKPoolsEqualTheMXBeans(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		classes := compile(t, jdk)
		t.Run("Stripped", func(t *testing.T) { testStrippedMetaspace(t, jdk, classes) })
		for _, variant := range variants(jdk) {
			t.Run(variant.Name, func(t *testing.T) {
				j := start(t, jdk, classes, variant.Flags...)
				r := j.reader(t, j.mem, j.symbol)
				if r.Collector() != variant.Family {
					t.Errorf("collector %q, want %q", r.Collector(), variant.Family)
				}
				j.agree(t, r)
				j.ask(t, "churn")
				j.agree(t, r)
				j.agree(t, j.reader(t, j.mem, noSymbols), "Metaspace", "Compressed Class Space")
			})
		}
	})
}

// Without symbols the metaspace is absent until a collection sets its counters.
func testStrippedMetaspace(t *testing.T, jdk harness.JDK, classes string) {
	j := start(t, jdk, classes, "-XX:+UseSerialGC", "-Xmn64m", "-Xms128m")
	r := j.reader(t, j.mem, noSymbols)
	metaspace := func(heap *record.Heap) int64 {
		if i := slices.IndexFunc(heap.Pools, func(p record.HeapPool) bool { return p.Name == "Metaspace" }); i >= 0 {
			return heap.Pools[i].UsedBytes
		}
		return -1
	}
	read := func() int64 {
		harness.Must(t, j.counters.Refresh())
		heap, err := r.Read()
		harness.Must(t, err)
		return metaspace(heap)
	}
	if got := read(); got != -1 {
		t.Errorf("before any collection: %d bytes, want none", got)
	}
	before, after := metaspace(j.ask(t, "")), metaspace(j.ask(t, "churn"))
	if got := read(); got < before || got > after {
		t.Errorf("%d bytes, want %d to %d", got, before, after)
	}
}

// spy counts system calls, and can replace words.
type spy struct {
	mem     *proc.Memory
	calls   int
	replace func(addr, word uint64) uint64
}

func (s *spy) ReadAt(p []byte, addr int64) (int, error) {
	s.calls++
	n, err := s.mem.ReadAt(p, addr)
	for i := 0; s.replace != nil && i+8 <= n; i += 8 {
		binary.LittleEndian.PutUint64(p[i:], s.replace(uint64(addr)+uint64(i), binary.LittleEndian.Uint64(p[i:])))
	}
	return n, err
}

type gatheringSpy struct{ spy }

func (s *gatheringSpy) Gather(addrs []uint64, size int, out []byte, ok []bool) {
	s.calls++
	s.mem.Gather(addrs, size, out, ok)
}

func startDefault(t testing.TB) *target {
	testenv.NeedRoot(t)
	jdk := harness.DefaultJDK(t)
	return start(t, jdk, compile(t, jdk), "-XX:+UseG1GC")
}

func TestLifeOfAReader(t *testing.T) {
	j := startDefault(t)
	threads, _ := j.table.Static("Threads::_number_of_threads")
	starting := &spy{mem: j.mem, replace: func(addr, word uint64) uint64 {
		if addr == threads&^7 {
			return 0
		}
		return word
	}}
	if _, err := pools.New(starting, j.table, j.flags, j.symbol, nil); !errors.Is(err, pools.ErrNotReady) {
		t.Errorf("with no thread yet: %v, want ErrNotReady", err)
	}

	mem := &gatheringSpy{spy{mem: j.mem}}
	r := j.reader(t, mem, j.symbol)
	for range 2 {
		mem.calls = 0
		_, err := r.Read()
		harness.Must(t, err)
	}
	if mem.calls != 1 {
		t.Errorf("the second Read made %d system calls, want 1", mem.calls)
	}

	j.Finish()
	if heap, err := r.Read(); err == nil {
		t.Errorf("after the JVM's exit: %+v, want an error", heap)
	}
}

func TestDamagedMemoryGivesSaneSizesOrNone(t *testing.T) {
	testenv.NeedRoot(t)
	jdk := harness.DefaultJDK(t)
	classes := compile(t, jdk)
	for _, collector := range jdk.Collectors() {
		j := start(t, jdk, classes, append([]string{"-XX:-UsePerfData"}, collector.Flags...)...)
		rapid.Check(t, func(t *rapid.T) {
			every, phase, junk := rapid.Uint64Range(1, 97).Draw(t, "every"), rapid.Uint64().Draw(t, "phase"), rapid.Uint64().Draw(t, "junk")
			mem := &spy{mem: j.mem, replace: func(addr, word uint64) uint64 {
				if (addr/8+phase)%every == 0 {
					return word ^ junk
				}
				return word
			}}
			r, err := pools.New(mem, j.table, j.flags, j.symbol, nil)
			if err != nil {
				return
			}
			heap, err := r.Read()
			if mem.calls > 300 {
				t.Fatalf("%d reads", mem.calls)
			}
			if err != nil {
				return
			}
			for _, p := range heap.Pools {
				if p.UsedBytes < 0 || p.UsedBytes > *p.CommittedBytes || record.Value(p.MaxBytes) < 0 {
					t.Fatalf("%s: %d of %d bytes", p.Name, p.UsedBytes, *p.CommittedBytes)
				}
			}
		})
	}
}

func BenchmarkRead(b *testing.B) {
	j := startDefault(b)
	r := j.reader(b, j.mem, j.symbol)
	for _, step := range []struct {
		name string
		run  func() error
	}{
		{"vmstructs", func() error { _, err := vmstructs.Read(j.mem, j.symbol); return err }},
		{"flags", func() error { _, err := j.table.Flags(j.mem); return err }},
		{"counters", j.counters.Refresh},
		{"pools", func() error { _, err := r.Read(); return err }},
	} {
		b.Run(step.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				harness.Must(b, step.run())
			}
		})
	}
}
