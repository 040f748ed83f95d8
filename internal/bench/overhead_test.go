package bench

import (
	"fmt"
	"math"
	"runtime"
	"strconv"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
)

// watcher is one way to watch a server.
type watcher struct {
	name string
	// start returns once it is at work. Its pid is 0 if it has no process of its own.
	start func(server) (pid int, stop func())
	// stackRate is that of our timers.
	stackRate float64
}

func watchers(b *testing.B) []watcher {
	ours := func(args ...string) func(server) (int, func()) {
		return func(s server) (int, func()) {
			p := harness.Spawn(b, harness.Command(b, append(args, "-p", strconv.Itoa(s.PID))...))
			awaitProbes(b, p.PID)
			return p.PID, func() { p.Interrupt() }
		}
	}
	jfr := func(settings string) func(server) (int, func()) {
		return func(s server) (int, func()) {
			s.ask(settings)
			return 0, func() { s.ask("stop") }
		}
	}
	return []watcher{
		{"nothing", func(server) (int, func()) { return 0, func() {} }, 0},
		{"serve", ours("serve", "--listen", "0"), 0},
		{"serve --history", ours("serve", "--listen", "0", "--history", b.TempDir()), 19},
		{"profile", ours("profile"), 99},
		{"JFR default", jfr("default"), 0},
		{"JFR profile", jfr("profile"), 0},
	}
}

// BenchmarkServer measures what being watched costs a saturated Tomcat, as a share of its CPU time.
func BenchmarkServer(b *testing.B) {
	jdk := begin(b)
	all := watchers(b)
	inServer := pairedCosts(b, jdk, all)
	perSwitch, perTimer := switchNanos(b, jdk), timerNanos(b, jdk)

	alone := startServer(b, jdk)
	alone.keepBusy()
	time.Sleep(15 * time.Second)
	fmt.Printf("    %-18s %16s %10s %10s %10s %10s %10s\n", "% of its CPU", "in the server", "process", "switches", "timers", "in all", "at most")
	for i, w := range all {
		var process, switches float64
		pid, stop := w.start(alone)
		if pid != 0 {
			time.Sleep(5 * time.Second) // for our caches to fill
			own, served, switched := cpuTime(b, pid), cpuTime(b, alone.PID), contextSwitches(b)
			time.Sleep(10 * time.Second)
			percent := 100 / float64(cpuTime(b, alone.PID)-served)
			process, switches = percent*float64(cpuTime(b, pid)-own), percent*perSwitch*(contextSwitches(b)-switched)
		}
		stop()
		timers := 100 * w.stackRate * perTimer / float64(time.Second)
		mean, margin := interval(inServer[i])
		total := mean + process + switches + timers
		fmt.Printf("    %-18s %9.2f ± %.2f %10.2f %10.2f %10.2f %10.2f %10.2f\n", w.name, mean, margin, process, switches, timers, total, total+margin)
	}
}

// pairedCosts runs two servers on one CPU, so that they share the machine's moods, and watches each in
// turn. For each watcher and pair of rounds it returns by what percentage a request then took more CPU.
func pairedCosts(b *testing.B, jdk harness.JDK, all []watcher) [][]float64 {
	const pairs, settle, window = 30, 400 * time.Millisecond, time.Second
	var twins [2]server
	for i := range twins {
		twins[i] = startServer(b, jdk, "taskset", "-c", "0")
		twins[i].ask("profile") // Starting JFR changes classes for good, so it comes before the warm-up.
		defer twins[i].Finish()
		defer twins[i].keepBusy("taskset", "-c", "1").Interrupt()
	}
	time.Sleep(45 * time.Second) // for the compilers, which share that CPU
	for _, twin := range twins {
		twin.ask("stop")
	}
	// excess is the logarithm of one's CPU for a request over the other's.
	excess := func(w watcher, watched, other server) float64 {
		_, stop := w.start(watched)
		defer stop()
		time.Sleep(settle)
		ofWatched, ofOther := watched.meter(), other.meter()
		time.Sleep(window)
		return math.Log(ofWatched() / ofOther())
	}
	costs := make([][]float64, len(all))
	for pair := range pairs {
		first, second := twins[pair%2], twins[1-pair%2]
		for i, w := range all {
			costs[i] = append(costs[i], 100*math.Expm1((excess(w, first, second)+excess(w, second, first))/2))
		}
	}
	return costs
}

// meter returns a function that gives the server's CPU time for each request since this call.
func (s server) meter() func() float64 {
	requests, cpu := s.ask(""), cpuTime(s.b, s.PID)
	return func() float64 {
		served := s.ask("") - requests
		return float64(cpuTime(s.b, s.PID)-cpu) / served
	}
}

// interval returns the mean of 30 figures or more, and half the width of its 95% confidence interval.
func interval(figures []float64) (mean, margin float64) {
	const student = 2.045 // for 29 degrees of freedom
	n, squares := float64(len(figures)), 0.0
	for _, f := range figures {
		mean += f / n
	}
	for _, f := range figures {
		squares += (f - mean) * (f - mean)
	}
	return mean, student * math.Sqrt(squares/(n-1)/n)
}

// switchNanos measures what jvmsight adds to a switch of a process that it does not watch, with the tracepoint's dispatch.
func switchNanos(b *testing.B, jdk harness.JDK) float64 {
	busy, idle := jdk.Start(b, harness.Options{Flags: smallJVM, Wrap: []string{"taskset", "-c", "0"}}), jdk.Start(b, harness.Options{Flags: smallJVM})
	defer busy.Finish()
	defer idle.Finish()
	measure := func() float64 {
		cpu, switches := cpuTime(b, busy.PID), contextSwitches(b)
		busy.Call("Bench.pingPong", 50_000)
		return float64(cpuTime(b, busy.PID)-cpu) / (contextSwitches(b) - switches)
	}
	measure()
	m := compare("ns a switch", 21, contender{"alone", measure}, watched("beside jvmsight", idle, measure, "--stack-rate", "0"))
	return max(0, m[1]-m[0])
}

// timerNanos measures an interrupt of the sampler's timer, by the gaps that a thread sees in the clock.
func timerNanos(b *testing.B, jdk harness.JDK) float64 {
	const rate, shortest, longest = 999, 500 * time.Nanosecond, 100 * time.Microsecond
	idle := jdk.Start(b, harness.Options{Flags: smallJVM})
	defer idle.Finish()
	gaps := func() (sum float64) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		for start, last := time.Now(), time.Duration(0); last < time.Second; {
			now := time.Since(start)
			if gap := now - last; gap > shortest && gap < longest {
				sum += float64(gap)
			}
			last = now
		}
		return sum
	}
	m := compare("ns of gaps a second", 3, watched("no timers", idle, gaps, "--stack-rate", "0"), watched("timers at 999 Hz", idle, gaps, "--stack-rate", strconv.Itoa(rate)))
	return max(0, m[1]-m[0]) / rate
}
