package e2e

import (
	"math"
	"os/exec"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
)

// steadyFlags stop the safepoints that a JVM takes by the clock, so that an idle
// one logs nothing.
func steadyFlags(jdk harness.JDK, more ...string) []string {
	flags := []string{"-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0"}
	if jdk.Version == 8 {
		flags = append(flags, "-XX:BiasedLockingStartupDelay=0")
	}
	return append(flags, more...)
}

// loggedOptions describe a small JVM whose log can be compared with its records.
func loggedOptions(jdk harness.JDK, flags ...string) harness.Options {
	if len(flags) == 0 {
		flags = []string{"-XX:+UseSerialGC"}
	}
	return harness.Options{Log: true, Flags: steadyFlags(jdk, slices.Concat([]string{"-Xms128m", "-Xmx128m"}, flags)...)}
}

// A trial is one observation of one JVM, beside what the JVM said of the same
// stretch. The JVM is idle at both ends, so the two cover the same events.
type trial struct {
	jvm *harness.JVM
	// pid is the JVM's in the records.
	pid int

	before, after harness.Snapshot
	log           harness.Log
	records       harness.Records
	summary       *record.Summary
}

// beginTrial starts a trial of a JVM that jvmsight is attached to.
func beginTrial(jvm *harness.JVM, pid int) *trial {
	log := jvm.Log()
	// Taking a snapshot loads classes, so these are counted from the log alone.
	return &trial{jvm: jvm, pid: pid, log: log, before: jvm.Snapshot()}
}

// close ends the stretch. The caller then stops jvmsight and calls take.
func (tr *trial) close() {
	tr.jvm.Snapshot() // The first after a collection loads the classes of GcInfo.
	tr.after = tr.jvm.Snapshot()
	tr.log = tr.jvm.Log().Since(tr.log)
}

func (tr *trial) take(t *testing.T, records harness.Records) {
	t.Helper()
	tr.records, tr.summary = records.Of(tr.pid), records.Summary(t, tr.pid)
	checkStream(t, tr.records)
}

// runTrial watches a JVM while work runs.
func runTrial(t *testing.T, jvm *harness.JVM, work func(*harness.Session), args ...string) *trial {
	t.Helper()
	// JDK 8 and 11 read their clock just after the probe, and time lost to another
	// process in between would count as error.
	favouredCgroup(t).Add(jvm.PID)
	jvm.Snapshot()
	watch := jvm.Watch(args...)
	tr := beginTrial(jvm, harness.All[*record.JVM](watch.Records)[0].PID)
	work(watch)
	tr.close()
	tr.take(t, watch.Stop())
	return tr
}

// exercise makes a JVM use CPU, collect both generations, pause for something
// else, and load and unload classes. scale tells one JVM's figures from another's.
func exercise(jvm *harness.JVM, scale int) {
	jvm.Call("Crew.burn", "exercised-by-the-test", 30*scale)
	jvm.Call("Plugins.define", "trial.Plugin", 20*scale)
	jvm.Call("Crew.allocate", "exercised-by-the-test", 100, 1024)
	jvm.Call("Faults.threadDumps", 2*scale, 0)
	jvm.Call("Plugins.drop")
	jvm.Call("Faults.collect", 2*scale, 0)
}

// exerciseTrial watches a JVM through one exercise.
func exerciseTrial(t *testing.T, jvm *harness.JVM) *trial {
	t.Helper()
	return runTrial(t, jvm, func(*harness.Session) { exercise(jvm, 1) }, "--events", "pause,gc,class")
}

// checkExercise requires full results from a trial that ran exercise.
func (tr *trial) checkExercise(t *testing.T) {
	t.Helper()
	tr.checkThreadCPU(t, "exercised-by-the-test")
	tr.checkPauses(t)
	tr.checkCollections(t)
	tr.checkClasses(t)
}

// checkNear requires got to be within share of want, plus slack, and logs the
// error under a name.
func checkNear[T time.Duration | int64 | float64](t *testing.T, figure string, got, want T, share float64, slack T) {
	t.Helper()
	allowed := T(share*math.Abs(float64(want))) + slack
	if math.Abs(float64(got-want)) > float64(allowed) {
		t.Errorf("%s: error %v is beyond %v (got %v, oracle %v)", figure, got-want, allowed, got, want)
	} else {
		t.Logf("%s: error %v is within %v (oracle %v)", figure, got-want, allowed, want)
	}
}

func checkEqual[T comparable](t *testing.T, figure string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", figure, got, want)
	}
}

// known returns a figure that must be present.
func known[T any](t *testing.T, figure string, p *T) T {
	t.Helper()
	if p == nil {
		t.Errorf("%s is absent", figure)
	}
	return record.Value(p)
}

func threadNamed(t *testing.T, p *record.Period, name string) record.Thread {
	t.Helper()
	var names []string
	for _, thread := range p.Threads {
		if thread.Name == name {
			return thread
		}
		names = append(names, thread.Name)
	}
	t.Errorf("no thread %q among %.40q", name, names[:min(len(names), 40)])
	return record.Thread{}
}

func threadWithTID(t *testing.T, p *record.Period, tid int) record.Thread {
	t.Helper()
	for _, thread := range p.Threads {
		if thread.TID == tid {
			return thread
		}
	}
	t.Errorf("no thread has tid %d", tid)
	return record.Thread{}
}

func poolNamed(t *testing.T, p *record.Period, name string) record.ThreadPool {
	t.Helper()
	var names []string
	for _, pool := range p.ThreadPools {
		if pool.Name == name {
			return pool
		}
		names = append(names, pool.Name)
	}
	t.Errorf("no pool %q among %.40q", name, names[:min(len(names), 40)])
	return record.ThreadPool{}
}

func commandOf(argv []string) *exec.Cmd { return exec.Command(argv[0], argv[1:]...) }

// processClock reads the CPU clock of another process, as clock_getcpuclockid names it.
func processClock(t *testing.T, pid int) time.Duration {
	t.Helper()
	var ts unix.Timespec
	harness.Must(t, unix.ClockGettime(int32(^pid<<3|2), &ts))
	return time.Duration(ts.Nano())
}

// awaitSamples lets a session run for some more intervals.
func awaitSamples(watch *harness.Session, pid, count int) {
	for range count {
		watch.NextSample(pid)
	}
}
