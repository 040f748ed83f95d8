package jvm

import (
	"slices"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/e2e/harness/trial"
	"jvmsight/internal/record"
)

// Names that the kernel would cut, the first two inside a character.
const (
	earlyThread   = "注文処理-ワーカー-🚀-started-early"
	lateThread    = "обработчик-заказов-started-late"
	renamedThread = "café-worker-after-its-renaming"
	briefThread   = "one-shot-worker-that-soon-exits"
)

// TestJDKCollectors checks every figure that can depend on the collector, in one
// JVM for each.
func TestJDKCollectors(t *testing.T) {
	harness.EachCollector(t, func(t *testing.T, jdk harness.JDK, collector harness.Collector) {
		jvm := jdk.Start(t, harness.LoggedOptions(jdk, collector.Flags...))
		jvm.Call("Faults.retain", 4)
		tids := map[string]int{
			earlyThread:   harness.Ask[int](jvm, "Crew.burn", earlyThread, 20),
			renamedThread: harness.Ask[int](jvm, "Crew.start", "worker-before-its-renaming"),
		}
		var first *record.Sample
		var untouched, collected harness.Snapshot
		tr := trial.Run(t, jvm, func(watch *harness.Session) {
			first, untouched = watch.NextSample(jvm.PID), jvm.Snapshot()
			jvm.Call("Faults.collect", 1, 0)
			collected = jvm.Snapshot()
			if collector.Concurrent() {
				// A cycle's figures are read after it, and the next cycle overwrites them.
				harness.Await(watch, "the cycle", func(gc *record.GC) bool { return gc.Kind == record.GCCycle && gc.Cause == "System.gc()" })
			}

			jvm.Call("Crew.burn", earlyThread, 50)
			jvm.Call("Crew.allocate", earlyThread, 150, 200)
			tids[lateThread] = harness.Ask[int](jvm, "Crew.allocate", lateThread, 80, 4096)
			jvm.Call("Crew.allocate", "image-scaler-1", 30, 100_000)
			jvm.Call("Crew.allocate", "image-scaler-2", 20, 100_000)
			jvm.Call("Crew.rename", "worker-before-its-renaming", renamedThread)
			jvm.Call("Crew.burn", renamedThread, 5)
			tids[briefThread] = harness.Ask[int](jvm, "Crew.start", briefThread)
			jvm.Call("Crew.end", briefThread)
			jvm.Call("Plugins.define", "trial.Plugin", 50)
			jvm.Call("Plugins.drop")
			jvm.Call("Faults.threadDumps", 3, 0)
			if collector.Concurrent() {
				watch.WholeSample(jvm.PID) // A cycle that is seen late gets an interpolated share of what was allocated since the last reading.
			}
			jvm.Call("Faults.collect", 4, 0)
			if collector.Concurrent() {
				awaitCalm(watch, jvm.PID)
			}
		}, "--events", "pause,gc,class,thread", "-i", "200ms")

		checkIdentity(t, tr, collector)
		check.Heap(t, &first.Period, untouched)
		check.Heap(t, &tr.Summary.Period, tr.After)
		tr.CheckThreadCPU(t, earlyThread, lateThread, "image-scaler-1", "image-scaler-2", harness.GCRequester)
		tr.CheckPauses(t)
		tr.CheckCollections(t)
		tr.CheckClasses(t)
		checkKindsAndCauses(t, tr, collector)
		checkNamesAndRoles(t, tr, collector, tids)
		checkAllocation(t, tr, collected)
		check.Equal(t, "lost", tr.Summary.Lost, 0)
		if collector.Family == "ZGC" {
			checkShortPause(t, tr)
		}
	})
}

// awaitCalm waits for over a second without a pause or a busy collector. ZGC and
// Shenandoah go on starting cycles until they have forgotten a burst of allocation,
// and ZGC remembers the last second.
func awaitCalm(watch *harness.Session, pid int) {
	var calm time.Duration
	for sample := watch.WholeSample(pid); ; sample = watch.NextSample(pid) {
		calm += sample.Duration
		if record.Value(sample.Pauses).Count > 0 || sample.CPU.Roles.GC > sample.Duration/20 {
			calm = 0
		}
		if calm > 1100*time.Millisecond {
			return
		}
	}
}

func checkIdentity(t *testing.T, tr *trial.Trial, collector harness.Collector) {
	t.Helper()
	jvm := tr.Records.JVM(t, tr.PID)
	check.Equal(t, "name", jvm.Name, "Workload")
	check.Equal(t, "runtime", jvm.Runtime, "hotspot")
	check.Equal(t, "collector", jvm.Collector, collector.Family)
	if number, _, _ := strings.Cut(tr.After.Version, "-"); !strings.HasPrefix(jvm.Version, number) {
		t.Errorf("version: got %q, want %q", jvm.Version, tr.After.Version)
	}
	if len(jvm.Unavailable) > 0 {
		t.Errorf("unavailable: %v", jvm.Unavailable)
	}
}

func checkKindsAndCauses(t *testing.T, tr *trial.Trial, collector harness.Collector) {
	t.Helper()
	explicit, kinds := 0, map[record.GCKind]int{}
	for _, gc := range harness.All[*record.GC](tr.Records) {
		kinds[gc.Kind]++
		if gc.Cause == "System.gc()" && (gc.Kind == record.GCFull || gc.Kind == record.GCCycle) {
			explicit++
		}
		if gc.Kind != record.GCCyclePause && (gc.Cause == "" || gc.Cause == "No GC") {
			t.Errorf("%s %d has the cause %q", gc.Collector, gc.ID, gc.Cause)
		}
	}
	check.Equal(t, "collections caused by System.gc()", explicit, 5)
	want := []record.GCKind{record.GCYoung, record.GCFull}
	if collector.Concurrent() {
		want = []record.GCKind{record.GCCycle}
	}
	for _, kind := range want {
		if kinds[kind] == 0 {
			t.Errorf("no collection of kind %s among %v", kind, kinds)
		}
	}
}

func checkNamesAndRoles(t *testing.T, tr *trial.Trial, collector harness.Collector, tids map[string]int) {
	t.Helper()
	for name, tid := range tids {
		thread := harness.ThreadWithTID(t, &tr.Summary.Period, tid)
		check.Equal(t, "thread", thread.ThreadRef, record.ThreadRef{TID: tid, Name: name})
		check.Equal(t, "role of "+name, thread.Role, record.RoleApplication)
		check.Equal(t, "exit of "+name, thread.Exited, name == briefThread)
	}
	check.Equal(t, "role of main", harness.ThreadNamed(t, &tr.Summary.Period, "main").Role, record.RoleApplication)
	check.Equal(t, "threads in image-scaler-*", harness.PoolNamed(t, &tr.Summary.Period, "image-scaler-*").Threads, 2)
	check.Equal(t, "thread count", check.Known(t, "thread_count", tr.Summary.ThreadCount), tr.After.ThreadCount)
	// Of the threads that ran, only the JVM's own are unknown to ThreadMXBean.
	for _, thread := range tr.Summary.Threads {
		if _, java := tr.After.Threads[thread.Name]; !java && !thread.Exited && thread.Role == record.RoleApplication {
			t.Errorf("%q (tid %d) is not an application thread", thread.Name, thread.TID)
		}
	}
	// Serial collects on the VM thread.
	if roles := tr.Summary.CPU.Roles; roles.JIT <= 0 || roles.VM <= 0 || roles.GC <= 0 && collector.Family != "Serial" {
		t.Errorf("the JVM collected and compiled, but its roles are %+v", roles)
	}
}

// checkAllocation compares with getThreadAllocatedBytes. collected was taken just
// after a collection, and the trial ended with another.
func checkAllocation(t *testing.T, tr *trial.Trial, collected harness.Snapshot) {
	t.Helper()
	period := &tr.Summary.Period
	for _, name := range []string{earlyThread, lateThread, "image-scaler-1"} {
		check.Near(t, "thread allocation", record.Value(harness.ThreadNamed(t, period, name).AllocatedBytes), tr.Allocated(name), 0.02, 0)
	}
	check.Near(t, "pool allocation", record.Value(harness.PoolNamed(t, period, "image-scaler-*").AllocatedBytes),
		tr.Allocated("image-scaler-1")+tr.Allocated("image-scaler-2"), 0.02, 0)

	var all, sinceCollected, between int64
	for name, thread := range tr.After.Threads {
		all += tr.Allocated(name)
		sinceCollected += thread.Allocated - collected.Threads[name].Allocated
	}
	check.Near(t, "JVM allocation", record.Value(record.Value(period.Heap).AllocatedBytes), all, 0.02, 0)
	for _, gc := range harness.All[*record.GC](tr.Records) {
		if int64(gc.ID) > collected.Collectors[gc.Collector].Count {
			between += record.Value(gc.AllocatedBytes)
		}
	}
	check.Near(t, "allocation between collections", between, sinceCollected, 0.02, 0)
}

// checkShortPause compares the pauses under 1 ms with the log. It takes the median,
// as the VM thread can be preempted between its own clock and the probe.
func checkShortPause(t *testing.T, tr *trial.Trial) {
	t.Helper()
	type pair struct{ got, want time.Duration }
	var short []pair
	for _, p := range tr.LoggedPauses(t) {
		if p.Record.GC && p.Logged.Total < time.Millisecond {
			short = append(short, pair{p.Record.Duration, p.Logged.Total})
		}
	}
	if len(short) == 0 {
		if !harness.Slow() {
			t.Error("no GC pause was under 1 ms")
		}
		return
	}
	slices.SortFunc(short, func(a, b pair) int { return int((a.got - a.want).Abs() - (b.got - b.want).Abs()) })
	median := short[len(short)/2]
	check.Near(t, "ZGC pause under 1 ms", median.got, median.want, 0.02, trial.PauseSlack())
}

// G1 and CMS run no concurrent cycle in TestJDKCollectors.
func TestJDKConcurrentCycles(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		for _, collector := range jdk.Collectors() {
			if collector.Family != "G1" && collector.Family != "CMS" {
				continue
			}
			t.Run(collector.Name, func(t *testing.T) {
				jvm := jdk.Start(t, harness.LoggedOptions(jdk, slices.Concat(collector.Flags, []string{"-XX:+ExplicitGCInvokesConcurrent"})...))
				jvm.Call("Faults.retain", 16)
				tr := trial.Run(t, jvm, func(*harness.Session) { jvm.Call("Faults.collect", 3, 50) })
				tr.CheckPauses(t)
				tr.CheckCollections(t)
				for _, gc := range harness.All[*record.GC](tr.Records) {
					if gc.Kind == record.GCFull {
						t.Errorf("%s %d was concurrent, and is called full", gc.Collector, gc.ID)
					}
				}
			})
		}
	})
}
