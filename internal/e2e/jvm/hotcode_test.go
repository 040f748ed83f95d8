package jvm

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

// stuckPlace is where Checkout's workers are once they are poisoned.
func stuckPlace(t *testing.T) string {
	before, _, _ := strings.Cut(harness.FileText(t, harness.Testdata("Checkout.java")), "// stuck")
	return fmt.Sprintf("Checkout.isValid (Checkout.java:%d)", strings.Count(before, "\n")+1)
}

func TestHotCode(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.LockedDown(jdk))
		jvm.Favour()
		harness.PinToOneCPU(t, jvm.PID)
		jvm.Call("Checkout.serve", 16)
		busy := jvm.Watch("--stack-rate", "199", "-d", "1.6s").End().Summary(t, jvm.PID)
		if check.Known(t, "stacks", busy.Stacks).Samples < 20 {
			t.Fatalf("only %d samples", busy.Stacks.Samples)
		}
		check.NoFindings(t, busy, record.HotCode, record.HotThread)

		jvm.Call("Checkout.poison")
		stuck := jvm.Watch("--stack-rate", "199", "-d", "1.6s").End().Summary(t, jvm.PID)
		found := check.Finding(t, stuck, record.HotCode, stuckPlace(t), "threads of exec-*", "java.util.regex.Pattern", fmt.Sprint("jvmsight profile -p ", jvm.PID))
		check.Equal(t, "severity", found.Severity, record.Warning)
		check.NoFindings(t, stuck, record.HotThread)
	})
}

func TestHotThreadSaysWhereAlsoInAReport(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	jvm := jdk.Start(t, harness.LockedDown(jdk))
	jvm.Favour()
	jvm.Call("Checkout.poison")
	tid := harness.Ask[map[string]int](jvm, "Checkout.serve", 1)["exec-0"]
	watch := jvm.Watch("-d", "1s")
	summary := watch.End().Summary(t, jvm.PID)
	check.Blame(t, summary, record.HotThread, tid, "exec-0", stuckPlace(t), "java.util.regex.Pattern")

	// Without its summary, a recording is summed again from its samples.
	before, _, _ := strings.Cut(watch.Stdout.All(), `{"type":"summary"`)
	path := filepath.Join(t.TempDir(), "cut.jsonl")
	harness.Must(t, os.WriteFile(path, []byte(before), 0o600))
	report := harness.Run(t, "report", path)
	check.Text(t, report.Stderr, "no summary")
	check.Text(t, report.Stdout, check.Finding(t, summary, record.HotThread).Text, fmt.Sprintf("METHOD (%d samples", summary.Stacks.Samples))
}

// Only with DebugNonSafepoints does the compiler describe a loop that has no safepoint in it.
func TestSlowSafepointNamesTheInlinedLoop(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.LockedDown(jdk, "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"))
		jvm.Call("Checkout.closeBooks", 100)
		watch := jvm.Watch("--stack-rate", "199")
		watch.Favour()
		jvm.Favour()
		jvm.Call("Faults.collectDuringLoop", 6)
		check.Finding(t, watch.Stop().Summary(t, jvm.PID), record.SlowSafepoint, "in Checkout.close to reach", "were under Ledger.sum (Ledger.java:")
	})
}
