package jvm

import (
	"slices"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

func TestJDKOutOfMemory(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{Flags: slices.Concat(harness.TinyFlags, []string{"-XX:MaxMetaspaceSize=16m"})})
		watch := jvm.Watch("-i", "100ms")
		want := map[record.ShortageKind]string{}
		provoke := func(kind record.ShortageKind, method, message string) {
			want[kind] = method + "-thread"
			check.Text(t, harness.Ask[string](jvm, "Deaths."+method, want[kind]), "OutOfMemoryError: "+message)
		}
		provoke(record.ShortOfHeap, "fillHeap", "Java heap space")
		provoke(record.ShortOfArraySize, "hugeArray", "Requested array size")
		if jdk.Version > 8 {
			provoke(record.ShortOfThreads, "hugeStack", "unable to create native thread")
		}
		provoke(record.ShortOfMetaspace, "fillMetaspace", "Metaspace")
		summary := watch.Stop().Summary(t, jvm.PID)

		check.Equal(t, "kinds", len(summary.OutOfMemory), len(want))
		for _, s := range summary.OutOfMemory {
			check.Equal(t, "thread of "+string(s.Kind), record.Value(s.Thread).Name, want[s.Kind])
		}
		check.Equal(t, "first finding", summary.Findings[0].Kind, record.OutOfMemory)
		check.Text(t, summary.Findings[0].Text, "Java heap space", "fillHeap-thread")
		check.NoFindings(t, summary, record.CodeCacheFull, record.Died, record.Stopped)
	})
}

func TestJDKCodeCacheFull(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{Flags: harness.SmallCodeCacheFlags})
		early := jvm.Watch("-i", "100ms")
		check.Equal(t, "stopped at first", check.Known(t, "code_cache", early.NextSample(jvm.PID).CodeCache).CompilerStopped, false)
		jvm.Call("Deaths.fillCodeCache")
		harness.Eventually(t, "the JVM's warning", func() bool {
			return strings.Contains(jvm.Stdout.String()+jvm.Stderr.String(), "CodeCache is full")
		})
		summary := early.Stop().Summary(t, jvm.PID)
		check.Finding(t, summary, record.CodeCacheFull, "has stopped")
		if record.Value(summary.CodeCache).FullCount == 0 {
			t.Error("the filling was not counted")
		}
		check.Finding(t, jvm.Watch().Stop().Summary(t, jvm.PID), record.CodeCacheFull, "has stopped")
	})
}
