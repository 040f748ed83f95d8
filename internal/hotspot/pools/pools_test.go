package pools_test

import (
	"encoding/binary"
	"encoding/json"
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
	"jvmsight/internal/hotspot/perfdata"
	"jvmsight/internal/hotspot/pools"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/hotspot/vm/vmtest"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/record/recordtest"
)

func TestMain(m *testing.M) {
	recordtest.Seed()
	harness.Main(m)
}

// target is a JVM that runs testdata/Pools.java.
type target struct {
	*harness.Process
	mem      *proc.Memory
	lib      vm.Library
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
	j.mem, j.lib = vmtest.Attach(t, j.PID)
	j.counters = open(t, j.mem, j.lib).Counters()
	if hasCounters := !slices.Contains(flags, "-XX:-UsePerfData"); hasCounters != (j.counters != nil) {
		t.Fatalf("with %q, the counters are %v", flags, j.counters)
	}
	return j
}

func open(t testing.TB, mem io.ReaderAt, lib vm.Library) *vm.JVM {
	jvm, err := vm.Open(mem, lib)
	harness.Must(t, err)
	return jvm
}

func (j *target) ask(t testing.TB, request string) *record.Heap {
	fmt.Fprintln(j.Stdin, request)
	heap := new(record.Heap)
	harness.Must(t, json.Unmarshal([]byte(j.Stdout.AwaitLine(`^\{.*`)[0]), heap))
	return heap
}

func (j *target) reader(t testing.TB, mem io.ReaderAt, lib vm.Library) *pools.Reader {
	r, err := pools.New(open(t, mem, lib), j.counters)
	harness.Must(t, err)
	return r
}

var anyOrder = cmpopts.SortSlices(func(a, b record.HeapPool) bool { return a.Name < b.Name })

// agree requires equality to the byte. Answering makes the JVM allocate and
// compile, so it asks until one answer has left everything as it was.
func (j *target) agree(t *testing.T, r *pools.Reader, ignore ...string) {
	t.Helper()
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
		diff = cmp.Diff(want, got, anyOrder)
		if diff == "" {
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
	vmtest.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		classes := compile(t, jdk)
		t.Run("Stripped", func(t *testing.T) { testStrippedMetaspace(t, jdk, classes) })
		for _, variant := range variants(jdk) {
			t.Run(variant.Name, func(t *testing.T) {
				j := start(t, jdk, classes, variant.Flags...)
				r := j.reader(t, j.mem, j.lib)
				if got := open(t, j.mem, j.lib).Reader().Collector(); string(got) != variant.Family {
					t.Errorf("collector %q, want %q", got, variant.Family)
				}
				j.agree(t, r)
				j.ask(t, "churn")
				j.agree(t, r)
				j.agree(t, j.reader(t, j.mem, vmtest.Stripped{Library: j.lib}), "Metaspace", "Compressed Class Space")
				testRecording(t, j)
			})
		}
	})
}

// Without symbols the metaspace is absent until a collection sets its counters.
func testStrippedMetaspace(t *testing.T, jdk harness.JDK, classes string) {
	j := start(t, jdk, classes, "-XX:+UseSerialGC", "-Xmn64m", "-Xms128m")
	r := j.reader(t, j.mem, vmtest.Stripped{Library: j.lib})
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
	mem     io.ReaderAt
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
	s.mem.(*proc.Memory).Gather(addrs, size, out, ok)
}

func startDefault(t testing.TB) *target {
	jdk := harness.DefaultJDK(t)
	return start(t, jdk, compile(t, jdk), "-XX:+UseG1GC")
}

func TestLifeOfAReader(t *testing.T) {
	j := startDefault(t)
	j.ask(t, "churn") // Until G1 has filled a region, its regions are read one by one.
	mem := &gatheringSpy{spy{mem: j.mem}}
	r := j.reader(t, mem, j.lib)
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
	jdk := harness.DefaultJDK(t)
	classes := compile(t, jdk)
	for _, collector := range jdk.Collectors() {
		recording, _ := start(t, jdk, classes, append([]string{"-XX:-UsePerfData"}, collector.Flags...)...).record(t)
		jvm := recording.Open(t)
		rapid.Check(t, func(t *rapid.T) {
			every, phase, junk := rapid.Uint64Range(1, 97).Draw(t, "every"), rapid.Uint64().Draw(t, "phase"), rapid.Uint64().Draw(t, "junk")
			mem := &spy{mem: recording, replace: func(addr, word uint64) uint64 {
				if (addr/8+phase)%every == 0 {
					return word ^ junk
				}
				return word
			}}
			jvm.Memory = mem
			r, err := pools.New(jvm, nil)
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
	r := j.reader(b, j.mem, j.lib)
	for _, step := range []struct {
		name string
		run  func() error
	}{
		{"open", func() error { _, err := vm.Open(j.mem, j.lib); return err }},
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
