package metrics

import (
	"testing"
	"time"

	"jvmsight/internal/record"
)

func TestExitsOutliveTheirJVMs(t *testing.T) {
	var deaths []int
	s := NewStore(Config{Died: func(jvm *record.JVM, _ *record.Summary) { deaths = append(deaths, jvm.PID) }})
	write(s, header())
	for pid, e := range []record.Ending{{Reason: record.ReasonOOMKill}, {Reason: record.ReasonExit, Code: new(0)}, {}} {
		write(s, shop(pid), &record.Summary{Meta: at(pid, 0), Period: record.Period{Exit: &e}}, &record.Exit{Meta: at(pid, 0), Ending: e})
	}
	scrape(s)
	series := values(scrape(s))
	if _, left := sum(series, "pid="); left > 0 || len(deaths) != 1 {
		t.Errorf("%d series of JVMs are left, and the deaths were of %v", left, deaths)
	}
	for reason, want := range map[string]float64{"oom_kill": 1, "exit": 1, "crash": 0} {
		if got, n := sum(series, "jvmsight_exits_total", `reason="`+reason); got != want || n == 0 {
			t.Errorf("%s: %v in %d series, want %v", reason, got, n, want)
		}
	}
	if got, n := sum(series, "jvmsight_last_death_timestamp_seconds"); n != 1 || int64(got) != at(0, 0).Time.Unix() {
		t.Errorf("the last death is at %v, in %d series", got, n)
	}
}

// addEveryTrouble gives a sample as many series of trouble as it can have.
func addEveryTrouble(s *record.Sample) {
	s.Stalls, s.CodeCache, s.Stopped = &record.Stalls{}, &record.CodeCache{FullCount: 1}, &record.Stop{By: record.StoppedBySignal}
	for _, kind := range record.StallKinds {
		s.Stalls.Kinds = append(s.Stalls.Kinds, record.StallsOfKind{Kind: kind, StallSum: record.StallSum{Count: 2, Total: time.Second}})
	}
	for i := range record.MaxShortages {
		s.OutOfMemory = append(s.OutOfMemory, record.Shortage{Kind: record.ShortageKind(rune('a' + i)), Count: 1})
	}
}

func TestTroubleAddsUp(t *testing.T) {
	s, sample := NewStore(Config{}), fullSample(1, 1)
	addEveryTrouble(sample)
	write(s, shop(1), sample, sample)
	series := values(scrape(s))
	for family, want := range map[string]float64{
		"jvmsight_stalls_total": 12, "jvmsight_stalled_seconds_total": 6, "jvmsight_out_of_memory_total": 14,
		"jvmsight_code_cache_full": 1, "jvmsight_process_stopped": 1,
	} {
		if got, _ := sum(series, family); got != want {
			t.Errorf("%s sums to %v, want %v", family, got, want)
		}
	}
}
