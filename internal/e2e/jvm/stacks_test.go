package jvm

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

// traceFrom spells the Java frames from a method on as Sampled.deep does. A stack trace leaves hidden classes out.
func traceFrom(frames []*record.Frame, method string) (trace []string) {
	for _, f := range frames[slices.IndexFunc(frames, func(f *record.Frame) bool { return f.Method == method }):] {
		hidden := strings.Contains(f.Method, "$$Lambda") || strings.HasPrefix(f.Method, "java.lang.invoke.") || strings.HasSuffix(f.Method, ".invokeImpl")
		if f.IsJava() && !hidden {
			trace = append(trace, fmt.Sprintf("%s %s:%d", f.Method, f.File, f.Line))
		}
	}
	return trace
}

func TestStacksEqualTheJVMsOwn(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{})
		var want []string
		records := jvm.Sample(func() {
			want = harness.Ask[[]string](jvm, "Sampled.deep", "deep", 1000, 150)
			jvm.Call("Sampled.deep", "too-deep", 2500, 50)
			jvm.Call("Sampled.deflate", "zip", 150)
			jvm.Call("Crew.burnInKernel", "reader", 100)
		})

		deep := records.Stacks("deep").Under("Crew.spin")
		deep.RequireFrom(t, 75, 0.97, harness.CrewRoot)
		for _, s := range deep.From(harness.CrewRoot) {
			got := traceFrom(s.Frames, "Sampled$Reflected.bottom")
			if len(want) < 1000 || !slices.Equal(got, want) {
				t.Fatalf("got %d frames: %q\nwant %d: %q", len(got), slices.Compact(got), len(want), slices.Compact(want))
			}
		}
		records.Stacks("too-deep").Under("Crew.spin").RequireFrom(t, 25, 0.9, record.StackCut.Method)
		records.Stacks("zip").Under("java.util.zip.Deflater.deflate").Under("deflate").RequireFrom(t, 60, 0.97, harness.CrewRoot)
		records.Stacks("reader").Under("java.io.FileInputStream.readBytes").Under("vfs_read").RequireFrom(t, 30, 0.97, harness.CrewRoot)
	})
}

func TestStacksOfJavacAreWhole(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{})
		records := jvm.Sample(func() { jvm.Call("Sampled.compile", "javac", harness.Testdata("Sampled.java"), t.TempDir(), 1500) })
		records.Stacks("javac").InJava().RequireFrom(t, 1200, 0.995, harness.CrewRoot)
		compiler := records.Stacks("C1 CompilerThread")
		check.Near(t, "the compiler's samples in its loop", int64(len(compiler.Under("CompileBroker::compiler_thread_loop"))), int64(max(len(compiler), 50)), 0.05, 0)
	})
}

func TestStacksThroughStubs(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{})
		records := jvm.Sample(func() {
			jvm.Call("Sampled.throwing", "thrower", 300)
			jvm.Call("Sampled.dispatching", "dispatcher", 300)
		})
		records.Stacks("thrower").InJava().RequireFrom(t, 200, 0.97, harness.CrewRoot)
		records.Stacks("dispatcher").InJava().RequireFrom(t, 200, 0.97, harness.CrewRoot)
	})
}

// Each class of Sampled.churn runs on a thread of its own name, so a stale name shows.
func TestFreedCodeIsNeverMisnamed(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{Flags: []string{"-XX:ReservedCodeCacheSize=8m", "-XX:+UseSerialGC", "-Xmx128m"}})
		records := jvm.Sample(func() {
			jvm.Call("Sampled.churn", 60, 10)
			jvm.Call("Sampled.compile", "javac", harness.Testdata("Sampled.java"), t.TempDir(), 1000)
		})
		if unloaded := jvm.Snapshot().ClassesUnloaded; unloaded < 50 {
			t.Fatalf("only %d classes were unloaded", unloaded)
		}
		named := 0
		for _, s := range records.Stacks("") {
			for _, f := range s.Frames {
				class, method, _ := strings.Cut(f.Method, ".")
				if strings.HasPrefix(class, "Sampled$Short") && method != "<init>" {
					check.Equal(t, "the class of a frame", class, s.Thread.Name)
					named++
				}
			}
		}
		if named < 50 {
			t.Errorf("only %d frames of those classes were named", named)
		}
		records.Stacks("javac").InJava().RequireFrom(t, 800, 0.99, harness.CrewRoot)
	})
}

func TestStacksUnderEachCollector(t *testing.T) {
	harness.EachCollector(t, func(t *testing.T, jdk harness.JDK, c harness.Collector) {
		jvm := jdk.Start(t, harness.Options{Flags: append([]string{"-Xmx64m", "-Xbatch"}, c.Flags...)})
		watch := jvm.Watch("--stack-rate", "999", "-i", "100ms")
		watch.Favour()
		jvm.Call("Sampled.litter", "litterer", 50) // The first cycles unload classes and free code before any is named.
		watch.WholeSample(jvm.PID)
		warm := len(watch.Records)
		jvm.Call("Sampled.litter", "litterer", 150)
		records := watch.Stop()[warm:]
		records.Stacks("litterer").InJava().RequireFrom(t, 100, 0.97, harness.CrewRoot)
		if c.Concurrent() { // The others may be done within a few samples.
			collecting := records.Stacks("").Where(func(s record.StackSample) bool { return s.Role == record.RoleGC })
			check.Near(t, "the collector's samples in its threads", int64(len(collecting.Under("thread_native_entry"))), int64(max(len(collecting), 10)), 0.1, 1)
		}
	})
}

func TestVirtualThreadsContinueThroughFrozenFrames(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		if jdk.Version < 21 {
			return
		}
		jvm := jdk.Start(t, harness.Options{Flags: []string{"-XX:+UseG1GC", "-Djdk.virtualThreadScheduler.parallelism=2"}})
		watch := jvm.Watch("--stack-rate", "999", "-i", "100ms")
		for range 2 { // jvmsight learns of the carriers, and then from their samples that there are frozen frames to copy.
			jvm.Call("Sampled.yielding", 4, 100)
			watch.WholeSample(jvm.PID)
		}
		warm := len(watch.Records)
		jvm.Call("Sampled.yielding", 4, 600)
		stacks := watch.Stop()[warm:].Stacks("ForkJoinPool").Under("Sampled.mix")
		const root = "jdk.internal.vm.Continuation.enter"
		stacks.RequireFrom(t, 100, 0.9, root)
		for _, s := range stacks.From(root) {
			depth := len(slices.DeleteFunc(slices.Clone(s.Frames), func(f *record.Frame) bool { return f.Method != "Sampled.descend" }))
			check.Equal(t, "frames of the recursion", depth, 41)
		}
	})
}
