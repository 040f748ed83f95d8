package jvm

import (
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/e2e/harness/trial"
)

func hasUSDT(t *testing.T, jdk harness.JDK) bool {
	t.Helper()
	return harness.LibraryOf(t, jdk).Section(".note.stapsdt") != nil
}

func TestJDKStrippedLibrary(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		t.Run("bare", func(t *testing.T) {
			tr := trial.RunExercise(t, jdk.Start(t, harness.WithLibrary(t, jdk, harness.AlteredLibrary(t, jdk, harness.NoSymbols, harness.NoUSDT))))
			trial.CheckTotalsOnly(t, tr)
			check.Heap(t, &tr.Summary.Period, tr.After)
		})
		if !hasUSDT(t, jdk) {
			return
		}
		t.Run("usdt_only", func(t *testing.T) {
			tr := trial.RunExercise(t, jdk.Start(t, harness.WithLibrary(t, jdk, harness.AlteredLibrary(t, jdk, harness.NoSymbols))))
			trial.CheckCPUByTID(t, tr)
			tr.CheckPauses(t)
			tr.CheckCollections(t)
			tr.CheckClasses(t)
			trial.CheckUnavailable(t, tr)
		})
	})
}
