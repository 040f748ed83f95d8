package targets

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/e2e/harness/trial"
	"jvmsight/internal/record"
)

func TestWithoutPerfData(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	t.Run("whole_library", func(t *testing.T) {
		tr := trial.RunExercise(t, jdk.Start(t, harness.LoggedOptions(jdk, "-XX:+UseG1GC", "-XX:-UsePerfData")))
		tr.CheckExercise(t)
		check.Heap(t, &tr.Summary.Period, tr.After)
		if times := record.Value(tr.Summary.Classes).Time; times != nil {
			t.Errorf("class loading times without the counters that hold them: %+v", times)
		}
		trial.CheckUnavailable(t, tr)
	})
	t.Run("bare_library", func(t *testing.T) {
		tr := trial.RunExercise(t, jdk.Start(t, harness.WithLibrary(t, jdk, harness.AlteredLibrary(t, jdk, harness.NoSymbols, harness.NoUSDT), "-XX:-UsePerfData")))
		trial.CheckCPUByTID(t, tr)
		if s := tr.Summary; s.Pauses != nil || s.Classes != nil || s.Collectors != nil {
			t.Errorf("figures that cannot be known: pauses %+v, classes %+v, collectors %+v", s.Pauses, s.Classes, s.Collectors)
		}
		trial.CheckUnavailable(t, tr, record.CapPauses, record.CapPauseCauses, record.CapGC, record.CapClasses)
	})
}

// The copy also has no USDT, so it is a different library at the host's path.
func TestOwnLibraryIsProbed(t *testing.T) {
	ns, jdk := harness.NewNamespace(t), harness.DefaultJDK(t)
	onHost, inContainer := harness.LoggedOptions(jdk), harness.WithLibrary(t, jdk, harness.AlteredLibrary(t, jdk, harness.NoUSDT))
	onHost.Namespace, inContainer.Namespace = ns, ns
	a, b := jdk.Start(t, onHost), jdk.Start(t, inContainer)
	watch := ns.Watch(t, "--events", "pause,gc,class")
	for _, tr := range trial.ExerciseTogether(t, watch, map[int]*harness.JVM{a.OwnPID: a, b.OwnPID: b}) {
		tr.CheckExercise(t)
	}
	for capability, source := range watch.Records.JVM(t, b.OwnPID).Sources {
		if source == record.SourceUSDT {
			t.Errorf("%s comes from USDT, which this JVM's library lacks", capability)
		}
	}
}

func TestLibraryReplacedOnDisk(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	dir := harness.AlteredLibrary(t, jdk)
	jvm := jdk.Start(t, harness.WithLibrary(t, jdk, dir))
	harness.Must(t, os.Rename(filepath.Join(harness.AlteredLibrary(t, jdk, harness.NoSymbols, harness.NoUSDT), "libjvm.so"), filepath.Join(dir, "libjvm.so")))
	tr := trial.RunExercise(t, jvm)
	tr.CheckExercise(t)
	check.Equal(t, "unavailable capabilities", len(tr.Records.JVM(t, tr.PID).Unavailable), 0)
}

func TestLibrarySharedThroughOverlays(t *testing.T) {
	ns, jdk := harness.NewNamespace(t), harness.DefaultJDK(t)
	layer := harness.AlteredLibrary(t, jdk)
	jvms := map[int]*harness.JVM{}
	for range 3 {
		options := harness.LoggedOptions(jdk)
		options.Namespace = ns
		options.Wrap = harness.Mounting(t, "-t", "overlay", "-o", "lowerdir="+t.TempDir()+":"+layer, "overlay", filepath.Dir(jdk.Library))
		jvm := jdk.Start(t, options)
		jvms[jvm.OwnPID] = jvm
	}
	for _, tr := range trial.ExerciseTogether(t, ns.Watch(t, "--events", "pause,gc,class"), jvms) {
		tr.CheckExercise(t)
	}
}

func TestTwoJVMsArePID1(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	harness.Must(t, os.MkdirAll("/tmp/hsperfdata_root", 0o755))
	options := harness.LoggedOptions(jdk)
	options.Wrap = slices.Insert(harness.Mounting(t, "--bind", t.TempDir(), "/tmp/hsperfdata_root"), 1, "--mount-proc")
	jvms := map[int]*harness.JVM{}
	var args []string
	for range 2 {
		argv := jdk.Argv(t, options)
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
		jvm := harness.Drive(harness.Spawn(t, cmd))
		check.Equal(t, "the JVM's own pid", jvm.OwnPID, 1)
		jvms[jvm.PID], args = jvm, append(args, "-p", strconv.Itoa(jvm.PID))
	}
	for _, tr := range trial.ExerciseTogether(t, harness.Watch(t, append(args, "--events", "pause,gc,class")...), jvms) {
		tr.CheckCollections(t)
		tr.CheckClasses(t)
		tr.CheckThreadCPU(t, "exercised-by-the-test")
		tid := harness.ThreadNamed(t, &tr.Summary.Period, "exercised-by-the-test").TID
		inside := harness.Ask[int](tr.JVM, "Crew.start", "exercised-by-the-test")
		check.Text(t, harness.FileText(t, fmt.Sprintf("/proc/%d/task/%d/status", tr.PID, tid)), fmt.Sprintf("\t%d\t%d\nNSpgid", tid, inside))
	}
}

func TestNoProbes(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	checkUnprobed := func(t *testing.T, jvm *harness.JVM, args ...string) {
		tr := trial.Run(t, jvm, func(*harness.Session) {
			trial.Exercise(jvm, 1)
			check.Equal(t, "bytes of code that are patched", harness.PatchedBytes(t, jvm.PID, jdk), 0)
		}, append(args, "--events", "all")...)
		trial.CheckTotalsOnly(t, tr)
		check.Heap(t, &tr.Summary.Period, tr.After)
		check.Equal(t, "has a [uprobes] mapping", hasHitUprobe(t, jvm.PID), false)
	}
	t.Run("flag", func(t *testing.T) { checkUnprobed(t, jdk.Start(t, harness.PrivateLibrary(t, jdk)), "--no-probes") })
	t.Run("checkpoint", func(t *testing.T) {
		checkUnprobed(t, jdk.Start(t, harness.PrivateLibrary(t, jdk, "-XX:+IgnoreUnrecognizedVMOptions", "-XX:CRaCCheckpointTo="+t.TempDir())))
	})
}
