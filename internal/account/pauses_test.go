package account

import (
	"testing"
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

func unexplained(*record.Pause) {}

func counters(count int64, total, sync time.Duration) *record.Pauses {
	return &record.Pauses{Count: count, Total: total, Sync: &sync}
}

func TestProbedPauses(t *testing.T) {
	f := newFixture(Config{SeesThrottling: true})
	totals := kernel.PauseTotals{Count: 1, Total: 30 * ms, Sync: 2 * ms, Throttled: ms, GCCount: 1, GCTotal: 30 * ms}
	f.AddPause(kernel.Pause{ID: 1, Begin: 10 * ms, End: 40 * ms, Sync: 2 * ms, CPU: 50 * ms, Wait: 3 * ms, Throttled: ms, Collected: true, Totals: totals}, unexplained)
	totals.Count, totals.Total = 2, 40*ms
	f.AddPause(kernel.Pause{ID: 2, Begin: 10090 * ms, End: 10100 * ms, Inherited: true, Totals: totals}, func(p *record.Pause) { p.GC = true })
	events, _ := f.Flush(false)
	equal(t, "events", events, []record.Record{
		&record.Pause{Meta: f.Meta(record.TypePause, 40*ms), ID: 1, Duration: 30 * ms, Sync: new(2 * ms), GC: true, CPU: new(50 * ms), Wait: new(3 * ms), Throttled: new(ms)},
		&record.Pause{Meta: f.Meta(record.TypePause, 10100*ms), ID: 2, Duration: 10 * ms, GC: true, BeganBeforeAttach: true},
	})
	// BPF is a pause ahead of the events, and that one belongs to the next interval.
	equal(t, "pauses", f.sample(Snapshot{SeesPauses: true, Counters: kernel.Counters{Pauses: kernel.PauseTotals{Count: 3}}}).Pauses, &record.Pauses{
		Count: 2, Total: 40 * ms, Max: new(30 * ms), P50: new(10 * ms), P99: new(30 * ms), Sync: new(2 * ms),
		GCCount: new(int64(2)), GCTotal: new(40 * ms), Throttled: new(ms),
	})
}

func TestPausesWhoseEventsWereLostAreCountedOnce(t *testing.T) {
	f := newFixture(Config{})
	totals := kernel.PauseTotals{Count: 5, Total: 90 * ms}
	s := Snapshot{SeesPauses: true, Counters: kernel.Counters{Pauses: totals, Lost: 4}, LongestPause: 60 * ms}
	want := record.Pauses{GCCount: new(int64(0)), GCTotal: new(time.Duration(0))}
	caughtUp := want
	caughtUp.Count, caughtUp.Total, caughtUp.Max = 5, 90*ms, new(60*ms)
	equal(t, "with losses", f.sample(s).Pauses, &caughtUp)
	f.AddPause(kernel.Pause{End: 5 * ms, Totals: totals}, unexplained)
	equal(t, "after a late event", f.sample(s).Pauses, &want)
}

func TestPausesFromTheJVMsCounters(t *testing.T) {
	f := newFixture(Config{})
	f.SetBaseline(&runtimes.Totals{}, false)
	next := func(p *record.Pauses) *record.Pauses {
		return f.sample(Snapshot{SeesPauses: true, Totals: runtimes.Totals{Pauses: p}}).Pauses
	}
	equal(t, "no counters", next(nil), nil)
	equal(t, "nothing to compare with", next(counters(10, 100*ms, 10*ms)), nil)
	equal(t, "gained", next(counters(13, 160*ms, 11*ms)), &record.Pauses{Count: 3, Total: 60 * ms, Sync: new(ms), TotalsOnly: 3, TotalsOnlyTime: 60 * ms})
}

func TestPausesAddUpAcrossChangesOfSource(t *testing.T) {
	f := newFixture(Config{})
	f.SetBaseline(&runtimes.Totals{Pauses: counters(100, time.Second, 0)}, true)
	// The JVM's counters were read two pauses before the probes were out.
	f.PauseProbesDetached(counters(148, 1500*ms, 0), kernel.PauseTotals{Count: 50, Total: 500 * ms}, 20*ms)
	f.PauseProbesAttached(runtimes.Totals{Pauses: counters(180, 1800*ms, 0)}, kernel.PauseTotals{Count: 51, Total: 510 * ms})
	f.AddPause(kernel.Pause{End: 7 * ms, Totals: kernel.PauseTotals{Count: 52, Total: 517 * ms}}, unexplained)
	p := f.sample(Snapshot{SeesPauses: true}).Pauses
	equal(t, "count", p.Count, 50+30+1)
	equal(t, "total", p.Total, (500+300+7)*ms)
	equal(t, "max, which one that was not probed may exceed", p.Max, nil)
}

func TestPausesWithNoSourceAreUnknownUnlessSomeWereCounted(t *testing.T) {
	f := newFixture(Config{})
	equal(t, "none counted", f.sample(Snapshot{}).Pauses, nil)
	f.AddPause(kernel.Pause{End: ms, Totals: kernel.PauseTotals{Count: 1, Total: ms}}, unexplained)
	equal(t, "count", f.sample(Snapshot{}).Pauses.Count, 1)
}

func TestOngoingPause(t *testing.T) {
	f := newFixture(Config{})
	s := Snapshot{SeesPauses: true, Totals: runtimes.Totals{Ongoing: runtimes.OngoingPause{Begin: 11700 * ms, Operation: "HeapDumper", Stopped: true}}}
	equal(t, "before it began", f.sample(s).Pauses.Ongoing, 0)
	p := f.sample(s).Pauses
	if p.Ongoing != 300*ms || p.OngoingOperation != "HeapDumper" || !p.OngoingStopped {
		t.Errorf("got %+v, want HeapDumper for 300ms with its threads stopped", p)
	}
	s.Gone = true
	equal(t, "after the exit", f.sample(s).Pauses.Ongoing, 0)
}
