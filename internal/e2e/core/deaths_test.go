package core

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

// TestJDKCoreDeaths has one jvmsight watch a JVM for each way to die.
func TestJDKCoreDeaths(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		const limit = 96 << 20
		dir, cgroup := t.TempDir(), harness.NewCgroup(t)
		cgroup.SetMemoryLimit(limit)
		cgroup.ForbidSwap()
		var args []string
		start := func(wrap []string, flags ...string) *harness.JVM {
			jvm := jdk.Start(t, harness.Options{Wrap: wrap, Flags: slices.Concat(harness.TinyFlags, flags)})
			args = append(args, "-p", strconv.Itoa(jvm.PID))
			return jvm
		}
		// The crashed JVM waits for a file, so that its frame can be named however busy the machine is.
		report, release := filepath.Join(dir, "crash.log"), filepath.Join(dir, "release")
		crashed := start([]string{"sh", "-c", `ulimit -c 0 && exec "$@"`, "sh"},
			"-XX:ErrorFile="+report, "-XX:OnError=sh "+harness.Testdata("await.sh")+" "+release)
		exited, asked, killed, starved := start(nil), start(nil), start(nil), start(cgroup.Wrap())
		watch := harness.Watch(t, append(args, "-i", "100ms")...)
		watch.Ready(crashed.PID, exited.PID, asked.PID, killed.PID, starved.PID)

		crashed.Send("Deaths.crash", "reckless")
		exited.Send("Deaths.exit", "quitter", 3)
		asked.Signal(syscall.SIGTERM)
		killed.Signal(syscall.SIGKILL)
		starved.Send("Deaths.leak", "leaker")
		crashed.Stdout.AwaitLine(`^# Problematic frame`)
		watch.WholeSample(crashed.PID)
		harness.Must(t, os.WriteFile(release, nil, 0o644))
		records := watch.End()

		ending := func(jvm *harness.JVM, reason record.ExitReason, signal string, status int, phrases ...string) record.Ending {
			t.Helper()
			check.Equal(t, "status", jvm.Wait(), status)
			check.Stream(t, records.Of(jvm.PID))
			e, summary := harness.All[*record.Exit](records.Of(jvm.PID))[0].Ending, records.Summary(t, jvm.PID)
			check.Equal(t, "reason", e.Reason, reason)
			check.Equal(t, "signal", e.Signal, signal)
			if phrases == nil {
				check.NoFindings(t, summary, record.Died)
			} else if died := check.Finding(t, summary, record.Died, phrases...); died.Kind != "" {
				check.Equal(t, "first finding", summary.Findings[0].Kind, record.Died)
			}
			return e
		}
		e := ending(exited, record.ReasonExit, "", 3, "status 3", "quitter")
		check.Equal(t, "code", record.Value(e.Code), 3)
		e = ending(asked, record.ReasonSignal, "SIGTERM", 143)
		check.Equal(t, "sender", record.Value(e.Sender).PID, os.Getpid())
		e = ending(killed, record.ReasonSignal, "SIGKILL", 137, "SIGKILL", "core.test")
		check.Equal(t, "sender", record.Value(e.Sender).PID, os.Getpid())
		e = ending(starved, record.ReasonOOMKill, "SIGKILL", 137, "OOM kill", "96.0 MiB")
		check.Equal(t, "sender", e.Sender, nil)
		check.Equal(t, "limit", record.Value(e.LimitBytes), limit)
		check.Known(t, "peak_resident_bytes", e.PeakResidentBytes)
		e = ending(crashed, record.ReasonCrash, "SIGSEGV", 134, "SIGSEGV", "reckless", report)
		check.Equal(t, "crash_file", e.CrashFile, report)
		frame := check.Known(t, "frame", e.Frame)
		problematic := regexp.MustCompile(`Problematic frame:\n(.*)`).FindString(harness.FileText(t, report))
		check.Text(t, problematic, "["+frame.File+"+")
		check.Text(t, frame.Method, "Unsafe_")
		if jdk.Version > 8 { // whose report may name no function
			check.Text(t, problematic, frame.Method)
		}
	})
}
