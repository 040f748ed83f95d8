package cli

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/e2e/harness/trial"
	"jvmsight/internal/testenv"
)

func TestLaunchThroughScript(t *testing.T) {
	for name, script := range map[string]string{"exec": `exec "$@"`, "fork": `ls / >/dev/null; "$@"; exit $?`} {
		t.Run(name, func(t *testing.T) { trial.CheckWholeLife(t, harness.DefaultJDK(t), "sh", "-c", script, "sh") })
	}
}

func TestLaunchLeavesStdoutToTheCommand(t *testing.T) {
	for command, phrase := range map[string]string{"stat": "Workload", "trace": "System.gc()"} {
		t.Run(command, func(t *testing.T) {
			jvm := harness.Launch(t, harness.DefaultJDK(t), harness.Options{}, command)
			jvm.Call("java.lang.System.gc")
			result := jvm.Finish()
			check.Equal(t, "exit status", result.Code, 0)
			check.Equal(t, "stdout", result.Stdout, fmt.Sprintf("@ready %d\n@ok null\n", jvm.OwnPID))
			check.Text(t, result.Stderr, phrase)
		})
	}
}

func TestLaunchPassesSignalsOn(t *testing.T) {
	jvm := harness.Launch(t, harness.DefaultJDK(t), harness.Options{}, "stat", "--json")
	jvm.Signal(syscall.SIGTERM)
	check.Equal(t, "exit status", jvm.Wait(), 128+int(syscall.SIGTERM))
	check.Stream(t, harness.Parse(t, jvm.Stderr.All()).Of(jvm.OwnPID))
}

func TestLaunchDurationEndsOnlyTheObservation(t *testing.T) {
	jvm := harness.Launch(t, harness.DefaultJDK(t), harness.Options{}, "stat", "--json", "-d", "2")
	jvm.Stderr.AwaitLine(`^{"type":"summary"`)
	jvm.Call("Faults.collect", 1, 0)
	jvm.Send("Workload.exit", 3)
	check.Equal(t, "exit status", jvm.Finish().Code, 3)
}

func TestLaunchUnderSudoRunsAsTheUser(t *testing.T) {
	testenv.NeedRoot(t)
	cmd := harness.Command(t, "stat", "--", "sh", "-c", "id -u; id -g; id -G")
	cmd.Env = append(os.Environ(), "SUDO_UID=65534", "SUDO_GID=65534", "SUDO_USER=nobody")
	result := harness.Spawn(t, cmd).Finish()
	check.Equal(t, "exit status", result.Code, 0)
	check.Equal(t, "user and groups", strings.Join(strings.Fields(result.Stdout), " "), "65534 65534 65534")
}

func TestLaunchedJVMOutlivesJvmsight(t *testing.T) {
	jvm := harness.Launch(t, harness.DefaultJDK(t), harness.Options{}, "stat")
	// Waiting for jvmsight would close the stdin that the JVM shares.
	stdin, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/0", jvm.OwnPID), os.O_WRONLY, 0)
	harness.Must(t, err)
	defer stdin.Close()
	jvm.Stdin = stdin
	jvm.Signal(syscall.SIGKILL)
	jvm.Wait()
	trial.Exercise(jvm, 1)
}
