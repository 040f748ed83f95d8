package jvm

import (
	"slices"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

// nameLayouts returns flags, by name, for the ways in which a JDK can lay out
// and move a thread's name.
func nameLayouts(jdk harness.JDK) map[string][]string {
	layouts := map[string][]string{"wide_oops": {"-XX:+UseG1GC", "-XX:-UseCompressedOops"}}
	for _, c := range jdk.Collectors() {
		// The last is the newest of its family.
		if c.Concurrent() {
			layouts[c.Family] = c.Flags
		}
	}
	if jdk.Version >= 25 {
		layouts["compact_headers"] = []string{"-XX:+UseParallelGC", "-XX:+UseCompactObjectHeaders"}
	}
	return layouts
}

func TestJDKNamesWhileObjectsMove(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		for layout, flags := range nameLayouts(jdk) {
			t.Run(layout, func(t *testing.T) {
				jvm := jdk.Start(t, harness.Options{Flags: slices.Concat(flags, []string{"-Xmx48m"})})
				tids := harness.Ask[map[string]int](jvm, "Faults.movingNames", earlyThread, "plain-latin-name-of-some-length")
				watch := jvm.Watch("-i", "10ms", "--events", "thread")
				jvm.Call("Faults.thrash", 400)
				jvm.Call("Faults.stop")
				watch.NextSample(jvm.PID)
				records := watch.Stop()
				for name, tid := range tids {
					checkNeverGarbled(t, records, tid, name)
					check.Equal(t, "name", harness.ThreadWithTID(t, &records.Summary(t, jvm.PID).Period, tid).Name, name)
				}
			})
		}
	})
}

func checkNeverGarbled(t *testing.T, records harness.Records, tid int, name string) {
	t.Helper()
	full, cut := 0, 0
	for _, sample := range harness.All[*record.Sample](records) {
		for _, thread := range sample.Threads {
			switch {
			case thread.TID != tid:
			case thread.Name == name && !thread.NameCut:
				full++
			case thread.NameCut && (strings.HasPrefix(name, thread.Name) || thread.Name == "java"):
				cut++
			default:
				t.Errorf("%q is shown as %+v", name, thread.ThreadRef)
			}
		}
	}
	if full <= cut {
		t.Errorf("%q is whole in %d samples and cut in %d", name, full, cut)
	}
}

func TestJDKVirtualThreads(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		if jdk.Version < 21 {
			t.Skip("virtual threads came with JDK 21")
		}
		jvm := jdk.Start(t, harness.Options{})
		watch := jvm.Watch("-i", "50ms")
		jvm.Call("Virtual.burn", 4, 100)
		var carried time.Duration
		for _, thread := range watch.Stop().Summary(t, jvm.PID).Threads {
			if strings.HasPrefix(thread.Name, "ForkJoinPool-1-worker-") != thread.Carrier {
				t.Errorf("%q has carrier %v", thread.Name, thread.Carrier)
			}
			if thread.Carrier {
				carried += thread.CPU
			}
		}
		if carried == 0 {
			t.Error("no carrier ran")
		}
		check.Near(t, "CPU of the carriers", carried, harness.Ask[time.Duration](jvm, "Virtual.carrierTime"), 0.001, 2*time.Millisecond)
	})
}

func TestJDKClassAndCompileDetail(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{Flags: harness.FaultFlags()})
		watch := jvm.Watch("--events", "class,compile")
		const thread = "plugin-loader-with-a-long-name"
		tid := harness.Ask[int](jvm, "Plugins.defineOn", thread, "détail.プラグイン", 200)
		jvm.Call("Faults.countedLoop", 1, 100)
		jvm.Call("Plugins.drop")
		jvm.Call("Faults.collect", 1, 0)
		records := watch.Stop()

		plugins, loaders := map[record.Type]int{}, map[string]string{}
		for _, class := range harness.All[*record.Class](records) {
			loaders[class.Name] = class.Loader
			if !strings.HasPrefix(class.Name, "détail.プラグイン") {
				continue
			}
			plugins[class.Type]++
			if class.Type == record.TypeClassLoad && plugins[class.Type] == 1 {
				check.Equal(t, "loader", class.Loader, "Plugins")
				check.Equal(t, "thread", record.Value(class.Thread), record.ThreadRef{TID: tid, Name: thread})
				check.Equal(t, "shared", check.Known(t, "shared", class.Shared), false)
			}
		}
		check.Equal(t, "loads", plugins[record.TypeClassLoad], 200)
		check.Equal(t, "unloads", plugins[record.TypeClassUnload], 200)
		check.Equal(t, "loader of FutureTask", loaders["java.util.concurrent.FutureTask"], "bootstrap")
		check.Text(t, loaders["Ledger"], "$AppClassLoader")

		summary := records.Summary(t, jvm.PID)
		times := check.Known(t, "classes.time_ns", record.Value(summary.Classes).Time)
		phases := []time.Duration{times.Load, times.Define, times.Link, times.Verify, times.Init}
		if slices.Min(phases) <= 0 || slices.Max(phases) > summary.Duration {
			t.Errorf("class loading times in %s: %+v", summary.Duration, times)
		}

		compilers := map[string]bool{}
		for _, c := range harness.All[*record.Compile](records) {
			if c.Method == harness.LateMethod && c.Duration > 0 && c.Duration < summary.Duration {
				compilers[strings.ToUpper(c.Compiler)] = true
			}
		}
		if !compilers["C1"] || !compilers["C2"] {
			t.Errorf("%s was compiled by C1 and C2, and the records say %v", harness.LateMethod, compilers)
		}
		if n := len(records.OfType(record.TypePause)) + len(records.OfType(record.TypeGC)); n > 0 {
			t.Errorf("%d events of kinds that were not asked for", n)
		}
	})
}
