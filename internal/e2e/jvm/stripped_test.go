package jvm

import (
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/e2e/harness/trial"
	"jvmsight/internal/record"
)

func hasUSDT(t *testing.T, jdk harness.JDK) bool {
	t.Helper()
	return harness.LibraryOf(t, jdk).Section(".note.stapsdt") != nil
}

// checkCountedPauses requires a record of each pause in the log, with the log's times.
func checkCountedPauses(t *testing.T, tr *trial.Trial) {
	t.Helper()
	tr.CheckPauseTotals(t)
	pauses, logged := harness.All[*record.Pause](tr.Records), tr.Log.Safepoints()
	if len(pauses) != len(logged) {
		t.Fatalf("%d pause records and %d lost; the log has %d", len(pauses), tr.Summary.Lost, len(logged))
	}
	var off time.Duration
	for i, p := range pauses {
		off += (p.Duration - logged[i].Total).Abs() + (check.Known(t, "sync_ns", p.Sync) - logged[i].Sync).Abs()
	}
	t.Logf("%d pauses are %v from the log in all", len(pauses), off)
	check.Near(t, "distance from the log", off, 0, 0, tr.Summary.Pauses.Total/50+time.Duration(len(logged))*trial.PauseSlack())
}

// collectingPauses holds for Serial, where each collection that is asked for or needed has a pause.
func collectingPauses(tr *trial.Trial) (count int64) {
	for name, after := range tr.After.Collectors {
		count += after.Count - tr.Before.Collectors[name].Count
	}
	return count
}

func TestJDKStrippedLibrary(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		t.Run("bare", func(t *testing.T) {
			tr := trial.RunExercise(t, jdk.Start(t, harness.WithLibrary(t, jdk, harness.AlteredLibrary(t, jdk, harness.NoSymbols, harness.NoUSDT))))
			tr.CheckThreadCPU(t, "exercised-by-the-test")
			tr.CheckCollectorTotals(t)
			tr.CheckClassTotals(t)
			checkCountedPauses(t, tr)
			check.Equal(t, "pauses that collected", check.Known(t, "gc_count", tr.Summary.Pauses.GCCount), collectingPauses(tr))
			check.Heap(t, &tr.Summary.Period, tr.After)
			trial.CheckUnavailable(t, tr, record.CapPauseCauses, record.CapGC, record.CapClasses)
			check.Equal(t, "runtime", tr.Records.JVM(t, tr.PID).RuntimeName, harness.Ask[string](tr.JVM, "Identity.runtimeName"))
		})
		if !hasUSDT(t, jdk) {
			return
		}
		t.Run("usdt_only", func(t *testing.T) {
			tr := trial.RunExercise(t, jdk.Start(t, harness.WithLibrary(t, jdk, harness.AlteredLibrary(t, jdk, harness.NoSymbols))))
			tr.CheckThreadCPU(t, "exercised-by-the-test")
			tr.CheckPauses(t)
			tr.CheckCollections(t)
			tr.CheckClasses(t)
			trial.CheckUnavailable(t, tr)
		})
	})
}
