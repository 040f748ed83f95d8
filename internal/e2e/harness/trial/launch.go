package trial

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

// CheckWholeLife records a launched JVM and compares it with its whole log.
func CheckWholeLife(t *testing.T, jdk harness.JDK, wrap ...string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "launch.jsonl")
	options := harness.LoggedOptions(jdk)
	options.Wrap = wrap
	jvm := harness.Launch(t, jdk, options, "record", "--events", "pause,gc,class", "-o", path)
	jvm.Call("Faults.collect", 3, 0)
	oracle := jvm.Snapshot()
	jvm.Send("Workload.exit", 7)
	check.Equal(t, "exit status", jvm.Finish().Code, 7)

	records := harness.ParseFile(t, path).Of(jvm.OwnPID)
	check.Stream(t, records)
	summary, loads, logged := records.Summary(t, jvm.OwnPID), records.OfType(record.TypeClassLoad), jvm.Log()
	if len(loads) == 0 {
		t.Fatal("no class was seen to load")
	}
	check.Equal(t, "first class", loads[0].(*record.Class).Name, "java.lang.Object")
	checkClassNames(t, withoutRewrites(loads), logged.Loaded())
	check.Equal(t, "classes loaded", record.Value(summary.Classes).Loaded, int64(len(loads)))
	check.Near(t, "pause count", record.Value(summary.Pauses).Count, int64(len(logged.Safepoints())), 0, 1)
	check.Equal(t, "ongoing_ns after the exit", record.Value(summary.Pauses).Ongoing, 0)
	check.Equal(t, "full collections", harness.CollectorCounts(summary.Collectors)["MarkSweepCompact"], oracle.Collectors["MarkSweepCompact"].Count)
	check.Equal(t, "heap maximum", record.Value(record.Value(summary.Heap).MaxBytes), oracle.MaxMemory)
	check.Equal(t, "collector", records.JVM(t, jvm.OwnPID).Collector, "Serial")
	check.Equal(t, "exit records", len(records.OfType(record.TypeExit)), 1)
}

// withoutRewrites drops the second load of each JFR event class. The JVM parses
// those again with added fields, and its MXBean counts both, but its log only one.
func withoutRewrites(loads harness.Records) harness.Records {
	seen := map[string]int{}
	return slices.DeleteFunc(slices.Clone(loads), func(r record.Record) bool {
		name := r.(*record.Class).Name
		seen[name]++
		return seen[name] == 2 && strings.HasPrefix(name, "jdk.internal.event.")
	})
}
