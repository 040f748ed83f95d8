package jvm

import (
	"strconv"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

// The MXBeans say 0 until G1 has filled a region, so Runtime is the oracle.
func TestJDKFreshG1Heap(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{Flags: []string{"-XX:+UseG1GC", "-Xmx256m", "-Xms256m", "-XX:G1HeapRegionSize=32m", "-Xshare:off"}})
		before := harness.Ask[int64](jvm, "FreshHeap.used")
		stat := harness.Run(t, "stat", strconv.Itoa(jvm.PID), "--json", "--no-probes", "-d", "10ms")
		after := harness.Ask[int64](jvm, "FreshHeap.used")
		heap := record.Value(harness.Parse(t, stat.Stdout).Summary(t, jvm.PID).Heap)
		if used := check.Known(t, "heap.used_bytes", heap.UsedBytes); used == 0 || used < before || used > after {
			t.Errorf("%d bytes are in use; Runtime says %d before and %d after", used, before, after)
		}
	})
}
