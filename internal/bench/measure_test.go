package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/proc"
	"jvmsight/internal/testenv"
)

// contender is one thing to measure. Each call of its function gives one figure.
type contender struct {
	name    string
	measure func() float64
}

// compare measures the contenders in turn, so that the machine's moods fall on all
// alike, and prints each one's median and range. It returns the medians.
func compare(unit string, rounds int, contenders ...contender) []float64 {
	figures := make([][]float64, len(contenders))
	for round := range rounds {
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			figures[i] = append(figures[i], contenders[i].measure())
		}
	}
	medians := make([]float64, len(contenders))
	for i, c := range contenders {
		medians[i] = show(c.name, unit, figures[i])
	}
	return medians
}

func show(name, unit string, figures []float64) float64 {
	fmt.Printf("    %-46s %10.4g %s (%.4g to %.4g, n=%d)\n", name, median(figures), unit, slices.Min(figures), slices.Max(figures), len(figures))
	return median(figures)
}

func median(figures []float64) float64 {
	sorted := slices.Sorted(slices.Values(figures))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// begin starts a benchmark, which runs once whatever b.N is, and returns the JDK.
func begin(b *testing.B) harness.JDK {
	testenv.NeedRoot(b)
	b.ReportMetric(0, "ns/op")
	fmt.Println("\n" + b.Name())
	return harness.DefaultJDK(b)
}

// smallJVM are flags with which a hundred JVMs fit one machine.
var smallJVM = []string{"-Xmx32m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}

func number(b *testing.B, text, pattern string) float64 {
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		b.Fatalf("no %q in:\n%s", pattern, text)
	}
	value, err := strconv.ParseFloat(match[1], 64)
	harness.Must(b, err)
	return value
}

func readFile(b *testing.B, format string, pid int) string {
	text, err := os.ReadFile(fmt.Sprintf(format, pid))
	harness.Must(b, err)
	return string(text)
}

func cpuTime(b *testing.B, pid int) time.Duration {
	process, err := proc.Open(pid)
	harness.Must(b, err)
	defer process.Close()
	cpu, err := process.CPUTime()
	harness.Must(b, err)
	return cpu
}

// steadyCPU returns the milliseconds of CPU that a process uses a second, once it has settled.
func steadyCPU(b *testing.B, pid int) float64 {
	return cpuOver(b, pid, 2500*time.Millisecond, 5*time.Second)
}

func cpuOver(b *testing.B, pid int, settle, window time.Duration) float64 {
	time.Sleep(settle)
	before := cpuTime(b, pid)
	time.Sleep(window)
	return float64(cpuTime(b, pid)-before) / float64(window) * 1000
}

// peakMB returns the greatest resident size that a process has had.
func peakMB(b *testing.B, pid int) float64 {
	return number(b, readFile(b, "/proc/%d/status", pid), `VmHWM:\s+(\d+)`) * 1024 / 1e6
}

// sumOverBPF sums a field of fdinfo over a process's BPF programs or maps, which id tells apart.
func sumOverBPF(b *testing.B, pid int, id, field string) (total float64) {
	files, err := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))
	harness.Must(b, err)
	byID := map[float64]float64{}
	for _, file := range files {
		text, _ := os.ReadFile(file) // A descriptor may have closed.
		if bytes.Contains(text, []byte("\n"+id+":")) && bytes.Contains(text, []byte(field+":")) {
			byID[number(b, string(text), id+`:\s+(\d+)`)] = number(b, string(text), field+`:\s+(\d+)`)
		}
	}
	for _, value := range byID {
		total += value
	}
	return total
}

// bpfNanos sums the time that the kernel has accounted to a process's BPF programs.
func bpfNanos(b *testing.B, pid int) float64 { return sumOverBPF(b, pid, "prog_id", "run_time_ns") }

// awaitProbes returns once a jvmsight that prints no records has attached uprobes.
func awaitProbes(b *testing.B, pid int) {
	harness.Eventually(b, "the probes", func() bool { return sumOverBPF(b, pid, "link_id", "uprobe_cnt") > 0 })
}

// peer starts another tool, whose output is not kept.
func peer(b *testing.B, name string, args ...string) *harness.Process {
	cmd := exec.Command(testenv.NeedTool(b, name), args...)
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	harness.Must(b, err)
	defer null.Close()
	cmd.Stdout = null
	return harness.Spawn(b, cmd)
}

// watched makes a contender of a figure that is taken while jvmsight records the JVM.
func watched(name string, jvm *harness.JVM, measure func() float64, args ...string) contender {
	return contender{name, func() float64 {
		defer jvm.Watch(args...).Stop()
		return measure()
	}}
}
