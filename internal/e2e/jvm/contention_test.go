package jvm

import (
	"os/exec"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/e2e/harness/trial"
	"jvmsight/internal/record"
)

func sceneQuota(t *testing.T, jvm *harness.JVM) {
	cgroup := harness.FavouredCgroup(t)
	cgroup.Add(jvm.PID)
	// Some kernels leave a few switches out of sched_switch. A CPU that the JVM has left
	// unseen then counts as its own for a whole pause, so it gets only one.
	harness.PinToOneCPU(t, jvm.PID)
	requester := trial.PrepareToCollect(jvm)
	watch := jvm.Watch()
	free := trial.CollectCosts(t, jvm, time.Second)
	cgroup.SetQuota(0.2)
	limited := trial.CollectCosts(t, jvm, 400*time.Millisecond)
	records := watch.Stop().Of(jvm.PID)

	check.Stream(t, records)
	check.Equal(t, "throttled without a quota", free(records).Throttled, 0)
	trial.CheckMostlyThrottled(t, limited(records))
	summary := records.Summary(t, jvm.PID)
	check.Finding(t, summary, record.Throttled, "0.2 cores")
	check.Blame(t, summary, record.ExplicitGC, requester, harness.GCRequester)
	check.NoFindings(t, summary, record.CPUStarved, record.SlowSafepoint)
}

func sceneNeighbour(t *testing.T, jvm *harness.JVM) {
	trial.PrepareToCollect(jvm)
	harness.PinToOneCPU(t, jvm.PID)
	for range 2 {
		harness.PinToOneCPU(t, harness.Spawn(t, exec.Command("sh", "-c", "while :; do :; done")).PID)
	}
	watch := jvm.Watch()
	crowded := trial.CollectCosts(t, jvm, 400*time.Millisecond)
	jvm.Call("Crew.burn", "crowded-out", 200)
	records := watch.Stop()

	sum := crowded(records)
	check.Equal(t, "throttled", sum.Throttled, 0)
	if sum.Wait < sum.Total/2 {
		t.Errorf("with a third of a CPU, pauses of %s waited for %s", sum.Total, sum.Wait)
	}
	summary := records.Summary(t, jvm.PID)
	check.Finding(t, summary, record.CPUStarved)
	check.NoFindings(t, summary, record.Throttled)
}
