package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

// One JVM has threads whose job is to wait beside those that are held up, and only the latter are findings.
func TestFindingsOnWaiting(t *testing.T) {
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: []string{"-Xmx64m"}})
	jvm.Call("Jams.watchmen")
	jvm.Call("Jams.futures")
	port := harness.Ask[int](jvm, "Jams.downstream")
	jvm.Call("Jams.deadlock")
	jvm.Call("Jams.hog")
	watch := jvm.Watch("--stack-rate", "99")
	harness.Await(watch, "two pools that are stuck", func(s *record.Sample) bool {
		pools := record.Value(s.Waits).Exhausted
		return len(pools) >= 2 && !slices.ContainsFunc(pools, func(p record.ExhaustedPool) bool { return p.Stuck < p.Threads || p.Ongoing < 3*time.Second })
	})
	records := watch.Stop()
	summary := records.Summary(t, jvm.PID)

	check.Finding(t, summary, record.Deadlocked, "Deadlock of 2 threads", "transfer-0 is waiting for the monitor of a Waits$Shelf, held by transfer-1, in Waits.holding (Waits.java:")
	contention := check.Finding(t, summary, record.LockContention, "4 threads of clerk-*", "the monitor of a Jams$Ledger in Jams.post", "auditor held it in Jams.audit (Jams.java:")
	check.Equal(t, "the thread that is blamed", record.Value(contention.Thread).Name, "auditor")
	var exhausted []string
	for _, f := range summary.Findings {
		if f.Kind == record.PoolExhausted {
			check.Equal(t, "the severity of "+f.Text, f.Severity, record.Critical)
			exhausted = append(exhausted, f.Text)
		}
	}
	slices.Sort(exhausted)
	if len(exhausted) != 2 {
		t.Fatalf("want 2 exhausted pools, got %q", exhausted)
	}
	check.Text(t, exhausted[0], "All 3 threads of collector-* have been waiting for ", "3 waiting for a future in Jams.collect (Jams.java:")
	check.Text(t, exhausted[1], "All 4 threads of fetcher-*", fmt.Sprintf("4 reading from 127.0.0.1:%d in Jams.fetch (Jams.java:", port), "5 tasks")

	// Without its summary, a recording gives the same findings.
	path := filepath.Join(t.TempDir(), "cut.jsonl")
	file, err := os.Create(path)
	harness.Must(t, err)
	writer := record.NewWriter(file)
	for _, r := range records {
		if r.Head().Type != record.TypeSummary {
			harness.Must(t, writer.Write(r))
		}
	}
	harness.Must(t, writer.Flush())
	harness.Must(t, file.Close())
	again := harness.Parse(t, harness.Run(t, "report", "--json", path).Stdout).Summary(t, jvm.PID)
	check.Equal(t, "findings", len(again.Findings), len(summary.Findings))
	for i, f := range again.Findings[:min(len(again.Findings), len(summary.Findings))] {
		check.Equal(t, "a finding of report", f.Text, summary.Findings[i].Text)
	}
}

func TestContentionBlamesWhatKeepsTheLock(t *testing.T) {
	for scene, phrases := range map[string][]string{
		"forgetToUnlock":  {"2 threads of hopeful-*", "Its owner, forgetful-1, is idle", "Unlock in a finally block"},
		"slowInitialiser": {"2 threads of user-*", "initialiser ran it in Jams$Slow.<clinit> (Jams.java:", "out of the initialiser"},
	} {
		jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: []string{"-Xmx64m"}})
		jvm.Call("Jams." + scene)
		watch := jvm.Watch()
		var contended, observed time.Duration
		var looks int64
		harness.Await(watch, "a lock that is contended most of the time", func(s *record.Sample) bool {
			observed += record.Value(s.Waits).Observed
			for _, l := range record.Value(s.Waits).Locks {
				if l.MaxWaiters == 2 {
					contended, looks = contended+l.Contended, looks+l.Looks
				}
			}
			return looks >= 3 && contended > observed*2/3
		})
		check.Finding(t, watch.Stop().Summary(t, jvm.PID), record.LockContention, phrases...)
	}
}
