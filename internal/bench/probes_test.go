package bench

import (
	"fmt"
	"os/exec"
	"strconv"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/testenv"
)

// pauseMicros returns the median length, by the JVM's log, of the pauses that a call causes.
func pauseMicros(jvm *harness.JVM, call func()) func() float64 {
	return func() float64 {
		before := jvm.Log()
		call()
		var totals []float64
		for _, s := range jvm.Log().Since(before).Safepoints() {
			totals = append(totals, float64(s.Total)/1e3)
		}
		return median(totals)
	}
}

// BenchmarkPause measures what the probes add to a pause.
func BenchmarkPause(b *testing.B) {
	jdk := begin(b)
	added := func(what string, jvm *harness.JVM, rounds int, call func()) (micros, share float64) {
		measure := pauseMicros(jvm, call)
		measure()
		m := compare("µs", rounds, contender{what + ", alone", measure}, watched(what+", watched", jvm, measure))
		jvm.Finish()
		return m[1] - m[0], m[1]/m[0] - 1
	}
	few := jdk.Start(b, harness.Options{Log: true})
	micros, _ := added("2 running threads", few, 9, func() { few.Call("Bench.pausesBeside", 2, 200, 1000) })
	b.ReportMetric(micros, "µs-added-2")

	many := jdk.Start(b, harness.Options{Log: true})
	_, share := added("200 running threads", many, 5, func() { many.Call("Bench.pausesBeside", 200, 5, 0) })
	b.ReportMetric(100*share, "%-added-200")

	young := jdk.Start(b, harness.Options{Log: true, Flags: []string{"-XX:+UseSerialGC", "-Xmn16m"}})
	micros, _ = added("young collection", young, 9, func() { young.Call("Bench.collections", 200) })
	b.ReportMetric(micros, "µs-added-gc")
}

// hitNanos measures a call that passes one probe.
func hitNanos(jvm *harness.JVM) float64 { return harness.Ask[float64](jvm, "Bench.rename", 2000) }

// BenchmarkProbeHit compares probes on a process with probes on its library, for the
// JVM that is watched and for another of the same JDK.
func BenchmarkProbeHit(b *testing.B) {
	jdk := begin(b)
	namespace := harness.NewNamespace(b)
	jvm, other := jdk.Start(b, harness.Options{Namespace: namespace}), jdk.Start(b, harness.Options{})
	hit, otherHit := func() float64 { return hitNanos(jvm) }, func() float64 { return hitNanos(other) }
	onLibrary := func(name string, measure func() float64) contender {
		return contender{name, func() float64 {
			watch := namespace.Watch(b)
			defer watch.Stop()
			watch.Ready(jvm.OwnPID)
			return measure()
		}}
	}
	bpftrace := contender{"bpftrace counting the same function", func() float64 {
		script := fmt.Sprintf(`uprobe:%s:_ZN2os22set_native_thread_nameEPKc { @n = count(); } interval:ms:50 { printf("attached\n"); }`, jdk.Library)
		p := harness.Spawn(b, exec.Command(testenv.NeedTool(b, "bpftrace"), "-B", "none", "-p", strconv.Itoa(other.PID), "-e", script))
		defer p.Interrupt()
		p.Stdout.AwaitLine("^attached")
		return otherHit()
	}}
	for range 10 {
		hit()
		otherHit()
	}
	m := compare("ns a call", 7, contender{"no probe", hit},
		watched("watched, probe on the process", jvm, hit), onLibrary("watched, probe on the library", hit),
		watched("other JVM, probe on the process", jvm, otherHit), onLibrary("other JVM, probe on the library", otherHit), bpftrace)
	b.ReportMetric(m[1]-m[0], "ns-added-process")
	b.ReportMetric(m[2]-m[0], "ns-added-library")
	b.ReportMetric(m[4]-m[3], "ns-added-other")
}

// BenchmarkEvents measures what optional events cost the JVM, and how our CPU grows with events.
func BenchmarkEvents(b *testing.B) {
	jdk := begin(b)
	jvm := jdk.Start(b, harness.Options{Flags: []string{"-XX:+UseSerialGC"}})
	for kind, call := range map[string]string{"class": "Bench.classes", "thread": "Bench.threads"} {
		measure := func() float64 {
			jvm.Call("java.lang.System.gc")
			return harness.Ask[float64](jvm, call, 2000) / 1e3
		}
		for range 5 {
			measure()
		}
		m := compare("µs a "+kind, 9, contender{"alone", measure}, watched("default events", jvm, measure), watched("--events "+kind, jvm, measure, "--events", kind))
		b.ReportMetric(m[2]-m[0], "µs-added-"+kind)
	}
	compiling := jdk.Start(b, harness.Options{Flags: append([]string{"-Xcomp", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Bench$Empty::*"}, smallJVM...)})
	compile := func() float64 { return harness.Ask[float64](compiling, "Bench.compilations", 1000) / 1e3 }
	compile()
	added := compare("µs a compilation", 9, watched("default events", compiling, compile), watched("--events compile", compiling, compile, "--events", "compile"))
	b.ReportMetric(added[1]-added[0], "µs-added-compile")

	rate := func(perSecond int) contender {
		return contender{fmt.Sprintf("about %d pauses a second", perSecond), func() float64 {
			watch := jvm.Watch("--stack-rate", "0") // The first stack would read the kernel's symbols.
			defer watch.Stop()
			watch.NextSample(jvm.PID)
			before := cpuTime(b, watch.PID)
			took := millis(func() { jvm.Call("Bench.pauses", 3*perSecond, 1_000_000/perSecond-100) })
			return float64(cpuTime(b, watch.PID)-before) / 1e3 / took
		}}
	}
	m := compare("ms of our CPU a second", 3, rate(50), rate(500))
	b.ReportMetric(m[1]/m[0], "cpu-10x-events")
}
