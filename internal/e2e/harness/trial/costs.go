package trial

import (
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

// PauseCosts sums the pauses for System.gc() that ended in a stretch of time.
type PauseCosts struct{ Total, cpu, Wait, Throttled time.Duration }

func sumPauseCosts(t *testing.T, records harness.Records, from, to time.Time) (sum PauseCosts) {
	t.Helper()
	for _, p := range harness.All[*record.Pause](records) {
		if p.Cause == "System.gc()" && p.Time.After(from) && p.Time.Before(to) {
			sum.Total += p.Duration
			sum.cpu += check.Known(t, "cpu_ns", p.CPU)
			sum.Wait += check.Known(t, "wait_ns", p.Wait)
			sum.Throttled += check.Known(t, "throttled_ns", p.Throttled)
		}
	}
	if sum.Total == 0 {
		t.Fatal("no pause for System.gc()")
	}
	t.Logf("pauses of %s: CPU %s, wait %s, throttled %s", sum.Total, sum.cpu, sum.Wait, sum.Throttled)
	return sum
}

// CollectCosts runs collections until they have used so much CPU time, whatever the
// machine's speed. It returns a function that sums their pauses and compares their
// CPU with the process's clock.
func CollectCosts(t *testing.T, jvm *harness.JVM, work time.Duration) func(harness.Records) PauseCosts {
	from, clock := time.Now(), harness.ProcessClock(t, jvm.PID)
	for count := 0; count < 3 || harness.ProcessClock(t, jvm.PID)-clock < work; count++ {
		jvm.Call("Faults.collect", 1, 0)
	}
	jvm.Call("Faults.threadDumps", 1, 0) // The caller can run on before its pause has ended.
	to, clock := time.Now(), harness.ProcessClock(t, jvm.PID)-clock
	return func(records harness.Records) PauseCosts {
		t.Helper()
		sum := sumPauseCosts(t, records, from, to)
		if sum.cpu > clock*21/20 || sum.cpu < clock*3/4 {
			t.Errorf("the process did little but collect and used %s of CPU, its pauses %s", clock, sum.cpu)
		}
		return sum
	}
}

// PrepareToCollect makes each full collection take tens of milliseconds.
func PrepareToCollect(jvm *harness.JVM) (requester int) {
	jvm.Call("Faults.retain", 24)
	jvm.Call("Faults.threadDumps", 1, 0)
	return harness.Ask[int](jvm, "Faults.collect", 1, 0)
}

// CheckMostlyThrottled requires what a quota of 0.2 cores does to pauses.
func CheckMostlyThrottled(t *testing.T, sum PauseCosts) {
	t.Helper()
	if sum.Throttled < sum.Total/2 || sum.Throttled+sum.cpu > sum.Total*11/10 {
		t.Errorf("under a quota of 0.2 cores, pauses of %s used %s of CPU and were throttled for %s", sum.Total, sum.cpu, sum.Throttled)
	}
}
