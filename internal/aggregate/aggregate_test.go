package aggregate

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"jvmsight/internal/record"
	"jvmsight/internal/record/recordtest"
)

func TestMain(m *testing.M) { recordtest.Main(m) }

const ms = time.Millisecond

func at(d time.Duration) record.Meta { return record.Meta{PID: 7, Time: time.Unix(1000, 0).Add(d)} }

func summarise(records ...record.Record) *record.Summary {
	var s Summariser
	for _, r := range records {
		s.Add(r)
	}
	return s.Summary()
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// sampleOf gives a second in which threads ran, each in a pool of its own name.
func sampleOf(threads ...record.Thread) *record.Sample {
	s := &record.Sample{Period: record.Period{Duration: time.Second, Threads: threads}}
	for _, t := range threads {
		threadPool := record.ThreadPool{Name: t.Pool, Role: t.Role, Threads: 1, CPU: t.CPU}
		if t.Exited {
			threadPool.Exited = 1
		}
		s.ThreadPools = append(s.ThreadPools, threadPool)
		s.CPU.Total += t.CPU
	}
	return s
}

func thread(tid int, name string, cpu time.Duration, exited bool) record.Thread {
	return record.Thread{ThreadRef: record.ThreadRef{TID: tid, Name: name}, Pool: name, Role: record.RoleApplication, CPU: cpu, Exited: exited}
}

func TestCountsAddAndSizesAreTheLatest(t *testing.T) {
	period := func(d time.Duration, load float64, used int64) record.Period {
		return record.Period{
			Duration: d, Lost: 1,
			CPU:        record.CPU{Total: d, ProcessLoad: &load, LoadStatus: record.LoadSupported},
			Heap:       &record.Heap{UsedBytes: &used, AllocatedBytes: new(int64(10))},
			Collectors: []record.Collector{{Name: "Copy", Count: 2, Total: ms}},
			Classes:    &record.Classes{Loaded: used / 100},
		}
	}
	got := summarise(&record.Sample{Period: period(time.Second, 1, 500)}, &record.Sample{Period: period(3*time.Second, 0, 50)})
	equal(t, got.Period, record.Period{
		Duration: 4 * time.Second, Lost: 2, Threads: []record.Thread{}, ThreadPools: []record.ThreadPool{},
		CPU:        record.CPU{Total: 4 * time.Second, ProcessLoad: new(0.25), LoadStatus: record.LoadSupported},
		Heap:       &record.Heap{UsedBytes: new(int64(50)), AllocatedBytes: new(int64(20))},
		Collectors: []record.Collector{{Name: "Copy", Count: 4, Total: 2 * ms}},
		Classes:    &record.Classes{Loaded: 5, Growing: time.Second},
	})
}

func TestPausesAreCountedOnce(t *testing.T) {
	got := summarise(
		&record.JVM{Meta: at(0)},
		&record.Pause{Meta: at(500 * ms), Duration: 10 * ms},
		// The sample also counts two pauses whose events were lost.
		&record.Sample{Meta: at(time.Second), Period: record.Period{Duration: time.Second, Pauses: &record.Pauses{Count: 3, Total: 30 * ms}}},
		// The recording ends before the sample that would have counted these.
		&record.GC{Meta: at(1500 * ms), Collector: "Copy", Duration: new(39 * ms)},
		&record.Pause{Meta: at(1500 * ms), Duration: 40 * ms, GC: true},
	)
	equal(t, []time.Duration{got.Duration, got.Pauses.Total, *got.Pauses.Max}, []time.Duration{1500 * ms, 70 * ms, 40 * ms})
	equal(t, got.Pauses.Count, 4)
	equal(t, got.Collectors, []record.Collector{{Name: "Copy", Count: 1, Total: 39 * ms}})
}

func TestRequestersAndLateThreads(t *testing.T) {
	a, b := record.ThreadRef{TID: 1, Name: "a"}, record.ThreadRef{TID: 2, Name: "b"}
	pause := func(by record.ThreadRef, method string, sync time.Duration) *record.Pause {
		return &record.Pause{Duration: sync + ms, Sync: &sync, Operation: "ThreadDump", RequestedBy: &by, LastThread: &record.LastThread{ThreadRef: b, Method: method}}
	}
	got := summarise(pause(a, "X.often", ms), pause(a, "X.often", ms), pause(b, "X.long", 8*ms)).Pauses
	equal(t, got.Groups, []record.PauseGroup{{Operation: "ThreadDump", Count: 3, Total: 13 * ms, Max: 9 * ms, Sync: 10 * ms, RequestedBy: &a, Requests: 2}})
	equal(t, got.LateThreads, []record.LateThread{
		{ThreadRef: b, Method: "X.long", Count: 1, Delay: 8 * ms, Max: 8 * ms}, {ThreadRef: b, Method: "X.often", Count: 2, Delay: 2 * ms, Max: ms},
	})
}

func TestThreadsThatAreLateInOneMethodAreSummed(t *testing.T) {
	var pauses []record.Record
	for tid, delay := range []time.Duration{ms, 90 * ms, 100 * ms, 90 * ms} {
		pauses = append(pauses, &record.Pause{LastThread: &record.LastThread{ThreadRef: record.ThreadRef{TID: tid}, Method: "X.sum", Delay: &delay}})
	}
	equal(t, summarise(pauses...).Pauses.LateThreads, []record.LateThread{
		{ThreadRef: record.ThreadRef{TID: 2}, Method: "X.sum", Others: 2, Count: 4, Delay: 281 * ms, Max: 100 * ms},
	})
}

func TestRenamedThreadsAndReusedTIDs(t *testing.T) {
	got := summarise(
		sampleOf(thread(1, "old", 5*ms, false), thread(2, "first", 3*ms, false)),
		sampleOf(thread(1, "new", 4*ms, false), thread(2, "second", ms, false), thread(2, "first", 3*ms, true)),
	)
	equal(t, got.Threads, []record.Thread{thread(1, "new", 9*ms, false), thread(2, "first", 6*ms, true), thread(2, "second", ms, false)})
	var threadPools []string
	for _, p := range got.ThreadPools {
		threadPools = append(threadPools, fmt.Sprint(p.Name, " ", p.Threads, " ", p.CPU))
	}
	equal(t, threadPools, []string{"first 1 6ms", "old 0 5ms", "new 1 4ms", "second 1 1ms"})
}

func TestListsAreBoundedAndStillAddUp(t *testing.T) {
	const n = 5000
	var s Summariser
	for i := 1; i <= n; i++ {
		name := fmt.Sprint("name", i)
		s.Add(&record.Pause{Duration: ms, Operation: name, LastThread: &record.LastThread{ThreadRef: record.ThreadRef{TID: i}}})
		sample := sampleOf(thread(i, name, time.Duration(i), true))
		sample.Pauses = &record.Pauses{Count: 1, Total: ms}
		s.Add(sample)
	}
	got := s.Summary()
	var cpu time.Duration
	var threads, pauses int
	for _, p := range got.ThreadPools {
		cpu, threads = cpu+p.CPU, threads+p.Threads
	}
	for _, g := range got.Pauses.Groups {
		pauses += int(g.Count)
	}
	equal(t, cpu, got.CPU.Total)
	equal(t, []int{threads, pauses, got.Threads[0].TID}, []int{n, n, n})
	equal(t, []int{len(got.Threads), len(got.ThreadPools), len(got.Pauses.Groups), len(got.Pauses.LateThreads)},
		[]int{record.MaxExitedThreads, record.MaxPools + 1, maxGroups + 1, maxLateThreads})
}

func TestQuantilesAreWithinOnePercent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Int64Range(0, 1e12), 1, 300).Draw(t, "values")
		var d Distribution
		for _, v := range values {
			d.Add(time.Duration(v))
		}
		slices.Sort(values)
		for _, q := range []float64{0.5, 0.99, 1} {
			exact, got := values[int(math.Ceil(q*float64(len(values))))-1], int64(*d.Quantile(q))
			if got < exact || got > exact+exact/100 || !slices.Contains(values, got) {
				t.Fatalf("quantile %v is %d, exactly %d", q, got, exact)
			}
		}
	})
}

// Views on other goroutines share records and earlier summaries.
func TestNothingEmittedChanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		records := recordtest.Stream().Draw(t, "stream")
		before := recordtest.Encode(t, records)
		var s Summariser
		emitted := slices.Clone(records)
		for _, r := range records {
			s.Add(r)
			emitted = append(emitted, s.Summary())
			before = append(before, recordtest.Encode(t, emitted[len(emitted)-1:])...)
		}
		if !bytes.Equal(before, recordtest.Encode(t, emitted)) {
			t.Fatal("a record or an earlier summary changed")
		}
	})
}
