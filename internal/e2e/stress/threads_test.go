package stress

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
	"jvmsight/internal/testenv"
)

const deadlocked = "[locks-0 locks-1 mixed-0 mixed-1 mixed-2 monitors-0 monitors-1]"

// checkHog requires the stack of a thread that never leaves Java code, and the frame in which it holds its monitor.
func checkHog(t *testing.T, dump harness.Dump) {
	t.Helper()
	hog := dump.Named("hog")
	if len(hog.Frames) == 0 || len(hog.Locked) != 1 {
		t.Fatalf("hog has the frames %v (%s) and the monitors %v", hog.Frames, hog.NoStack, hog.Locked)
	}
	check.Equal(t, "hog's top frame", hog.Frames[0].Method, "Waits.spin")
	check.Equal(t, "hog's last frame", hog.Frames[len(hog.Frames)-1].Method, "java.lang.Thread.run")
	check.Equal(t, "the frame that holds hog's monitor", hog.Frames[hog.Locked[0].Frame].Method, "Waits.holding")
}

func TestThreadsOfARunningAndThenStoppedJVM(t *testing.T) {
	testenv.NeedRoot(t)
	jdk := harness.DefaultJDK(t)
	for _, mode := range []string{"-Xmixed", "-Xint"} {
		jvm := jdk.Start(t, harness.LockedDown(jdk, mode))
		jvm.Call("Waits.deadlocks")
		jvm.Call("Waits.hog")
		jvm.Favour()
		checkHog(t, jvm.Dump())
		jvm.Signal(syscall.SIGSTOP)
		harness.Eventually(t, "the JVM to stop", func() bool { return isStopped(t, jvm.PID) })
		dump := jvm.Dump()
		checkHog(t, dump)
		check.Equal(t, "deadlocked", fmt.Sprint(dump.Deadlocked()), deadlocked)
		check.Equal(t, "still stopped", isStopped(t, jvm.PID), true)
		jvm.Signal(syscall.SIGKILL)
	}
}

func TestThreadsOfAJVMThatIsStuckInASafepoint(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	jvm := jdk.Start(t, harness.LockedDown(jdk))
	jvm.Call("Waits.deadlocks")
	watch := jvm.Watch("-i", "50ms")
	jvm.Send("Faults.holdUpSafepoint", 60_000)
	harness.AwaitOngoing(watch, 100*time.Millisecond)
	before := jvm.Log()
	dump := jvm.Dump()
	check.Equal(t, "safepoints that ended", len(jvm.Log().Since(before).Safepoints()), 0)
	check.Equal(t, "deadlocked", fmt.Sprint(dump.Deadlocked()), deadlocked)
	check.Equal(t, "notes", strings.Join(dump.Notes, " "), "")
	jvm.Signal(syscall.SIGKILL)
}

func TestThreadsOfAJVMThatIsOutOfHeap(t *testing.T) {
	testenv.NeedRoot(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: harness.TinyFlags})
	jvm.Call("Waits.deadlocks")
	jvm.Send("Waits.exhaust")
	jvm.Stdout.AwaitLine("@full")
	dump := jvm.Dump()
	check.Equal(t, "deadlocked", fmt.Sprint(dump.Deadlocked()), deadlocked)
	check.Equal(t, "the state of glutton", dump.Named("glutton").State, record.StateRunnable)
	jvm.Signal(syscall.SIGKILL)
}
