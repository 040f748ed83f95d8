package stress

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/e2e/harness/trial"
	"jvmsight/internal/record"
	"jvmsight/internal/testenv"
)

// A flood is more class events than any buffer holds, and fewer than trip the breaker.
const flood = 40_000

func floodOptions(jdk harness.JDK) harness.Options {
	return harness.LoggedOptions(jdk, "-XX:+UseSerialGC", "-XX:MetaspaceSize=512m")
}

// checkLoss requires exact totals from a trial whose events were not all kept.
func checkLoss(t *testing.T, tr *trial.Trial) {
	t.Helper()
	tr.CheckThreadCPU(t, "exercised-by-the-test")
	tr.CheckPauseTotals(t)
	tr.CheckCollectorTotals(t)
	tr.CheckClassTotals(t)
	events := int64(len(tr.Log.Loaded())+len(tr.Log.Unloaded())) + tr.Summary.Pauses.Count
	for _, collector := range tr.Summary.Collectors {
		events += collector.Count
	}
	seen := int64(len(harness.All[*record.Class](tr.Records)) + len(harness.All[*record.Pause](tr.Records)) + len(harness.All[*record.GC](tr.Records)))
	t.Logf("%d events, %d seen, %d lost", events, seen, tr.Summary.Lost)
	if seen >= events || seen+tr.Summary.Lost < events {
		t.Error("want some events to be missing, and each of those counted as lost")
	}
}

func TestRingBufferOverflow(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	jvm := jdk.Start(t, floodOptions(jdk))
	checkLoss(t, trial.Run(t, jvm, func(watch *harness.Session) {
		watch.Signal(syscall.SIGSTOP)
		jvm.Call("Plugins.define", "flood.Class", flood/2)
		trial.Exercise(jvm, 1)
		watch.Signal(syscall.SIGCONT)
	}, "--events", "pause,gc,class"))
}

func TestStalledReader(t *testing.T) {
	testenv.NeedRoot(t)
	jdk := harness.DefaultJDK(t)
	jvm := jdk.Start(t, floodOptions(jdk))
	r, w, err := os.Pipe()
	harness.Must(t, err)
	defer r.Close()
	harness.Must(t, r.SetReadDeadline(time.Now().Add(harness.Timeout())))
	cmd := harness.Command(t, "record", "-o", "-", "-p", strconv.Itoa(jvm.PID), "--events", "pause,gc,class", "-i", "100ms")
	cmd.Stdout = w
	recorder := harness.Spawn(t, cmd)
	w.Close()
	var text strings.Builder
	lines := bufio.NewReader(io.TeeReader(r, &text))
	for line := ""; !strings.HasPrefix(line, `{"type":"jvm"`); {
		line, err = lines.ReadString('\n')
		harness.Must(t, err)
	}

	tr := trial.Begin(jvm, jvm.PID)
	jvm.Call("Plugins.define", "flood.Class", flood/2)
	trial.Exercise(jvm, 1)
	tr.Close()
	recorder.Signal(syscall.SIGINT)
	_, err = io.Copy(io.Discard, lines)
	harness.Must(t, err)
	check.Equal(t, "exit status", recorder.Wait(), 0)
	tr.Take(t, harness.Parse(t, text.String()))
	checkLoss(t, tr)
}

// awaitShedding repeats a storm until a jvm record gives a reason for one of the
// capabilities.
func awaitShedding(t *testing.T, watch *harness.Session, storm func(), capabilities ...record.Capability) {
	t.Helper()
	for range 20 {
		storm()
		jvm := harness.All[*record.JVM](watch.Records)[0]
		watch.NextSample(jvm.PID)
		for _, c := range capabilities {
			if reason := watch.Records.JVM(t, jvm.PID).Unavailable[c]; reason != "" {
				t.Logf("%s: %s", c, reason)
				return
			}
		}
	}
	t.Errorf("none of %s was shed", capabilities)
}

func TestBreakerShedsClassStorm(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	jvm := jdk.Start(t, floodOptions(jdk))
	tr := trial.Run(t, jvm, func(watch *harness.Session) {
		awaitShedding(t, watch, func() { jvm.Call("Plugins.define", "storm.Class", 15_000) }, record.CapClasses)
		jvm.Call("Plugins.define", "afterwards.Class", 10)
		jvm.Call("Faults.collect", 1, 0)
	}, "--events", "pause,gc,class", "-i", "100ms")
	tr.CheckClassTotals(t)
	tr.CheckPauseTotals(t)
	tr.CheckCollectorTotals(t)
	if loaded := tr.Summary.Classes.Loaded; loaded < flood {
		t.Errorf("shed after only %d classes", loaded)
	}
	for _, class := range harness.All[*record.Class](tr.Records) {
		if strings.HasPrefix(class.Name, "afterwards.") {
			t.Fatalf("%s was seen after the probe was shed", class.Name)
		}
	}
	pauses := harness.All[*record.Pause](tr.Records)
	if len(pauses) == 0 || pauses[len(pauses)-1].Cause != "System.gc()" {
		t.Error("pauses were shed with the classes")
	}
}

func TestBreakerShedsSafepointStorm(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	jvm := jdk.Start(t, harness.LoggedOptions(jdk))
	tr := trial.Run(t, jvm, func(watch *harness.Session) {
		awaitShedding(t, watch, func() { jvm.Call("Faults.threadDumps", 5000, 0) }, record.CapPauses, record.CapPauseCauses)
		jvm.Call("Faults.threadDumps", 1000, 0)
		trial.Exercise(jvm, 1)
	}, "-i", "100ms")
	tr.CheckThreadCPU(t, harness.DumpRequester)
	tr.CheckCollectorTotals(t)
	check.Near(t, "pause count", record.Value(tr.Summary.Pauses).Count, int64(len(tr.Log.Safepoints())), 0, 1)
	check.Equal(t, "gc_count, of which a part is not known", tr.Summary.Pauses.GCCount, nil)
	check.Blame(t, tr.Summary, record.SafepointStorm, harness.ThreadNamed(t, &tr.Summary.Period, harness.DumpRequester).TID, harness.DumpRequester, "ThreadDump")
}

// footprint is what jvmsight holds.
type footprint struct {
	resident, maps int64
	descriptors    int
}

func footprintOf(t *testing.T, pid int) footprint {
	t.Helper()
	dir := fmt.Sprintf("/proc/%d/fdinfo/", pid)
	files, err := os.ReadDir(dir)
	harness.Must(t, err)
	f := footprint{resident: harness.Kibibytes(t, fmt.Sprintf("/proc/%d/status", pid))["RssAnon"], descriptors: len(files)}
	for _, file := range files {
		info, _ := os.ReadFile(dir + file.Name()) // It may have been closed.
		var bytes int64
		if _, rest, ok := strings.Cut(string(info), "memlock:"); ok {
			_, err := fmt.Sscan(rest, &bytes)
			harness.Must(t, err)
		}
		f.maps += bytes
	}
	return f
}

// checkLevel compares the footprint after the first part of a load with that after
// the rest, which is at least twice as much. Go's heap swings by a factor of two.
func checkLevel(t *testing.T, early, late footprint) {
	t.Helper()
	t.Logf("footprint %+v, then %+v", early, late)
	if early.resident == 0 || early.maps == 0 {
		t.Error("the footprint was not measured")
	}
	if late.resident > early.resident*3/2+8<<20 || late.maps > early.maps+1<<20 || late.descriptors > early.descriptors+4 {
		t.Error("the footprint grew")
	}
}

func TestHundredThousandThreads(t *testing.T) {
	const first, all = 30_000, 100_000
	cgroup := harness.FavouredCgroup(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: []string{"-XX:+UseSerialGC", "-Xmx64m"}, Wrap: cgroup.Wrap()})
	watch := jvm.Watch("-i", "500ms")
	watch.Favour()
	clock := cgroup.CPUTime()
	churn := func(count int) footprint {
		for range count / 10_000 {
			jvm.Call("Faults.churnUnique", 10_000)
		}
		watch.NextSample(jvm.PID)
		return footprintOf(t, watch.PID)
	}
	checkLevel(t, churn(first), churn(all-first))
	clock = cgroup.CPUTime() - clock
	records := watch.Stop().Of(jvm.PID)

	check.Stream(t, records)
	summary := records.Summary(t, jvm.PID)
	exited := 0
	for _, pool := range summary.ThreadPools {
		if pool.Role == record.RoleApplication {
			exited += pool.Exited
		}
	}
	check.Equal(t, "application threads that exited", exited, all)
	check.Near(t, "CPU against the cgroup", summary.CPU.Total, clock, 0.01, 0)
	if len(summary.ThreadPools) > record.MaxPools+4 || len(summary.Threads) > record.MaxExitedThreads+100 {
		t.Errorf("%d pools and %d threads are listed", len(summary.ThreadPools), len(summary.Threads))
	}
}

func TestFiveHundredJVMs(t *testing.T) {
	const batch, first, all = 25, 150, 500
	ns, jdk := harness.NewNamespace(t), harness.DefaultJDK(t)
	argv := jdk.Argv(t, harness.Options{Flags: append([]string{"-Xint"}, harness.TinyFlags...)})
	watch := ns.Watch(t, "-i", "200ms")
	run := func(count int) footprint {
		for range count / batch {
			var started []*harness.Process
			for range batch {
				started = append(started, ns.Spawn(t, harness.CommandOf(argv)))
			}
			for _, p := range started {
				jvm := harness.Drive(p)
				watch.Ready(jvm.OwnPID)
				jvm.Send("java.lang.System.gc")
				jvm.Stdin.Close()
			}
			for len(watch.Records.OfType(record.TypeExit)) < len(uniquePIDs(watch.Records)) {
				harness.Await(watch, "an exit", func(*record.Exit) bool { return true })
			}
		}
		return footprintOf(t, watch.PID)
	}
	checkLevel(t, run(first), run(all-first))
	summaries := harness.All[*record.Summary](watch.Stop())
	check.Equal(t, "summaries", len(summaries), all)
	wrong := 0
	for _, s := range summaries {
		if record.Value(record.Value(s.Pauses).GCCount) != 1 || harness.CollectorCounts(s.Collectors)["MarkSweepCompact"] != 1 {
			wrong++
			if wrong <= 3 {
				t.Errorf("pid %d collected once: pauses %+v, collectors %+v", s.PID, s.Pauses, s.Collectors)
			}
		}
	}
	check.Equal(t, "JVMs with wrong totals", wrong, 0)
}

func uniquePIDs(records harness.Records) map[int]bool {
	pids := map[int]bool{}
	for _, jvm := range harness.All[*record.JVM](records) {
		pids[jvm.PID] = true
	}
	return pids
}
