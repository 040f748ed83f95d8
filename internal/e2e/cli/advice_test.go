package cli

import (
	"io"
	"os"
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
	"jvmsight/internal/record"
)

func startG1(t *testing.T, flags ...string) *harness.JVM {
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: slices.Concat([]string{"-XX:+UseG1GC", "-Xms64m", "-Xmx64m"}, flags)})
	jvm.Favour()
	return jvm
}

// checkFirst wants one finding to lead the summary.
func checkFirst(t *testing.T, summary *record.Summary, kind record.FindingKind, phrases ...string) record.Finding {
	t.Helper()
	found := check.Finding(t, summary, kind, phrases...)
	if found.Kind != "" && summary.Findings[0].Kind != kind {
		t.Errorf("%s is not first: %+v", kind, summary.Findings)
	}
	return found
}

func TestPausesAreExplainedByTheirCause(t *testing.T) {
	for _, c := range []struct {
		flag, method string
		args         []any
		kind         record.FindingKind
		says         string
	}{
		{"-Xmx64m", "histograms", []any{600}, record.NonGCPauses, "class histograms"},
		{"-XX:MaxMetaspaceSize=10m", "churnClasses", []any{600}, record.GCOverhead, "-XX:MaxMetaspaceSize"},
		{"-Xmx64m", "churnArrays", []any{600, 2 << 20}, record.GCOverhead, "humongous"},
	} {
		t.Run(c.method, func(t *testing.T) {
			jvm := startG1(t, c.flag)
			jvm.Call("Pressure.keep", 500_000, 16)
			jvm.Call("Faults.collect", 1, 0)
			watch := jvm.Watch()
			jvm.Call("Pressure."+c.method, c.args...)
			if found := checkFirst(t, watch.Stop().Summary(t, jvm.PID), c.kind, c.says); strings.Contains(found.Text, "-Xmx") {
				t.Errorf("a larger heap would not help: %s", found.Text)
			}
		})
	}
}

// A pipe that nobody reads holds up the pause that fills it.
func TestAPauseThatIsBlockedOnItsLog(t *testing.T) {
	if harness.DefaultJDK(t).Version < 9 {
		return
	}
	const held = 500 * time.Millisecond
	path := filepath.Join(t.TempDir(), "log")
	harness.Must(t, syscall.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	harness.Must(t, err)
	defer pipe.Close()
	jvm := startG1(t, "-Xlog:gc+phases*=trace:file="+path+"::filecount=0")
	watch := jvm.Watch("-i", "100ms")
	jvm.Send("Pressure.churnArrays", 600, 16<<10)
	harness.AwaitOngoing(watch, held)
	go io.Copy(io.Discard, pipe) //nolint:errcheck // It ends when the pipe is closed.
	harness.Reply[any](jvm)
	records := watch.Stop()
	longest := slices.MaxFunc(harness.All[*record.Pause](records), func(a, b *record.Pause) int { return int(a.Duration - b.Duration) })
	check.Near(t, "blocked time", longest.WriteWait, longest.Duration, 0.25, 0)
	checkFirst(t, records.Summary(t, jvm.PID), record.GCOverhead, "blocked on a write", "-Xlog:async")
}

func TestALeakIsForecastAndItsReleaseIsSeen(t *testing.T) {
	log := filepath.Join(t.TempDir(), "gc.log")
	jvm := startG1(t, "-XX:+ExplicitGCInvokesConcurrent", "-Xloggc:"+log)
	watch := jvm.Watch("-i", "100ms")
	var after int64
	for range 8 {
		jvm.Call("Pressure.keep", 6000, 1000)
		jvm.Call("Faults.collect", 1, 0)
		after = *check.Known(t, "heap", watch.WholeSample(jvm.PID).Heap).AfterGCBytes
	}
	all := regexp.MustCompile(`->(\d+)M\(`).FindAllStringSubmatch(harness.FileText(t, log), -1)
	logged, _ := strconv.ParseInt(all[len(all)-1][1], 10, 64)
	check.Near(t, "after GC", after, logged<<20, 0, 2<<20)
	found := checkFirst(t, watch.Stop().Summary(t, jvm.PID), record.HeapGrowth, "is full in")
	check.Text(t, runAdvice(t, found), "Pressure.KEPT")

	jvm.Call("Pressure.keep", 8000, 1000)
	jvm.Call("Faults.collect", 1, 0)
	checkFirst(t, jvm.Watch("-d", "600ms").End().Summary(t, jvm.PID), record.HeapNearLimit, "none has run")

	watch = jvm.Watch("-i", "100ms", "-d", "1m")
	jvm.Call("Pressure.release")
	jvm.Call("Faults.collect", 1, 0)
	harness.AwaitSamples(watch, jvm.PID, 5)
	summary := watch.Stop().Summary(t, jvm.PID)
	check.NoFindings(t, summary, record.HeapGrowth, record.HeapNearLimit)
	if after := *summary.Heap.AfterGCBytes; after > *summary.Heap.UsedBytes {
		t.Errorf("%d bytes after GC, and only %d in use", after, *summary.Heap.UsedBytes)
	}
}

// runAdvice runs the command that a finding gives, and returns its output.
func runAdvice(t *testing.T, f record.Finding) string {
	command := regexp.MustCompile(`jvmsight (.*? -p \d+)`).FindStringSubmatch(f.Text)
	if command == nil {
		t.Fatalf("no command in %q", f.Text)
	}
	return harness.Run(t, strings.Fields(command[1])...).Stdout
}

func TestDirectBuffersFillACgroup(t *testing.T) {
	cgroup := harness.NewCgroup(t)
	cgroup.SetMemoryLimit(200 << 20)
	cgroup.ForbidSwap()
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Wrap: cgroup.Wrap(), Flags: slices.Concat(harness.TinyFlags, []string{"-XX:MaxDirectMemorySize=1g"})})
	before, through := jvm.Watch("-i", "100ms"), jvm.Watch("-i", "100ms")
	for range 7 {
		jvm.Call("Pressure.keepDirect", 20, 1<<20)
		before.WholeSample(jvm.PID)
	}
	found := checkFirst(t, before.Stop().Summary(t, jvm.PID), record.MemoryLimit, "200 MiB", "mostly in direct buffers")
	jvm.Send("Pressure.keepDirect", 100, 1<<20)
	checkFirst(t, through.End().Summary(t, jvm.PID), record.Died, "OOM kill", "limit of 200 MiB", "mostly in direct buffers")
	check.Text(t, found.Text, "jvmsight memory --heap -p")
}

// The oracle is what the process gives back when it is asked to.
func TestMemoryShowsWhatMallocKeeps(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	jvm := jdk.Start(t, harness.Options{Flags: slices.Concat(harness.TinyFlags, []string{"-XX:MaxDirectMemorySize=1g"})})
	jvm.Call("Pressure.keepDirect", 800, 100_000)
	jvm.Call("Pressure.thin")
	harness.Eventually(t, "the buffers to be freed", func() bool {
		jvm.Call("Faults.collect", 1, 0)
		return harness.Ask[map[string][]int64](jvm, "Pressure.buffers")["direct"][0] < 90
	})
	free, resident := check.Known(t, "malloc_free_bytes", jvm.Memory().MallocFreeBytes), harness.ResidentBytes(t, jvm.PID)
	check.Near(t, "free bytes, against those of the dropped buffers", free, 720*100_000, 0.1, 0)
	if strings.Contains(jdk.JCmd(t, jvm.PID, "help"), "System.trim_native_heap") {
		jdk.JCmd(t, jvm.PID, "System.trim_native_heap")
		check.Near(t, "free bytes, against those trimmed", free, resident-harness.ResidentBytes(t, jvm.PID), 0.05, 0)
	}
}
