package metrics

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jvmsight/internal/record"
	"jvmsight/internal/record/recordtest"
)

func TestMain(m *testing.M) { recordtest.Main(m) }

var update = flag.Bool("update", false, "rewrite the golden files")

var epoch = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

const mib = int64(1) << 20

func at(pid int, after time.Duration) record.Meta {
	return record.Meta{PID: pid, Time: epoch.Add(after)}
}

func header() *record.Header { return &record.Header{Version: "1.2.3", Host: "web-1"} }

func shop(pid int) *record.JVM {
	return &record.JVM{
		Meta: at(pid, 0), Name: "shop.jar", Service: "checkout", Runtime: "hotspot", Version: "21.0.5", Collector: "G1",
		StartTime: epoch.Add(-time.Hour), Container: "4f1c0de", Pod: "9d2c-77",
	}
}

// fullSample has every figure that a metric is made of.
func fullSample(pid int, second int64) *record.Sample {
	return &record.Sample{Meta: at(pid, time.Duration(second)*time.Second), Period: record.Period{
		Duration: time.Second, Lost: 1, ThreadCount: new(21), ThreadsStarted: 2,
		SinceStart: record.SinceStart{
			CPU: new(time.Duration(60+second) * time.Second), ClassesLoaded: new(5000 + second), ClassesUnloaded: new(int64(12)),
			Collectors: []record.Collector{
				{Name: "G1 Young Generation", Kind: record.GCYoung, Count: 40 + second, Total: 800 * ms},
				{Name: "G1 Old Generation", Kind: record.GCFull},
			},
		},
		CPU: record.CPU{Total: time.Second, Throttled: new(50 * ms), LimitCores: new(1.5), ProcessLoad: new(0.5), SystemLoad: new(0.25)},
		Threads: []record.Thread{
			{Role: record.RoleApplication, Pool: "http-*", CPU: 750 * ms},
			{Role: record.RoleApplication, Pool: "http-*", CPU: 150 * ms},
			{Role: record.RoleGC, Pool: "GC Thread#*", CPU: 99 * ms},
			{Role: record.RoleVM, Pool: "VM Thread", CPU: ms},
		},
		ThreadPools: []record.ThreadPool{
			{Role: record.RoleApplication, Name: "http-*", CPU: 900 * ms, Wait: 80 * ms, AllocatedBytes: new(64 * mib)},
			{Role: record.RoleGC, Name: "GC Thread#*", CPU: 99 * ms},
			{Role: record.RoleVM, Name: "VM Thread", CPU: ms},
		},
		Pauses: &record.Pauses{Count: 1, Total: 15 * ms, GCTotal: new(10 * ms), Ongoing: 2 * ms},
		Buffers: []record.BufferPool{
			{Name: "direct", Count: 3, UsedBytes: 9 * mib, CapacityBytes: 8 * mib, MaxBytes: new(64 * mib)}, {Name: "mapped", Count: 1, UsedBytes: mib, CapacityBytes: mib},
		},
		Heap: &record.Heap{MaxBytes: new(512 * mib), AllocatedBytes: new(64 * mib), AfterGCBytes: new(100 * mib), Pools: []record.HeapPool{
			{Name: "G1 Eden Space", Type: record.PoolHeap, UsedBytes: 30 * mib, CommittedBytes: new(80 * mib)},
			{Name: "G1 Old Gen", Type: record.PoolHeap, UsedBytes: 100 * mib, CommittedBytes: new(160 * mib), MaxBytes: new(512 * mib)},
			{Name: "Metaspace", Type: record.PoolNonHeap, UsedBytes: 25 * mib, CommittedBytes: new(26 * mib)},
		}},
		Memory:  &record.ProcessMemory{VirtualBytes: 4096 * mib, ResidentBytes: 300 * mib, LimitBytes: new(1024 * mib)},
		Classes: &record.Classes{Loaded: 1, Current: new(4988 + second), Time: &record.ClassTimes{Load: 5 * ms, Define: 4 * ms, Link: 3 * ms, Verify: 2 * ms, Init: ms}},
	}}
}

func youngGC(pid int, after, took time.Duration) *record.GC {
	return &record.GC{
		Meta: at(pid, after), Collector: "G1 Young Generation", Kind: record.GCYoung, Cause: "G1 Evacuation Pause", Duration: &took,
		Pools: []record.GCPool{
			{Name: "G1 Eden Space", Type: record.PoolHeap, BeforeBytes: 80 * mib},
			{Name: "G1 Old Gen", Type: record.PoolHeap, BeforeBytes: 90 * mib, AfterBytes: 100 * mib},
			{Name: "Metaspace", Type: record.PoolNonHeap, BeforeBytes: 25 * mib, AfterBytes: 25 * mib},
		},
	}
}

// twoJVMs returns a store with one JVM of which all is known, and one of which
// only CPU time is.
func twoJVMs(config Config) *Store {
	config.Cost = func() (time.Duration, int64, error) { return 250 * ms, 20 * mib, nil }
	s := NewStore(config)
	write(s, header(), shop(41), fullSample(41, 1), youngGC(41, 1500*ms, 19*ms),
		&record.Pause{Meta: at(41, 1500*ms), Operation: "G1CollectForAllocation", GC: true, Duration: 20 * ms, Sync: new(10 * µs)},
		fullSample(41, 2),
		&record.JVM{Meta: at(7, 0), Name: "Batch", Runtime: "hotspot", Unavailable: map[record.Capability]string{record.CapPauses: "stripped"}},
		&record.Sample{Meta: at(7, time.Second), Period: record.Period{Duration: time.Second, ThreadPools: []record.ThreadPool{
			{Role: record.RoleApplication, Name: "main", CPU: 10 * ms},
		}}})
	return s
}

func write(s *Store, records ...record.Record) {
	for _, r := range records {
		if err := s.Write(r); err != nil {
			panic(err)
		}
	}
}

func request(h http.Handler, method, path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(method, path, nil))
	return w
}

func scrape(s *Store) string { return request(s.handler(), "GET", "/metrics").Body.String() }

// values maps each series of a scrape, as it is spelled there, to its value.
func values(text string) map[string]float64 {
	found := map[string]float64{}
	for line := range strings.Lines(text) {
		if i := strings.LastIndexByte(line, ' '); line[0] != '#' {
			v, err := strconv.ParseFloat(strings.TrimSpace(line[i:]), 64)
			if _, twice := found[line[:i]]; err != nil || twice {
				panic("bad or repeated series: " + line)
			}
			found[line[:i]] = v
		}
	}
	return found
}

// sum adds up the series whose spelling has every one of the parts.
func sum(series map[string]float64, parts ...string) (total float64, n int) {
next:
	for name, v := range series {
		for _, part := range parts {
			if !strings.Contains(name, part) {
				continue next
			}
		}
		total, n = total+v, n+1
	}
	return total, n
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		must(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	must(t, err)
	if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("%s differs (-want +got); -update rewrites it:\n%s", path, diff)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
