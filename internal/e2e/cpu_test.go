package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
)

// tick is the unit of the times in /proc.
const tick = 10 * time.Millisecond

func TestJDKCoreCPU(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, loggedOptions(jdk))
		jvm.Call("Crew.burn", "busy-in-user-mode", 100)
		var clock time.Duration
		tr := runTrial(t, jvm, func(*harness.Session) {
			jvm.Call("Crew.burn", "busy-in-user-mode", 400)
			jvm.Call("Crew.burnInKernel", "busy-in-the-kernel", 400)
			clock = processClock(t, jvm.PID)
		}, "-i", "100ms")

		for _, name := range []string{"busy-in-user-mode", "busy-in-the-kernel"} {
			tr.checkThreadCPU(t, name)
			got, before, after := threadNamed(t, &tr.summary.Period, name), tr.before.Threads[name], tr.after.Threads[name]
			user := after.User - before.User
			checkNear(t, "user time", got.User, user, 0, 3*tick)
			checkNear(t, "system time", got.System, after.CPU-before.CPU-user, 0, 3*tick)
		}
		if got, now := known(t, "since_start.cpu_ns", tr.summary.SinceStart.CPU), processClock(t, jvm.PID); got < clock || got > now {
			t.Errorf("CPU since start: got %s, want %s to %s", got, clock, now)
		}
	})
}

func TestJDKThreadChurn(t *testing.T) {
	const count = 2000
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{Flags: []string{"-XX:+UseSerialGC"}})
		watch := jvm.Watch("--events", "thread", "-i", "200ms")
		start := processClock(t, jvm.PID)
		jvm.Call("Faults.spinners", 1)
		jvm.Call("Faults.churn", "request-handler-thread-", count, 1000)
		jvm.Call("Faults.stop")
		watch.WholeSample(jvm.PID)
		clock := processClock(t, jvm.PID) - start
		records := watch.Stop().Of(jvm.PID)

		checkStream(t, records)
		summary := records.Summary(t, jvm.PID)
		checkNear(t, "sum of the pools", summary.CPU.Total, clock, 0.01, 0)
		pool := poolNamed(t, &summary.Period, "request-handler-thread-*")
		checkEqual(t, "threads in the pool", pool.Threads, count)
		if pool.CPU < count*time.Millisecond {
			t.Errorf("%d threads used 1 ms each, and their pool %s", count, pool.CPU)
		}
		for _, typ := range []record.Type{record.TypeThreadStart, record.TypeThreadExit} {
			checkThreadEvents(t, records.OfType(typ), "request-handler-thread-", count)
		}
		requireFinding(t, summary, record.ThreadChurn, "request-handler-thread-*")
	})
}

// checkThreadEvents requires one start, or one exit, of each thread of Faults.churn.
func checkThreadEvents(t *testing.T, events harness.Records, prefix string, count int) {
	t.Helper()
	names, others := map[string]bool{}, []record.ThreadRef{}
	for _, event := range harness.All[*record.ThreadEvent](events) {
		if !strings.HasPrefix(event.Name, prefix) {
			others = append(others, event.ThreadRef)
			continue
		}
		if names[event.Name] || event.Type == record.TypeThreadExit && record.Value(event.CPU) < time.Millisecond {
			t.Fatalf("a repeated event, or an exit with under 1 ms of CPU: %+v", event)
		}
		names[event.Name] = true
	}
	if len(names) != count {
		t.Errorf("%d events name a thread %s*, want %d; others: %v", len(names), prefix, count, others[:min(len(others), 8)])
	}
}

// A thread that stays on its CPU causes no context switch.
func TestSpinnerShowsInEverySample(t *testing.T) {
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{})
	tid := harness.Ask[map[string]int](jvm, "Faults.spinners", 1)["spinner-0"]
	watch := jvm.Watch("-i", "100ms")
	for range 8 {
		sample := watch.NextSample(jvm.PID)
		spinner := threadWithTID(t, &sample.Period, tid)
		if busy := spinner.CPU + spinner.Wait; busy < sample.Duration/2 || spinner.CPU > sample.Duration+tick {
			t.Errorf("in %s the spinner ran for %s and waited for %s", sample.Duration, spinner.CPU, spinner.Wait)
		}
	}
}

func TestLoadAndMemory(t *testing.T) {
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: []string{"-XX:+UseSerialGC"}})
	jvm.Call("Faults.retain", 32)
	watch := jvm.Watch("-i", "500ms")
	start, clock := time.Now(), processClock(t, jvm.PID)
	busy, cpus := hostBusy(t)
	jvm.Call("Crew.burn", "loader", 1200)
	awaitSamples(watch, jvm.PID, 2)
	capacity := time.Since(start).Seconds() * float64(cpus)
	busyAfter, _ := hostBusy(t)
	clock = processClock(t, jvm.PID) - clock
	host := kibibytes(t, "/proc/meminfo")
	summary := watch.Stop().Summary(t, jvm.PID)

	cpu := summary.CPU
	checkEqual(t, "load status", cpu.LoadStatus, record.LoadSupported)
	checkEqual(t, "cpus", watch.Records[0].(*record.Header).CPUs, cpus)
	checkNear(t, "system load", record.Value(cpu.SystemLoad), (busyAfter-busy).Seconds()/capacity, 0, 0.02)
	checkNear(t, "host load", record.Value(cpu.HostLoad), clock.Seconds()/capacity, 0, 0.02)
	checkNear(t, "process load", record.Value(cpu.ProcessLoad), clock.Seconds()/capacity*float64(cpus)/record.Value(cpu.LimitCores), 0, 0.02)

	memory, status := known(t, "memory", summary.Memory), kibibytes(t, fmt.Sprintf("/proc/%d/status", jvm.PID))
	checkNear(t, "virtual size", memory.VirtualBytes, status["VmSize"], 0.02, 0)
	checkNear(t, "resident size", memory.ResidentBytes, status["VmRSS"], 0.05, 0)
	checkNear(t, "private size", memory.PrivateBytes, status["RssAnon"], 0.05, 0)
	checkNear(t, "free memory", record.Value(memory.HostFreeBytes), host["MemFree"], 0, host["MemTotal"]/20)
	checkNear(t, "available memory", record.Value(memory.HostAvailableBytes), host["MemAvailable"], 0, host["MemTotal"]/20)
}

// hostBusy sums user, nice, system, irq and softirq time, and counts online CPUs.
func hostBusy(t *testing.T) (busy time.Duration, cpus int) {
	t.Helper()
	stat := fileText(t, "/proc/stat")
	var user, nice, system, idle, iowait, irq, softirq time.Duration
	_, err := fmt.Sscanf(stat, "cpu %d %d %d %d %d %d %d", &user, &nice, &system, &idle, &iowait, &irq, &softirq)
	harness.Must(t, err)
	return (user + nice + system + irq + softirq) * tick, strings.Count(stat, "\ncpu")
}

// kibibytes returns, in bytes, the "Name: N kB" lines of a file in /proc.
func kibibytes(t *testing.T, path string) map[string]int64 {
	t.Helper()
	sizes := map[string]int64{}
	for _, m := range regexp.MustCompile(`(\w+):\s+(\d+) kB`).FindAllStringSubmatch(fileText(t, path), -1) {
		n, err := strconv.ParseInt(m[2], 10, 64)
		harness.Must(t, err)
		sizes[m[1]] = n << 10
	}
	return sizes
}

func fileText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	harness.Must(t, err)
	return string(data)
}

func TestLimitsAreReadAgain(t *testing.T) {
	outer := harness.NewCgroup(t)
	inner, other := outer.Child("inner"), harness.NewCgroup(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: []string{"-Xmx64m"}, Wrap: inner.Wrap()})
	watch := jvm.Watch("-i", "50ms")
	expect := func(cores float64, bytes int64) {
		t.Helper()
		sample := watch.WholeSample(jvm.PID)
		checkEqual(t, "limit_cores", record.Value(sample.CPU.LimitCores), cores)
		checkEqual(t, "limit_bytes", record.Value(record.Value(sample.Memory).LimitBytes), bytes)
	}
	outer.SetQuota(0.75)
	outer.SetMemoryLimit(512 << 20)
	expect(0.75, 512<<20)
	inner.SetQuota(0.35)
	inner.SetMemoryLimit(384 << 20)
	expect(0.35, 384<<20)
	other.SetQuota(0.5)
	other.SetMemoryLimit(448 << 20)
	other.Add(jvm.PID)
	expect(0.5, 448<<20)
	other.SetQuota(0)
	pinToOneCPU(t, jvm.PID)
	expect(1, 448<<20)
}
