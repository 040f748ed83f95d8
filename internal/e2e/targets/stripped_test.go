package targets

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/e2e/harness/trial"
	"jvmsight/internal/record"
)

// The debug file is only in the JVM's mount namespace.
func TestDebugFileMakesUpForSymbols(t *testing.T) {
	jdk, debug := harness.DefaultJDK(t), filepath.Join(t.TempDir(), "libjvm.debuginfo")
	harness.Exec(t, "objcopy", "--only-keep-debug", jdk.Library, debug)
	dir := harness.AlteredLibrary(t, jdk, harness.NoSymbols, harness.NoUSDT, "--remove-section=.gnu_debuglink", "--add-gnu-debuglink="+debug)
	harness.Must(t, os.Rename(debug, filepath.Join(dir, "libjvm.debuginfo")))
	tr := trial.RunExercise(t, jdk.Start(t, harness.WithLibrary(t, jdk, dir)))
	tr.CheckExercise(t)
	check.Equal(t, "source of causes", tr.Records.JVM(t, tr.PID).Sources[record.CapPauseCauses], record.SourceSymbols)
}

func TestPausesFromCounters(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	dir := harness.AlteredLibrary(t, jdk, harness.NoSymbols, harness.NoUSDT)
	t.Run("held_up", func(t *testing.T) {
		jvm := jdk.Start(t, harness.WithLibrary(t, jdk, dir, harness.FaultFlags()...))
		tr := trial.Run(t, jvm, func(watch *harness.Session) {
			jvm.Send("Faults.holdUpSafepoint", 600)
			harness.AwaitOngoing(watch, 100*time.Millisecond)
			harness.Reply[*int](jvm)
		}, "-i", "50ms")
		tr.CheckPauseTotals(t)
	})
	t.Run("launched", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "out.jsonl")
		jvm := harness.Launch(t, jdk, harness.WithLibrary(t, jdk, dir), "record", "-o", path)
		harness.Eventually(t, "the jvm record", func() bool {
			text, _ := os.ReadFile(path)
			return bytes.Contains(text, []byte(`"type":"jvm"`))
		})
		jvm.Call("Faults.threadDumps", 3, 0)
		jvm.Finish()
		records := harness.ParseFile(t, path)
		if first := harness.All[*record.JVM](records)[0]; first.Unavailable[record.CapPauses] != "" || len(harness.All[*record.Pause](records)) < 3 {
			t.Errorf("%d pause records of %+v", len(harness.All[*record.Pause](records)), first)
		}
	})
	// Pauses that follow one another may be lost as events, but none may be made up.
	t.Run("back_to_back", func(t *testing.T) {
		jvm := jdk.Start(t, harness.WithLibrary(t, jdk, dir))
		tr := trial.Run(t, jvm, func(*harness.Session) { jvm.Call("BackToBack.threadDumps", 4, 100) })
		tr.CheckPauseTotals(t)
		logged, pauses := tr.Log.Safepoints(), harness.All[*record.Pause](tr.Records)
		t.Logf("%d records of %d pauses", len(pauses), len(logged))
		check.Equal(t, "records and lost ones", int64(len(pauses))+tr.Summary.Lost, tr.Summary.Pauses.Count)
		for _, p := range pauses {
			same := func(s harness.Safepoint) bool { return s.Total == p.Duration && s.Sync == record.Value(p.Sync) }
			if jdk.Version >= 13 && !slices.ContainsFunc(logged, same) {
				t.Errorf("the log has no pause like %+v", p)
			}
		}
	})
}
