package episode

import (
	"slices"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/view/viewtest"
)

// scene is a made-up JVM, and the finding records that its Tracker gave.
type scene struct {
	*viewtest.JVM
	tracker *Tracker
	changes []*record.FindingChange
}

func newScene() *scene {
	s := &scene{tracker: NewTracker(7)}
	s.JVM = viewtest.NewJVM(s, 7, "Shop")
	s.Workers = 8
	return s
}

func (s *scene) Write(r record.Record) error {
	s.changes = append(s.changes, s.tracker.Add(r)...)
	return nil
}

func (*scene) Flush() error { return nil }

func (s *scene) run(seconds int, edits ...func(*record.Sample)) {
	for range seconds {
		s.Sample(edits...)
	}
}

func (s *scene) of(kind record.FindingKind) []*record.FindingChange {
	return slices.DeleteFunc(slices.Clone(s.changes), func(c *record.FindingChange) bool { return c.Kind != kind })
}

func second(n int) time.Time { return viewtest.Start.Add(time.Duration(n) * time.Second) }

func throttledFor(d time.Duration) func(*record.Sample) {
	return func(s *record.Sample) { s.CPU.Throttled = &d }
}

// wantEpisode requires one start and one end, each dated to within a second.
func wantEpisode(t *testing.T, changes []*record.FindingChange, since, ended int) {
	t.Helper()
	if len(changes) != 2 || changes[0].Over() || !changes[0].Since.Equal(changes[1].Since) {
		t.Fatalf("want a start and its end, got %d records: %+v", len(changes), changes)
	}
	if e := changes[1]; e.Since.Sub(second(since)).Abs() > time.Second || e.Ended.Sub(second(ended)).Abs() > time.Second {
		t.Errorf("it ran from %v to %v, want %v to %v", e.Since, e.Ended, second(since), second(ended))
	}
}

func TestShortIncidentIsDatedWhereverInTheWindowItFalls(t *testing.T) {
	for quiet := 30; quiet < 40; quiet++ {
		s := newScene()
		s.run(quiet)
		s.Pause(900*time.Millisecond, time.Millisecond)
		s.run(60)
		changes := s.of(record.SlowSafepoint)
		wantEpisode(t, changes, quiet, quiet+1)
		if text := changes[1].Text; !strings.Contains(text, "Ledger.sum") || len(s.changes) != 2 {
			t.Errorf("%d records, and the end says %q", len(s.changes), text)
		}
	}
}

func TestPileUpOfTwoLooksIsAnEpisode(t *testing.T) {
	look := func(locks ...record.ContendedLock) func(*record.Sample) {
		return func(s *record.Sample) { s.Waits = &record.Waits{Observed: time.Second, Looks: 1, Locks: locks} }
	}
	till := record.ContendedLock{Kind: record.WaitMonitor, Object: record.Object{Class: "Till"}, Blocked: 8 * time.Second, Contended: time.Second, Looks: 1, MaxWaiters: 8}
	still := till
	still.SlowWaiters = 8
	for quiet := 30; quiet < 40; quiet++ {
		s := newScene()
		s.run(quiet, look())
		s.run(1, look(till))
		s.run(1, look(still))
		s.run(60, look())
		s.run(2, look(till)) // These waiters get their turns.
		s.run(60, look())
		changes := s.of(record.LockContention)
		wantEpisode(t, changes, quiet, quiet+2)
		if !strings.HasSuffix(changes[0].Text, "jvmsight threads -p 7.") || strings.Contains(changes[1].Text, "jvmsight") {
			t.Errorf("only the start should advise a look: %q, then %q", changes[0].Text, changes[1].Text)
		}
	}
}

func TestFindingThatBuildsUpIsDatedFromItsFirstSign(t *testing.T) {
	s := newScene()
	s.run(100)
	s.run(40, throttledFor(80*time.Millisecond))
	s.run(60)
	wantEpisode(t, s.of(record.Throttled), 100, 140)
}

func TestBurstThatHarmsNoWindowIsNoEpisode(t *testing.T) {
	s := newScene()
	s.run(1, throttledFor(100*time.Millisecond))
	s.run(30)
	s.Hot = true
	s.run(2, throttledFor(100*time.Millisecond))
	s.Hot = false
	s.run(30)
	if changes := append(s.changes, s.tracker.End(nil)...); len(changes) > 0 {
		t.Errorf("got %+v", changes[0])
	}
}

func TestRecurringFindingDoesNotFlap(t *testing.T) {
	for period, most := range map[int]int{15: 1, 30: 2, 60: 3} {
		s := newScene()
		for range 600 / period {
			s.Pause(300*time.Millisecond, time.Millisecond)
			s.run(period)
		}
		if starts := (len(s.of(record.SlowSafepoint)) + 1) / 2; starts < 1 || starts > most {
			t.Errorf("a pause every %d s gave %d episodes in ten minutes, want 1 to %d", period, starts, most)
		}
	}
}

func TestEnd(t *testing.T) {
	s := newScene()
	s.run(20)
	s.Pause(900*time.Millisecond, time.Millisecond)
	s.run(5, throttledFor(500*time.Millisecond))
	s.changes = append(s.changes, s.tracker.End(nil)...)
	wantEpisode(t, s.of(record.SlowSafepoint), 20, 21)
	if open := s.of(record.Throttled); len(open) != 1 || open[0].Over() {
		t.Errorf("an episode that was going on gave %+v", open)
	}

	s = newScene()
	s.run(20)
	s.run(5, throttledFor(500*time.Millisecond))
	exit := &record.Exit{Meta: record.Meta{Type: record.TypeExit, Time: second(25), PID: 7}, Ending: record.Ending{Reason: record.ReasonOOMKill}}
	s.changes = append(s.changes, s.tracker.End(exit)...)
	wantEpisode(t, s.of(record.Throttled), 20, 25)
	if died := s.of(record.Died); len(died) != 1 || !died[0].Since.Equal(exit.Time) || !died[0].Ended.Equal(exit.Time) {
		t.Errorf("the death gave %+v", died)
	}
}
