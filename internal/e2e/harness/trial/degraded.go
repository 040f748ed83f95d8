package trial

import (
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

// CheckUnavailable requires a reason for each of the capabilities, and a source or
// a reason for every other.
func CheckUnavailable(t *testing.T, tr *Trial, capabilities ...record.Capability) {
	t.Helper()
	jvm := tr.Records.JVM(t, tr.PID)
	t.Logf("sources %v, unavailable %v", jvm.Sources, jvm.Unavailable)
	for _, c := range capabilities {
		if jvm.Unavailable[c] == "" {
			t.Errorf("no reason is given for %s", c)
		}
	}
	for _, c := range record.Capabilities {
		if jvm.Sources[c] == "" && jvm.Unavailable[c] == "" {
			t.Errorf("%s has neither a source nor a reason", c)
		}
	}
}

// CheckCPUByTID is CheckThreadCPU for the exercised thread, whose name may be cut.
func CheckCPUByTID(t *testing.T, tr *Trial) {
	t.Helper()
	const name = "exercised-by-the-test"
	want := tr.After.Threads[name].CPU - tr.Before.Threads[name].CPU
	got := harness.ThreadWithTID(t, &tr.Summary.Period, harness.Ask[int](tr.JVM, "Crew.start", name))
	check.Near(t, "thread CPU", got.CPU, want, 0.001, 1e6)
	if got.Name != name && (!got.NameCut || got.Name != "java" && !strings.HasPrefix(name, got.Name)) {
		t.Errorf("%q is shown as %+v", name, got.ThreadRef)
	}
}

// CheckTotalsOnly requires what the JVM's counters give without any probe.
func CheckTotalsOnly(t *testing.T, tr *Trial) {
	t.Helper()
	CheckCPUByTID(t, tr)
	tr.CheckCollectorTotals(t)
	tr.CheckClassTotals(t)
	tr.CheckPauseTotals(t)
	check.Equal(t, "pause records", len(tr.Records.OfType(record.TypePause)), 0)
	CheckUnavailable(t, tr, record.CapPauses, record.CapPauseCauses, record.CapGC, record.CapClasses)
}
