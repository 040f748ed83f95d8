package bench

import (
	"os"
	"strconv"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"jvmsight/internal/e2e/harness"
)

func accountBPF(b *testing.B) func() error {
	stats, err := ebpf.EnableStats(unix.BPF_STATS_RUN_TIME)
	harness.Must(b, err)
	return stats.Close
}

func contextSwitches(b *testing.B) float64 {
	stat, err := os.ReadFile("/proc/stat")
	harness.Must(b, err)
	return number(b, string(stat), `ctxt (\d+)`)
}

// BenchmarkSwitch measures BPF time for each context switch. It includes the
// kernel's two clock readings, which are nearly all of the empty program's.
func BenchmarkSwitch(b *testing.B) {
	jdk := begin(b)
	busy := jdk.Start(b, harness.Options{Flags: smallJVM, Wrap: []string{"taskset", "-c", "0"}})
	idle := jdk.Start(b, harness.Options{Flags: smallJVM})
	defer accountBPF(b)() //nolint:errcheck // Closing only stops the accounting.
	perSwitch := func(pid int) float64 {
		nanos, switches := bpfNanos(b, pid), contextSwitches(b)
		busy.Call("Bench.pingPong", 100_000)
		return (bpfNanos(b, pid) - nanos) / (contextSwitches(b) - switches)
	}
	ours := contender{"jvmsight, watched", func() float64 {
		watch := busy.Watch()
		defer watch.Stop()
		return perSwitch(watch.PID)
	}}
	tool := func(name string, args ...string) contender {
		return contender{name + " " + args[0], func() float64 {
			p := peer(b, name, append(args, "-p", strconv.Itoa(busy.PID))...)
			defer p.Interrupt()
			harness.Eventually(b, name+" to attach", func() bool { return bpfNanos(b, p.PID) > 0 })
			return perSwitch(p.PID)
		}}
	}
	busy.Call("Bench.pingPong", 100_000)
	m := compare("ns a switch", 9, ours, tool("cpudist", "-L"), tool("runqlat", "-L"))
	b.ReportMetric(m[0]/m[1], "watched/cpudist")
	b.ReportMetric(m[0]/m[2], "watched/runqlat")

	// These two differ by less than the machine's speed does between rounds, so they see the same switches.
	defer attachEmptyProgram(b)()
	watch := idle.Watch()
	var unwatched, empty, ratios []float64
	for range 9 {
		before, switches := bpfNanos(b, os.Getpid()), contextSwitches(b)
		ours := perSwitch(watch.PID)
		nothing := (bpfNanos(b, os.Getpid()) - before) / (contextSwitches(b) - switches)
		unwatched, empty, ratios = append(unwatched, ours), append(empty, nothing), append(ratios, ours/nothing)
	}
	watch.Stop()
	show("jvmsight, not watched", "ns a switch", unwatched)
	show("empty program", "ns a switch", empty)
	b.ReportMetric(show("the one over the other", "times", ratios), "unwatched/empty")
}

func attachEmptyProgram(b *testing.B) (detach func()) {
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Type: ebpf.Tracing, AttachType: ebpf.AttachTraceRawTp, AttachTo: "sched_switch", License: "Dual MIT/GPL",
		Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()},
	})
	harness.Must(b, err)
	attached, err := link.AttachTracing(link.TracingOptions{Program: program})
	harness.Must(b, err)
	return func() {
		harness.Must(b, attached.Close())
		harness.Must(b, program.Close())
	}
}
