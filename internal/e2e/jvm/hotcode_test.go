package jvm

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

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
		// Inlined, the steps of a request would be one stretch of code of which the JVM records nothing.
		jvm := jdk.Start(t, harness.LockedDown(jdk, "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Checkout::*"))
		jvm.Favour()
		harness.PinToOneCPU(t, jvm.PID)
		jvm.Call("Checkout.serve", 16)
		summarise := func() *record.Summary {
			watch := jvm.Watch("--stack-rate", "199", "-i", "200ms")
			watch.Favour()
			for watched := time.Duration(0); watched < 1500*time.Millisecond; {
				watched += watch.NextSample(jvm.PID).Duration
			}
			return watch.Stop().Summary(t, jvm.PID)
		}
		busy := summarise()
		if samples := record.Value(busy.Stacks).Samples; samples < 20 {
			t.Fatalf("only %d samples", samples)
		}
		check.NoFindings(t, busy, record.HotCode, record.HotThread)

		jvm.Call("Checkout.poison")
		stuck := summarise()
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
	watch := jvm.Watch("-i", "250ms")
	watch.Favour()
	for ran := time.Duration(0); ran < time.Second; {
		ran += watch.NextSample(jvm.PID).CPU.Total
	}
	summary := watch.Stop().Summary(t, jvm.PID)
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
