package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
)

// lockedDown describes a JVM that shuts out the JDK's own tools. flags override the others.
func lockedDown(jdk harness.JDK, flags ...string) harness.Options {
	return harness.Options{Log: true, Flags: steadyFlags(jdk,
		slices.Concat(harness.FaultFlags(), []string{"-XX:+DisableAttachMechanism", "-XX:+PerfDisableSharedMem", "-Xrs"}, flags)...)}
}

// TestJDKFindings plants each fault in a locked-down JVM.
func TestJDKFindings(t *testing.T) {
	scenes := []struct {
		name string
		run  func(*testing.T, *harness.JVM)
	}{
		{"idle", sceneIdle},
		{"evenly_busy", sceneEvenlyBusy},
		{"workers", sceneWorkers},
		{"counted_loop", sceneCountedLoop},
		{"thread_dumps", sceneThreadDumps},
		{"quota", sceneQuota},
		{"neighbour", sceneNeighbour},
		{"full_heap", sceneFullHeap},
	}
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		for _, scene := range scenes {
			t.Run(scene.name, func(t *testing.T) {
				scene.run(t, jdk.Start(t, lockedDown(jdk, "-Xms64m", "-Xmx64m")))
			})
		}
	})
}

// favouredCgroup is for scenes whose figures a busy machine would otherwise change.
func favouredCgroup(t *testing.T) *harness.Cgroup {
	t.Helper()
	cgroup := harness.NewCgroup(t)
	cgroup.Favour()
	return cgroup
}

// requireFinding returns the one finding of a kind, whose text must have each phrase.
func requireFinding(t *testing.T, summary *record.Summary, kind record.FindingKind, phrases ...string) record.Finding {
	t.Helper()
	found := slices.DeleteFunc(slices.Clone(summary.Findings), func(f record.Finding) bool { return f.Kind != kind })
	if len(found) != 1 {
		t.Errorf("%d findings of kind %s, want 1, among %s", len(found), kind, describeFindings(summary))
		return record.Finding{}
	}
	t.Logf("%s: %s", kind, found[0].Text)
	requireText(t, found[0].Text, phrases...)
	return found[0]
}

func requireBlame(t *testing.T, summary *record.Summary, kind record.FindingKind, tid int, name string, phrases ...string) {
	t.Helper()
	if finding := requireFinding(t, summary, kind, append(phrases, name)...); finding.Kind != "" {
		checkEqual(t, "thread of "+string(kind), record.Value(finding.Thread), record.ThreadRef{TID: tid, Name: name})
	}
}

func forbidFindings(t *testing.T, summary *record.Summary, kinds ...record.FindingKind) {
	t.Helper()
	for _, f := range summary.Findings {
		if len(kinds) == 0 || slices.Contains(kinds, f.Kind) {
			t.Errorf("unexpected finding %s: %s", f.Kind, f.Text)
		}
	}
}

func describeFindings(summary *record.Summary) (text string) {
	for _, f := range summary.Findings {
		text += fmt.Sprintf("\n%s: %s", f.Kind, f.Text)
	}
	return text
}

func requireText(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("no %q in:\n%.3000s", phrase, text)
		}
	}
}

func sceneIdle(t *testing.T, jvm *harness.JVM) {
	jvm.Call("Workload.echo", "the first call loads classes")
	before := jvm.Log()
	watch := jvm.Watch("--events", "all", "-i", "200ms", "-d", "600ms")
	summary := watch.End().Summary(t, jvm.PID)
	forbidFindings(t, summary)
	checkEqual(t, "what the JVM logged while attached to, watched and left", jvm.Log().Since(before), "")
	checkEqual(t, "pauses", known(t, "pauses", summary.Pauses).Count, 0)
}

func sceneEvenlyBusy(t *testing.T, jvm *harness.JVM) {
	jvm.Call("Faults.spinners", 4)
	jvm.Call("Faults.workers", false, false)
	watch := jvm.Watch("-i", "700ms")
	busy, _ := hostBusy(t)
	start, clock := time.Now(), processClock(t, jvm.PID)
	watch.NextSample(jvm.PID)
	busyAfter, _ := hostBusy(t)
	neighbours := float64(busyAfter-busy-(processClock(t, jvm.PID)-clock)) / float64(time.Since(start))
	for _, f := range watch.Stop().Summary(t, jvm.PID).Findings {
		// On a machine that has other work, the JVM is starved in truth.
		if f.Kind != record.CPUStarved || neighbours < 0.2 {
			t.Errorf("while other processes used %.2f cores: %s: %s", neighbours, f.Kind, f.Text)
		}
	}
}

// sceneWorkers also leaks classes, which takes some seconds to show.
func sceneWorkers(t *testing.T, jvm *harness.JVM) {
	favouredCgroup(t).Add(jvm.PID)
	tids := harness.Ask[map[string]int](jvm, "Faults.workers", true, true)
	jvm.Call("Faults.leakClasses", 1000)
	summary := jvm.Watch("-i", "250ms", "-d", "3.3s").End().Summary(t, jvm.PID)
	requireBlame(t, summary, record.HotThread, tids[harness.HotThread], harness.HotThread)
	requireBlame(t, summary, record.AllocatingThread, tids[harness.AllocatingThread], harness.AllocatingThread)
	requireFinding(t, summary, record.ClassGrowth)
	checkEqual(t, "workers", poolNamed(t, &summary.Period, harness.WorkerPrefix+"*").Threads, 16)
}

func sceneCountedLoop(t *testing.T, jvm *harness.JVM) {
	const count = 6
	jvm.Call("Faults.decoys")
	late := harness.Ask[map[string]int](jvm, "Faults.countedLoop", 100, 0)[harness.LateThread]
	requester := harness.Ask[int](jvm, "Faults.collect", 0, 0)
	watch := jvm.Watch()
	jvm.Call("Faults.collectDuringLoop", count)
	records := watch.Stop().Of(jvm.PID)

	checkStream(t, records)
	slow := 0
	for _, p := range harness.All[*record.Pause](records) {
		if record.Value(p.Sync) < 50*time.Millisecond {
			continue
		}
		last := known(t, "last_thread", p.LastThread)
		checkEqual(t, "last thread", last.ThreadRef, record.ThreadRef{TID: late, Name: harness.LateThread})
		checkEqual(t, "its method", last.Method, harness.LateMethod)
		if p.Cause == "System.gc()" {
			slow++
			checkEqual(t, "requester", record.Value(p.RequestedBy), record.ThreadRef{TID: requester, Name: harness.GCRequester})
			if record.Value(p.HaltedThreads) < 2 || record.Value(p.MeanIdle) <= 0 {
				t.Errorf("two threads ran Java code, and %d were halted for a mean of %s", record.Value(p.HaltedThreads), record.Value(p.MeanIdle))
			}
		}
	}
	checkEqual(t, "slow collections", slow, count)
	requireBlame(t, records.Summary(t, jvm.PID), record.SlowSafepoint, late, harness.LateThread, harness.LateMethod)
}

func sceneThreadDumps(t *testing.T, jvm *harness.JVM) {
	jvm.Call("Faults.workers", false, false)
	watch := jvm.Watch()
	tid := harness.Ask[int](jvm, "Faults.threadDumps", 20, 30)
	records := watch.Stop()
	dumps := 0
	for _, p := range harness.All[*record.Pause](records) {
		if p.Operation == "ThreadDump" && !p.GC {
			dumps++
			checkEqual(t, "requester", record.Value(p.RequestedBy), record.ThreadRef{TID: tid, Name: harness.DumpRequester})
		}
	}
	checkEqual(t, "thread dumps", dumps, 20)
	requireBlame(t, records.Summary(t, jvm.PID), record.NonGCPauses, tid, harness.DumpRequester, "20 ThreadDump")
}

func sceneFullHeap(t *testing.T, jvm *harness.JVM) {
	jvm.Call("Faults.retain", 53)
	watch := jvm.Watch()
	jvm.Call("Faults.thrash", 700)
	summary := watch.Stop().Summary(t, jvm.PID)
	requireFinding(t, summary, record.GCOverhead)
	requireFinding(t, summary, record.HeapNearLimit)
	forbidFindings(t, summary, record.ExplicitGC)
}

func TestDemoGivesFindings(t *testing.T) {
	harness.NeedRoot(t)
	argv := harness.DefaultJDK(t).Argv(t, harness.Options{Flags: []string{"-XX:+UseSerialGC"}, Main: "Demo", Args: []string{"3"}, Wrap: favouredCgroup(t).Wrap()})
	result := harness.Run(t, append([]string{"stat", "--"}, argv...)...)
	checkEqual(t, "exit status", result.Code, 0)
	requireText(t, strings.Join(strings.Fields(result.Stderr), " "),
		"Thread "+harness.HotThread+" ", "waiting for "+harness.LateThread+" in Demo$Ledger.sum", "requested by "+harness.DumpRequester)
}
