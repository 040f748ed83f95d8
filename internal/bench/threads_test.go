package bench

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
)

// BenchmarkThreadDump times a dump of 2,000 threads of some 50 frames, from the start of each tool to its end.
func BenchmarkThreadDump(b *testing.B) {
	jdk := begin(b)
	jvm := jdk.Start(b, harness.LoggedOptions(jdk, "-XX:+UseG1GC"))
	jvm.Call("Waits.crowd", 2000, 40)
	var ourPauses, theirPauses []float64
	pausing := func(pauses *[]float64, action func()) func() float64 {
		return func() (took float64) {
			*pauses = append(*pauses, pauseDuring(jvm, func() { took = millis(action) }).Seconds()*1000)
			return took
		}
	}
	medians := compare("ms", 7,
		contender{"jvmsight threads --jstack", pausing(&ourPauses, func() { jvm.Threads("--jstack") })},
		contender{"jstack", pausing(&theirPauses, func() { harness.Exec(b, jdk.Tool("jstack"), strconv.Itoa(jvm.PID)) })})
	show("the JVM's pause under jvmsight", "ms", ourPauses)
	show("the JVM's pause under jstack", "ms", theirPauses)
	if medians[0] > medians[1] {
		b.Errorf("a dump takes %.2f times as long as jstack's", medians[0]/medians[1])
	}
}

// BenchmarkVirtualThreadDump compares the time for each virtual thread at two sizes.
func BenchmarkVirtualThreadDump(b *testing.B) {
	const few, many, slack = 10_000, 100_000, 1.5
	begin(b)
	jdks := harness.JDKs(b)
	i := slices.IndexFunc(jdks, func(jdk harness.JDK) bool { return jdk.Version >= 21 })
	if i < 0 {
		b.Fatal("JVMSIGHT_JDKS has no JDK with virtual threads")
	}
	var sizes []contender
	for _, count := range []int{few, many} {
		jvm := jdks[i].Start(b, harness.Options{Flags: []string{"-XX:+UseG1GC", "-Xmx1g"}})
		jvm.Call("Waits.sleepers", count)
		sizes = append(sizes, contender{fmt.Sprint("jvmsight threads, ", count, " virtual threads"), func() float64 { return millis(func() { jvm.Threads() }) }})
	}
	medians := compare("ms", 5, sizes...)
	if growth := medians[1] / medians[0]; growth > slack*many/few {
		b.Errorf("%d times the threads take %.1f times as long", many/few, growth)
	}
}

// BenchmarkBlockedTime compares the blocked time that 150 looks give a pool with ThreadMXBean's for its threads.
func BenchmarkBlockedTime(b *testing.B) {
	const allowed = 0.10
	jvm := begin(b).Start(b, harness.Options{})
	jvm.Favour()
	watch := jvm.Watch("--interval", "100ms")
	watch.Favour()
	var want time.Duration
	for name, blocked := range harness.Ask[map[string]time.Duration](jvm, "Blocking.contend", true, 8, 50_000, 15_000) {
		if name != "pay-hog" {
			want += blocked
		}
	}
	summary := watch.Stop().Summary(b, jvm.PID)
	ratio := float64(harness.PoolNamed(b, &summary.Period, "pay-*").States.Blocked) / float64(want)
	b.ReportMetric(ratio, "of-ThreadMXBean")
	if math.Abs(ratio-1) > allowed {
		b.Errorf("the blocked time is %.2f of ThreadMXBean's", ratio)
	}
}
