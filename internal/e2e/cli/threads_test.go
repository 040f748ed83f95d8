package cli

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

func TestThreadsInAnotherPIDNamespace(t *testing.T) {
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: harness.TinyFlags, Namespace: harness.NewNamespace(t)})
	jvm.Call("Waits.deadlocks")
	port := harness.Ask[[]int](jvm, "Waits.sockets")[0]
	dump := jvm.Dump()
	check.Equal(t, "deadlocks", len(dump.Deadlocks), 3)
	comm := harness.FileText(t, fmt.Sprintf("/proc/%d/task/%d/comm", jvm.PID, dump.Named("mixed-1").TID))
	check.Equal(t, "the kernel's name for the tid", comm, "mixed-1\n")
	check.Text(t, jvm.Threads(), "DEADLOCK of 3 threads", "reading from 127.0.0.1:"+strconv.Itoa(port))

	requireRefusal(t, harness.Run(t, "threads"), 2, `one JVM`)
	requireRefusal(t, harness.Run(t, "threads", "--jstack", "--json", "1"), 2, `not both`)
	requireRefusal(t, harness.Run(t, "threads", strconv.Itoa(os.Getpid())), 1, `not a JVM`)
}

func TestThreadsSaysThatAJVMIsStopped(t *testing.T) {
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: harness.TinyFlags})
	saysSo := func() bool { return strings.Contains(jvm.Threads(), "stopped by a signal") }
	check.Equal(t, "said of a running JVM", saysSo(), false)
	jvm.Signal(syscall.SIGSTOP)
	defer jvm.Signal(syscall.SIGCONT)
	harness.Eventually(t, "the note", saysSo)
}

// checkThreadsWithoutRoot takes a JVM that is the user's own, and how to run jvmsight as that user.
func checkThreadsWithoutRoot(t *testing.T, own *harness.JVM, run func(args ...string) harness.Result) {
	own.Call("Waits.deadlocks")
	own.Call("Waits.hog")
	dump := harness.DumpOf(t, run("threads", "--json", strconv.Itoa(own.OwnPID)).Stdout)
	check.Equal(t, "deadlocks", len(dump.Deadlocks), 3)
	check.Equal(t, "the top frame of a blocked thread", dump.Named("hog-waiter").Frames[0].Method, "Waits.holding")
	check.Equal(t, "why a running thread has no stack", dump.Named("hog").NoStack, record.NoStackRunning)
	check.Text(t, fmt.Sprint(dump.Notes), "running thread", "sudo")
}
