package bench

import (
	"fmt"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/episode"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/testenv"
)

// BenchmarkThreads measures our CPU and memory at 1 Hz on many threads, of which 1% run.
func BenchmarkThreads(b *testing.B) {
	jdk := begin(b)
	many, fewer := jdk.Start(b, harness.Options{}), jdk.Start(b, harness.Options{})
	many.Call("Bench.mostlyIdle", 10_000)
	fewer.Call("Bench.mostlyIdle", 1_000)
	peaks := map[*harness.JVM][]float64{}
	ours := func(name string, jvm *harness.JVM) contender {
		return contender{name, func() float64 {
			watch := jvm.Watch()
			defer watch.Stop()
			cpu := steadyCPU(b, watch.PID)
			peaks[jvm] = append(peaks[jvm], peakMB(b, watch.PID))
			return cpu
		}}
	}
	tool := func(name string, args ...string) contender {
		return contender{name + " " + args[0], func() float64 {
			p := peer(b, name, args...)
			defer p.Interrupt()
			return steadyCPU(b, p.PID)
		}}
	}
	pid := strconv.Itoa(many.PID)
	m := compare("ms of CPU a second", 3, ours("jvmsight, 10,000 threads", many), tool("top", "-H", "-b", "-d", "1", "-p", pid),
		tool("pidstat", "-t", "-p", pid, "1"), ours("jvmsight, 1,000 threads", fewer))
	b.ReportMetric(m[1]/m[0], "top/ours")
	b.ReportMetric(m[2]/m[0], "pidstat/ours")
	b.ReportMetric(m[0]/m[3], "10000/1000")
	b.ReportMetric(show("jvmsight's peak, 10,000 threads", "MB", peaks[many]), "peak-MB")
}

// BenchmarkSmallJVM measures the memory of serve, beside jstat's.
func BenchmarkSmallJVM(b *testing.B) {
	jdk := begin(b)
	jvm := jdk.Start(b, harness.Options{Flags: smallJVM})
	inKernel := map[string][]float64{}
	serve := func(name string, args ...string) contender {
		return contender{name, func() float64 {
			p := harness.Spawn(b, harness.Command(b, append(args, "-p", strconv.Itoa(jvm.PID))...))
			defer p.Interrupt()
			address := p.Stderr.AwaitLine(`serving /metrics on (\S+)`)[1]
			jvm.Call("Bench.stacks", 50, 100, 3000)
			page, err := http.Get("http://" + address + "/metrics")
			harness.Must(b, err)
			harness.Must(b, page.Body.Close())
			inKernel[name] = append(inKernel[name], sumOverBPF(b, p.PID, "map_id", "memlock")/1e6)
			return peakMB(b, p.PID)
		}}
	}
	defer func() {
		for name, sizes := range inKernel {
			show(name+", its maps", "MB", sizes)
		}
	}()
	m := compare("MB", 3, serve("serve", "serve", "--listen", "0"), serve("serve --history", "serve", "--listen", "0", "--history", b.TempDir()),
		contender{"jstat -gc", func() float64 {
			p := harness.Spawn(b, exec.Command(jdk.Tool("jstat"), "-gc", strconv.Itoa(jvm.PID), "1000"))
			defer p.Interrupt()
			for range 4 {
				p.Stdout.AwaitLine(`\d`)
			}
			return peakMB(b, p.PID)
		}})
	b.ReportMetric(m[0]/m[2], "serve/jstat")
}

func millis(f func()) float64 {
	start := time.Now()
	f()
	return float64(time.Since(start)) / 1e6
}

// BenchmarkStart measures the time until recording has begun, each time in a new JVM.
func BenchmarkStart(b *testing.B) {
	jdk := begin(b)
	fresh := func(name string, start func(*harness.JVM) float64) contender {
		return contender{name, func() float64 {
			jvm := jdk.Start(b, harness.Options{})
			defer jvm.Finish()
			return start(jvm)
		}}
	}
	m := compare("ms", 7,
		fresh("jvmsight, to its jvm record", func(jvm *harness.JVM) float64 {
			var watch *harness.Session
			defer func() { watch.Stop() }()
			return millis(func() { watch = jvm.Watch() })
		}),
		fresh("jcmd JFR.start", func(jvm *harness.JVM) float64 {
			return millis(func() { harness.Exec(b, jdk.Tool("jcmd"), strconv.Itoa(jvm.PID), "JFR.start") })
		}))
	b.ReportMetric(m[1]/m[0], "jcmd/ours")
}

// fleet is idle JVMs in a PID namespace of their own.
type fleet struct {
	namespace *harness.Namespace
	pids      []int
}

func newFleet(b *testing.B, jdk harness.JDK, size int) fleet {
	f := fleet{namespace: harness.NewNamespace(b)}
	for range size {
		f.pids = append(f.pids, jdk.Start(b, harness.Options{Flags: smallJVM, Namespace: f.namespace}).OwnPID)
	}
	return f
}

func (f fleet) list() string {
	return strings.Trim(strings.ReplaceAll(fmt.Sprint(f.pids), " ", ","), "[]")
}

// watch watches every JVM, through probes on the library or, if named, on each process.
func (f fleet) watch(b *testing.B, named bool) *harness.Session {
	var args []string
	if named {
		args = []string{"-p", f.list()}
	}
	watch := f.namespace.Watch(b, args...)
	watch.Ready(f.pids...)
	return watch
}

// exitMillis measures the time from an interrupt to the end.
func exitMillis(watch *harness.Session) float64 {
	harness.Await(watch, "a sample", func(*record.Sample) bool { return true })
	return millis(func() { watch.Interrupt() })
}

func (f fleet) exitMillis(b *testing.B, name string, named bool) contender {
	return contender{name, func() float64 { return exitMillis(f.watch(b, named)) }}
}

// BenchmarkDetach is small enough for a guest with an older kernel.
func BenchmarkDetach(b *testing.B) {
	jvm := begin(b).Start(b, harness.Options{Flags: smallJVM})
	compare("ms to exit", 3, contender{"1 JVM on " + kernel.Release(), func() float64 { return exitMillis(jvm.Watch()) }})
}

// BenchmarkJVMs measures how exit time and CPU grow with the number of JVMs.
func BenchmarkJVMs(b *testing.B) {
	jdk := begin(b)
	one, ten, hundred := newFleet(b, jdk, 1), newFleet(b, jdk, 10), newFleet(b, jdk, 100)
	m := compare("ms to exit", 7, one.exitMillis(b, "1 JVM", false), hundred.exitMillis(b, "100 JVMs", false), hundred.exitMillis(b, "100 JVMs, each named by -p", true))
	b.ReportMetric(m[1]/m[0], "exit-100/1")
	b.ReportMetric(m[2]/m[0], "exit-named/1")
	cpu := func(name string, f fleet, command func() *exec.Cmd) contender {
		return contender{name, func() float64 {
			p := f.namespace.Spawn(b, command())
			defer p.Interrupt()
			return cpuOver(b, p.PID, 2*episode.Window+2*time.Second, episode.Window) // Some work is done once in each of those.
		}}
	}
	serve := func() *exec.Cmd { return harness.Command(b, "serve", "--listen", "0") }
	pidstat := func() *exec.Cmd {
		return exec.Command(testenv.NeedTool(b, "pidstat"), "-u", "-r", "-p", hundred.list(), "1")
	}
	m = compare("ms of CPU a second", 3, cpu("serve, 10 JVMs", ten, serve), cpu("serve, 100 JVMs", hundred, serve), cpu("pidstat -u -r, 100 JVMs", hundred, pidstat))
	b.ReportMetric(m[1]/m[0], "cpu-100/10")
	b.ReportMetric(m[1]/m[2], "serve/pidstat")
}
