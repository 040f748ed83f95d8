package jvm

import (
	"slices"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

func checkBuffers(t *testing.T, got []record.BufferPool, want map[string][]int64) {
	t.Helper()
	for _, name := range []string{record.DirectBuffers, record.MappedBuffers} {
		pool := record.BufferPoolNamed(got, name)
		if figures := []int64{pool.Count, pool.UsedBytes, pool.CapacityBytes}; pool.Name == "" || !slices.Equal(figures, want[name]) {
			t.Errorf("%s buffers: %+v, and the MXBean says %v", name, pool, want[name])
		}
	}
}

// The classes that count buffers are loaded after the attach, and a collection moves their counters.
func TestJDKBuffersEqualTheMXBeans(t *testing.T) {
	harness.EachCollector(t, func(t *testing.T, jdk harness.JDK, collector harness.Collector) {
		if !collector.Concurrent() && collector.Name != "G1" {
			return
		}
		jvm := jdk.Start(t, harness.Options{Flags: slices.Concat(collector.Flags, []string{"-Xmx64m", "-XX:MaxDirectMemorySize=8m", "-Dsun.nio.PageAlignDirectMemory=true"})})
		watch := jvm.Watch("-i", "100ms")
		jvm.Call("Pressure.keepDirect", 5, 100_000)
		jvm.Call("Pressure.keepMapped", 123_456)
		jvm.Call("Faults.collect", 1, 0)
		want := harness.Ask[map[string][]int64](jvm, "Pressure.buffers")
		got := watch.WholeSample(jvm.PID).Buffers
		checkBuffers(t, got, want)
		check.Equal(t, "limit", record.Value(record.BufferPoolNamed(got, record.DirectBuffers).MaxBytes), 8<<20)
		if !collector.Concurrent() {
			checkBuffers(t, jvm.Memory().Buffers, want)
		}

		jvm.Call("Pressure.keepDirect", 5, 1<<20)
		jvm.Call("Pressure.churnDirect", 500)
		summary := watch.Stop().Summary(t, jvm.PID)
		check.NoFindings(t, summary, record.ExplicitGC)
		if !collector.Concurrent() {
			check.Finding(t, summary, record.DirectMemory, "MaxDirectMemorySize")
		}
	})
}
