package stress

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/e2e/harness/trial"
	"jvmsight/internal/record"
)

// The pause also outlasts what 32 bits of nanoseconds can hold.
func TestLongPauseShowsWhileItLasts(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	jvm := jdk.Start(t, harness.LoggedOptions(jdk, harness.FaultFlags()...))
	tr := trial.Run(t, jvm, func(watch *harness.Session) {
		jvm.Send("Faults.holdUpSafepoint", 6000)
		harness.AwaitOngoing(watch, 500*time.Millisecond)
		during := jvm.Watch("-i", "200ms")
		harness.AwaitSamples(during, jvm.PID, 3)
		harness.AwaitOngoing(during, time.Second)
		check.Finding(t, during.Stop().Summary(t, jvm.PID), record.SlowSafepoint, "not over")
		harness.AwaitOngoing(watch, 4*time.Second)
		harness.Reply[struct{}](jvm)
	}, "-i", "200ms")

	tr.CheckPauses(t)
	want := slices.MaxFunc(tr.Log.Safepoints(), func(a, b harness.Safepoint) int { return int(a.Total - b.Total) }).Total
	if want < 5*time.Second {
		t.Fatalf("the longest pause took only %s", want)
	}
	check.Near(t, "pause over 5 s", record.Value(tr.Summary.Pauses.Max), want, 0.02, trial.PauseSlack())
	check.Equal(t, "ongoing_ns afterwards", tr.Summary.Pauses.Ongoing, 0)
}

func TestStoppedJVM(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	jvm := jdk.Start(t, harness.LoggedOptions(jdk))
	jvm.Snapshot()
	stop := func() {
		jvm.Signal(syscall.SIGSTOP)
		harness.Eventually(t, "the JVM to stop", func() bool { return isStopped(t, jvm.PID) })
	}
	stop()
	watch := jvm.Watch("--events", "pause,gc,class", "-i", "50ms")
	check.Equal(t, "CPU while stopped", watch.WholeSample(jvm.PID).CPU.Total, 0)
	check.Equal(t, "still stopped", isStopped(t, jvm.PID), true)
	jvm.Signal(syscall.SIGCONT)
	tr := trial.Begin(jvm, jvm.PID)
	trial.Exercise(jvm, 1)
	tr.Close()
	stop()
	watch.WholeSample(jvm.PID)
	tr.Take(t, watch.Stop())
	tr.CheckExercise(t)
}

func isStopped(t *testing.T, pid int) bool {
	return !slices.ContainsFunc(harness.TaskIDs(t, pid), func(tid int) bool {
		return !strings.Contains(harness.FileText(t, fmt.Sprintf("/proc/%d/task/%d/status", pid, tid)), "State:\tT")
	})
}

func TestJVMKilledInAPause(t *testing.T) {
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: harness.FaultFlags()})
	watch := jvm.Watch("-i", "100ms")
	jvm.Call("Faults.collect", 2, 0)
	jvm.Send("Faults.holdUpSafepoint", 6000)
	harness.AwaitOngoing(watch, 200*time.Millisecond)
	jvm.Signal(syscall.SIGKILL)
	records := watch.End().Of(jvm.PID)
	check.Stream(t, records)
	summary := records.Summary(t, jvm.PID)
	check.Equal(t, "full collections", harness.CollectorCounts(summary.Collectors)["MarkSweepCompact"], 2)
	check.Equal(t, "exit records", len(records.OfType(record.TypeExit)), 1)
	if cpu := harness.ThreadNamed(t, &summary.Period, harness.LateThread).CPU; cpu < 100*time.Millisecond {
		t.Errorf("the thread that held up the pause used only %s", cpu)
	}
}

// TestKillingJvmsightHarmsNothing kills it 50 times, at each stage of attaching, while
// JVMs start and collect.
func TestKillingJvmsightHarmsNothing(t *testing.T) {
	ns, jdk := harness.NewNamespace(t), harness.DefaultJDK(t)
	options := harness.Options{Namespace: ns, Flags: harness.TinyFlags, Wrap: harness.PrivateLibrary(t, jdk).Wrap}
	collecting := jdk.Start(t, options)
	collecting.Call("Faults.keepCollecting", 20)
	jvms := []*harness.JVM{collecting}
	left := map[string][]uint32{}
	for range 10 {
		var victims []*harness.Session
		kill := func(victim *harness.Session) {
			for kind, ids := range harness.BPFObjects(t, victim.PID) {
				left[kind] = append(left[kind], ids...)
			}
			victim.Signal(syscall.SIGKILL)
			victims = append(victims, victim)
		}
		argv := jdk.Argv(t, options)
		for stage := range 5 {
			victim := ns.Watch(t, "--events", "all", "-i", "10ms")
			if stage > 0 {
				victim.Ready(collecting.OwnPID)
			}
			if stage > 1 {
				harness.Await(victim, "a pause", func(*record.Pause) bool { return true })
			}
			if stage < 4 {
				kill(victim)
				continue
			}
			starting := ns.Spawn(t, harness.CommandOf(argv))
			harness.Eventually(t, "libjvm to be mapped", func() bool {
				return strings.Contains(harness.FileText(t, fmt.Sprintf("/proc/%d/maps", starting.PID)), "libjvm.so")
			})
			kill(victim)
			jvms = append(jvms, harness.Drive(starting))
		}
		for _, victim := range victims {
			victim.Wait()
		}
	}

	if len(left["prog"]) < 50 || len(left["link"]) < 50 {
		t.Fatalf("saw only %d programs and %d links", len(left["prog"]), len(left["link"]))
	}
	for kind, ids := range left {
		harness.Eventually(t, "every "+kind+" to go", func() bool {
			return !slices.ContainsFunc(ids, func(id uint32) bool { return bpfObjectExists(t, kind, id) })
		})
	}
	collecting.Call("Faults.stop")
	for _, jvm := range jvms {
		check.Equal(t, "bytes of code that are patched", harness.PatchedBytes(t, jvm.PID, jdk), 0)
		jvm.Call("java.lang.System.gc")
		check.Equal(t, "exit status", jvm.Finish().Code, 0)
	}
}

// bpfObjectExists asks for the next id, which unlike opening the object does not keep it alive.
func bpfObjectExists(t *testing.T, kind string, id uint32) bool {
	t.Helper()
	command := map[string]uintptr{"prog": unix.BPF_PROG_GET_NEXT_ID, "map": unix.BPF_MAP_GET_NEXT_ID, "link": unix.BPF_LINK_GET_NEXT_ID}[kind]
	attr := struct{ start, next uint32 }{start: id - 1}
	_, _, errno := unix.Syscall(unix.SYS_BPF, command, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr))
	if errno != 0 && !errors.Is(errno, unix.ENOENT) {
		t.Fatalf("next %s id: %v", kind, errno)
	}
	return errno == 0 && attr.next == id
}

func TestOnlyWhatIsAskedForIsProbed(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	options := harness.PrivateLibrary(t, jdk)
	jvm, bystander := jdk.Start(t, options), jdk.Start(t, options)
	check.Equal(t, "exit status of ps", harness.Run(t, "ps", "-p", strconv.Itoa(jvm.PID)).Code, 0)
	var patched []int
	for _, events := range []string{"pause,gc", "all"} {
		check.Equal(t, "bytes patched with nothing attached", harness.PatchedBytes(t, jvm.PID, jdk), 0)
		watch := jvm.Watch("--events", events)
		patched = append(patched, harness.PatchedBytes(t, jvm.PID, jdk))
		check.Equal(t, "bytes patched in another JVM", harness.PatchedBytes(t, bystander.PID, jdk), 0)
		watch.Stop()
	}
	if patched[0] == 0 || patched[0] >= patched[1] {
		t.Errorf("%d bytes are patched for pauses and collections, and %d for all events", patched[0], patched[1])
	}
}
