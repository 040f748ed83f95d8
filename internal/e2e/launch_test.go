package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
)

// launchWorkload runs a workload under jvmsight with the given arguments.
func launchWorkload(t *testing.T, jdk harness.JDK, o harness.Options, args ...string) *harness.JVM {
	t.Helper()
	harness.NeedRoot(t)
	return harness.Drive(harness.Spawn(t, harness.Command(t, slices.Concat(args, []string{"--"}, jdk.Argv(t, o))...)))
}

// checkWholeLife records a launched JVM and compares it with its whole log.
func checkWholeLife(t *testing.T, jdk harness.JDK, wrap ...string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "launch.jsonl")
	options := loggedOptions(jdk)
	options.Wrap = wrap
	jvm := launchWorkload(t, jdk, options, "record", "--events", "pause,gc,class", "-o", path)
	jvm.Call("Faults.collect", 3, 0)
	oracle := jvm.Snapshot()
	jvm.Send("Workload.exit", 7)
	checkEqual(t, "exit status", jvm.Finish().Code, 7)

	records := harness.ParseFile(t, path).Of(jvm.OwnPID)
	checkStream(t, records)
	summary, loads, logged := records.Summary(t, jvm.OwnPID), records.OfType(record.TypeClassLoad), jvm.Log()
	if len(loads) == 0 {
		t.Fatal("no class was seen to load")
	}
	checkEqual(t, "first class", loads[0].(*record.Class).Name, "java.lang.Object")
	checkClassNames(t, withoutRewrites(loads), logged.Loaded())
	checkEqual(t, "classes loaded", record.Value(summary.Classes).Loaded, int64(len(loads)))
	checkNear(t, "pause count", record.Value(summary.Pauses).Count, int64(len(logged.Safepoints())), 0, 1)
	checkEqual(t, "ongoing_ns after the exit", record.Value(summary.Pauses).Ongoing, 0)
	checkEqual(t, "full collections", collectorCounts(summary.Collectors)["MarkSweepCompact"], oracle.Collectors["MarkSweepCompact"].Count)
	checkEqual(t, "heap maximum", record.Value(record.Value(summary.Heap).MaxBytes), oracle.MaxMemory)
	checkEqual(t, "collector", records.JVM(t, jvm.OwnPID).Collector, "Serial")
	checkEqual(t, "exit records", len(records.OfType(record.TypeExit)), 1)
}

// withoutRewrites drops the second load of each JFR event class. The JVM parses
// those again with added fields, and its MXBean counts both, but its log only one.
func withoutRewrites(loads harness.Records) harness.Records {
	seen := map[string]int{}
	return slices.DeleteFunc(slices.Clone(loads), func(r record.Record) bool {
		name := r.(*record.Class).Name
		seen[name]++
		return seen[name] == 2 && strings.HasPrefix(name, "jdk.internal.event.")
	})
}

func TestJDKCoreLaunch(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) { checkWholeLife(t, jdk) })
}

func TestLaunchThroughScript(t *testing.T) {
	for name, script := range map[string]string{"exec": `exec "$@"`, "fork": `ls / >/dev/null; "$@"; exit $?`} {
		t.Run(name, func(t *testing.T) { checkWholeLife(t, harness.DefaultJDK(t), "sh", "-c", script, "sh") })
	}
}

func TestLaunchLeavesStdoutToTheCommand(t *testing.T) {
	for command, phrase := range map[string]string{"stat": "Workload", "trace": "System.gc()"} {
		t.Run(command, func(t *testing.T) {
			jvm := launchWorkload(t, harness.DefaultJDK(t), harness.Options{}, command)
			jvm.Call("java.lang.System.gc")
			result := jvm.Finish()
			checkEqual(t, "exit status", result.Code, 0)
			checkEqual(t, "stdout", result.Stdout, fmt.Sprintf("@ready %d\n@ok null\n", jvm.OwnPID))
			requireText(t, result.Stderr, phrase)
		})
	}
}

func TestLaunchPassesSignalsOn(t *testing.T) {
	jvm := launchWorkload(t, harness.DefaultJDK(t), harness.Options{}, "stat", "--json")
	jvm.Signal(syscall.SIGTERM)
	checkEqual(t, "exit status", jvm.Wait(), 128+int(syscall.SIGTERM))
	checkStream(t, harness.Parse(t, jvm.Stderr.All()).Of(jvm.OwnPID))
}

func TestLaunchDurationEndsOnlyTheObservation(t *testing.T) {
	jvm := launchWorkload(t, harness.DefaultJDK(t), harness.Options{}, "stat", "--json", "-d", "2")
	jvm.Stderr.AwaitLine(`^{"type":"summary"`)
	jvm.Call("Faults.collect", 1, 0)
	jvm.Send("Workload.exit", 3)
	checkEqual(t, "exit status", jvm.Finish().Code, 3)
}

func TestLaunchUnderSudoRunsAsTheUser(t *testing.T) {
	harness.NeedRoot(t)
	cmd := harness.Command(t, "stat", "--", "sh", "-c", "id -u; id -g; id -G")
	cmd.Env = append(os.Environ(), "SUDO_UID=65534", "SUDO_GID=65534", "SUDO_USER=nobody")
	result := harness.Spawn(t, cmd).Finish()
	checkEqual(t, "exit status", result.Code, 0)
	checkEqual(t, "user and groups", strings.Join(strings.Fields(result.Stdout), " "), "65534 65534 65534")
}

func TestLaunchedJVMOutlivesJvmsight(t *testing.T) {
	jvm := launchWorkload(t, harness.DefaultJDK(t), harness.Options{}, "stat")
	// Waiting for jvmsight would close the stdin that the JVM shares.
	stdin, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/0", jvm.OwnPID), os.O_WRONLY, 0)
	harness.Must(t, err)
	defer stdin.Close()
	jvm.Stdin = stdin
	jvm.Signal(syscall.SIGKILL)
	jvm.Wait()
	exercise(jvm, 1)
}
