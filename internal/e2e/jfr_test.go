package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jvmsight/internal/e2e/harness"
)

func countJFR(events []jfrEvent, match func(jfrEvent) bool) (n int) {
	for _, e := range events {
		if match(e) {
			n++
		}
	}
	return n
}

func TestJDKReadsOurJFRAndFindsItsOwnCounts(t *testing.T) {
	eachJFRReader(t, func(t *testing.T, jdk jfrReader) {
		jvm := jdk.Start(t, harness.Options{Flags: []string{"-Xmx64m", "-XX:+UseParallelGC"}, Log: true})
		jvm.Snapshot() // loads what it needs
		before, logBefore := jvm.Snapshot(), jvm.Log()
		recorder, path := startJFR(t, jvm, "--events", "all", "-i", "200ms")
		dumper := harness.Ask[int](jvm, "Faults.threadDumps", 7, 0)
		jvm.Call("Plugins.define", "Plugin", 20)
		jvm.Call("Plugins.drop")
		jvm.Call("Faults.churn", "short-lived-", 5, 2000)
		allocator := harness.Ask[int](jvm, "Faults.thrash", 400)
		jvm.Call("Faults.collect", 3, 0)
		after := jvm.Snapshot()
		stopJFR(t, recorder)
		log := jvm.Log().Since(logBefore)

		events, counts := jdk.print(path), map[string]int{}
		for name, list := range events {
			counts[name] = len(list)
		}
		if summary, api := jdk.summary(path), jdk.recordingFile(path); !maps.Equal(counts, summary) || !maps.Equal(counts, api) {
			t.Errorf("the tools disagree:\nprint %v\nsummary %v\nRecordingFile %v", counts, summary, api)
		}
		check := func(event string, want int, match func(jfrEvent) bool) {
			t.Helper()
			if got := countJFR(events[event], match); got != want || want == 0 {
				t.Errorf("%d matching %s of %d, want %d", got, event, len(events[event]), want)
			}
		}
		each := func(jfrEvent) bool { return true }
		collections := 0
		for name, bean := range map[string]string{"ParallelScavenge": "PS Scavenge", "ParallelOld": "PS MarkSweep"} {
			n := int(after.Collectors[bean].Count - before.Collectors[bean].Count)
			check("jdk.GarbageCollection", n, func(e jfrEvent) bool { return e.Name == name })
			collections += n
		}
		check("jdk.GCPhasePause", collections, each)
		check("jdk.GCHeapSummary", 2*collections, each)
		check("jdk.ExecuteVMOperation", 7, func(e jfrEvent) bool { return e.Operation == "ThreadDump" && e.Caller.OSThreadID == dumper })
		check("jvmsight.Pause", 7, func(e jfrEvent) bool { return e.RequestedBy.OSName == harness.DumpRequester })
		check("jdk.ClassLoad", int(after.ClassesLoaded-before.ClassesLoaded), each)
		checkJFRClasses(t, events["jdk.ClassLoad"], log.Loaded())
		check("jdk.ClassUnload", 20, func(e jfrEvent) bool { return strings.HasPrefix(e.UnloadedClass.Name, "Plugin") })
		check("jdk.ThreadEnd", 5, func(e jfrEvent) bool { return strings.HasPrefix(e.Thread.OSName, "short-lived-") })
		check("jdk.ThreadStart", 5, func(e jfrEvent) bool { return strings.HasPrefix(e.Thread.OSName, "short-lived-") })
		check("jdk.JVMInformation", counts["jvmsight.Header"], func(e jfrEvent) bool { return e.PID == jvm.PID && e.JavaArguments == "Workload" })

		// The JVM's periodic cleanup can fall just outside the recording.
		worked := slices.DeleteFunc(log.Safepoints(), func(s harness.Safepoint) bool { return s.Operation == "Cleanup" })
		check("jvmsight.Pause", len(worked), func(e jfrEvent) bool { return e.Operation != "Cleanup" })
		check("jdk.SafepointBegin", counts["jvmsight.Pause"], each)
		check("jdk.SafepointEnd", counts["jvmsight.Pause"], each)
		for _, event := range []string{"jdk.CPULoad", "jdk.Compilation"} {
			if counts[event] == 0 {
				t.Errorf("no %s", event)
			}
		}
		if countJFR(events["jdk.ThreadAllocationStatistics"], func(e jfrEvent) bool { return e.Thread.OSThreadID == allocator && e.Allocated > 16<<20 }) == 0 {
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
func checkJFRClasses(t *testing.T, loads []jfrEvent, logged []string) {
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

func checkLastJFRHeap(t *testing.T, summaries []jfrEvent, oracle harness.Snapshot) {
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
func checkJFRFields(t *testing.T, jdk jfrReader, path string) {
	ours, theirs := jdk.fields(path), jdk.fields()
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

func checkJFRViews(t *testing.T, jdk jfrReader, path string, collections int) {
	for _, c := range []struct {
		view, line string
		count      int
	}{
		{"gc", `(Young|Old) Garbage Collection +[\d.]+ [kM]B +[\d.]+ [kM]B +[\d.]+ ms`, collections},
		{"gc-pauses", fmt.Sprintf(`Number of Pauses: %d\n`, collections), 1},
		{"thread-cpu-load", `batch-importer +[\d.]+% +[\d.]+%`, 1},
	} {
		table := jdk.run("view", "--width", "160", c.view, path)
		if got := len(regexp.MustCompile(c.line).FindAllString(table, -1)); got != c.count {
			t.Errorf("view %s has %d lines like %s, want %d:\n%s", c.view, got, c.line, c.count, table)
		}
	}
}

func TestJFRLinksConcurrentCyclesToTheirPauses(t *testing.T) {
	jdk := newestJFRReader(t)
	for collector, leastPauses := range map[string]int{"G1": 2, "Z": 3} {
		t.Run(collector, func(t *testing.T) {
			jvm := jdk.Start(t, harness.Options{Flags: []string{"-Xmx128m", "-XX:+Use" + collector + "GC", "-XX:+ExplicitGCInvokesConcurrent"}, Log: true})
			logBefore := jvm.Log()
			recorder, path := startJFR(t, jvm)
			jvm.Call("Faults.collect", 4, 20)
			stopJFR(t, recorder)

			events, cycles := jfrReader{t, jdk.JDK}.print(path), 0
			for _, gc := range events["jdk.GarbageCollection"] {
				var sum time.Duration
				own := slices.DeleteFunc(slices.Clone(events["jdk.GCPhasePause"]), func(p jfrEvent) bool { return p.GCID != gc.GCID })
				for _, p := range own {
					sum += p.Duration.Duration
				}
				if sum != gc.SumOfPauses.Duration || sum > gc.Duration.Duration {
					t.Errorf("the pauses of %+v sum to %v", gc, sum)
				}
				if len(own) >= leastPauses {
					cycles++
				}
			}
			logged := slices.DeleteFunc(jvm.Log().Since(logBefore).Safepoints(), func(s harness.Safepoint) bool {
				// JDK 21 calls its default ZGC X.
				return !strings.HasPrefix(s.Operation, collector) && !strings.HasPrefix(s.Operation, "X")
			})
			if pauses := len(events["jdk.GCPhasePause"]); cycles != 4 || pauses != len(logged) {
				t.Errorf("%d cycles and %d pauses, want 4 and those of %v", cycles, pauses, logged)
			}
		})
	}
}

func TestJFRSurvivesKillAndEachChunkOpensAlone(t *testing.T) {
	jdk := newestJFRReader(t)
	jvm := jdk.Start(t, harness.Options{Flags: []string{"-Xmx64m"}})
	recorder, path := startJFR(t, jvm, "--events", "pause,class", "-i", "1h")
	for _, prefix := range []string{"First", "Second"} {
		jvm.Call("Faults.threadDumps", 5, 0)
		jvm.Call("Plugins.define", prefix, 1)
		awaitJFR(t, path, prefix)
	}
	recorder.Signal(syscall.SIGKILL)
	recorder.Wait()

	dir := t.TempDir()
	jdk.run("disassemble", "--max-chunks", "1", "--output", dir, path)
	pieces, err := filepath.Glob(filepath.Join(dir, "*.jfr"))
	harness.Must(t, err)
	if whole, apart := jdk.summary(path), jdk.recordingFile(pieces...); len(pieces) < 3 || !maps.Equal(whole, apart) {
		t.Errorf("the file has %v, and its %d pieces %v", whole, len(pieces), apart)
	}
	dumps := 0
	for _, piece := range pieces {
		events := jdk.print(piece)
		dumps += countJFR(events["jvmsight.Pause"], func(e jfrEvent) bool { return e.RequestedBy.OSName == harness.DumpRequester })
		if unnamed := countJFR(events["jdk.ClassLoad"], func(e jfrEvent) bool { return e.LoadedClass.Name == "" }); unnamed > 0 {
			t.Errorf("%s lacks %d classes", piece, unnamed)
		}
	}
	if dumps != 10 {
		t.Errorf("%d thread dumps, want 10", dumps)
	}
}

func TestJFRHasAFileForEachJVM(t *testing.T) {
	jdk := newestJFRReader(t)
	dir, pids := t.TempDir(), []int{jdk.Start(t, harness.Options{}).PID, jdk.Start(t, harness.Options{}).PID}
	slices.Reverse(pids) // They are opened in the order of their pids.
	named := filepath.Join(dir, "x.jfr")
	args := []string{"record", "-o", named, "-d", "200ms", "--no-probes", "-p", fmt.Sprint(pids[0], ",", pids[1])}
	first := harness.Run(t, args...)
	further, _ := filepath.Glob(filepath.Join(dir, "x-*.jfr"))
	if first.Code != 0 || len(further) != 1 || !strings.Contains(first.Stderr, further[0]) {
		t.Fatalf("%+v wrote %v", first, further)
	}
	host, err := os.Hostname()
	harness.Must(t, err)
	var recorded []int
	for _, path := range []string{named, further[0]} {
		events := jdk.print(path)
		recorded = append(recorded, events["jdk.JVMInformation"][0].PID)
		if got := events["jvmsight.Header"][0].Host; got != host {
			t.Errorf("%s is from host %q", path, got)
		}
	}
	if !strings.HasSuffix(further[0], "-"+strconv.Itoa(recorded[1])+".jfr") || !slices.Equal(recorded, pids) {
		t.Errorf("x.jfr and %s hold %v, want %v", further[0], recorded, pids)
	}

	harness.Must(t, os.Remove(named))
	harness.Must(t, os.WriteFile(further[0], []byte("precious"), 0o600))
	refused := harness.Run(t, args...)
	if kept, _ := os.ReadFile(further[0]); refused.Code != 1 || !strings.Contains(refused.Stderr, "--force") || string(kept) != "precious" {
		t.Errorf("without --force: %+v, and the file has %d bytes", refused, len(kept))
	}
	if forced := harness.Run(t, append(args, "--force")...); forced.Code != 0 {
		t.Errorf("with --force: %+v", forced)
	}
}

func TestJFRWithNoJVMLeavesNoFile(t *testing.T) {
	harness.NeedRoot(t)
	path := filepath.Join(t.TempDir(), "x.jfr")
	result := harness.Run(t, "record", "-o", path, "--", "true")
	if _, err := os.Stat(path); err == nil || result.Code != 0 || !strings.Contains(result.Stderr, "no recording") {
		t.Errorf("%+v; the file: %v", result, err)
	}
}
