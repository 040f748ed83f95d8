package diagnose_test

import (
	"testing"
	"time"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
)

func TestExplainNamesOnlyWhatMattered(t *testing.T) {
	ms := func(n time.Duration) *time.Duration { return new(n * time.Millisecond) }
	late := func(wait time.Duration) *record.LastThread {
		return &record.LastThread{ThreadRef: record.ThreadRef{Name: "builder\n"}, Method: "Ledger.sum", Wait: ms(wait)}
	}
	for want, p := range map[string]record.Pause{
		"": {Sync: ms(2), LastThread: late(0)},
		`waited 90.0 ms for builder\n in Ledger.sum`:               {Sync: ms(90), LastThread: late(0)},
		`waited 90.0 ms for builder\n, which had no CPU`:           {Sync: ms(90), LastThread: late(80)},
		`waited 90.0 ms for builder\n in Ledger.sum, short of CPU`: {Sync: ms(90), LastThread: late(60)},
		"90.0 ms to reach the safepoint":                           {Sync: ms(90)},
		"throttled for 80.0 ms; requested by main":                 {Throttled: ms(80), Wait: ms(80), RequestedBy: &record.ThreadRef{Name: "main"}},
		"threads waited 70.0 ms for a CPU":                         {CPU: ms(30), Wait: ms(70)},
	} {
		p.Duration = *ms(100)
		if got := diagnose.Explain(&p); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
