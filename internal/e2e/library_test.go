package e2e

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
)

// Arguments of objcopy.
const (
	noSymbols = "--strip-all"
	noUSDT    = "--remove-section=.note.stapsdt"
)

func hasUSDT(t *testing.T, jdk harness.JDK) bool {
	t.Helper()
	return libraryOf(t, jdk).Section(".note.stapsdt") != nil
}

func libraryOf(t *testing.T, jdk harness.JDK) *elf.File {
	t.Helper()
	library, err := elf.NewFile(strings.NewReader(fileText(t, jdk.Library)))
	harness.Must(t, err)
	return library
}

// alteredLibrary returns a directory that holds a copy of a JDK's libjvm.so, passed
// through objcopy.
func alteredLibrary(t *testing.T, jdk harness.JDK, objcopy ...string) string {
	t.Helper()
	dir := t.TempDir()
	harness.Exec(t, harness.NeedTool(t, "objcopy"), append(objcopy, jdk.Library, filepath.Join(dir, "libjvm.so"))...)
	return dir
}

// mounting returns a wrapper that first mounts something in a mount namespace of its own.
func mounting(t *testing.T, mount ...string) []string {
	t.Helper()
	harness.NeedRoot(t)
	script := fmt.Sprintf(`mount '%s' && exec "$@"`, strings.Join(mount, "' '"))
	return []string{harness.NeedTool(t, "unshare"), "--mount", "sh", "-c", script, "sh"}
}

// withLibrary describes a JVM that finds dir in the place of its library's directory.
func withLibrary(t *testing.T, jdk harness.JDK, dir string, flags ...string) harness.Options {
	t.Helper()
	options := loggedOptions(jdk, append(flags, "-XX:+UseSerialGC")...)
	options.Wrap = mounting(t, "--bind", dir, filepath.Dir(jdk.Library))
	return options
}

// privateLibrary describes a JVM with a copy of its library, which nothing else on
// the machine probes.
func privateLibrary(t *testing.T, jdk harness.JDK, flags ...string) harness.Options {
	t.Helper()
	return withLibrary(t, jdk, alteredLibrary(t, jdk), flags...)
}

func requireUnavailable(t *testing.T, tr *trial, capabilities ...record.Capability) {
	t.Helper()
	jvm := tr.records.JVM(t, tr.pid)
	t.Logf("sources %v, unavailable %v", jvm.Sources, jvm.Unavailable)
	for _, c := range capabilities {
		if jvm.Unavailable[c] == "" {
			t.Errorf("no reason is given for %s", c)
		}
	}
	for _, c := range record.Capabilities {
		if jvm.Sources[c] == "" && jvm.Unavailable[c] == "" {
			t.Errorf("%s has neither a source nor a reason", c)
		}
	}
}

// checkCPUByTID is checkThreadCPU for the exercised thread, whose name may be cut.
func checkCPUByTID(t *testing.T, tr *trial) {
	t.Helper()
	const name = "exercised-by-the-test"
	want := tr.after.Threads[name].CPU - tr.before.Threads[name].CPU
	got := threadWithTID(t, &tr.summary.Period, harness.Ask[int](tr.jvm, "Crew.start", name))
	checkNear(t, "thread CPU", got.CPU, want, 0.001, 1e6)
	if got.Name != name && (!got.NameCut || got.Name != "java" && !strings.HasPrefix(name, got.Name)) {
		t.Errorf("%q is shown as %+v", name, got.ThreadRef)
	}
}

// checkTotalsOnly requires what the JVM's counters give without any probe.
func checkTotalsOnly(t *testing.T, tr *trial) {
	t.Helper()
	checkCPUByTID(t, tr)
	tr.checkCollectorTotals(t)
	tr.checkClassTotals(t)
	if tr.summary.Pauses != nil {
		tr.checkPauseTotals(t)
	}
	checkEqual(t, "pause records", len(tr.records.OfType(record.TypePause)), 0)
	requireUnavailable(t, tr, record.CapPauses, record.CapPauseCauses, record.CapGC, record.CapClasses)
}

func TestJDKStrippedLibrary(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		t.Run("bare", func(t *testing.T) {
			tr := exerciseTrial(t, jdk.Start(t, withLibrary(t, jdk, alteredLibrary(t, jdk, noSymbols, noUSDT))))
			checkTotalsOnly(t, tr)
			if record.Value(tr.summary.Heap).MaxBytes != nil {
				checkHeap(t, &tr.summary.Period, tr.after)
			}
		})
		if !hasUSDT(t, jdk) {
			return
		}
		t.Run("usdt_only", func(t *testing.T) {
			tr := exerciseTrial(t, jdk.Start(t, withLibrary(t, jdk, alteredLibrary(t, jdk, noSymbols))))
			checkCPUByTID(t, tr)
			tr.checkPauses(t)
			tr.checkCollections(t)
			tr.checkClasses(t)
			requireUnavailable(t, tr)
		})
	})
}

func TestWithoutPerfData(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	t.Run("whole_library", func(t *testing.T) {
		tr := exerciseTrial(t, jdk.Start(t, loggedOptions(jdk, "-XX:+UseG1GC", "-XX:-UsePerfData")))
		tr.checkExercise(t)
		checkHeap(t, &tr.summary.Period, tr.after)
		if times := record.Value(tr.summary.Classes).Time; times != nil {
			t.Errorf("class loading times without the counters that hold them: %+v", times)
		}
		requireUnavailable(t, tr)
	})
	t.Run("bare_library", func(t *testing.T) {
		tr := exerciseTrial(t, jdk.Start(t, withLibrary(t, jdk, alteredLibrary(t, jdk, noSymbols, noUSDT), "-XX:-UsePerfData")))
		checkCPUByTID(t, tr)
		if s := tr.summary; s.Pauses != nil || s.Classes != nil || s.Collectors != nil {
			t.Errorf("figures that cannot be known: pauses %+v, classes %+v, collectors %+v", s.Pauses, s.Classes, s.Collectors)
		}
		requireUnavailable(t, tr, record.CapPauses, record.CapPauseCauses, record.CapGC, record.CapClasses)
	})
}

// The copy also has no USDT, so it is a different library at the host's path.
func TestOwnLibraryIsProbed(t *testing.T) {
	ns, jdk := harness.NewNamespace(t), harness.DefaultJDK(t)
	onHost, inContainer := loggedOptions(jdk), withLibrary(t, jdk, alteredLibrary(t, jdk, noUSDT))
	onHost.Namespace, inContainer.Namespace = ns, ns
	a, b := jdk.Start(t, onHost), jdk.Start(t, inContainer)
	watch := ns.Watch(t, "--events", "pause,gc,class")
	for _, tr := range exerciseTogether(t, watch, map[int]*harness.JVM{a.OwnPID: a, b.OwnPID: b}) {
		tr.checkExercise(t)
	}
	for capability, source := range watch.Records.JVM(t, b.OwnPID).Sources {
		if source == record.SourceUSDT {
			t.Errorf("%s comes from USDT, which this JVM's library lacks", capability)
		}
	}
}

func TestLibraryReplacedOnDisk(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	dir := alteredLibrary(t, jdk)
	jvm := jdk.Start(t, withLibrary(t, jdk, dir))
	harness.Must(t, os.Rename(filepath.Join(alteredLibrary(t, jdk, noSymbols, noUSDT), "libjvm.so"), filepath.Join(dir, "libjvm.so")))
	tr := exerciseTrial(t, jvm)
	tr.checkExercise(t)
	checkEqual(t, "unavailable capabilities", len(tr.records.JVM(t, tr.pid).Unavailable), 0)
}

func TestLibrarySharedThroughOverlays(t *testing.T) {
	ns, jdk := harness.NewNamespace(t), harness.DefaultJDK(t)
	layer := alteredLibrary(t, jdk)
	jvms := map[int]*harness.JVM{}
	for range 3 {
		options := loggedOptions(jdk)
		options.Namespace = ns
		options.Wrap = mounting(t, "-t", "overlay", "-o", "lowerdir="+t.TempDir()+":"+layer, "overlay", filepath.Dir(jdk.Library))
		jvm := jdk.Start(t, options)
		jvms[jvm.OwnPID] = jvm
	}
	for _, tr := range exerciseTogether(t, ns.Watch(t, "--events", "pause,gc,class"), jvms) {
		tr.checkExercise(t)
	}
}

func TestTwoJVMsArePID1(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	harness.Must(t, os.MkdirAll("/tmp/hsperfdata_root", 0o755))
	options := loggedOptions(jdk)
	options.Wrap = slices.Insert(mounting(t, "--bind", t.TempDir(), "/tmp/hsperfdata_root"), 1, "--mount-proc")
	jvms := map[int]*harness.JVM{}
	var args []string
	for range 2 {
		argv := jdk.Argv(t, options)
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
		jvm := harness.Drive(harness.Spawn(t, cmd))
		checkEqual(t, "the JVM's own pid", jvm.OwnPID, 1)
		jvms[jvm.PID], args = jvm, append(args, "-p", strconv.Itoa(jvm.PID))
	}
	for _, tr := range exerciseTogether(t, harness.Watch(t, append(args, "--events", "pause,gc,class")...), jvms) {
		tr.checkCollections(t)
		tr.checkClasses(t)
		tr.checkThreadCPU(t, "exercised-by-the-test")
		tid := threadNamed(t, &tr.summary.Period, "exercised-by-the-test").TID
		inside := harness.Ask[int](tr.jvm, "Crew.start", "exercised-by-the-test")
		requireText(t, fileText(t, fmt.Sprintf("/proc/%d/task/%d/status", tr.pid, tid)), fmt.Sprintf("\t%d\t%d\nNSpgid", tid, inside))
	}
}

func TestNoProbes(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	check := func(t *testing.T, jvm *harness.JVM, args ...string) {
		tr := runTrial(t, jvm, func(*harness.Session) {
			exercise(jvm, 1)
			checkEqual(t, "bytes of code that are patched", patchedBytes(t, jvm.PID, jdk), 0)
		}, append(args, "--events", "all")...)
		checkTotalsOnly(t, tr)
		checkHeap(t, &tr.summary.Period, tr.after)
		checkEqual(t, "has a [uprobes] mapping", hasHitUprobe(t, jvm.PID), false)
	}
	t.Run("flag", func(t *testing.T) { check(t, jdk.Start(t, privateLibrary(t, jdk)), "--no-probes") })
	t.Run("checkpoint", func(t *testing.T) {
		check(t, jdk.Start(t, privateLibrary(t, jdk, "-XX:+IgnoreUnrecognizedVMOptions", "-XX:CRaCCheckpointTo="+t.TempDir())))
	})
}
