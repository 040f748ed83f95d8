package trial

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

// CheckPauses does as CheckPauseTotals, and also requires a record of each pause,
// with its operation.
func (tr *Trial) CheckPauses(t *testing.T) {
	t.Helper()
	tr.CheckPauseTotals(t)
	pauses := harness.All[*record.Pause](tr.Records)
	var total time.Duration
	for _, p := range pauses {
		total += p.Duration
		if p.Operation == "" || p.Operation == "ThreadDump" && p.GC {
			t.Errorf("a pause has no operation, or is a thread dump that is marked as GC: %+v", p)
		}
	}
	check.Equal(t, "pause records", int64(len(pauses)), record.Value(tr.Summary.Pauses).Count)
	check.Equal(t, "sum of the pause records", total, record.Value(tr.Summary.Pauses).Total)
	tr.LoggedPauses(t)
}

// LoggedPause is the record of a pause and its entry in the safepoint log.
type LoggedPause struct {
	Record *record.Pause
	Logged harness.Safepoint
}

// LoggedPauses pairs the pause records with the log, and requires each pair to
// name the same operation.
func (tr *Trial) LoggedPauses(t *testing.T) []LoggedPause {
	t.Helper()
	pauses := harness.All[*record.Pause](tr.Records)
	slices.SortFunc(pauses, func(a, b *record.Pause) int { return cmp.Compare(a.ID, b.ID) })
	pairs, err := pairPauses(pauses, tr.Log.Safepoints())
	if err != nil {
		t.Error(err)
	}
	return pairs
}

// pairPauses lets one list be longer by one, at its start or its end: the JVM can
// take a safepoint of its own between the attach and the first look at its log, or
// between the last look and the detach.
func pairPauses(pauses []*record.Pause, logged []harness.Safepoint) ([]LoggedPause, error) {
	common := min(len(pauses), len(logged))
	if common == 0 || max(len(pauses), len(logged)) > common+1 {
		return nil, fmt.Errorf("%d pause records, and %d safepoints in the log", len(pauses), len(logged))
	}
	if pairs, err := zipPauses(pauses[:common], logged[:common]); err == nil {
		return pairs, nil
	}
	return zipPauses(pauses[len(pauses)-common:], logged[len(logged)-common:])
}

func zipPauses(pauses []*record.Pause, logged []harness.Safepoint) (pairs []LoggedPause, err error) {
	for i, p := range pauses {
		// JDK 8's log names no operation.
		if want := logged[i].Operation; want != "" && p.Operation != want {
			return nil, fmt.Errorf("pause %d is a %s, and in the log a %s", p.ID, p.Operation, want)
		}
		pairs = append(pairs, LoggedPause{p, logged[i]})
	}
	return pairs, nil
}
