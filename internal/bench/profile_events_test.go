package bench

import (
	"fmt"
	"math"
	"testing"

	"jvmsight/internal/e2e/harness"
)

// BenchmarkWaits measures what profiles of waiting cost two threads that do nothing but pass a turn on one CPU.
// It takes the JVM's CPU time, which has the BPF programs' in it, and not that of the machine's other work.
func BenchmarkWaits(b *testing.B) {
	const rounds, repeats, settling = 5000, 9, 10
	jvm := begin(b).Start(b, harness.Options{Flags: smallJVM, Wrap: []string{"taskset", "-c", "0"}})
	perPass := func() float64 {
		var figures []float64
		for range settling + repeats {
			before := cpuTime(b, jvm.PID)
			jvm.Call("Bench.pingPong", rounds)
			figures = append(figures, float64(cpuTime(b, jvm.PID)-before)/(2*rounds))
		}
		return median(figures[settling:])
	}
	profiled := func(event string) contender {
		return contender{"profile -e " + event, func() (figure float64) {
			jvm.Profile(event, func() { figure = perPass() })
			return figure
		}}
	}
	perPass()
	m := compare("ns a pass", 11, contender{"alone", perPass}, profiled("cpu"), profiled("wall"), profiled("lock"))
	b.ReportMetric(m[1]/m[0], "cpu/alone")
	b.ReportMetric(m[2]/m[0], "wall/alone")
	b.ReportMetric(m[3]/m[0], "lock/alone")
}

// BenchmarkAllocationSites compares -e alloc with ThreadMXBean, with TLABs of the sizes that the JVM chooses.
// A mix is each site's size of object and share of the bytes.
func BenchmarkAllocationSites(b *testing.B) {
	const megabytes, megabytesASecond = 6000, 1000
	jdk := begin(b)
	mixes := []string{
		"32:40,1024:30,16384:30", "32:25,200:25,65536:25,2000000:25", "32:20,5000:35,300000:25,88:20",
		"32:15,150000:30,480000:35,700:20", "32:30,90000:20,220000:30,2500:20",
	}
	var worst float64
	for _, collector := range []string{"-XX:+UseG1GC", "-XX:+UseParallelGC"} {
		for _, mix := range mixes {
			jvm := jdk.Start(b, harness.Options{Flags: []string{"-Xmx256m", collector}})
			var oracle map[string]int64
			stacks := jvm.Profile("alloc", func() {
				oracle = harness.Ask[map[string]int64](jvm, "Hoarding.allocate", mix, megabytes, megabytesASecond, true)
			})
			jvm.Finish()
			fmt.Printf("    %-20s %-36s", collector, mix)
			for i := range len(oracle) {
				site := fmt.Sprint("site", i)
				off := 100 * (float64(stacks.Sum(`;Hoarding\.`+site+`;`))/float64(oracle[site]) - 1)
				worst = max(worst, math.Abs(off))
				fmt.Printf(" %+6.1f%%", off)
			}
			fmt.Println()
		}
	}
	b.ReportMetric(worst, "%-worst-site")
}
