package account

import (
	"testing"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// summarised passes a fixture's records to a summariser.
type summarised struct {
	*fixture
	aggregate.Summariser
}

func (s *summarised) next(snapshot Snapshot) *record.Sample {
	events, _ := s.Flush(false)
	for _, r := range events {
		s.Add(r)
	}
	sample := s.sample(snapshot)
	s.Add(sample)
	return sample
}

func TestPauseFromBeforeTheAttachCountsFromTheAttach(t *testing.T) {
	s := summarised{fixture: newFixture(Config{})}
	var stopped aggregate.Stopped
	first := s.next(Snapshot{SeesPauses: true, Totals: runtimes.Totals{Ongoing: runtimes.OngoingPause{Begin: 4000 * ms}}})
	totals := kernel.PauseTotals{Count: 1, Total: 7500 * ms, Sync: 7400 * ms, GCCount: 1, GCTotal: 7500 * ms}
	s.AddPause(kernel.Pause{Begin: 4000 * ms, End: 11500 * ms, Sync: 7400 * ms, Collected: true, Inherited: true, Totals: totals}, unexplained)
	second := s.next(Snapshot{SeesPauses: true})
	equal(t, "stopped", []time.Duration{*stopped.Next(first), *stopped.Next(second)}, []time.Duration{time.Second, 500 * ms})
	p := s.Summary().Pauses
	equal(t, "total, sync, GC, group and longest", []time.Duration{p.Total, *p.Sync, *p.GCTotal, p.Groups[0].Total, *p.Max},
		[]time.Duration{1500 * ms, 1400 * ms, 1500 * ms, 1500 * ms, 7500 * ms})
}

func TestCountersDoNotBringTimeFromBeforeTheAttach(t *testing.T) {
	f := newFixture(Config{})
	f.SetBaseline(&runtimes.Totals{Pauses: counters(5, 0, 0), Ongoing: runtimes.OngoingPause{Begin: 4000 * ms}}, false)
	p := f.sample(Snapshot{SeesPauses: true, Totals: runtimes.Totals{Pauses: counters(5, 6900*ms, 6800*ms)}}).Pauses
	equal(t, "count", p.Count, 1)
	equal(t, "total and sync", []time.Duration{p.Total, *p.Sync}, []time.Duration{time.Second, time.Second})
}

func TestPauseThatTheJVMDiedInIsCounted(t *testing.T) {
	s := summarised{fixture: newFixture(Config{})}
	s.AddPause(kernel.Pause{ID: 1, Begin: 10000 * ms, End: 10100 * ms, Sync: ms, Totals: kernel.PauseTotals{Count: 1, Total: 100 * ms, Sync: ms}}, unexplained)
	s.AddUnfinishedPause(runtimes.OngoingPause{}, 11000*ms)
	s.AddUnfinishedPause(runtimes.OngoingPause{Begin: 10200 * ms, Operation: "GenCollectFull", GC: true}, 11000*ms)
	s.next(Snapshot{SeesPauses: true, Gone: true})
	p := s.Summary().Pauses
	equal(t, "counts", []int64{p.Count, *p.GCCount}, []int64{2, 1})
	equal(t, "total, sync and longest", []time.Duration{p.Total, *p.Sync, *p.Max}, []time.Duration{900 * ms, 801 * ms, 800 * ms})
	equal(t, "its group", p.Groups[0], record.PauseGroup{Operation: "GenCollectFull", GC: true, Count: 1, Total: 800 * ms, Max: 800 * ms, Sync: 800 * ms, Unfinished: true})
}

func TestSummaryHasNoPartialSumAfterTheBreaker(t *testing.T) {
	s := summarised{fixture: newFixture(Config{SeesThrottling: true})}
	s.SetBaseline(&runtimes.Totals{Pauses: counters(0, 0, 0)}, true)
	totals := kernel.PauseTotals{Count: 1, Total: 5 * ms, GCCount: 1, GCTotal: 5 * ms}
	s.AddPause(kernel.Pause{End: 5 * ms, Collected: true, Totals: totals}, unexplained)
	s.next(Snapshot{SeesPauses: true})
	s.PauseProbesDetached(counters(1, 5*ms, 0), totals, 0)
	s.next(Snapshot{SeesPauses: true, Totals: runtimes.Totals{Pauses: counters(290, 900*ms, 0)}})
	s.next(Snapshot{SeesPauses: true, Gone: true})
	p := s.Summary().Pauses
	p.Groups = nil
	equal(t, "pauses", p, &record.Pauses{Count: 290, Total: 900 * ms, Sync: new(0 * ms), TotalsOnly: 289, TotalsOnlyTime: 895 * ms, Unobserved: time.Second})
}

func TestTimeWithoutProbesOrCountersIsUnobserved(t *testing.T) {
	f := newFixture(Config{})
	f.PauseProbesDetached(nil, kernel.PauseTotals{}, 0)
	f.now += 300 * ms
	f.PauseProbesAttached(runtimes.Totals{}, kernel.PauseTotals{})
	equal(t, "with the gap", f.sample(Snapshot{SeesPauses: true}).Pauses.Unobserved, 300*ms)
	equal(t, "after it", f.sample(Snapshot{SeesPauses: true}).Pauses.Unobserved, 0)
}

func TestPauseInWhichTheProbesComeBackIsCountedOnce(t *testing.T) {
	s := summarised{fixture: newFixture(Config{})}
	s.SetBaseline(&runtimes.Totals{Pauses: counters(0, 0, 0)}, true)
	s.PauseProbesDetached(counters(0, 0, 0), kernel.PauseTotals{}, 0)
	during := runtimes.Totals{Pauses: counters(1, 0, 0), Ongoing: runtimes.OngoingPause{Begin: s.now}}
	s.PauseProbesAttached(during, kernel.PauseTotals{})
	s.next(Snapshot{SeesPauses: true, Totals: during})
	totals := kernel.PauseTotals{Count: 1, Total: 5 * ms}
	s.AddPause(kernel.Pause{End: 5 * ms, Totals: totals}, unexplained)
	for range 2 {
		s.next(Snapshot{SeesPauses: true, Totals: runtimes.Totals{Pauses: counters(2, 1505*ms, 0)}, Counters: kernel.Counters{Pauses: totals}})
	}
	p := s.Summary().Pauses
	equal(t, "count", p.Count, 2)
	equal(t, "total", p.Total, 1505*ms)
}

func TestPausesAreCountedAfterAnotherJVMsStormTookTheProbes(t *testing.T) {
	f := newFixture(Config{})
	f.SetBaseline(&runtimes.Totals{Pauses: counters(100, time.Second, 0)}, true)
	probed := kernel.PauseTotals{Count: 2, Total: 20 * ms}
	f.PauseProbesEvicted(probed, 10*ms)
	f.PauseProbesAttached(runtimes.Totals{Pauses: counters(105, 1320*ms, 0)}, probed)
	equal(t, "pauses", f.sample(Snapshot{SeesPauses: true}).Pauses, &record.Pauses{Count: 5, Total: 320 * ms, Sync: new(0 * ms), TotalsOnly: 3, TotalsOnlyTime: 300 * ms})
}

func TestUntrackedThreadsAreToldFromLostEvents(t *testing.T) {
	s := summarised{fixture: newFixture(Config{})}
	s.next(Snapshot{Counters: kernel.Counters{Lost: 2, UntrackedThreads: 3}})
	s.next(Snapshot{Counters: kernel.Counters{Lost: 2, UntrackedThreads: 4}})
	sum := s.Summary()
	equal(t, "events and threads", []int64{sum.LostEvents(), sum.UntrackedThreads}, []int64{2, 4})
}
