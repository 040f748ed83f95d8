package diagnose

import (
	"slices"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/record"
)

const mib = 1 << 20

// collects plants 3 s of pauses for a cause.
func collects(cause string, more ...func(*record.PauseGroup)) func(*jvm) {
	return func(j *jvm) {
		g := record.PauseGroup{GC: true, Cause: cause, Count: 30, Total: 3 * sec}
		for _, change := range more {
			change(&g)
		}
		j.pauses(g)
	}
}

func full(g *record.PauseGroup) { g.FullCount, g.FullTotal = g.Count, g.Total }

func operation(name string) func(*jvm) {
	return func(j *jvm) { j.pauses(record.PauseGroup{Operation: name, Count: 30, Total: sec}) }
}

func buffers(pool record.BufferPool) func(*jvm) {
	pool.Name, pool.MaxBytes = record.DirectBuffers, new(int64(1000*mib))
	return func(j *jvm) { j.Buffers = []record.BufferPool{pool} }
}

func grows(from, to int64, collected bool) func(*jvm) {
	return func(j *jvm) {
		j.Heap.AfterGCBytes, j.Heap.Growth = new(to*mib), &record.Growth{FromBytes: from * mib, ToBytes: to * mib, Duration: 10 * sec, Collected: collected}
	}
}

// cgroup holds some of its 1,000 MiB, of which 100 came in the period if parts are given.
func cgroup(used int64, parts *record.GrowthParts) func(*jvm) {
	return func(j *jvm) {
		j.Memory = &record.ProcessMemory{ResidentBytes: used * mib, LimitBytes: new(int64(1000 * mib)), UnreclaimableBytes: new(used * mib)}
		if parts != nil {
			j.Memory.Growth = &record.Growth{FromBytes: (used - 100) * mib, ToBytes: used * mib, Duration: 10 * sec, Parts: parts}
		}
	}
}

func TestAdviceFollowsFromTheCause(t *testing.T) {
	type plants = []func(*jvm)
	young := func(j *jvm) { j.SinceStart.Uptime = new(15 * sec) }
	idleCollectors := func(j *jvm) { j.Collectors = []record.Collector{{Kind: record.GCYoung}} }
	nearlyFull := func(j *jvm) { j.Heap.RetainedBytes = new(int64(900 * mib)) }
	short := func(j *jvm) { j.all(600*ms, 2*sec, 0) }
	classes := func(j *jvm) { j.Classes.Loaded, j.Classes.Growing = 5000, 10*sec }
	justFilled := func(j *jvm) { j.Heap.AfterGCBytes, j.Heap.RetainedBytes = new(int64(900*mib)), new(int64(700*mib)) }
	heapLeak := plants{grows(500, 600, true), cgroup(800, &record.GrowthParts{HeapBytes: 100 * mib})}
	directLeak := plants{buffers(record.BufferPool{CapacityBytes: 300 * mib}), cgroup(800, &record.GrowthParts{DirectBytes: 90 * mib})}
	for name, c := range map[string]struct {
		plants     plants
		neighbours float64
		want       []string // of each finding: its severity and kind, and parts of its text
	}{
		"class histograms": {plants: plants{collects("Heap Inspection Initiated GC", full), operation("GC_HeapInspection")},
			want: []string{"warning non_gc_pauses|Paused 4.00 s|class histograms, requested by monitor; take fewer"}},
		"a heap dump":   {plants: plants{collects("Heap Dump Initiated GC", full)}, want: []string{"warning non_gc_pauses|heap dumps"}},
		"the JVM's own": {plants: plants{operation("Cleanup")}, want: []string{"warning non_gc_pauses|30 Cleanup pauses."}},
		"the JVM's own, among threads that queue for a CPU": {plants: plants{operation("Cleanup"), func(j *jvm) {
			j.Pauses.Groups[0].CPU, j.CPU.Total, j.CPU.Wait = ms, sec, 2*sec
		}}, want: []string{"note non_gc_pauses|30 Cleanup pauses."}},
		"the metaspace": {plants: plants{collects("Metadata GC Threshold", full), classes, func(j *jvm) {
			j.Heap.Pools = []record.HeapPool{{Name: "Metaspace", MaxBytes: new(int64(16 * mib))}}
		}}, want: []string{"warning gc_overhead|30 full collections|raise -XX:MaxMetaspaceSize from 16.0 MiB"}},
		"humongous arrays": {plants: plants{collects("G1 Humongous Allocation"), collects("", func(g *record.PauseGroup) { g.Total = sec })},
			want: []string{"warning gc_overhead|humongous|G1HeapRegionSize"}},
		"evacuation failures": {plants: plants{collects("G1 Evacuation Pause", func(g *record.PauseGroup) { g.EvacuationFailures = 7 })},
			want: []string{"warning gc_overhead|7 evacuation failures|raise -Xmx"}},
		"a JVM that can be profiled": {plants: plants{collects("G1 Evacuation Pause"), func(j *jvm) { j.Heap.AllocationProbes = true }},
			want: []string{"warning gc_overhead|allocate less; see what and where with jvmsight profile -e alloc -p PID."}},
		"one that cannot": {plants: plants{collects("G1 Evacuation Pause")}, want: []string{"warning gc_overhead|allocate less."}},
		"one long full collection": {plants: plants{collects("Ergonomics", func(g *record.PauseGroup) { g.Count = 1 }, full), func(j *jvm) { j.Duration = time.Hour }},
			want: []string{"warning gc_overhead|3.00 s in 1 full collection"}},
		"an unknown cause": {plants: plants{collects("WhiteBox Initiated Young GC")}, want: []string{"warning gc_overhead|for WhiteBox Initiated Young GC."}},
		"a slow log": {plants: plants{collects("Allocation Failure", func(g *record.PauseGroup) { g.Blocked, g.WriteWait = 2*sec, 2*sec })},
			want: []string{"warning gc_overhead|(2.00 s of it blocked on a write); the JVM writes its logs"}},
		"swapping": {plants: plants{collects("System.gc()", func(g *record.PauseGroup) { g.Blocked, g.FaultWait = 2*sec, 2*sec })},
			want: []string{"warning explicit_gc|blocked on page faults); keep the JVM out of swap"}},
		"a stop in a pause": {plants: plants{collects("Allocation Failure", func(g *record.PauseGroup) { g.Blocked = 2 * sec }), func(j *jvm) {
			j.Stopped = &record.Stop{By: "signal", Total: sec}
		}}, want: []string{"warning stopped|by a signal"}},
		"paused beside neighbours": {plants{short, collects("Allocation Failure", func(g *record.PauseGroup) { g.Total, g.CPU, g.Wait = 7300*ms, 3*sec, 4300*ms })}, 3,
			[]string{"critical gc_overhead|(73%)|4.30 s of it waiting for a CPU", "warning cpu_starved|made pauses 4.30 s longer"}},
		"paused by neighbours": {plants{short, collects("Allocation Failure", func(g *record.PauseGroup) { g.CPU, g.Wait = 200*ms, 2800*ms })}, 3,
			[]string{"warning cpu_starved|made pauses 2.80 s longer"}},

		"the JDK's System.gc()": {plants: plants{collects("System.gc()", full), buffers(record.BufferPool{LimitHits: new(int64(30))})},
			want: []string{"warning direct_memory|The JDK makes that call|MaxDirectMemorySize"}},
		"the JDK's cycles, and one of the program's": {plants: plants{collects("System.gc()", func(g *record.PauseGroup) { g.Count = 13 * 8 }),
			buffers(record.BufferPool{LimitHits: new(int64(12))})}, want: []string{"warning direct_memory|The JDK makes that call"}},
		"the program's cycles, and one of the JDK's": {plants: plants{collects("System.gc()", func(g *record.PauseGroup) { g.Count = 13 * 8 }),
			buffers(record.BufferPool{LimitHits: new(int64(1))})}, want: []string{"warning explicit_gc|remove the call", "warning direct_memory|waited 1 time"}},
		"the JDK's System.gc() on JDK 8": {plants: plants{collects("System.gc()", full), buffers(record.BufferPool{PeakBytes: 900 * mib})}, want: []string{"warning direct_memory|Most likely"}},
		"buffers that come and go on JDK 8": {plants: plants{collects("System.gc()", full), buffers(record.BufferPool{PeakBytes: 800 * mib, Falls: 2})},
			want: []string{"warning direct_memory|Most likely"}},
		"a steady buffer on JDK 8": {plants: plants{collects("System.gc()", full), buffers(record.BufferPool{PeakBytes: 800 * mib})}, want: []string{"warning explicit_gc"}},
		"the program's System.gc()": {plants: plants{collects("System.gc()", full), buffers(record.BufferPool{PeakBytes: 800 * mib, LimitHits: new(int64(0))})},
			want: []string{"warning explicit_gc|remove the call"}},
		"jcmd GC.run":       {plants: plants{collects("Diagnostic Command", full)}, want: []string{"warning explicit_gc|stop running jcmd"}},
		"buffers that stay": {plants: plants{buffers(record.BufferPool{CapacityBytes: 999 * mib, LowBytes: 990 * mib, LimitHits: new(int64(4))})}, want: []string{"critical direct_memory|memory --heap"}},

		"a leak":                {plants: plants{grows(500, 600, true)}, want: []string{"warning heap_growth|from 500 MiB to 600 MiB|about 42 seconds|memory --heap"}},
		"a leak that thrashes":  {plants: plants{grows(800, 950, true), collects("Allocation Failure", full)}, want: []string{"critical heap_growth|Paused 3.00 s"}},
		"a rise of old garbage": {plants: plants{grows(400, 600, false)}, want: []string{"note heap_growth|unless it is garbage"}},
		"a small rise":          {plants: plants{grows(50, 60, true)}},
		"a full heap":           {plants: plants{nearlyFull, collects("Allocation Failure", full)}, want: []string{"critical heap_near_limit|30 full collections"}},
		"and no collections":    {plants: plants{nearlyFull, idleCollectors}, want: []string{"warning heap_near_limit|none has run for 10.0 s"}},
		"a heap that filled and went quiet": {plants: plants{justFilled, func(j *jvm) { j.Heap.Uncollected = 7 * sec }},
			want: []string{"warning heap_near_limit|left 900 MiB|none has run for 7.00 s"}},
		"one that still collects":       {plants: plants{justFilled, func(j *jvm) { j.Heap.Uncollected = 3 * sec }}},
		"a full heap in a tight cgroup": {plants: plants{nearlyFull, cgroup(880, nil)}, want: []string{"warning heap_near_limit|raise the cgroup's memory limit and then -Xmx"}},
		"and an error": {plants: plants{grows(800, 990, true), collects("Allocation Failure", full), func(j *jvm) { j.OutOfMemory = []record.Shortage{{Kind: record.ShortOfHeap}} }},
			want: []string{"critical out_of_memory|grew from 800 MiB"}},
		"a heap that cannot be walked": {plants: plants{nearlyFull, func(j *jvm) { j.Heap.Pools = []record.HeapPool{{Name: "tenured"}} }}, want: []string{"warning heap_near_limit|; keep less"}},
		"a full ZGC heap":              {plants: plants{nearlyFull, func(j *jvm) { j.Heap.Pools = []record.HeapPool{{Name: "ZHeap"}} }}, want: []string{"warning heap_near_limit|memory --heap"}},
		"a full Parallel heap": {plants: plants{nearlyFull, func(j *jvm) { j.Heap.Pools = []record.HeapPool{{Name: "PS Eden Space"}, {Name: "PS Survivor Space"}} }},
			want: []string{"warning heap_near_limit|raise -Xmx."}},
		"stalls in a full heap": {plants: plants{nearlyFull, func(j *jvm) { j.Stalls = stallsOf("allocation", 50, sec) }}, want: []string{"warning allocation_stall|raise -Xmx"}},

		"buffers in a cgroup": {plants: directLeak, want: []string{"critical memory_limit|mostly in direct buffers|about 20 seconds|memory --heap -p PID"}},
		"and then the kill": {append(plants{short, func(j *jvm) { j.Exit = oomKill(1000, 1000) }}, directLeak...), 3,
			[]string{"critical died|mostly in direct buffers|memory --heap on its next run"}},
		"a native leak":                             {plants: plants{cgroup(600, &record.GrowthParts{NativeBytes: 80 * mib})}, want: []string{"warning memory_limit|mostly in native memory|profile -e native -p PID"}},
		"its beginning":                             {plants: plants{cgroup(300, &record.GrowthParts{NativeBytes: 80 * mib})}, want: []string{"note memory_limit|about 70 seconds"}},
		"a JVM that starts":                         {plants: plants{young, cgroup(300, &record.GrowthParts{NativeBytes: 80 * mib})}},
		"another process":                           {plants: plants{cgroup(950, &record.GrowthParts{OutsideBytes: 80 * mib})}, want: []string{"critical memory_limit|other processes"}},
		"a heap that warms up":                      {plants: plants{cgroup(800, &record.GrowthParts{HeapBytes: 100 * mib})}},
		"a leak in a heap that outgrows its cgroup": {plants: heapLeak, want: []string{"critical memory_limit|mostly in the Java heap|lower -Xmx|memory --heap"}},
		"and the kill, in a pause": {plants: append(plants{func(j *jvm) {
			j.Exit = oomKill(1000, 1000)
			j.pauses(record.PauseGroup{GC: true, Count: 1, Total: sec, Max: sec, Unfinished: true})
		}}, heapLeak...), want: []string{"critical died|mostly in the Java heap|lower -Xmx"}},
		"a tight cgroup": {plants: plants{cgroup(930, nil)}, want: []string{"warning memory_limit|93% of its limit"}},
		"a roomy cgroup": {plants: plants{cgroup(850, nil)}},

		"a batch job": {plants: plants{young, classes, func(j *jvm) { j.Threads[0].Name, j.Threads[0].Pool, j.Threads[0].CPU = "main", "main", 10*sec }},
			want: []string{"note hot_thread|main", "note class_growth|while an application starts"}},
	} {
		j := idle()
		for _, plant := range c.plants {
			plant(j)
		}
		matches := func(f record.Finding, want string) bool {
			parts := strings.Split(want, "|")
			lacks := func(part string) bool { return !strings.Contains(f.Text, part) }
			return parts[0] == string(f.Severity)+" "+string(f.Kind) && !slices.ContainsFunc(parts[1:], lacks) && lacks("DisableExplicitGC")
		}
		if got := j.findings(c.neighbours); !slices.EqualFunc(got, c.want, matches) {
			t.Errorf("%s:\ngot  %+v\nwant %q", name, got, c.want)
		}
	}
}
