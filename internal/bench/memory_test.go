package bench

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
	"jvmsight/internal/testenv"
)

// The targets for jvmsight memory --heap.
const (
	walkObjectsPerSecond = 2e6
	walkHeapShare        = 0.25
	walkFixedBytes       = 100e6
)

// BenchmarkHeapWalk walks a hash map whose keys are in no order of address, and
// then times the pause that jcmd causes on the same heap.
func BenchmarkHeapWalk(b *testing.B) {
	const objectsPerCart = 5
	jdk, jvm := startShop(b, "4g")
	stocked := 0
	var firstRate float64
	for _, millions := range []int{5, 20, 50} {
		b.Run(fmt.Sprint(millions, "M"), func(b *testing.B) {
			jvm.Call("Shop.stock", millions*1e6/objectsPerCart-stocked)
			stocked = millions * 1e6 / objectsPerCart
			jvm.Call("Shop.collect")
			w := timeWalk(b, jvm, "--heap")
			if firstRate == 0 {
				firstRate = w.rate
			}
			b.ReportMetric(firstRate/w.rate, "cost/object-vs-smallest")
			b.ReportMetric(pauseDuring(jvm, func() { jdk.ClassHistogram(b, jvm.PID) }).Seconds(), "jcmd-pause-s")
			if w.rate < walkObjectsPerSecond {
				b.Errorf("%.0f objects a second, want %.0f", w.rate, walkObjectsPerSecond)
			}
		})
	}
	b.Run("50M-holders", func(b *testing.B) {
		jvm.Call("Shop.stock", int(50e6)/objectsPerCart-stocked)
		timeWalk(b, jvm, "--holders", "Cart")
	})
}

// BenchmarkHeapWalkList walks one linked list, which leaves nothing to read
// ahead. Shuffled, it is the worst case: a read for each object.
func BenchmarkHeapWalkList(b *testing.B) {
	for _, c := range []struct {
		name     string
		length   int
		shuffled bool
	}{{"in-order", 20e6, false}, {"shuffled", 2e6, true}} {
		b.Run(c.name, func(b *testing.B) {
			_, jvm := startShop(b, "2g")
			jvm.Call("Shop.link", c.length, c.shuffled)
			timeWalk(b, jvm, "--heap")
		})
	}
}

// BenchmarkHeapWalkTree walks a random tree of mixed classes, in which nearly every
// node has a chain of its own.
func BenchmarkHeapWalkTree(b *testing.B) {
	_, jvm := startShop(b, "1g")
	jvm.Call("Leaks.tree", 1_000_000)
	b.Run("heap", func(b *testing.B) { timeWalk(b, jvm, "--heap") })
	b.Run("holders", func(b *testing.B) { timeWalk(b, jvm, "--holders", "byte[]") })
}

// BenchmarkHeapWalkDuringCycles measures how much of a leak an estimate misses while
// a concurrent collector runs one cycle after another.
func BenchmarkHeapWalkDuringCycles(b *testing.B) {
	const carts, allowed = 500_000, 0.05
	testenv.NeedRoot(b)
	for _, collector := range []string{"Z", "Shenandoah"} {
		b.Run(collector, func(b *testing.B) {
			jvm := harness.DefaultJDK(b).Start(b, harness.Options{Flags: []string{"-Xmx512m", "-XX:+Use" + collector + "GC"}})
			jvm.Call("Shop.scatter", carts)
			jvm.Call("Shop.churn", 1, true)
			var worst float64
			for b.Loop() {
				found := harness.ShopClasses(jvm.Memory("--heap").Histogram)["Shop$Cart"]
				worst = max(worst, math.Abs(float64(found.Instances)/carts-1))
			}
			b.ReportMetric(100*worst, "worst-error-%")
			if worst > allowed {
				b.Errorf("the count is off by %.3f, want at most %.2f", worst, allowed)
			}
		})
	}
}

func startShop(b *testing.B, heap string) (harness.JDK, *harness.JVM) {
	testenv.NeedRoot(b)
	jdk := harness.DefaultJDK(b)
	return jdk, jdk.Start(b, harness.Options{Log: true, Flags: []string{
		"-XX:+UseG1GC", "-Xms" + heap, "-Xmx" + heap, "-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0",
	}})
}

func pauseDuring(jvm *harness.JVM, action func()) (total time.Duration) {
	before := jvm.Log()
	action()
	for _, safepoint := range jvm.Log().Since(before).Safepoints() {
		total += safepoint.Total
	}
	return total
}

// heapWalk is measured from the start of the process to its end. heapBytes
// counts only reachable objects, the least that could be meant by the heap.
type heapWalk struct{ rate, heapBytes, peakBytes float64 }

func timeWalk(b *testing.B, jvm *harness.JVM, args ...string) (w heapWalk) {
	harness.Binary(b)
	var out bytes.Buffer
	pause := pauseDuring(jvm, func() {
		for b.Loop() {
			out.Reset()
			cmd := harness.Command(b, append([]string{"memory", "--json", "-p", strconv.Itoa(jvm.PID)}, args...)...)
			cmd.Stdout = &out
			w.peakBytes = max(w.peakBytes, runForPeak(b, cmd))
		}
	})
	var sum record.ClassCount
	m := harness.MemoryOf(b, harness.Result{Stdout: out.String()})
	for _, c := range m.Histogram {
		sum.Instances += c.Instances
		sum.Bytes += c.Bytes
	}
	if !m.Consistent {
		b.Errorf("an estimate: %s", m.Estimate)
	}
	w.rate, w.heapBytes = float64(sum.Instances)*float64(b.N)/b.Elapsed().Seconds(), float64(sum.Bytes)
	if budget := walkHeapShare*w.heapBytes + walkFixedBytes; w.peakBytes > budget {
		b.Errorf("%.0f bytes resident, want at most %.0f", w.peakBytes, budget)
	}
	b.ReportMetric(w.rate/1e6, "Mobjects/s")
	b.ReportMetric(w.heapBytes/1e6, "heap-MB")
	b.ReportMetric(w.peakBytes/1e6, "peak-RSS-MB")
	b.ReportMetric(pause.Seconds(), "pause-s")
	return w
}

// runForPeak runs cmd and returns its peak resident bytes, as last seen. The figure
// that wait gives would be at least that of this process, which exec passes on.
func runForPeak(b *testing.B, cmd *exec.Cmd) (peak float64) {
	harness.Must(b, cmd.Start())
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case err := <-done:
			harness.Must(b, err)
			return peak
		case <-time.After(5 * time.Millisecond):
			// An exiting process has no sizes.
			if status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)); strings.Contains(string(status), "VmHWM") {
				peak = number(b, string(status), `VmHWM:\s+(\d+)`) * 1024
			}
		}
	}
}
