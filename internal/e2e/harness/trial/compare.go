package trial

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

// PauseSlack is allowed for each pause, beside 2% of its length. An emulated
// machine takes far longer over a probe, and over the JVM's write to its log.
func PauseSlack() time.Duration {
	if harness.Slow() {
		return 5 * time.Millisecond
	}
	return 30 * time.Microsecond
}

// CheckThreadCPU compares parked threads with ThreadMXBean.
func (tr *Trial) CheckThreadCPU(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		want := tr.After.Threads[name].CPU - tr.Before.Threads[name].CPU
		if want <= 0 {
			t.Errorf("ThreadMXBean has no CPU time of %q in the trial", name)
		}
		check.Near(t, "thread CPU", harness.ThreadNamed(t, &tr.Summary.Period, name).CPU, want, 0.001, time.Millisecond)
	}
}

// Allocated is what a thread allocated in the trial, by ThreadMXBean.
func (tr *Trial) Allocated(name string) int64 {
	return tr.After.Threads[name].Allocated - tr.Before.Threads[name].Allocated
}

// CheckPauseTotals compares the summary with the safepoint log.
func (tr *Trial) CheckPauseTotals(t *testing.T) {
	t.Helper()
	got, logged := check.Known(t, "pauses", tr.Summary.Pauses), tr.Log.Safepoints()
	if len(logged) == 0 {
		t.Fatal("the JVM logged no safepoint")
	}
	var total, sync time.Duration
	for _, s := range logged {
		total, sync = total+s.Total, sync+s.Sync
	}
	slack := time.Duration(len(logged)) * PauseSlack()
	check.Near(t, "pause count", got.Count, int64(len(logged)), 0, 1)
	check.Near(t, "pause total", got.Total, total, 0.02, slack)
	// Early updates of JDK 17 log the cleanup as a part of the time to safepoint.
	if strings.HasPrefix(tr.After.Version, "17.") && !strings.Contains(string(tr.Log), "Cleanup: ") {
		sync = min(sync, record.Value(got.Sync))
	}
	check.Near(t, "time to safepoint", check.Known(t, "sync_ns", got.Sync), sync, 0, total/50+slack)
}

// CheckCollectorTotals compares counts with each GarbageCollectorMXBean.
func (tr *Trial) CheckCollectorTotals(t *testing.T) {
	t.Helper()
	during, sinceStart := map[string]int64{}, map[string]int64{}
	for name, after := range tr.After.Collectors {
		sinceStart[name] = after.Count
		if after.Count > tr.Before.Collectors[name].Count {
			during[name] = after.Count - tr.Before.Collectors[name].Count
		}
	}
	if len(during) == 0 {
		t.Fatal("the JVM never collected")
	}
	t.Logf("collections: %v", during)
	check.Counts(t, "collections", harness.CollectorCounts(tr.Summary.Collectors), during)
	check.Counts(t, "collections since start", harness.CollectorCounts(tr.Summary.SinceStart.Collectors), sinceStart)
}

// CheckCollections also requires a record of each collection, and compares each
// collector's last with GcInfo.
func (tr *Trial) CheckCollections(t *testing.T) {
	t.Helper()
	tr.CheckCollectorTotals(t)
	pauses := map[uint64]*record.Pause{}
	for _, p := range harness.All[*record.Pause](tr.Records) {
		pauses[p.ID] = p
	}
	counts, last := map[string]int64{}, map[string]*record.GC{}
	for _, gc := range harness.All[*record.GC](tr.Records) {
		counts[gc.Collector]++
		last[gc.Collector] = gc
		if gc.Kind == record.GCCyclePause && gc.AllocatedBytes != nil {
			t.Errorf("%s %d is a pause of a cycle and has allocated_bytes", gc.Collector, gc.ID)
		}
		if p := pauses[gc.PauseID]; gc.Kind != record.GCCycle && (p == nil || !p.GC) {
			t.Errorf("%s %d (%s) names pause %d, which is no GC pause: %+v", gc.Collector, gc.ID, gc.Kind, gc.PauseID, p)
		}
	}
	check.Counts(t, "gc records", counts, harness.CollectorCounts(tr.Summary.Collectors))
	for name, gc := range last {
		checkGCInfo(t, gc, tr.After.Collectors[name])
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
	check.Equal(t, "id of the last "+gc.Collector, int64(gc.ID), info.LastID)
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

// CheckClassTotals compares counts with the class log and ClassLoadingMXBean.
func (tr *Trial) CheckClassTotals(t *testing.T) {
	t.Helper()
	classes, since := check.Known(t, "classes", tr.Summary.Classes), tr.Summary.SinceStart
	check.Near(t, "classes loaded", classes.Loaded, int64(len(tr.Log.Loaded())), 0, 0)
	check.Near(t, "classes unloaded", check.Known(t, "classes.unloaded", classes.Unloaded), int64(len(tr.Log.Unloaded())), 0, 0)
	if since.ClassesLoaded != nil || !tr.JVM.HasFlag("-XX:-UsePerfData") {
		check.Equal(t, "classes loaded since start", check.Known(t, "since_start.classes_loaded", since.ClassesLoaded), tr.After.ClassesLoaded)
		check.Equal(t, "classes unloaded since start", record.Value(since.ClassesUnloaded), tr.After.ClassesUnloaded)
		check.Equal(t, "current classes", record.Value(classes.Current), tr.After.ClassesLoaded-tr.After.ClassesUnloaded)
	}
}

// CheckClasses also compares the names.
func (tr *Trial) CheckClasses(t *testing.T) {
	t.Helper()
	tr.CheckClassTotals(t)
	checkClassNames(t, tr.Records.OfType(record.TypeClassLoad), tr.Log.Loaded())
	checkClassNames(t, tr.Records.OfType(record.TypeClassUnload), tr.Log.Unloaded())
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
	check.Counts(t, "class events", got, want)
}
