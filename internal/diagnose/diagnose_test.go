package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/record"
)

const (
	ms  = time.Millisecond
	sec = time.Second
)

var caller = record.ThreadRef{TID: 50, Name: "monitor"}

// jvm is ten seconds on four cores of a JVM whose 16 workers are nearly idle.
type jvm struct{ record.Period }

func idle() *jvm {
	j := &jvm{record.Period{
		Duration: 10 * sec, Pauses: &record.Pauses{},
		Heap: &record.Heap{
			MaxBytes: new(int64(1 << 30)), AfterGCBytes: new(int64(100 << 20)), AllocatedBytes: new(int64(0)),
			Pools: []record.HeapPool{{Name: "G1 Eden Space"}},
		},
		Classes: &record.Classes{Unloaded: new(int64(0))},
	}}
	for i := range 16 {
		j.Threads = append(j.Threads, record.Thread{
			ThreadRef: record.ThreadRef{TID: 100 + i, Name: fmt.Sprint("worker-", i)},
			Role:      record.RoleApplication, Pool: "worker-*", CPU: 10 * ms, AllocatedBytes: new(int64(1 << 20)),
		})
	}
	return j
}

// findings derives the totals from the threads, with neighbours using some cores.
func (j *jvm) findings(neighbours float64) []record.Finding {
	for _, t := range j.Threads {
		j.CPU.Total += t.CPU
		j.CPU.Wait += t.Wait
		j.CPU.Roles.Add(t.Role, t.CPU)
		*j.Heap.AllocatedBytes += *t.AllocatedBytes
	}
	load := j.CPU.Total.Seconds() / j.Duration.Seconds() / 4
	j.CPU.ProcessLoad, j.CPU.HostLoad, j.CPU.SystemLoad = &load, &load, new(load+neighbours/4)
	return Findings(&j.Period)
}

func (j *jvm) all(cpu, wait time.Duration, allocated int64) {
	for i := range j.Threads {
		j.Threads[i].CPU, j.Threads[i].Wait, j.Threads[i].AllocatedBytes = cpu, wait, &allocated
	}
}

func (j *jvm) pauses(g record.PauseGroup) {
	g.RequestedBy, g.Requests = &caller, g.Count
	j.Pauses.Groups = append(j.Pauses.Groups, g)
	j.Pauses.Count += g.Count
	j.Pauses.Total += g.Total
}

func (j *jvm) late(wait time.Duration) {
	j.pauses(record.PauseGroup{GC: true, Cause: "System.gc()", Count: 8, Total: 8040 * ms, Sync: 8 * sec})
	j.Pauses.LateThreads = []record.LateThread{
		{ThreadRef: record.ThreadRef{TID: 60, Name: "report-builder"}, Method: "Ledger.sum", Count: 8, Delay: 8 * sec, Max: sec, Wait: wait},
		{ThreadRef: caller, Count: 1, Delay: ms, Max: ms},
	}
}

func TestEachFault(t *testing.T) {
	for _, c := range []struct {
		kind       record.FindingKind
		tid        int
		text       string
		neighbours float64
		plant      func(*jvm)
	}{
		{record.HotThread, 107, "worker-7 (tid 107) used 9.00 s of CPU, 90% of a core", 0, func(j *jvm) { j.Threads[7].CPU = 9 * sec }},
		{record.HotThread, 107, "Virtual threads on the carrier worker-7", 0, func(j *jvm) { j.Threads[7].CPU, j.Threads[7].Carrier = 9*sec, true }},
		{record.HotThread, 107, `a\x1b[2J`, 0, func(j *jvm) { j.Threads[7].CPU, j.Threads[7].Name = 9*sec, "a\x1b[2J" }},
		{record.HotThread, 107, "20% of a core", 0, func(j *jvm) { j.Threads[7].CPU, j.Threads[7].Wait = 2*sec, 8*sec }},
		{record.AllocatingThread, 103, "worker-3 (tid 103) allocated 2.00 GiB at 205 MiB/s", 0, func(j *jvm) { j.Threads[3].AllocatedBytes = new(int64(2 << 30)) }},
		{record.AllocatingThread, 103, "allocation; profile what it allocates.", 0, func(j *jvm) { j.Threads[3].AllocatedBytes = new(int64(2 << 30)) }},
		{record.AllocatingThread, 103, "with jvmsight profile -e alloc -p", 0, func(j *jvm) {
			j.Threads[3].AllocatedBytes, j.Heap.AllocationProbes = new(int64(2<<30)), true
		}},
		{record.ThreadChurn, 0, "2,000 threads started and ended, 200 a second, most often in Thread-*", 0, func(j *jvm) {
			j.ThreadsStarted, j.ThreadPools = 2000, []record.ThreadPool{{Name: "worker-*"}, {Name: "Thread-*", Exited: 2000}}
		}},
		{record.SlowSafepoint, 60, "Paused 8.00 s (80%) waiting for report-builder in Ledger.sum to reach a safepoint", 0, func(j *jvm) { j.late(0) }},
		{record.SlowSafepoint, 60, "waiting for report-builder", 0, func(j *jvm) { j.late(6 * sec) }},
		{record.SlowSafepoint, 0, "has lasted 6.00 s and is not over", 0, func(j *jvm) { j.Pauses.Ongoing = 6 * sec }},
		{record.SlowSafepoint, 60, "report-builder and 40 other threads in Ledger.sum", 0, func(j *jvm) { j.late(0); j.Pauses.LateThreads[0].Others = 40 }},
		{record.SlowSafepoint, 0, "Paused 7.00 s (70%) reaching safepoints, with no evidence", 0, func(j *jvm) { j.Pauses.Count, j.Pauses.Sync = 25, new(7*sec) }},
		{record.HotThread, 100, "against a median of 0 for the rest of worker-*", 0, func(j *jvm) {
			j.Threads, j.ThreadPools = j.Threads[:2], []record.ThreadPool{{Name: "worker-*", Role: record.RoleApplication, Live: 16}}
			j.Threads[0].CPU, j.Threads[1].CPU = 9*sec, 4*sec
		}},
		{record.ExplicitGC, 0, "GC threads used 8.00 s of CPU, 98% of the JVM's, mostly for explicit collections", 0, func(j *jvm) {
			j.Threads[0].Role, j.Threads[0].CPU = record.RoleGC, 8*sec
			j.pauses(record.PauseGroup{GC: true, Cause: "System.gc()", Count: 300, Total: 9 * ms})
		}},
		{record.NonGCPauses, 50, "20 ThreadDump pauses, requested by monitor", 0, func(j *jvm) { j.pauses(record.PauseGroup{Operation: "ThreadDump", Count: 20, Total: 4 * ms}) }},
		{record.NonGCPauses, 50, "1 pause for heap dumps", 0, func(j *jvm) { j.pauses(record.PauseGroup{Operation: "HeapDumper", Count: 1, Total: 900 * ms}) }},
		{record.GCOverhead, 0, "Paused 3.00 s (30%) collecting garbage in 300 pauses", 0, func(j *jvm) { j.pauses(record.PauseGroup{GC: true, Count: 300, Total: 3 * sec}) }},
		{record.GCOverhead, 0, "Paused 3.00 s (30%)", 0, func(j *jvm) { j.Pauses, j.Collectors = nil, []record.Collector{{Count: 9, Total: 3 * sec}} }},
		{record.GCOverhead, 0, "GC threads used 8.00 s", 0, func(j *jvm) { j.Threads[0].Role, j.Threads[0].CPU = record.RoleGC, 8*sec }},
		{record.ExplicitGC, 50, "10 pauses for explicit collections (System.gc()), requested by monitor", 0, func(j *jvm) {
			j.pauses(record.PauseGroup{GC: true, Cause: "System.gc()", Count: 10, Total: 2 * sec})
		}},
		{record.Throttled, 0, "Throttled for 8.00 s (80%) by its CPU limit of 0.2 cores, including 2.70 s of the 3.00 s", 2, func(j *jvm) {
			j.all(120*ms, 8*sec, 0)
			j.pauses(record.PauseGroup{GC: true, Count: 30, Total: 3 * sec, Throttled: 2700 * ms})
			j.CPU.Throttled, j.CPU.LimitCores, j.Pauses.Throttled = new(8*sec), new(0.2), new(2700*ms)
		}},
		{record.CPUStarved, 0, "other processes used 3.0 cores", 3, func(j *jvm) { j.all(600*ms, 2*sec, 0) }},
		{record.HeapNearLimit, 0, "950 MiB of the 1.00 GiB heap", 0, func(j *jvm) { j.Heap.AfterGCBytes = new(int64(950 << 20)) }},
		{record.ClassGrowth, 0, "by 5,000", 0, func(j *jvm) { j.Classes.Loaded, j.Classes.Growing = 5000, 10*sec }},
	} {
		t.Run(string(c.kind), func(t *testing.T) {
			j := idle()
			c.plant(j)
			got := j.findings(c.neighbours)
			if len(got) != 1 || got[0].Kind != c.kind || record.Value(got[0].Thread).TID != c.tid || !strings.Contains(got[0].Text, c.text) {
				t.Errorf("got %+v\nwant only %q about tid %d", got, c.text, c.tid)
			}
		})
	}
}

func TestHealthyJVMs(t *testing.T) {
	for name, shape := range map[string]func(*jvm){
		"idle":                   func(*jvm) {},
		"evenly busy, CPUs full": func(j *jvm) { j.all(2400*ms, 7*sec, 1<<30) },
		"two workers flat out": func(j *jvm) {
			j.Threads = j.Threads[:2]
			j.all(10*sec, 0, 4<<30)
			j.Threads[0].AllocatedBytes = new(int64(5 << 30))
		},
		"little work, long waits":     func(j *jvm) { j.Threads[7].CPU, j.Threads[7].Wait = 500*ms, 6*sec },
		"a busy compiler":             func(j *jvm) { j.Threads[0].Role, j.Threads[0].CPU = record.RoleJIT, 9*sec },
		"ordinary collections":        func(j *jvm) { j.pauses(record.PauseGroup{GC: true, Count: 50, Total: 400 * ms}) },
		"a long concurrent cycle":     func(j *jvm) { j.Collectors = []record.Collector{{Kind: record.GCCycle, Count: 1, Total: 9 * sec}} },
		"one short System.gc()":       func(j *jvm) { j.pauses(record.PauseGroup{GC: true, Cause: "System.gc()", Count: 1, Total: 20 * ms}) },
		"one thread dump":             func(j *jvm) { j.pauses(record.PauseGroup{Operation: "ThreadDump", Count: 1, Total: ms}) },
		"housekeeping safepoints":     func(j *jvm) { j.pauses(record.PauseGroup{Operation: "Cleanup", Count: 10, Total: 2 * ms}) },
		"late only for want of a CPU": func(j *jvm) { j.late(7900 * ms) },
		"a burst of classes":          func(j *jvm) { j.Classes.Loaded, j.Classes.Growing = 9000, 2*sec },
		"classes that are unloaded":   func(j *jvm) { j.Classes = &record.Classes{Loaded: 9000, Unloaded: new(int64(8900)), Growing: 9 * sec} },
		"a pool that shuts down":      func(j *jvm) { j.ThreadPools = []record.ThreadPool{{Exited: 2000}} },
		"a full heap before GC":       func(j *jvm) { j.Heap.UsedBytes = j.Heap.MaxBytes },
		"too short to judge":          func(j *jvm) { j.Duration, j.Threads[0].CPU = 300*ms, 300*ms },
	} {
		j := idle()
		shape(j)
		if got := j.findings(0); got == nil || len(got) > 0 {
			t.Errorf("%s: %#v", name, got)
		}
	}
	crowded := idle()
	crowded.all(ms/2, 300*ms, 0)
	if got := crowded.findings(3.9); len(got) > 0 {
		t.Errorf("idle beside busy neighbours: %+v", got)
	}
}

func TestWorstFirst(t *testing.T) {
	j := idle()
	j.Threads[1].AllocatedBytes, j.Threads[2].CPU = new(int64(2<<30)), 9*sec
	j.late(0)
	var got []record.FindingKind
	for _, f := range j.findings(0) {
		got = append(got, f.Kind)
	}
	if want := []record.FindingKind{record.SlowSafepoint, record.HotThread, record.AllocatingThread}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNoRequesterIsBlamedForAMinority(t *testing.T) {
	j := idle()
	j.pauses(record.PauseGroup{Operation: "ThreadDump", Count: 20, Total: sec})
	j.Pauses.Groups[0].Requests = 9
	if got := j.findings(0); len(got) != 1 || got[0].Thread != nil || strings.Contains(got[0].Text, caller.Name+";") {
		t.Errorf("%+v", got)
	}
}
