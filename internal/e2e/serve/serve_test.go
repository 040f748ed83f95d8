package serve

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/e2e/harness/scrape"
	"jvmsight/internal/testenv"
)

func TestServeAgreesWithMXBeans(t *testing.T) {
	testenv.NeedRoot(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{
		Flags: []string{"-Xmx128m", "-XX:+UseParallelGC", "-Ddb.password=hunter2"}, Args: []string{"--token=hunter2"},
		Env: []string{"OTEL_SERVICE_NAME=checkout"}, Log: true,
	})
	jvm.Favour()
	jvm.Call("Faults.collect", 2, 0)
	jvm.Snapshot()
	before := jvm.Snapshot()
	e := scrape.Start(t, nil, scrape.Command(t, "-p", strconv.Itoa(jvm.PID)))
	e.Sampled(jvm.PID)
	if status, body := scrape.Get(t, "http://"+e.Address+"/healthz"); status != http.StatusOK {
		t.Errorf("/healthz: %d %s", status, body)
	}

	logged := jvm.Log()
	jvm.Call("Crew.burn", "worker-1", 300)
	jvm.Call("Crew.allocate", "worker-2", 200, 1024)
	jvm.Call("Plugins.define", "plugin.P", 50)
	jvm.Call("Plugins.drop")
	jvm.Call("Faults.threadDumps", 7, 0)
	jvm.Call("Faults.collect", 3, 0)
	oracle := jvm.Snapshot()
	// One more class marks the first sample that is later than the snapshot.
	jvm.Call("Plugins.define", "marker.M", 1)
	s := e.Until(jvm.PID, "the last class", func(s scrape.Response) bool { return s.Value("jvm_class_loaded_total") > float64(oracle.ClassesLoaded) })

	near := func(what string, got, want, within float64) {
		t.Helper()
		check.Near(t, what, got, want, 0, within)
	}
	near("classes loaded", s.Value("jvm_class_loaded_total", "service_name=checkout"), float64(oracle.ClassesLoaded+1), 0)
	near("classes unloaded", s.Value("jvm_class_unloaded_total"), float64(oracle.ClassesUnloaded), 0)
	near("classes", s.Value("jvm_class_count"), float64(oracle.ClassesLoaded+1-oracle.ClassesUnloaded), 0)
	near("threads", s.Value("jvm_thread_count"), float64(oracle.ThreadCount), 0)
	near("heap limit", s.Value("jvmsight_heap_max_bytes"), float64(oracle.MaxMemory), 0)
	for name, c := range oracle.Collectors {
		seen := c.Count - before.Collectors[name].Count
		near(name+" since start", s.Value("jvmsight_gc_collections_total", "collector="+name), float64(c.Count), 0)
		near(name+" seen", float64(s.Count("jvm_gc_duration_seconds", "jvm_gc_name="+name)), float64(seen), 0)
		// The MXBean rounds to milliseconds, and starts its clock inside the probed function.
		millis := float64(c.Millis - before.Collectors[name].Millis)
		near(name+" ms", 1000*s.Value("jvm_gc_duration_seconds", "jvm_gc_name="+name), millis, 2+millis/20)
	}
	const old = "PS Old Gen"
	pool := []string{"jvm_memory_type=heap", "jvm_memory_pool_name=" + old}
	near("old used", s.Value("jvm_memory_used_bytes", pool...), float64(oracle.Pools[old].Used), 0)
	near("old committed", s.Value("jvm_memory_committed_bytes", pool...), float64(oracle.Pools[old].Committed), 0)
	near("old limit", s.Value("jvm_memory_limit_bytes", pool...), float64(oracle.Pools[old].Max), 0)
	near("old after GC", s.Value("jvm_memory_used_after_last_gc_bytes", pool...), float64(oracle.Collectors["PS MarkSweep"].After[old].Used), 0)
	near("pools", float64(len(s.Find("jvm_memory_used_bytes"))), float64(len(oracle.Pools)), 0)

	one, two := oracle.Threads["worker-1"], oracle.Threads["worker-2"]
	near("workers' CPU", s.Value("jvmsight_thread_cpu_seconds_total", "pool=worker-*", "role=application"), (one.CPU + two.CPU).Seconds(), 0.005)
	near("workers' allocation", s.Value("jvmsight_thread_allocated_bytes_total", "pool=worker-*"), float64(one.Allocated+two.Allocated), 2<<20)
	near("thread dumps", float64(s.Count("jvmsight_pause_duration_seconds", "operation=ThreadDump", "gc=false")), 7, 0)
	var gcPauses float64
	for _, p := range jvm.Log().Since(logged).Safepoints() {
		if strings.HasPrefix(p.Operation, "Parallel") {
			gcPauses++
		}
	}
	if harness.DefaultJDK(t).Version > 8 {
		near("GC pauses", float64(s.Count("jvmsight_pause_sync_seconds", "gc=true")), gcPauses, 0)
	}
	if strings.Contains(s.Text, "hunter2") {
		t.Error("the scrape has a command-line argument")
	}
	if result := e.Interrupt(); result.Code != 0 || result.Stdout != "" {
		t.Errorf("after SIGINT: %+v", result)
	}
}

// underUnitCapabilities returns a command that execs the rest of its arguments
// with no more than the systemd unit allows.
func underUnitCapabilities(t *testing.T) []string {
	unit, err := os.ReadFile(harness.InCheckout("deploy/jvmsight.service"))
	harness.Must(t, err)
	allowed := regexp.MustCompile(`(?m)^CapabilityBoundingSet=(.*)`).FindSubmatch(unit)[1]
	set := strings.NewReplacer(" ", ",", "cap_", "+").Replace(strings.ToLower(string(allowed)))
	return []string{testenv.NeedTool(t, "setpriv"), "--no-new-privs", "--bounding-set=-all," + set}
}

func TestServeFollowsJVMsAsTheUnitRunsIt(t *testing.T) {
	ns := harness.NewNamespace(t)
	cmd := scrape.Command(t, "--metric-names", "micrometer")
	cmd.Args = append(underUnitCapabilities(t), cmd.Args...)
	cmd.Path = cmd.Args[0]
	e := scrape.Start(t, ns, cmd)
	nobody := []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Namespace: ns, Wrap: nobody, Flags: []string{"-XX:+UseSerialGC"}})
	pid := jvm.OwnPID
	e.Until(pid, "the heap of another user's JVM", func(s scrape.Response) bool { return s.Value("jvm_memory_used_bytes", "area=heap") > 0 })

	for i := range 60 {
		jvm.Call("Faults.churn", fmt.Sprintf("job-%c%c-", 'g'+i/10, 'g'+i%10), 20, 200)
	}
	jvm.Call("Faults.collect", 3, 0)
	jvm.Finish()
	last := e.Until(pid, "the exit", func(s scrape.Response) bool { return strings.Contains(s.Text, "jvmsight_observed_jvms 0") })
	if n := last.Count("jvm_gc_pause_seconds", "action=end of major GC", "cause=System.gc()", "service_name=Workload"); n != 3 {
		t.Errorf("the last scrape has %d explicit collections, want 3", n)
	}
	if n, started := last.SeriesCount(), last.Value("jvmsight_threads_started_total"); n >= 600 || started < 1200 {
		t.Errorf("%d series after %v threads, want under 600 after at least 1200", n, started)
	}
	if got := last.Duration("jvmsight_thread_cpu_seconds_total", "role=application"); got < 1200*200*time.Microsecond {
		t.Errorf("application threads used %v, less than they spun", got)
	}
	if n := e.Scrape(pid).SeriesCount(); n != 0 {
		t.Errorf("%d series outlast the last scrape", n)
	}
	e.Signal(syscall.SIGTERM)
	check.Equal(t, "exit status after SIGTERM", e.Wait(), 0)
}

func TestServeBesideAHungReceiver(t *testing.T) {
	testenv.NeedRoot(t)
	var requests atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		requests.Add(1)
		<-r.Context().Done()
	}))
	t.Cleanup(receiver.Close)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{})
	cmd := scrape.Command(t, "-p", strconv.Itoa(jvm.PID), "--no-thread-pools", "--otlp-interval", "100ms")
	cmd.Env = append(cmd.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+receiver.URL, "OTEL_EXPORTER_OTLP_TIMEOUT=3600000")
	e := scrape.Start(t, nil, cmd)
	e.Sampled(jvm.PID)
	harness.Eventually(t, "a push", func() bool { return requests.Load() > 0 })

	jvm.Call("Crew.burn", "session-of-alice", 100)
	s := e.Until(jvm.PID, "the thread's CPU time", func(s scrape.Response) bool {
		return s.Duration("jvmsight_thread_cpu_seconds_total", "role=application") >= 100*time.Millisecond
	})
	if strings.Contains(s.Text, "alice") || requests.Load() != 1 {
		t.Errorf("want no thread name and one request in flight; got %d and:\n%s", requests.Load(), s.Text)
	}

	taken := harness.Spawn(t, scrape.Command(t, "-p", strconv.Itoa(jvm.PID), "--listen", e.Address)).Finish()
	if taken.Code != 1 || !strings.Contains(taken.Stderr, "already in use; choose another address with --listen") {
		t.Errorf("on a port in use: %+v", taken)
	}
	jvm.Finish()
	if result := e.Finish(); result.Code != 0 || !strings.Contains(result.Stderr, "OTLP: ") {
		t.Errorf("after the JVM's exit: %+v, want exit 0 and the failed push named", result)
	}
}
