package serve

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/e2e/harness/scrape"
	"jvmsight/internal/record"
	"jvmsight/internal/testenv"
)

// keptHistory is the directory of a serve --history.
type keptHistory struct {
	t   *testing.T
	dir string
}

func (h keptHistory) command(args ...string) *exec.Cmd {
	cmd := scrape.Command(h.t, append([]string{"--history", h.dir}, args...)...)
	cmd.Args = append(underUnitCapabilities(h.t), cmd.Args...)
	cmd.Path = cmd.Args[0]
	return cmd
}

func (h keptHistory) report(args ...string) string {
	h.t.Helper()
	result := harness.Run(h.t, append([]string{"report", h.dir}, args...)...)
	// On a busy machine, a restart of serve takes long enough to be a gap.
	gap := regexp.MustCompile(`^jvmsight: warning: the figures leave out .*\n`)
	if result.Code != 0 || gap.ReplaceAllString(result.Stderr, "") != "" {
		h.t.Fatalf("report %q: %+v", args, result)
	}
	return result.Stdout
}

// incident requires one in a list, dated between two times and naming a cause. It returns the
// arguments of the command that opens it.
func (h keptHistory) incident(list, title string, pid int, from, to time.Time, cause string) []string {
	h.t.Helper()
	found := regexp.MustCompile(fmt.Sprintf(`(?m)^(\S+ \S{8}).*: %s \(\w+\) in Workload, pid %d\n(.*)\n  jvmsight report \S+ (.*)`, title, pid)).FindAllStringSubmatch(list, -1)
	if len(found) != 1 {
		h.t.Fatalf("%d incidents of %s in pid %d:\n%s", len(found), title, pid, list)
	}
	// An interval can be a little long, and the test hears of things a little late.
	const late = 1300 * time.Millisecond
	began, err := time.ParseInLocation(time.DateTime, found[0][1], time.Local)
	harness.Must(h.t, err)
	if began.Before(from.Add(-late).Truncate(time.Second)) || began.After(to.Add(time.Second)) {
		h.t.Errorf("%s is dated %v, and began between %v and %v", title, began, from, to)
	}
	check.Text(h.t, found[0][2], cause)
	return strings.Fields(found[0][3])
}

func TestHistoryExplainsWhatIsOver(t *testing.T) {
	ns, jdk, h := harness.NewNamespace(t), harness.DefaultJDK(t), keptHistory{t, filepath.Join(t.TempDir(), "history")}
	cgroup := harness.NewCgroup(t)
	cgroup.SetMemoryLimit(96 << 20)
	cgroup.ForbidSwap()
	shop := jdk.Start(t, harness.Options{Namespace: ns, Flags: harness.FaultFlags(), Log: true})
	starved := jdk.Start(t, harness.Options{Namespace: ns, Flags: harness.TinyFlags, Wrap: cgroup.Wrap()})
	shop.Favour()
	e := scrape.Start(t, ns, h.command("-i", "1s"))
	e.Sampled(shop.OwnPID)
	e.Sampled(starved.OwnPID)
	if second := ns.Spawn(t, h.command()).Finish(); second.Code != 1 || !strings.Contains(second.Stderr, "another jvmsight serve") {
		t.Errorf("a second serve: %+v", second)
	}

	leaked := time.Now()
	starved.Send("Deaths.leak", "leaker")
	starved.Wait()
	killed := time.Now()
	shop.Call("Faults.holdUpSafepoint", 1000)
	released := time.Now()
	longest := slices.MaxFunc(shop.Log().Safepoints(), func(a, b harness.Safepoint) int { return cmp.Compare(a.Total, b.Total) })
	stopped := released.Add(-longest.Total)
	e.Stderr.AwaitLine(`slow_safepoint, since .*` + harness.LateMethod)
	piled := harness.Ask[[]int64](shop, "PileUp.once", 2200)
	e.Stderr.AwaitLine(`lock_contention, since .*PileUp.restock`)
	e.Until(shop.OwnPID, "the gauge", func(s scrape.Response) bool { return s.Value("jvmsight_finding", "kind=slow_safepoint") == 1 })
	harness.Eventually(t, "the thread dump", func() bool { return strings.Contains(h.report("--since", "5m"), "A thread dump was kept") })
	e.Signal(syscall.SIGKILL)
	e.Wait()
	harness.Eventually(t, "the end of serve", func() bool { return exec.Command("flock", "-n", h.dir, "true").Run() == nil })

	e = scrape.Start(t, ns, h.command())
	e.Sampled(shop.OwnPID)
	list := h.report()
	check.Text(t, list, "History of 2 JVMs", "OOM kill")
	check.Text(t, h.report(h.incident(list, "Died", starved.OwnPID, leaked, killed, "OOM kill")...), "1. Critical: The JVM was killed by the kernel")
	open := h.incident(list, "Slow safepoint", shop.OwnPID, stopped, stopped, harness.LateMethod)
	check.Text(t, h.report(open...), "waiting for "+harness.LateThread)
	check.Text(t, h.report(append(open, "--html", "-")...), "<html", harness.LateThread)
	check.Text(t, h.report(append(open, "--profile", "-")...), harness.LateMethod)
	open = h.incident(list, "Lock contention", shop.OwnPID, time.UnixMilli(piled[0]), time.UnixMilli(piled[0]), "restocker held it in PileUp.restock")
	check.Text(t, h.report(open...), "A thread dump was kept", "restocker blocks 8 threads", "at PileUp.reserve(")
	const sum = `set -o pipefail; zcat "$0"/* | "$1" -r .type | sort -u`
	check.Text(t, harness.Exec(t, "bash", "-c", sum, h.dir, testenv.NeedTool(t, "jq")), "exit", "finding", "gc", "pause", "profile", "sample", "thread_dump")
}

func TestHistoryHasTheFiguresOfARecording(t *testing.T) {
	testenv.NeedRoot(t)
	jvm, h := harness.DefaultJDK(t).Start(t, harness.Options{Flags: harness.TinyFlags}), keptHistory{t, t.TempDir()}
	e := scrape.Start(t, nil, h.command("-p", strconv.Itoa(jvm.PID)))
	e.Sampled(jvm.PID)
	jvm.Call("Faults.collect", 2, 0)
	watch := jvm.Watch("-i", "100ms")
	harness.AwaitSamples(watch, jvm.PID, 3)
	first := watch.NextSample(jvm.PID)
	harness.AwaitSamples(watch, jvm.PID, 3)
	jvm.Call("Crew.burn", "worker-1", 200)
	jvm.Call("Crew.allocate", "worker-2", 20, 1024)
	jvm.Call("Faults.threadDumps", 7, 0)
	harness.AwaitSamples(watch, jvm.PID, 3)
	last := watch.NextSample(jvm.PID)
	harness.AwaitSamples(watch, jvm.PID, 3)
	want := watch.Stop().Summary(t, jvm.PID)
	jvm.Call("Faults.collect", 2, 0)
	check.Equal(t, "exit status", e.Interrupt().Code, 0)

	got := harness.Parse(t, h.report("--json", "--since", first.Time.Format(time.RFC3339Nano), "--until", last.Time.Format(time.RFC3339Nano))).Summary(t, jvm.PID)
	// A JVM also has pauses of its own, at any time.
	asked := func(s *record.Summary) (count int64, total time.Duration) {
		for _, g := range slices.DeleteFunc(s.Pauses.Groups, func(g record.PauseGroup) bool { return !g.GC && g.Operation != "ThreadDump" }) {
			count, total = count+g.Count, total+g.Total
		}
		return count, total
	}
	gotCount, gotTotal := asked(got)
	wantCount, wantTotal := asked(want)
	check.Equal(t, "pauses", gotCount, wantCount)
	check.Near(t, "time paused", gotTotal, wantTotal, 0.1, 20*time.Millisecond)
	check.Equal(t, "CPU", harness.ThreadNamed(t, &got.Period, "worker-1").CPU, harness.ThreadNamed(t, &want.Period, "worker-1").CPU)
	check.Near(t, "allocation", *harness.ThreadNamed(t, &got.Period, "worker-2").AllocatedBytes, *harness.ThreadNamed(t, &want.Period, "worker-2").AllocatedBytes, 0.01, 0)
}
