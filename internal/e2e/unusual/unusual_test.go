package unusual

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/e2e/harness/trial"
	"jvmsight/internal/record"
)

func TestEachFigureIsRightOrUnavailable(t *testing.T) {
	harness.EachCollector(t, func(t *testing.T, jdk harness.JDK, collector harness.Collector) {
		tr := trial.RunExercise(t, jdk.Start(t, harness.LoggedOptions(jdk, collector.Flags...)))
		trial.CheckUnavailable(t, tr)
		jvm := tr.Records.JVM(t, tr.PID)
		check.Equal(t, "collector", jvm.Collector, collector.Family)
		trial.CheckCPUByTID(t, tr)
		tr.CheckClasses(t)
		check.Heap(t, &tr.Summary.Period, tr.After)
		if _, err := os.Stat(filepath.Join(jdk.Home, "lib", "zero")); err == nil {
			// Zero does not describe its threads, which the probes of pauses read.
			trial.CheckUnavailable(t, tr, record.CapPauses, record.CapGC, record.CapThreadNames, record.CapAllocation)
			check.Equal(t, "source of the pauses' totals", jvm.Sources[record.CapPauses], record.SourceMemory)
			check.Equal(t, "pause records", len(tr.Records.OfType(record.TypePause)), 0)
			tr.CheckPauseTotals(t)
			tr.CheckCollectorTotals(t)
			return
		}
		check.Equal(t, "unavailable capabilities", len(jvm.Unavailable), 0)
		tr.CheckPauses(t)
		if jdk.Version > 10 {
			tr.CheckCollections(t)
		} else {
			checkCollectionsWithoutGCInfo(t, tr)
		}
		checkCollectionsEndInTheirPauses(t, tr.Records)
	})
}

// The GcInfo of JDK 9 and 10 gives each pool the sizes of another.
func checkCollectionsWithoutGCInfo(t *testing.T, tr *trial.Trial) {
	t.Helper()
	tr.CheckCollectorTotals(t)
	counts := map[string]int64{}
	for _, gc := range harness.All[*record.GC](tr.Records) {
		counts[gc.Collector]++
		for _, pool := range gc.Pools {
			// Parallel's limits change with each collection.
			if want := tr.After.Pools[pool.Name].Max; want >= 0 && !strings.HasPrefix(pool.Name, "PS ") {
				check.Equal(t, "maximum of "+pool.Name, record.Value(pool.MaxBytes), want)
			}
		}
	}
	check.Counts(t, "gc records", counts, harness.CollectorCounts(tr.Summary.Collectors))
}

func checkCollectionsEndInTheirPauses(t *testing.T, records harness.Records) {
	t.Helper()
	ended := map[uint64]bool{}
	for _, r := range records {
		switch r := r.(type) {
		case *record.Pause:
			ended[r.ID] = true
		case *record.GC:
			if ended[r.PauseID] {
				t.Errorf("%s %d comes after its pause", r.Collector, r.ID)
			}
		}
	}
}

func TestHeapIsCountedRightOrRefused(t *testing.T) {
	harness.EachCollector(t, func(t *testing.T, jdk harness.JDK, collector harness.Collector) {
		if collector.Concurrent() {
			return
		}
		jvm := jdk.Start(t, harness.LoggedOptions(jdk, collector.Flags...))
		jvm.Call("Shop.stock", 2000)
		want := harness.ShopClasses(slices.Collect(maps.Values(jdk.ClassHistogram(t, jvm.PID))))
		result := harness.Run(t, "memory", "--heap", "--json", "-p", strconv.Itoa(jvm.PID))
		if result.Code == 1 && strings.Contains(result.Stderr, "this libjvm.so does not describe") {
			t.Log(result.Stderr)
			return
		}
		if diff := cmp.Diff(want, harness.ShopClasses(harness.MemoryOf(t, result).Histogram)); diff != "" || len(want) == 0 {
			t.Errorf("%d classes (-jcmd +ours):\n%s", len(want), diff)
		}
	})
}
