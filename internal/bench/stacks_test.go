package bench

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
)

// BenchmarkStackSample takes what a recording of a busy Tomcat costs with samples, less what it costs without.
func BenchmarkStackSample(b *testing.B) {
	const load = 4 * time.Second
	server := startServer(b, begin(b))
	server.load(3 * load)
	defer accountBPF(b)() //nolint:errcheck // Closing only stops the accounting.
	cost := func(rate string) (bpf, cpu, samples float64) {
		watch := harness.Watch(b, "--stack-rate", rate, "-p", strconv.Itoa(server.PID))
		watch.Ready(server.PID)
		server.load(time.Second) // fills the caches
		watch.WholeSample(server.PID)
		warm := len(watch.Records)
		bpf, cpu = bpfNanos(b, watch.PID), float64(cpuTime(b, watch.PID))
		server.load(load)
		bpf, cpu = bpfNanos(b, watch.PID)-bpf, float64(cpuTime(b, watch.PID))-cpu
		return bpf, cpu, float64(len(watch.Stop()[warm:].Stacks("")))
	}
	var inBPF, inGo []float64
	for range 3 {
		bpfWithout, cpuWithout, _ := cost("0")
		bpf, cpu, samples := cost("999")
		inBPF, inGo = append(inBPF, (bpf-bpfWithout)/samples/1e3), append(inGo, (cpu-cpuWithout)/samples/1e3)
	}
	b.ReportMetric(show("in BPF", "µs a sample", inBPF), "µs-BPF")
	b.ReportMetric(show("in Go, with its record", "µs a sample", inGo), "µs-Go")
}

// BenchmarkStackScale measures how our CPU for a sample grows with its depth, and with the number of different stacks.
func BenchmarkStackScale(b *testing.B) {
	jvm := begin(b).Start(b, harness.Options{})
	scene := func(depth, variety int) contender {
		return contender{fmt.Sprintf("%d frames, %d stacks", depth, variety), func() float64 {
			watch := jvm.Watch("--stack-rate", "999")
			jvm.Call("Bench.stacks", depth, variety, 500) // fills the caches
			watch.WholeSample(jvm.PID)
			warm, before := len(watch.Records), cpuTime(b, watch.PID)
			jvm.Call("Bench.stacks", depth, variety, 2000)
			watch.WholeSample(jvm.PID)
			return float64(cpuTime(b, watch.PID)-before) / 1e3 / float64(len(watch.Stop()[warm:].Stacks("")))
		}}
	}
	m := compare("µs a sample", 3, scene(50, 100), scene(500, 100), scene(50, 1000))
	b.ReportMetric(m[1]/m[0], "10x-depth")
	b.ReportMetric(m[2]/m[0], "10x-stacks")
}

// BenchmarkWholeStacks counts the stacks of a busy Tomcat's workers that reach the root, from its first request.
func BenchmarkWholeStacks(b *testing.B) {
	begin(b)
	for _, jdk := range harness.JDKs(b) {
		if jdk.Version < 11 { // Tomcat 10 needs it.
			continue
		}
		server := startServer(b, jdk)
		watch := harness.Watch(b, "--stack-rate", "999", "-p", strconv.Itoa(server.PID))
		watch.Ready(server.PID)
		server.load(5 * time.Second)
		stacks := watch.Stop().Stacks("http-nio").InJava()
		stacks.RequireFrom(b, 500, 0.995, "java.lang.Thread.run")
		show(fmt.Sprint("JDK ", jdk.Version), "% whole", []float64{100 * float64(len(stacks.From("java.lang.Thread.run"))) / float64(len(stacks))})
		server.Finish()
	}
}

// BenchmarkProfileMemory takes ten minutes.
func BenchmarkProfileMemory(b *testing.B) {
	server := startServer(b, begin(b))
	profile := harness.Spawn(b, harness.Command(b, "profile", "-p", strconv.Itoa(server.PID)))
	server.keepBusy()
	time.Sleep(time.Minute)
	b.ReportMetric(show("after 1 minute", "MB", []float64{peakMB(b, profile.PID)}), "MB-1min")
	time.Sleep(9 * time.Minute)
	b.ReportMetric(show("after 10 minutes", "MB", []float64{peakMB(b, profile.PID)}), "MB-10min")
}
