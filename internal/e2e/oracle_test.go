package e2e

import (
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
)

// pauseSlack is allowed for each pause, beside 2% of its length. An emulated
// machine takes far longer over a probe, and over the JVM's write to its log.
func pauseSlack() time.Duration {
	if harness.Slow() {
		return 5 * time.Millisecond
	}
	return 30 * time.Microsecond
}

// checkThreadCPU compares parked threads with ThreadMXBean.
func (tr *trial) checkThreadCPU(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		want := tr.after.Threads[name].CPU - tr.before.Threads[name].CPU
		checkNear(t, "thread CPU", threadNamed(t, &tr.summary.Period, name).CPU, want, 0.001, time.Millisecond)
	}
}

// allocated is what a thread allocated in the trial, by ThreadMXBean.
func (tr *trial) allocated(name string) int64 {
	return tr.after.Threads[name].Allocated - tr.before.Threads[name].Allocated
}

// checkPauseTotals compares the summary with the safepoint log.
func (tr *trial) checkPauseTotals(t *testing.T) {
	t.Helper()
	checkPauseTotals(t, known(t, "pauses", tr.summary.Pauses), tr.log.Safepoints())
}

func checkPauseTotals(t *testing.T, got record.Pauses, logged []harness.Safepoint) {
	t.Helper()
	if len(logged) == 0 {
		t.Fatal("the JVM logged no safepoint")
	}
	var total, sync time.Duration
	for _, s := range logged {
		total, sync = total+s.Total, sync+s.Sync
	}
	slack := time.Duration(len(logged)) * pauseSlack()
	checkNear(t, "pause count", got.Count, int64(len(logged)), 0, 1)
	checkNear(t, "pause total", got.Total, total, 0.02, slack)
	if got.Sync != nil {
		checkNear(t, "time to safepoint", *got.Sync, sync, 0, total/50+slack)
	}
}

// pauses returns the pause records in the order of the log.
func (tr *trial) pauses() []*record.Pause {
	pauses := harness.All[*record.Pause](tr.records)
	slices.SortFunc(pauses, func(a, b *record.Pause) int { return int(a.ID) - int(b.ID) })
	return pauses
}

// checkPauses also requires a record of each pause, with its operation.
func (tr *trial) checkPauses(t *testing.T) {
	t.Helper()
	tr.checkPauseTotals(t)
	pauses, logged := tr.pauses(), tr.log.Safepoints()
	var total time.Duration
	for _, p := range pauses {
		total += p.Duration
	}
	checkEqual(t, "pause records", int64(len(pauses)), record.Value(tr.summary.Pauses).Count)
	checkEqual(t, "sum of the pause records", total, record.Value(tr.summary.Pauses).Total)
	if len(pauses) != len(logged) {
		return
	}
	for i, p := range pauses {
		if want := logged[i].Operation; want != "" {
			checkEqual(t, "operation", p.Operation, want)
		}
		if p.Operation == "ThreadDump" && p.GC {
			t.Error("a thread dump is marked as GC")
		}
	}
}

// checkCollectorTotals compares counts with each GarbageCollectorMXBean.
func (tr *trial) checkCollectorTotals(t *testing.T) {
	t.Helper()
	during, sinceStart := map[string]int64{}, map[string]int64{}
	for name, after := range tr.after.Collectors {
		if sinceStart[name] = after.Count; after.Count > tr.before.Collectors[name].Count {
			during[name] = after.Count - tr.before.Collectors[name].Count
		}
	}
	if len(during) == 0 {
		t.Fatal("the JVM never collected")
	}
	t.Logf("collections: %v", during)
	checkCounts(t, "collections", collectorCounts(tr.summary.Collectors), during)
	checkCounts(t, "collections since start", collectorCounts(tr.summary.SinceStart.Collectors), sinceStart)
}

func collectorCounts(collectors []record.Collector) map[string]int64 {
	counts := map[string]int64{}
	for _, c := range collectors {
		counts[c.Name] += c.Count
	}
	return counts
}

// checkCounts takes an absent key for a count of 0.
func checkCounts(t *testing.T, figure string, got, want map[string]int64) {
	t.Helper()
	excess := map[string]int64{}
	for name, n := range got {
		excess[name] += n
	}
	for name, n := range want {
		excess[name] -= n
	}
	reported := 0
	for name, n := range excess {
		if n != 0 && reported < 8 {
			t.Errorf("%s of %q: got %d, oracle %d", figure, name, got[name], want[name])
			reported++
		}
	}
}

// checkCollections also requires a record of each collection, and compares each
// collector's last with GcInfo.
func (tr *trial) checkCollections(t *testing.T) {
	t.Helper()
	tr.checkCollectorTotals(t)
	pauses := map[uint64]*record.Pause{}
	for _, p := range harness.All[*record.Pause](tr.records) {
		pauses[p.ID] = p
	}
	counts, last := map[string]int64{}, map[string]*record.GC{}
	for _, gc := range harness.All[*record.GC](tr.records) {
		counts[gc.Collector]++
		last[gc.Collector] = gc
		if gc.Kind == record.GCCyclePause && gc.AllocatedBytes != nil {
			t.Errorf("%s %d is a pause of a cycle and has allocated_bytes", gc.Collector, gc.ID)
		}
		if p := pauses[gc.PauseID]; gc.Kind != record.GCCycle && (p == nil || !p.GC) {
			t.Errorf("%s %d (%s) names pause %d, which is no GC pause: %+v", gc.Collector, gc.ID, gc.Kind, gc.PauseID, p)
		}
	}
	checkCounts(t, "gc records", counts, collectorCounts(tr.summary.Collectors))
	for name, gc := range last {
		checkGCInfo(t, gc, tr.after.Collectors[name])
	}
}

func checkGCInfo(t *testing.T, gc *record.GC, info harness.CollectorUsage) {
	t.Helper()
	type sizes struct{ Before, After, Committed, Max int64 }
	got, want := map[string]sizes{}, map[string]sizes{}
	for _, p := range gc.Pools {
		got[p.Name] = sizes{p.BeforeBytes, p.AfterBytes, p.CommittedBytes, orUndefined(p.MaxBytes)}
	}
	for name, after := range info.After {
		// The JVM leaves all zero the pools of a collection that it does not measure.
		usage := sizes{info.Before[name].Used, after.Used, after.Committed, after.Max}
		if _, listed := got[name]; listed || usage.Before+usage.After+usage.Committed > 0 {
			want[name] = usage
		}
	}
	checkEqual(t, "id of the last "+gc.Collector, int64(gc.ID), info.LastID)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("pools of the last %s (-GcInfo +got):\n%s", gc.Collector, diff)
	}
}

func orUndefined(size *int64) int64 {
	if size == nil {
		return -1
	}
	return *size
}

// checkClassTotals compares counts with the class log and ClassLoadingMXBean.
func (tr *trial) checkClassTotals(t *testing.T) {
	t.Helper()
	classes, since := known(t, "classes", tr.summary.Classes), tr.summary.SinceStart
	checkNear(t, "classes loaded", classes.Loaded, int64(len(tr.log.Loaded())), 0, 0)
	checkNear(t, "classes unloaded", known(t, "classes.unloaded", classes.Unloaded), int64(len(tr.log.Unloaded())), 0, 0)
	if since.ClassesLoaded != nil {
		checkEqual(t, "classes loaded since start", *since.ClassesLoaded, tr.after.ClassesLoaded)
		checkEqual(t, "classes unloaded since start", record.Value(since.ClassesUnloaded), tr.after.ClassesUnloaded)
		checkEqual(t, "current classes", record.Value(classes.Current), tr.after.ClassesLoaded-tr.after.ClassesUnloaded)
	}
}

// checkClasses also compares the names.
func (tr *trial) checkClasses(t *testing.T) {
	t.Helper()
	tr.checkClassTotals(t)
	checkClassNames(t, tr.records.OfType(record.TypeClassLoad), tr.log.Loaded())
	checkClassNames(t, tr.records.OfType(record.TypeClassUnload), tr.log.Unloaded())
}

// hiddenSuffix is the address or hash that the log appends to a generated class.
var hiddenSuffix = regexp.MustCompile(`/(0x[0-9a-f]+|\d+)$`)

func checkClassNames(t *testing.T, events harness.Records, logged []string) {
	t.Helper()
	got, want := map[string]int64{}, map[string]int64{}
	for _, class := range harness.All[*record.Class](events) {
		got[hiddenSuffix.ReplaceAllString(class.Name, "")]++
	}
	for _, name := range logged {
		want[hiddenSuffix.ReplaceAllString(name, "")]++
	}
	checkCounts(t, "class events", got, want)
}

// checkHeap compares a period's heap with the MXBeans of a JVM that has been idle
// since. Asking allocates, and may take a buffer or a region, hence the slack.
func checkHeap(t *testing.T, p *record.Period, oracle harness.Snapshot) {
	t.Helper()
	heap := known(t, "heap", p.Heap)
	var used int64
	var got, want []string
	for name, pool := range oracle.Pools {
		if pool.Heap {
			used, want = used+pool.Used, append(want, name)
		}
	}
	for _, pool := range heap.Pools {
		if pool.Type == record.PoolHeap {
			got = append(got, pool.Name)
		} else if bean, ok := oracle.Pools[pool.Name]; !ok || bean.Heap {
			t.Errorf("the JVM has no non-heap pool %q", pool.Name)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("heap pools: got %q, want %q", got, want)
	}
	checkNear(t, "heap maximum", known(t, "heap.max_bytes", heap.MaxBytes), oracle.MaxMemory, 0, 0)
	checkNear(t, "heap used", known(t, "heap.used_bytes", heap.UsedBytes), used, 0, 2<<20)
	checkNear(t, "heap committed", known(t, "heap.committed_bytes", heap.CommittedBytes), oracle.HeapCommitted, 0, 2<<20)
}
