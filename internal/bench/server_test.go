package bench

import (
	"os/exec"
	"strconv"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
	"jvmsight/internal/testenv"
)

const tomcatJars = "/usr/share/java/tomcat10-embed-core.jar:/usr/share/java/tomcat10-annotations-api.jar"

// startServer starts Tomcat. load keeps it busy for a time, and returns its requests a second.
func startServer(b *testing.B, jdk harness.JDK) (server *harness.Process, load func(time.Duration) float64) {
	server = harness.Spawn(b, exec.Command(jdk.Tool("java"), "-Xmx512m", "-cp", tomcatJars, "testdata/Server.java", b.TempDir()))
	url := "http://127.0.0.1:" + server.Stdout.AwaitLine(`^port (\d+)`)[1] + "/"
	return server, func(d time.Duration) float64 {
		return number(b, harness.Exec(b, testenv.NeedTool(b, "wrk"), "-t1", "-c16", "-d"+strconv.Itoa(int(d.Seconds())), url), `Requests/sec:\s+([\d.]+)`)
	}
}

// BenchmarkServer measures Tomcat's throughput on loopback. Since the difference is
// usually within the noise, it also adds up what jvmsight is known to have cost.
func BenchmarkServer(b *testing.B) {
	const load = 3 * time.Second
	jdk := begin(b)
	server, serve := startServer(b, jdk)
	pid := strconv.Itoa(server.PID)
	throughput := func() float64 { return serve(load) }
	attach := func() *harness.Session {
		watch := harness.Watch(b, "-p", pid)
		watch.Ready(server.PID)
		watch.NextSample(server.PID)
		return watch
	}
	jfr := contender{"JFR, default profile", func() float64 {
		harness.Exec(b, jdk.Tool("jcmd"), pid, "JFR.start", "name=bench")
		defer harness.Exec(b, jdk.Tool("jcmd"), pid, "JFR.stop", "name=bench")
		return throughput()
	}}
	jfr.measure() // Starting JFR changes classes for good, so it comes before the warm-up.
	for range 5 {
		throughput()
	}
	m := compare("requests a second", 7, contender{"alone", throughput}, contender{"jvmsight", func() float64 {
		defer attach().Stop()
		return throughput()
	}}, jfr)
	b.ReportMetric(100*(1-m[1]/m[0]), "%-lost")
	b.ReportMetric(100*(1-m[2]/m[0]), "%-lost-JFR")

	defer accountBPF(b)() //nolint:errcheck // Closing only stops the accounting.
	b.ReportMetric(compare("% of the machine", 3, contender{"BPF, probe traps and our own CPU", func() float64 {
		watch := attach()
		nanos, cpu := bpfNanos(b, watch.PID), cpuTime(b, watch.PID)
		throughput()
		cost := bpfNanos(b, watch.PID) - nanos + float64(cpuTime(b, watch.PID)-cpu)
		records := watch.Stop()
		// A trap is counted at the cost of one that must be single-stepped.
		const trapNanos, probesInPause = 8300, 6
		for _, pause := range harness.All[*record.Pause](records) {
			cost += trapNanos * float64(probesInPause+record.Value(pause.HaltedThreads))
		}
		return 100 * cost / float64(load) / float64(harness.All[*record.Header](records)[0].CPUs)
	}})[0], "%-bound")
}
