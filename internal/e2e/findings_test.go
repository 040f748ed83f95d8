package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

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
		if sum.cpu > clock || sum.cpu < clock*3/4 {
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
	cgroup := harness.NewCgroup(t)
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
		cgroup := harness.NewCgroup(t)
		options := lockedDown(jdk)
		options.Wrap = cgroup.Wrap()
		jvm := jdk.Start(t, options)
		prepareToCollect(jvm)
		cgroup.SetQuota(0.2)
		cgroup.SetMemoryLimit(512 << 20)
		watch := jvm.Watch()
		limited := collectCosts(t, jvm, 2)
		jvm.Call("Crew.burn", "held-back", 150)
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
		if err := unix.SchedSetaffinity(tid, &one); err != nil && err != unix.ESRCH {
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
	argv := harness.DefaultJDK(t).Argv(t, harness.Options{Flags: []string{"-XX:+UseSerialGC"}, Main: "Demo", Args: []string{"4"}})
	result := harness.Run(t, append([]string{"stat", "--"}, argv...)...)
	checkEqual(t, "exit status", result.Code, 0)
	requireText(t, strings.Join(strings.Fields(result.Stderr), " "),
		"Thread "+harness.HotThread+" ", "waiting for "+harness.LateThread+" in Demo$Ledger.sum", "requested by "+harness.DumpRequester)
}
