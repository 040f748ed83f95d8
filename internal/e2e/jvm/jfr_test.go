package jvm

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/jfrtool"
)

func TestJDKReadsOurJFRAndFindsItsOwnCounts(t *testing.T) {
	jfrtool.EachReader(t, func(t *testing.T, jdk jfrtool.Reader) {
		jvm := jdk.Start(t, harness.Options{Flags: []string{"-Xmx64m", "-XX:+UseParallelGC"}, Log: true})
		jvm.Favour()
		jvm.Snapshot() // loads what it needs
		before, logBefore := jvm.Snapshot(), jvm.Log()
		recorder, path := jfrtool.Start(t, jvm, "--events", "all", "-i", "200ms")
		dumper := harness.Ask[int](jvm, "Faults.threadDumps", 7, 0)
		jvm.Call("Plugins.define", "Plugin", 20)
		jvm.Call("Plugins.drop")
		jvm.Call("Faults.churn", "short-lived-", 5, 2000)
		allocator := harness.Ask[int](jvm, "Faults.thrash", 400)
		jvm.Call("Faults.collect", 3, 0)
		after := jvm.Snapshot()
		jfrtool.Stop(t, recorder)
		log := jvm.Log().Since(logBefore)

		events, counts := jdk.Print(path), map[string]int{}
		for name, list := range events {
			counts[name] = len(list)
		}
		if summary, api := jdk.Summary(path), jdk.RecordingFile(path); !maps.Equal(counts, summary) || !maps.Equal(counts, api) {
			t.Errorf("the tools disagree:\nprint %v\nsummary %v\nRecordingFile %v", counts, summary, api)
		}
		expect := func(event string, want int, match func(jfrtool.Event) bool) {
			t.Helper()
			if got := jfrtool.Count(events[event], match); got != want || want == 0 {
				t.Errorf("%d matching %s of %d, want %d", got, event, len(events[event]), want)
			}
		}
		each := func(jfrtool.Event) bool { return true }
		collections := 0
		for name, bean := range map[string]string{"ParallelScavenge": "PS Scavenge", "ParallelOld": "PS MarkSweep"} {
			n := int(after.Collectors[bean].Count - before.Collectors[bean].Count)
			expect("jdk.GarbageCollection", n, func(e jfrtool.Event) bool { return e.Name == name })
			collections += n
		}
		expect("jdk.GCPhasePause", collections, each)
		expect("jdk.GCHeapSummary", 2*collections, each)
		expect("jdk.ExecuteVMOperation", 7, func(e jfrtool.Event) bool { return e.Operation == "ThreadDump" && e.Caller.OSThreadID == dumper })
		expect("jvmsight.Pause", 7, func(e jfrtool.Event) bool {
			return e.Operation == "ThreadDump" && e.RequestedBy.OSName == harness.DumpRequester
		})
		expect("jdk.ClassLoad", int(after.ClassesLoaded-before.ClassesLoaded), each)
		checkJFRClasses(t, events["jdk.ClassLoad"], log.Loaded())
		expect("jdk.ClassUnload", 20, func(e jfrtool.Event) bool { return strings.HasPrefix(e.UnloadedClass.Name, "Plugin") })
		expect("jdk.ThreadEnd", 5, func(e jfrtool.Event) bool { return strings.HasPrefix(e.Thread.OSName, "short-lived-") })
		expect("jdk.ThreadStart", 5, func(e jfrtool.Event) bool { return strings.HasPrefix(e.Thread.OSName, "short-lived-") })
		expect("jdk.JVMInformation", counts["jvmsight.Header"], func(e jfrtool.Event) bool { return e.PID == jvm.PID && e.JavaArguments == "Workload" })

		// The JVM's periodic cleanup can fall just outside the recording.
		worked := slices.DeleteFunc(log.Safepoints(), func(s harness.Safepoint) bool { return s.Operation == "Cleanup" })
		expect("jvmsight.Pause", len(worked), func(e jfrtool.Event) bool { return e.Operation != "Cleanup" })
		expect("jdk.SafepointBegin", counts["jvmsight.Pause"], each)
		expect("jdk.SafepointEnd", counts["jvmsight.Pause"], each)
		for _, event := range []string{"jdk.CPULoad", "jdk.Compilation"} {
			if counts[event] == 0 {
				t.Errorf("no %s", event)
			}
		}
		if jfrtool.Count(events["jdk.ThreadAllocationStatistics"], func(e jfrtool.Event) bool { return e.Thread.OSThreadID == allocator && e.Allocated > 16<<20 }) == 0 {
			t.Error("the thread that filled the heap allocated little")
		}
		checkLastJFRHeap(t, events["jdk.GCHeapSummary"], after)
		checkJFRFields(t, jdk, path)
		if jdk.Version >= 21 {
			checkJFRViews(t, jdk, path, collections)
		}
	})
}

// checkJFRClasses compares names only: the JVM counts a JFR event class twice,
// since it rewrites it, and logs it once.
func checkJFRClasses(t *testing.T, loads []jfrtool.Event, logged []string) {
	var recorded []string
	for _, e := range loads {
		recorded = append(recorded, e.LoadedClass.Name)
		if class := e.LoadedClass; strings.HasPrefix(class.Name, "java/util/concurrent/") && class.Package.Module.Name != "java.base" {
			t.Errorf("%+v is not in java.base", class)
		}
	}
	for i, name := range logged {
		logged[i] = strings.ReplaceAll(name, ".", "/")
	}
	slices.Sort(recorded)
	slices.Sort(logged)
	if diff := cmp.Diff(slices.Compact(logged), slices.Compact(recorded)); diff != "" || len(logged) < 20 {
		t.Errorf("%d classes (-logged +recorded):\n%s", len(logged), diff)
	}
}

func checkLastJFRHeap(t *testing.T, summaries []jfrtool.Event, oracle harness.Snapshot) {
	var want int64
	for name, pool := range oracle.Collectors["PS MarkSweep"].After {
		if oracle.Pools[name].Heap {
			want += pool.Used
		}
	}
	if n := len(summaries); n == 0 || summaries[n-1].When != "After GC" || summaries[n-1].HeapUsed != want {
		t.Errorf("the last of %d heap summaries does not have GcInfo's %d bytes", n, want)
	}
}

// checkJFRFields requires our fields to be the JDK's. A JDK may lack an event or
// a field that another one has.
func checkJFRFields(t *testing.T, jdk jfrtool.Reader, path string) {
	ours, theirs := jdk.Fields(path), jdk.Fields()
	if len(ours) < 20 {
		t.Errorf("only %d event types", len(ours))
	}
	for event, fields := range ours {
		for _, field := range fields {
			notInAll := event == "jdk.SafepointCleanup" || event == "jdk.GarbageCollection" && field == "Thread eventThread"
			if !slices.Contains(theirs[event], field) && !notInAll {
				t.Errorf("the JDK's %s has no %q, only %q", event, field, theirs[event])
			}
		}
	}
}

func checkJFRViews(t *testing.T, jdk jfrtool.Reader, path string, collections int) {
	for _, c := range []struct {
		view, line string
		count      int
	}{
		// From JDK 26 the view has the collector's name in place of the generation.
		{"gc", `((Young|Old) Garbage Collection|Parallel(Scavenge|Old)) +[\d.]+ [kM]B +[\d.]+ [kM]B +[\d.]+ ms`, collections},
		{"gc-pauses", fmt.Sprintf(`Number of Pauses: %d\n`, collections), 1},
		{"thread-cpu-load", `batch-importer +[\d.]+% +[\d.]+%`, 1},
	} {
		table := jdk.Run("view", "--width", "160", c.view, path)
		if got := len(regexp.MustCompile(c.line).FindAllString(table, -1)); got != c.count {
			t.Errorf("view %s has %d lines like %s, want %d:\n%s", c.view, got, c.line, c.count, table)
		}
	}
}
