package jvm

import (
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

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
				scene.run(t, jdk.Start(t, harness.LockedDown(jdk, "-Xms64m", "-Xmx64m")))
			})
		}
	})
}

func sceneIdle(t *testing.T, jvm *harness.JVM) {
	jvm.Call("Workload.echo", "the first call loads classes")
	before := jvm.Log()
	watch := jvm.Watch("--events", "all", "-i", "200ms", "-d", "600ms")
	summary := watch.End().Summary(t, jvm.PID)
	check.NoFindings(t, summary)
	check.Equal(t, "what the JVM logged while attached to, watched and left", jvm.Log().Since(before), "")
	check.Equal(t, "pauses", check.Known(t, "pauses", summary.Pauses).Count, 0)
}

func sceneEvenlyBusy(t *testing.T, jvm *harness.JVM) {
	jvm.Call("Faults.spinners", 4)
	jvm.Call("Faults.workers", false, false)
	watch := jvm.Watch("-i", "700ms")
	busy, _ := harness.HostBusy(t)
	start, clock := time.Now(), harness.ProcessClock(t, jvm.PID)
	watch.NextSample(jvm.PID)
	busyAfter, _ := harness.HostBusy(t)
	neighbours := float64(busyAfter-busy-(harness.ProcessClock(t, jvm.PID)-clock)) / float64(time.Since(start))
	for _, f := range watch.Stop().Summary(t, jvm.PID).Findings {
		// On a machine that has other work, the JVM is starved in truth.
		if f.Kind != record.CPUStarved || neighbours < 0.2 {
			t.Errorf("while other processes used %.2f cores: %s: %s", neighbours, f.Kind, f.Text)
		}
	}
}

// sceneWorkers also leaks classes, which takes some seconds to show.
func sceneWorkers(t *testing.T, jvm *harness.JVM) {
	jvm.Favour()
	tids := harness.Ask[map[string]int](jvm, "Faults.workers", true, true)
	jvm.Call("Faults.leakClasses", 1000)
	summary := jvm.Watch("-i", "250ms", "-d", "3.3s").End().Summary(t, jvm.PID)
	check.Blame(t, summary, record.HotThread, tids[harness.HotThread], harness.HotThread)
	check.Blame(t, summary, record.AllocatingThread, tids[harness.AllocatingThread], harness.AllocatingThread, "jvmsight profile -e alloc -p")
	check.Finding(t, summary, record.ClassGrowth)
	check.Equal(t, "workers", harness.PoolNamed(t, &summary.Period, harness.WorkerPrefix+"*").Threads, 16)
}

func sceneCountedLoop(t *testing.T, jvm *harness.JVM) {
	const count = 6
	jvm.Call("Faults.decoys")
	late := harness.Ask[map[string]int](jvm, "Faults.countedLoop", 100, 0)[harness.LateThread]
	requester := harness.Ask[int](jvm, "Faults.collect", 0, 0)
	watch := jvm.Watch()
	// The JVM can fill two CPUs, and would starve a jvmsight of less weight.
	watch.Favour()
	jvm.Favour()
	jvm.Call("Faults.collectDuringLoop", count)
	records := watch.Stop().Of(jvm.PID)

	check.Stream(t, records)
	slow := 0
	for _, p := range harness.All[*record.Pause](records) {
		if record.Value(p.Sync) < 50*time.Millisecond {
			continue
		}
		last := check.Known(t, "last_thread", p.LastThread)
		check.Equal(t, "last thread", last.ThreadRef, record.ThreadRef{TID: late, Name: harness.LateThread})
		check.Equal(t, "its method", last.Method, harness.LateMethod)
		if p.Cause == "System.gc()" {
			slow++
			check.Equal(t, "requester", record.Value(p.RequestedBy), record.ThreadRef{TID: requester, Name: harness.GCRequester})
			if record.Value(p.HaltedThreads) < 2 || record.Value(p.MeanIdle) <= 0 {
				t.Errorf("two threads ran Java code, and %d were halted for a mean of %s", record.Value(p.HaltedThreads), record.Value(p.MeanIdle))
			}
		}
	}
	check.Equal(t, "slow collections", slow, count)
	check.Blame(t, records.Summary(t, jvm.PID), record.SlowSafepoint, late, harness.LateThread, harness.LateMethod)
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
			check.Equal(t, "requester", record.Value(p.RequestedBy), record.ThreadRef{TID: tid, Name: harness.DumpRequester})
		}
	}
	check.Equal(t, "thread dumps", dumps, 20)
	check.Blame(t, records.Summary(t, jvm.PID), record.NonGCPauses, tid, harness.DumpRequester, "20 ThreadDump")
}

func sceneFullHeap(t *testing.T, jvm *harness.JVM) {
	jvm.Favour()
	jvm.Call("Faults.retain", 54)
	watch := jvm.Watch()
	jvm.Call("Faults.thrash", 700)
	summary := watch.Stop().Summary(t, jvm.PID)
	check.NoFindings(t, summary, record.GCOverhead)
	check.Finding(t, summary, record.HeapNearLimit, "collecting garbage")
	check.NoFindings(t, summary, record.ExplicitGC)
}
