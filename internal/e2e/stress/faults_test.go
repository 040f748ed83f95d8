package stress

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/e2e/harness/trial"
	"jvmsight/internal/record"
	"jvmsight/internal/testenv"
)

func TestDurationDetachesThoughNobodyReads(t *testing.T) {
	testenv.NeedRoot(t)
	jdk := harness.DefaultJDK(t)
	jvm := jdk.Start(t, harness.PrivateLibrary(t, jdk))
	r, w, err := os.Pipe()
	harness.Must(t, err)
	defer r.Close()
	defer w.Close()
	size, err := unix.FcntlInt(w.Fd(), unix.F_GETPIPE_SZ, 0)
	harness.Must(t, err)
	_, err = w.Write(make([]byte, size))
	harness.Must(t, err)
	cmd := harness.Command(t, "trace", "--json", "-d", "1", "-p", strconv.Itoa(jvm.PID))
	cmd.Stdout, cmd.Stderr = w, w
	tracer := harness.Spawn(t, cmd)
	tracer.Favour()

	harness.Eventually(t, "the probes to be in", func() bool { return harness.PatchedBytes(t, jvm.PID, jdk) > 0 })
	harness.Eventually(t, "the probes to be out", func() bool { return harness.PatchedBytes(t, jvm.PID, jdk) == 0 })
	check.Equal(t, "it has given up on its output", tracer.Exited(), false)
}

// With no target, the two JVMs share their probes.
func TestCtrlZDetachesAndFgAttachesAgain(t *testing.T) {
	ns, jdk := harness.NewNamespace(t), harness.DefaultJDK(t)
	options := harness.LoggedOptions(jdk)
	options.Namespace, options.Wrap = ns, harness.PrivateLibrary(t, jdk).Wrap
	jvm, other := jdk.Start(t, options), jdk.Start(t, options)
	jvm.Snapshot()
	watch := ns.Watch(t, "-i", "100ms")
	watch.Ready(jvm.OwnPID, other.OwnPID)
	tr := trial.Begin(jvm, jvm.OwnPID)
	for range 2 {
		watch.Signal(syscall.SIGTSTP)
		harness.Eventually(t, "jvmsight to stop", func() bool { return isStopped(t, watch.PID) })
		check.Equal(t, "bytes patched while stopped", harness.PatchedBytes(t, jvm.PID, jdk)+harness.PatchedBytes(t, other.PID, jdk), 0)
		trial.Exercise(jvm, 1)
		watch.Signal(syscall.SIGCONT)
		harness.Await(watch, "the probes to be back", func(r *record.JVM) bool { return r.PID == jvm.OwnPID && r.Unavailable[record.CapPauses] == "" })
		jvm.Call("Faults.collect", 1, 0)
		harness.Await(watch, "a pause", func(p *record.Pause) bool { return p.PID == jvm.OwnPID && p.GC })
	}
	tr.Close()
	tr.Take(t, watch.Stop())
	tr.CheckThreadCPU(t, "exercised-by-the-test")
	tr.CheckCollectorTotals(t)
	check.Near(t, "pause count", tr.Summary.Pauses.Count, int64(len(tr.Log.Safepoints())), 0, 1)
	check.Equal(t, "gc_count, of which a part is not known", tr.Summary.Pauses.GCCount, nil)
	check.Equal(t, "lost", tr.Summary.Lost, 0)
}

func TestPauseThatOutlastsCtrlZIsCounted(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	jvm := jdk.Start(t, harness.LoggedOptions(jdk, harness.FaultFlags()...))
	tr := trial.Run(t, jvm, func(watch *harness.Session) {
		watch.Favour()
		jvm.Send("Faults.holdUpSafepoint", 1000)
		harness.AwaitOngoing(watch, 100*time.Millisecond)
		watch.Signal(syscall.SIGTSTP)
		harness.Eventually(t, "jvmsight to stop", func() bool { return isStopped(t, watch.PID) })
		watch.Signal(syscall.SIGCONT)
		harness.Reply[struct{}](jvm)
	}, "-i", "50ms")
	var logged time.Duration
	for _, safepoint := range tr.Log.Safepoints() {
		logged += safepoint.Total
	}
	check.Near(t, "pause count", tr.Summary.Pauses.Count, int64(len(tr.Log.Safepoints())), 0, 1)
	check.Near(t, "pause time", tr.Summary.Pauses.Total, logged, 0.02, trial.PauseSlack())
}

func inTimeNamespace(seconds int) []string {
	return []string{"unshare", "--time", "--fork", "--monotonic=" + strconv.Itoa(seconds)}
}

// The JVM and the second jvmsight each have a clock of their own.
func TestAttachAndDeathInOnePause(t *testing.T) {
	testenv.NeedRoot(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: harness.FaultFlags(), Wrap: inTimeNamespace(-5)})
	args := []string{"-i", "100ms", "-p", strconv.Itoa(jvm.OwnPID)}
	first := harness.Watch(t, args...)
	first.Ready(jvm.OwnPID)
	jvm.Send("Faults.holdUpSafepoint", 60_000)
	harness.AwaitOngoing(first, 500*time.Millisecond)
	second := harness.Follow(harness.Spawn(t, harness.CommandOf(slices.Concat(inTimeNamespace(86400), []string{harness.Binary(t), "record", "-o", "-"}, args))))
	harness.Await(second, "a sample", func(s *record.Sample) bool { return s.Duration > 0 })
	killed := time.Now()
	harness.Must(t, syscall.Kill(jvm.OwnPID, syscall.SIGKILL))

	var began []time.Time
	for _, watch := range []*harness.Session{first, second} {
		records := watch.End().Of(jvm.OwnPID)
		check.Stream(t, records)
		pauses, summary := harness.All[*record.Pause](records), records.Summary(t, jvm.OwnPID)
		if len(pauses) == 0 || !pauses[len(pauses)-1].Unfinished {
			t.Fatalf("the pause that the JVM died in is not among %+v", summary.Pauses)
		}
		last := pauses[len(pauses)-1]
		if last.Time.Before(killed.Add(-10*time.Millisecond)) || last.Time.After(time.Now()) {
			t.Errorf("it ends at %v, and the kill was at %v", last.Time, killed)
		}
		if summary.Pauses.Total > summary.Duration || summary.Pauses.Total < last.SinceAttach(last.Duration) {
			t.Errorf("paused for %v of %v, with a last pause of %v", summary.Pauses.Total, summary.Duration, last.Duration)
		}
		check.Equal(t, "the longest pause", record.Value(summary.Pauses.Max), last.Duration)
		if watch == first {
			check.Finding(t, summary, record.SlowSafepoint, "The JVM died", "not every thread")
		}
		began = append(began, last.Time.Add(-last.Duration))
	}
	if harness.DefaultJDK(t).Version >= 17 {
		check.Near(t, "its start by the JVM's clock and by the probe", began[1].Sub(began[0]), 0, 0, 200*time.Millisecond)
	}
}

// The last interval is read as the JVM begins to exit. If that is too late, the summary says so.
func TestExitWhileProbesAreShedLosesNoPauseUnsaid(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	jvm := jdk.Start(t, harness.LoggedOptions(jdk))
	watch := jvm.Watch("-i", "200ms")
	watch.Favour()
	before := jvm.Log()
	awaitShedding(t, watch, func() { jvm.Call("Faults.threadDumps", 5000, 0) }, record.CapPauses)
	jvm.Call("Faults.threadDumps", 200, 0)
	jvm.Send("Workload.exit", 0)
	jvm.Finish()
	pauses := watch.End().Summary(t, jvm.PID).Pauses
	t.Logf("unobserved for %v", pauses.Unobserved)
	if pauses.Unobserved == 0 {
		check.Near(t, "pause count", pauses.Count, int64(len(jvm.Log().Since(before).Safepoints())), 0, 2)
	}
}

// TestFewDescriptors starts with enough for all but the wait for the JVM's exit, and goes down to the load.
func TestFewDescriptors(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	jvm := jdk.Start(t, harness.Options{Flags: harness.TinyFlags})
	plenty := jvm.Watch("-i", "50ms")
	plenty.NextSample(jvm.PID)
	needed := footprintOf(t, plenty.PID).descriptors
	plenty.Stop()

	var running []*harness.Process
	for limit := needed - 1; limit > needed-8; limit-- {
		p := harness.Spawn(t, exec.Command("prlimit", fmt.Sprint("--nofile=", limit), harness.Binary(t), "stat", "--json", "-i", "50ms", "-p", strconv.Itoa(jvm.PID)))
		harness.Eventually(t, "a sample or an exit", func() bool { return p.Exited() || strings.Contains(p.Stdout.String(), `"type":"sample"`) })
		running = append(running, p)
	}
	jvm.Finish()
	for _, p := range running {
		result := p.Finish()
		if observed := strings.Contains(result.Stdout, `"type":"exit"`); observed != (result.Code == 0) {
			t.Errorf("exit status %d; saw the JVM to its end: %v\n%s", result.Code, observed, result.Stderr)
		}
	}
}
