package e2e

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
)

func awaitOngoing(watch *harness.Session, least time.Duration) {
	harness.Await(watch, "a pause in progress", func(s *record.Sample) bool { return record.Value(s.Pauses).Ongoing >= least })
}

// The pause also outlasts what 32 bits of nanoseconds can hold.
func TestLongPauseShowsWhileItLasts(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	jvm := jdk.Start(t, loggedOptions(jdk, harness.FaultFlags()...))
	tr := runTrial(t, jvm, func(watch *harness.Session) {
		jvm.Send("Faults.holdUpSafepoint", 6000)
		awaitOngoing(watch, 500*time.Millisecond)
		during := jvm.Watch("-i", "200ms")
		awaitSamples(during, jvm.PID, 3)
		awaitOngoing(during, time.Second)
		requireFinding(t, during.Stop().Summary(t, jvm.PID), record.SlowSafepoint, "not over")
		awaitOngoing(watch, 4*time.Second)
		harness.Reply[struct{}](jvm)
	}, "-i", "200ms")

	tr.checkPauses(t)
	want := slices.MaxFunc(tr.log.Safepoints(), func(a, b harness.Safepoint) int { return int(a.Total - b.Total) }).Total
	if want < 5*time.Second {
		t.Fatalf("the longest pause took only %s", want)
	}
	checkNear(t, "pause over 5 s", record.Value(tr.summary.Pauses.Max), want, 0.02, pauseSlack())
	checkEqual(t, "ongoing_ns afterwards", tr.summary.Pauses.Ongoing, 0)
}

func TestStoppedJVM(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	jvm := jdk.Start(t, loggedOptions(jdk))
	jvm.Snapshot()
	stop := func() {
		jvm.Signal(syscall.SIGSTOP)
		harness.Eventually(t, "the JVM to stop", func() bool { return isStopped(t, jvm.PID) })
	}
	stop()
	watch := jvm.Watch("--events", "pause,gc,class", "-i", "50ms")
	checkEqual(t, "CPU while stopped", watch.WholeSample(jvm.PID).CPU.Total, 0)
	checkEqual(t, "still stopped", isStopped(t, jvm.PID), true)
	jvm.Signal(syscall.SIGCONT)
	tr := beginTrial(jvm, jvm.PID)
	exercise(jvm, 1)
	tr.close()
	stop()
	watch.WholeSample(jvm.PID)
	tr.take(t, watch.Stop())
	tr.checkExercise(t)
}

func isStopped(t *testing.T, pid int) bool {
	return !slices.ContainsFunc(taskIDs(t, pid), func(tid int) bool {
		return !strings.Contains(fileText(t, fmt.Sprintf("/proc/%d/task/%d/status", pid, tid)), "State:\tT")
	})
}

func TestJVMKilledInAPause(t *testing.T) {
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: harness.FaultFlags()})
	watch := jvm.Watch("-i", "100ms")
	jvm.Call("Faults.collect", 2, 0)
	jvm.Send("Faults.holdUpSafepoint", 6000)
	awaitOngoing(watch, 200*time.Millisecond)
	jvm.Signal(syscall.SIGKILL)
	records := watch.End().Of(jvm.PID)
	checkStream(t, records)
	summary := records.Summary(t, jvm.PID)
	checkEqual(t, "full collections", collectorCounts(summary.Collectors)["MarkSweepCompact"], 2)
	checkEqual(t, "exit records", len(records.OfType(record.TypeExit)), 1)
	if cpu := threadNamed(t, &summary.Period, harness.LateThread).CPU; cpu < 100*time.Millisecond {
		t.Errorf("the thread that held up the pause used only %s", cpu)
	}
}

// TestKillingJvmsightHarmsNothing kills it 50 times, at each stage of attaching, while
// JVMs start and collect.
func TestKillingJvmsightHarmsNothing(t *testing.T) {
	ns, jdk := harness.NewNamespace(t), harness.DefaultJDK(t)
	options := harness.Options{Namespace: ns, Flags: tinyFlags, Wrap: privateLibrary(t, jdk).Wrap}
	collecting := jdk.Start(t, options)
	collecting.Call("Faults.keepCollecting", 20)
	jvms := []*harness.JVM{collecting}
	left := map[string][]uint32{}
	for range 10 {
		var victims []*harness.Session
		kill := func(victim *harness.Session) {
			for kind, ids := range bpfObjects(t, victim.PID) {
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
			starting := ns.Spawn(t, commandOf(argv))
			harness.Eventually(t, "libjvm to be mapped", func() bool {
				return strings.Contains(fileText(t, fmt.Sprintf("/proc/%d/maps", starting.PID)), "libjvm.so")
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
		checkEqual(t, "bytes of code that are patched", patchedBytes(t, jvm.PID, jdk), 0)
		jvm.Call("java.lang.System.gc")
		checkEqual(t, "exit status", jvm.Finish().Code, 0)
	}
}

// bpfObjects returns the ids of each "prog", "map" and "link" that a process holds.
func bpfObjects(t *testing.T, pid int) map[string][]uint32 {
	t.Helper()
	dir := fmt.Sprintf("/proc/%d/fdinfo/", pid)
	files, err := os.ReadDir(dir)
	harness.Must(t, err)
	idLine := regexp.MustCompile(`(?m)^(prog|map|link)_id:\s+(\d+)`)
	objects := map[string][]uint32{}
	for _, file := range files {
		info, _ := os.ReadFile(dir + file.Name()) // It may have been closed.
		for _, m := range idLine.FindAllStringSubmatch(string(info), -1) {
			id, err := strconv.ParseUint(m[2], 10, 32)
			harness.Must(t, err)
			objects[m[1]] = append(objects[m[1]], uint32(id))
		}
	}
	return objects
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

// patchedBytes counts the bytes of libjvm's code in which a JVM's memory differs from the file.
func patchedBytes(t *testing.T, pid int, jdk harness.JDK) (count int) {
	t.Helper()
	text := libraryOf(t, jdk).Section(".text")
	want, err := text.Data()
	harness.Must(t, err)

	first := regexp.MustCompile(`(?m)^([0-9a-f]+)-.*/libjvm\.so$`).FindStringSubmatch(fileText(t, fmt.Sprintf("/proc/%d/maps", pid)))
	base, err := strconv.ParseInt(first[1], 16, 64)
	harness.Must(t, err)
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	harness.Must(t, err)
	defer memory.Close()
	got := make([]byte, len(want))
	_, err = memory.ReadAt(got, base+int64(text.Addr))
	harness.Must(t, err)
	for i := range got {
		if got[i] != want[i] {
			count++
		}
	}
	return count
}

func TestOnlyWhatIsAskedForIsProbed(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	options := privateLibrary(t, jdk)
	jvm, bystander := jdk.Start(t, options), jdk.Start(t, options)
	checkEqual(t, "exit status of ps", harness.Run(t, "ps", "-p", strconv.Itoa(jvm.PID)).Code, 0)
	var patched []int
	for _, events := range []string{"pause,gc", "all"} {
		checkEqual(t, "bytes patched with nothing attached", patchedBytes(t, jvm.PID, jdk), 0)
		watch := jvm.Watch("--events", events)
		patched = append(patched, patchedBytes(t, jvm.PID, jdk))
		checkEqual(t, "bytes patched in another JVM", patchedBytes(t, bystander.PID, jdk), 0)
		watch.Stop()
	}
	if patched[0] == 0 || patched[0] >= patched[1] {
		t.Errorf("%d bytes are patched for pauses and collections, and %d for all events", patched[0], patched[1])
	}
}
