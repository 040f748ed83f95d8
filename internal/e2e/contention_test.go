package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
)

// pauseCosts sums the pauses for System.gc() that ended in a stretch of time.
type pauseCosts struct{ total, cpu, wait, throttled time.Duration }

func sumPauseCosts(t *testing.T, records harness.Records, from, to time.Time) (sum pauseCosts) {
	t.Helper()
	for _, p := range harness.All[*record.Pause](records) {
		if p.Cause == "System.gc()" && p.Time.After(from) && p.Time.Before(to) {
			sum.total += p.Duration
			sum.cpu += known(t, "cpu_ns", p.CPU)
			sum.wait += known(t, "wait_ns", p.Wait)
			sum.throttled += known(t, "throttled_ns", p.Throttled)
		}
	}
	if sum.total == 0 {
		t.Fatal("no pause for System.gc()")
	}
	t.Logf("pauses of %s: CPU %s, wait %s, throttled %s", sum.total, sum.cpu, sum.wait, sum.throttled)
	return sum
}

// collectCosts runs collections, and returns a function that sums their pauses
// and compares their CPU with the process's clock.
func collectCosts(t *testing.T, jvm *harness.JVM, count int) func(harness.Records) pauseCosts {
	from, clock := time.Now(), processClock(t, jvm.PID)
	jvm.Call("Faults.collect", count, 0)
	jvm.Call("Faults.threadDumps", 1, 0) // The caller can run on before its pause has ended.
	to, clock := time.Now(), processClock(t, jvm.PID)-clock
	return func(records harness.Records) pauseCosts {
		t.Helper()
		sum := sumPauseCosts(t, records, from, to)
		if sum.cpu > clock*21/20 || sum.cpu < clock*3/4 {
			t.Errorf("the process did little but collect and used %s of CPU, its pauses %s", clock, sum.cpu)
		}
		return sum
	}
}

// prepareToCollect makes each full collection take tens of milliseconds.
func prepareToCollect(jvm *harness.JVM) (requester int) {
	jvm.Call("Faults.retain", 24)
	jvm.Call("Faults.threadDumps", 1, 0)
	return harness.Ask[int](jvm, "Faults.collect", 1, 0)
}

func requireMostlyThrottled(t *testing.T, sum pauseCosts) {
	t.Helper()
	if sum.throttled < sum.total/2 || sum.throttled+sum.cpu > sum.total*11/10 {
		t.Errorf("under a quota of 0.2 cores, pauses of %s used %s of CPU and were throttled for %s", sum.total, sum.cpu, sum.throttled)
	}
}

func sceneQuota(t *testing.T, jvm *harness.JVM) {
	cgroup := favouredCgroup(t)
	cgroup.Add(jvm.PID)
	requester := prepareToCollect(jvm)
	watch := jvm.Watch()
	free := collectCosts(t, jvm, 2)
	cgroup.SetQuota(0.2)
	limited := collectCosts(t, jvm, 5)
	records := watch.Stop().Of(jvm.PID)

	checkStream(t, records)
	checkEqual(t, "throttled without a quota", free(records).throttled, 0)
	requireMostlyThrottled(t, limited(records))
	summary := records.Summary(t, jvm.PID)
	requireFinding(t, summary, record.Throttled, "0.2 cores")
	requireBlame(t, summary, record.ExplicitGC, requester, harness.GCRequester)
	forbidFindings(t, summary, record.CPUStarved, record.SlowSafepoint)
}

// TestJDKCoreQuota has its quota from before the attach.
func TestJDKCoreQuota(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		cgroup := favouredCgroup(t)
		options := lockedDown(jdk)
		options.Wrap = cgroup.Wrap()
		jvm := jdk.Start(t, options)
		prepareToCollect(jvm)
		cgroup.SetQuota(0.2)
		cgroup.SetMemoryLimit(512 << 20)
		watch := jvm.Watch()
		limited := collectCosts(t, jvm, 5)
		jvm.Call("Crew.burn", "held-back", 100)
		records := watch.Stop().Of(jvm.PID)

		checkStream(t, records)
		requireMostlyThrottled(t, limited(records))
		summary := records.Summary(t, jvm.PID)
		checkEqual(t, "limit_cores", record.Value(summary.CPU.LimitCores), 0.2)
		checkEqual(t, "limit_bytes", record.Value(record.Value(summary.Memory).LimitBytes), 512<<20)
		if load := record.Value(summary.CPU.ProcessLoad); load < 0.5 {
			t.Errorf("a JVM that is held at its quota has a process load of %v", load)
		}
		requireFinding(t, summary, record.Throttled, "0.2 cores")
	})
}

func sceneNeighbour(t *testing.T, jvm *harness.JVM) {
	prepareToCollect(jvm)
	pinToOneCPU(t, jvm.PID)
	for range 2 {
		pinToOneCPU(t, harness.Spawn(t, exec.Command("sh", "-c", "while :; do :; done")).PID)
	}
	watch := jvm.Watch()
	crowded := collectCosts(t, jvm, 3)
	jvm.Call("Crew.burn", "crowded-out", 200)
	records := watch.Stop()

	sum := crowded(records)
	checkEqual(t, "throttled", sum.throttled, 0)
	if sum.wait < sum.total/2 {
		t.Errorf("with a third of a CPU, pauses of %s waited for %s", sum.total, sum.wait)
	}
	summary := records.Summary(t, jvm.PID)
	requireFinding(t, summary, record.CPUStarved)
	forbidFindings(t, summary, record.Throttled)
}

// pinToOneCPU moves every thread of a process to the first CPU that the test may use.
func pinToOneCPU(t *testing.T, pid int) {
	t.Helper()
	var allowed, one unix.CPUSet
	harness.Must(t, unix.SchedGetaffinity(0, &allowed))
	for cpu := 0; one.Count() == 0; cpu++ {
		if allowed.IsSet(cpu) {
			one.Set(cpu)
		}
	}
	for _, tid := range taskIDs(t, pid) {
		if err := unix.SchedSetaffinity(tid, &one); err != nil && !errors.Is(err, unix.ESRCH) {
			t.Fatal(err)
		}
	}
}

func taskIDs(t *testing.T, pid int) (tids []int) {
	t.Helper()
	tasks, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	harness.Must(t, err)
	for _, task := range tasks {
		tid, err := strconv.Atoi(task.Name())
		harness.Must(t, err)
		tids = append(tids, tid)
	}
	return tids
}
