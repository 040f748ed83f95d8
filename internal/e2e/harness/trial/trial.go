// Package trial observes a JVM through some work, and compares the records with what
// the JVM's own log and MXBeans say of the same stretch.
package trial

import (
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

// ExerciseTogether gives each watched JVM, keyed by its pid in the records, and
// each bystander a different amount of work, and then stops the session.
func ExerciseTogether(t *testing.T, watch *harness.Session, jvms map[int]*harness.JVM, bystanders ...*harness.JVM) (trials []*Trial) {
	t.Helper()
	for pid, jvm := range jvms {
		watch.Ready(pid)
		trials = append(trials, Begin(jvm, pid))
	}
	for i, tr := range trials {
		Exercise(tr.JVM, i+1)
		tr.Close()
	}
	for _, jvm := range bystanders {
		Exercise(jvm, 1)
	}
	records := watch.Stop()
	for _, tr := range trials {
		tr.Take(t, records)
	}
	return trials
}

// A Trial is one observation of one JVM, beside what the JVM said of the same
// stretch. The JVM is idle at both ends, so the two cover the same events.
type Trial struct {
	JVM *harness.JVM
	// PID is the JVM's in the records.
	PID int

	Before, After harness.Snapshot
	Log           harness.Log
	Records       harness.Records
	Summary       *record.Summary
}

// Begin starts a trial of a JVM that jvmsight is attached to.
func Begin(jvm *harness.JVM, pid int) *Trial {
	// The JVM reads its clock just before or after each probe, and time lost to
	// another process in between would count as error.
	jvm.Favour()
	log := jvm.Log()
	// Taking a snapshot loads classes, so these are counted from the log alone.
	return &Trial{JVM: jvm, PID: pid, Log: log, Before: jvm.Snapshot()}
}

// Close ends the stretch. The caller then stops jvmsight and calls Take.
func (tr *Trial) Close() {
	tr.JVM.Snapshot() // The first after a collection loads the classes of GcInfo.
	tr.After = tr.JVM.Snapshot()
	tr.Log = tr.JVM.Log().Since(tr.Log)
}

// Take keeps the records of the trial's JVM, and requires them to add up.
func (tr *Trial) Take(t *testing.T, records harness.Records) {
	t.Helper()
	tr.Records, tr.Summary = records.Of(tr.PID), records.Summary(t, tr.PID)
	check.Stream(t, tr.Records)
}

// Run watches a JVM while work runs.
func Run(t *testing.T, jvm *harness.JVM, work func(*harness.Session), args ...string) *Trial {
	t.Helper()
	jvm.Snapshot()
	watch := jvm.Watch(args...)
	tr := Begin(jvm, harness.All[*record.JVM](watch.Records)[0].PID)
	work(watch)
	tr.Close()
	tr.Take(t, watch.Stop())
	return tr
}

// Exercise makes a JVM use CPU, collect both generations, pause for something
// else, and load and unload classes. scale tells one JVM's figures from another's.
func Exercise(jvm *harness.JVM, scale int) {
	jvm.Call("Crew.burn", "exercised-by-the-test", 30*scale)
	jvm.Call("Plugins.define", "trial.Plugin", 20*scale)
	jvm.Call("Crew.allocate", "exercised-by-the-test", 100, 1024)
	jvm.Call("Faults.threadDumps", 2*scale, 0)
	jvm.Call("Plugins.drop")
	jvm.Call("Faults.collect", 2*scale, 0)
}

// RunExercise watches a JVM through one exercise.
func RunExercise(t *testing.T, jvm *harness.JVM) *Trial {
	t.Helper()
	return Run(t, jvm, func(*harness.Session) { Exercise(jvm, 1) }, "--events", "pause,gc,class")
}

// CheckExercise requires full results from a trial that ran Exercise.
func (tr *Trial) CheckExercise(t *testing.T) {
	t.Helper()
	tr.CheckThreadCPU(t, "exercised-by-the-test")
	tr.CheckPauses(t)
	tr.CheckCollections(t)
	tr.CheckClasses(t)
}
