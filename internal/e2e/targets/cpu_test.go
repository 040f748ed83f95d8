package targets

import (
	"fmt"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

// A thread that stays on its CPU causes no context switch.
func TestSpinnerShowsInEverySample(t *testing.T) {
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{})
	tid := harness.Ask[map[string]int](jvm, "Faults.spinners", 1)["spinner-0"]
	jvm.Favour()
	watch := jvm.Watch("-i", "100ms")
	watch.Favour()
	for range 8 {
		sample := watch.NextSample(jvm.PID)
		spinner := harness.ThreadWithTID(t, &sample.Period, tid)
		if busy := spinner.CPU + spinner.Wait; busy < sample.Duration/2 || spinner.CPU > sample.Duration+harness.Tick {
			t.Errorf("in %s the spinner ran for %s and waited for %s", sample.Duration, spinner.CPU, spinner.Wait)
		}
	}
}

func TestLoadAndMemory(t *testing.T) {
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: []string{"-XX:+UseSerialGC"}})
	jvm.Call("Faults.retain", 32)
	watch := jvm.Watch("-i", "500ms")
	start, clock := time.Now(), harness.ProcessClock(t, jvm.PID)
	busy, cpus := harness.HostBusy(t)
	jvm.Call("Crew.burn", "loader", 1200)
	harness.AwaitSamples(watch, jvm.PID, 2)
	capacity := time.Since(start).Seconds() * float64(cpus)
	busyAfter, _ := harness.HostBusy(t)
	clock = harness.ProcessClock(t, jvm.PID) - clock
	host := harness.Kibibytes(t, "/proc/meminfo")
	summary := watch.Stop().Summary(t, jvm.PID)

	cpu := summary.CPU
	check.Equal(t, "load status", cpu.LoadStatus, record.LoadSupported)
	check.Equal(t, "cpus", watch.Records[0].(*record.Header).CPUs, cpus)
	check.Near(t, "system load", record.Value(cpu.SystemLoad), (busyAfter-busy).Seconds()/capacity, 0, 0.02)
	check.Near(t, "host load", record.Value(cpu.HostLoad), clock.Seconds()/capacity, 0, 0.02)
	check.Near(t, "process load", record.Value(cpu.ProcessLoad), clock.Seconds()/capacity*float64(cpus)/record.Value(cpu.LimitCores), 0, 0.02)

	memory, status := check.Known(t, "memory", summary.Memory), harness.Kibibytes(t, fmt.Sprintf("/proc/%d/status", jvm.PID))
	check.Near(t, "virtual size", memory.VirtualBytes, status["VmSize"], 0.02, 0)
	check.Near(t, "resident size", memory.ResidentBytes, status["VmRSS"], 0.05, 0)
	check.Near(t, "private size", memory.PrivateBytes, status["RssAnon"], 0.05, 0)
	check.Near(t, "free memory", record.Value(memory.HostFreeBytes), host["MemFree"], 0, host["MemTotal"]/20)
	check.Near(t, "available memory", record.Value(memory.HostAvailableBytes), host["MemAvailable"], 0, host["MemTotal"]/20)
}

func TestLimitsAreReadAgain(t *testing.T) {
	outer := harness.NewCgroup(t)
	inner, other := outer.Child("inner"), harness.NewCgroup(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: []string{"-Xmx64m"}, Wrap: inner.Wrap()})
	watch := jvm.Watch("-i", "50ms")
	expect := func(cores float64, bytes int64) {
		t.Helper()
		sample := watch.WholeSample(jvm.PID)
		check.Equal(t, "limit_cores", record.Value(sample.CPU.LimitCores), cores)
		check.Equal(t, "limit_bytes", record.Value(record.Value(sample.Memory).LimitBytes), bytes)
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
	harness.PinToOneCPU(t, jvm.PID)
	expect(1, 448<<20)
}
