package jvm

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

var (
	jstackTitle  = regexp.MustCompile(`^"(.*)" (#\d+) (?:\[\d+\] )?((?:daemon )?prio=\d+) `)
	jstackModule = regexp.MustCompile(`\([\w.]+@[^/]+/`)
	jstackHidden = regexp.MustCompile(`\$\$Lambda|LambdaForm\$|\$Holder\.|Thread\.runWith\(`)
	jstackObject = regexp.MustCompile(`<0x[0-9a-f]+>`)
)

// parseJStack returns, for each Java thread's title, its state, frames and locks. ZGC gives one object several addresses.
func parseJStack(text string, addresses bool) map[string]string {
	threads, title := map[string]string{}, ""
	for line := range strings.Lines(text) {
		match := jstackTitle.FindStringSubmatch(line)
		switch {
		case match != nil:
			title = strings.Join(match[1:], " ")
		case line == "\n":
			title = ""
		case title == "" || jstackHidden.MatchString(line):
		case strings.HasPrefix(line, "\t") || strings.Contains(line, "java.lang.Thread.State"):
			if !addresses {
				line = jstackObject.ReplaceAllString(line, "<>")
			}
			// JDK 8 never says this, and JDK 11 also says it of the frame that locked the monitor.
			if strings.HasSuffix(threads[title], "(Native Method)\n") {
				line = strings.Replace(line, "waiting to re-lock in wait()", "waiting on", 1)
			}
			line = strings.Replace(line, "waiting to re-lock in wait()", "locked", 1)
			// Older releases name no class that is awaited.
			if !strings.Contains(line, "Class initialization monitor") {
				threads[title] += jstackModule.ReplaceAllString(line, "(")
			}
		}
	}
	return threads
}

// someCollectors runs test with two of a JDK's collectors, so that the matrix covers them all.
func someCollectors(t *testing.T, jdk harness.JDK, test func(*testing.T, harness.Collector)) {
	all := jdk.Collectors()
	for _, i := range slices.Compact([]int{jdk.Version % len(all), len(all) - 1}) {
		t.Run(all[i].Name, func(t *testing.T) { test(t, all[i]) })
	}
}

func checkWait(t *testing.T, d harness.Dump, thread, want string) {
	t.Helper()
	got := "nothing"
	if wait := d.Named(thread).WaitsFor; wait != nil {
		got = units.Wait(wait)
	}
	check.Equal(t, "the wait of "+thread, got, want)
}

func TestThreadsEqualJStack(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		someCollectors(t, jdk, func(t *testing.T, collector harness.Collector) {
			jvm := jdk.Start(t, harness.LoggedOptions(jdk, slices.Concat(collector.Flags,
				[]string{"-Xbatch", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:-UseDynamicNumberOfCompilerThreads", "-XX:ZCollectionInterval=0", "-XX:-ZProactive"})...))
			jvm.Call("Waits.locks")
			ports := harness.Ask[[]int](jvm, "Waits.sockets")
			jvm.Call("Waits.deadlocks")
			deadlocked, owners := harness.Ask[[]string](jvm, "Waits.deadlocked"), harness.Ask[map[string]string](jvm, "Waits.owners")
			jvm.Call("Waits.classDeadlock")
			jvm.Call("Waits.timedCycle")
			jvm.Call("Shop.collect")
			want := parseJStack(jdk.JCmd(t, jvm.PID, "Thread.print"), !collector.Concurrent())

			before := jvm.Log()
			got, dump := parseJStack(jvm.Threads("--jstack"), !collector.Concurrent()), jvm.Dump()
			if added := jvm.Log().Since(before).Safepoints(); len(added) > 0 {
				t.Errorf("the dumps added safepoints: %v", added)
			}
			check.Equal(t, "threads", fmt.Sprint(slices.Sorted(maps.Keys(got))), fmt.Sprint(slices.Sorted(maps.Keys(want))))
			for title := range want {
				check.Equal(t, title, "\n"+got[title], "\n"+want[title])
			}
			check.Equal(t, "threads that the JVM finds deadlocked", len(deadlocked), 7)
			deadlocked = slices.Sorted(slices.Values(append(deadlocked, "hen", "egg")))
			check.Equal(t, "deadlocked", fmt.Sprint(dump.Deadlocked()), fmt.Sprint(deadlocked))
			check.Equal(t, "deadlocks", len(dump.Deadlocks), 4)

			maps.Copy(owners, map[string]string{"hen": "egg", "egg": "hen", "patient": "stubborn", "stubborn": "patient"})
			for _, thread := range dump.Threads {
				check.Equal(t, "the owner that blocks "+thread.Name, record.Value(record.Value(thread.WaitsFor).Owner).Name, owners[thread.Name])
				check.Equal(t, "whether "+thread.Name+" is an idle worker", thread.Idle && thread.Role == record.RoleApplication, strings.Contains(strings.ToLower(thread.Name), "pool-"))
			}
			checkWait(t, dump, "hen", "waiting for the static initialiser of Waits$Egg, run by egg")
			checkWait(t, dump, "leak-waiter", "waiting for a java.util.concurrent.locks.ReentrantLock$NonfairSync, held by leaker, which has ended")
			checkWait(t, dump, "socket-reader", fmt.Sprint("reading from 127.0.0.1:", ports[0]))
			checkWait(t, dump, "timed-reader", fmt.Sprint("reading from 127.0.0.1:", ports[0]))
			checkWait(t, dump, "acceptor", fmt.Sprint("accepting on 127.0.0.1:", ports[1]))
			checkWait(t, dump, "selector", "waiting on a selector")
			check.Text(t, record.Value(dump.Named("main").WaitsFor).Path, "pipe:")
		})
	})
}

func runs(thread record.DumpedThread, method string) bool {
	return slices.ContainsFunc(thread.Frames, func(f *record.Frame) bool { return f.Method == method })
}

func TestThreadsThatAreVirtual(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		if jdk.Version < 21 {
			return
		}
		someCollectors(t, jdk, func(t *testing.T, collector harness.Collector) {
			const sleepers = 300
			jvm := jdk.Start(t, harness.Options{Flags: append([]string{"-Xmx128m", "-Djdk.virtualThreadScheduler.parallelism=4"}, collector.Flags...)})
			port := harness.Ask[int](jvm, "Waits.virtual", sleepers)
			// A collection rewrites the frames that are on the heap.
			for range 2 {
				dump, asleep := jvm.Dump(), 0
				for _, thread := range dump.Threads {
					if thread.Virtual && record.Value(thread.WaitsFor).Kind == record.WaitSleep && runs(thread, "java.lang.VirtualThread.run") {
						asleep++
					}
				}
				check.Equal(t, "sleeping virtual threads", asleep, sleepers)
				check.Equal(t, "deadlocked", fmt.Sprint(dump.Deadlocked()), "[v-locks-0 v-locks-1]")
				checkWait(t, dump, "v-reader", fmt.Sprint("reading from 127.0.0.1:", port))
				checkWait(t, dump, "till-waiter", "waiting for the monitor of a Waits$Till, held by v-owner")
				checkWait(t, dump, "v-waiter", "waiting for the monitor of a Waits$Till, held by v-owner")
				owner := dump.Named("v-owner")
				check.Equal(t, "pinned", owner.Pinned, jdk.Version < 24)
				if len(owner.Locked) != 1 || owner.Locked[0].Class != "Waits$Till" || owner.Frames[owner.Locked[0].Frame].Method != "Waits.holding" {
					t.Errorf("v-owner has locked %v", owner.Locked)
				}
				for _, name := range []string{"v-owner", "v-reader", "v-waiter"} {
					check.Equal(t, "the stack of "+name, stackOf(dump.Named(name)), harness.Ask[string](jvm, "Waits.stackOf", name))
				}
				jvm.Call("Shop.collect")
			}
		})
	})
}

// stackOf spells a stack as Waits.stackOf does.
func stackOf(thread record.DumpedThread) (text string) {
	for _, f := range thread.Frames {
		text += fmt.Sprintf("\n%s:%d", f.Method, f.Line)
	}
	return text
}
