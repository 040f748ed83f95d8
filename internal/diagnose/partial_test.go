package diagnose

import (
	"strings"
	"testing"
	"time"

	"jvmsight/internal/record"
)

func TestPausesThatWereNotSeenWhole(t *testing.T) {
	const ms, s = time.Millisecond, time.Second
	probed := []record.PauseGroup{{Operation: "FindDeadlocks", Count: 12000, Total: 150 * ms, Sync: 40 * ms}}
	for name, c := range map[string]struct {
		pauses  record.Pauses
		finding string // the start of the only one
		caveat  string
	}{
		"a storm that tripped the breaker": {
			record.Pauses{Count: 220000, Total: 3 * s, TotalsOnly: 208000, TotalsOnlyTime: 2850 * ms, Groups: probed},
			"Paused 3.00 s (30%) in 220,000 pauses, 22,000 a second; of the 12,000 that were probed, 12,000 were for FindDeadlocks", "208,000 of the 220,000 pauses",
		},
		"the same in a JVM without counters": {
			record.Pauses{Count: 12000, Total: 150 * ms, Unobserved: 9500 * ms, Groups: probed},
			"Paused 150 ms (30%) in 12,000 pauses, 24,000 a second", "Pauses could not be counted for 9.50 s",
		},
		"a storm without probes":    {record.Pauses{Count: 220000, Total: 3 * s, TotalsOnly: 220000, TotalsOnlyTime: 3 * s}, "Paused 3.00 s (30%) in 220,000 pauses, 22,000 a second; none was probed", ""},
		"few pauses without probes": {record.Pauses{Count: 200, Total: 300 * ms, TotalsOnly: 200, TotalsOnlyTime: 300 * ms}, "", ""},
		"many that cost nothing":    {record.Pauses{Count: 6000, Total: 30 * ms, TotalsOnly: 6000, TotalsOnlyTime: 30 * ms}, "", ""},
		"a part of a sum": {
			record.Pauses{Count: 3, Total: 3 * s, TotalsOnly: 2, TotalsOnlyTime: 2 * s, Groups: []record.PauseGroup{{Operation: "Deoptimize", Count: 1, Total: s}}},
			"Paused at least 1.00 s", "2 of the 3 pauses",
		},
		"died waiting for a thread": {
			record.Pauses{Count: 1, Total: 8 * s, Sync: new(8 * s), Groups: []record.PauseGroup{{Operation: "GenCollectFull", GC: true, Count: 1, Total: 8 * s, Max: 8 * s, Sync: 8 * s, Unfinished: true}}},
			"The JVM died 8.00 s into a pause for GenCollectFull; not every thread", "",
		},
		"died collecting": {
			record.Pauses{Count: 1, Total: 8 * s, Groups: []record.PauseGroup{{Operation: "GenCollectFull", GC: true, Count: 1, Total: 8 * s, Max: 8 * s, Unfinished: true}}},
			"The JVM died 8.00 s into a pause for GenCollectFull; all threads had stopped", "",
		},
		"died in an ordinary pause": {record.Pauses{Count: 1, Total: 9 * ms, Groups: []record.PauseGroup{{GC: true, Count: 1, Total: 9 * ms, Max: 9 * ms, Unfinished: true}}}, "", ""},
	} {
		p := &record.Period{Duration: 10 * s, Pauses: &c.pauses}
		var findings []string
		for _, f := range Findings(p) {
			findings = append(findings, f.Text)
		}
		wantOnly(t, name, findings, c.finding)
		wantOnly(t, name, Caveats(p), c.caveat)
	}
}

func TestUntrackedThreadsAreNotSaidToBeCounted(t *testing.T) {
	p := &record.Period{Lost: 5, UntrackedThreads: 5}
	wantOnly(t, "caveats", Caveats(p), "5 threads past the limit went untracked; totals leave their time out")
	if p.LostEvents() != 0 {
		t.Errorf("%d events are lost", p.LostEvents())
	}
}

// wantOnly wants one sentence with a start or, if that is empty, none.
func wantOnly(t *testing.T, name string, sentences []string, start string) {
	t.Helper()
	if len(sentences) != min(1, len(start)) || start != "" && !strings.HasPrefix(sentences[0], start) {
		t.Errorf("%s: got %q, want %q", name, sentences, start)
	}
}

func TestCollectionsCountThoughTheirPausesWereNotProbed(t *testing.T) {
	const ms = time.Millisecond
	for cause, want := range map[string]string{"Allocation Failure": "Paused at least 2.90 s (29%) collecting garbage in 290 pauses", "System.gc()": ""} {
		p := &record.Period{
			Duration: 10 * time.Second, Collectors: []record.Collector{{Name: "Copy", Kind: record.GCYoung, Count: 290, Total: 2900 * ms}},
			Pauses: &record.Pauses{Count: 290, Total: 2900 * ms, TotalsOnly: 288, Groups: []record.PauseGroup{{GC: true, Cause: cause, Count: 2, Total: 20 * ms}}},
		}
		var findings []string
		for _, f := range Findings(p) {
			findings = append(findings, f.Text)
		}
		wantOnly(t, cause, findings, want)
	}
}
