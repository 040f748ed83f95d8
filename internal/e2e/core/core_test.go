package core

import (
	"slices"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/e2e/harness/trial"
	"jvmsight/internal/record"
)

// TestJDKCoreEvents attaches to a JVM that has collected already.
func TestJDKCoreEvents(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.LoggedOptions(jdk))
		jvm.Call("Faults.collect", 2, 0)
		tr := trial.RunExercise(t, jvm)
		tr.CheckExercise(t)
		check.Heap(t, &tr.Summary.Period, tr.After)
		if !slices.ContainsFunc(harness.All[*record.GC](tr.Records), func(gc *record.GC) bool {
			return gc.TLAB != nil && record.Value(gc.TLAB.Refills) > 0 && record.Value(gc.TLAB.Bytes) > 1<<20
		}) {
			t.Error("no collection has TLAB detail")
		}
	})
}

// TestJDKCoreQuota has its quota from before the attach.
func TestJDKCoreQuota(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		cgroup := harness.FavouredCgroup(t)
		options := harness.LockedDown(jdk)
		options.Wrap = cgroup.Wrap()
		jvm := jdk.Start(t, options)
		trial.PrepareToCollect(jvm)
		cgroup.SetQuota(0.2)
		cgroup.SetMemoryLimit(512 << 20)
		watch := jvm.Watch()
		limited := trial.CollectCosts(t, jvm, 400*time.Millisecond)
		jvm.Call("Crew.burn", "held-back", 100)
		records := watch.Stop().Of(jvm.PID)

		check.Stream(t, records)
		trial.CheckMostlyThrottled(t, limited(records))
		summary := records.Summary(t, jvm.PID)
		check.Equal(t, "limit_cores", record.Value(summary.CPU.LimitCores), 0.2)
		check.Equal(t, "limit_bytes", record.Value(record.Value(summary.Memory).LimitBytes), 512<<20)
		if load := record.Value(summary.CPU.ProcessLoad); load < 0.5 {
			t.Errorf("a JVM that is held at its quota has a process load of %v", load)
		}
		check.Finding(t, summary, record.Throttled, "0.2 cores")
	})
}

func TestJDKCoreCPU(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.LoggedOptions(jdk))
		jvm.Call("Crew.burn", "busy-in-user-mode", 100)
		var clock time.Duration
		tr := trial.Run(t, jvm, func(*harness.Session) {
			jvm.Call("Crew.burn", "busy-in-user-mode", 400)
			jvm.Call("Crew.burnInKernel", "busy-in-the-kernel", 400)
			clock = harness.ProcessClock(t, jvm.PID)
		}, "-i", "100ms")

		for _, name := range []string{"busy-in-user-mode", "busy-in-the-kernel"} {
			tr.CheckThreadCPU(t, name)
			got, before, after := harness.ThreadNamed(t, &tr.Summary.Period, name), tr.Before.Threads[name], tr.After.Threads[name]
			user := after.User - before.User
			check.Near(t, "user time", got.User, user, 0, 3*harness.Tick)
			check.Near(t, "system time", got.System, after.CPU-before.CPU-user, 0, 3*harness.Tick)
		}
		if got, now := check.Known(t, "since_start.cpu_ns", tr.Summary.SinceStart.CPU), harness.ProcessClock(t, jvm.PID); got < clock || got > now {
			t.Errorf("CPU since start: got %s, want %s to %s", got, clock, now)
		}
	})
}

func TestJDKCoreLaunch(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) { trial.CheckWholeLife(t, jdk) })
}

func TestJDKCoreMemory(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{Flags: []string{"-Xmx64m", "-XX:+UseG1GC"}})
		jvm.Call("Shop.stock", 5000)
		m := jvm.Memory("--holders", "Cart")
		check.Chains(t, m, map[string]int64{harness.CartChain: 5000})
		check.CategorySums(t, m.Categories, m.ResidentBytes)
		if !m.Consistent || len(m.Notes) > 0 {
			t.Errorf("estimate %q, notes %q", m.Estimate, m.Notes)
		}
	})
}
