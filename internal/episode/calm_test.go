package episode

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"jvmsight/internal/record"
	"jvmsight/internal/view/viewtest"
)

func idle(s *record.Sample) { s.Threads, s.Heap.AllocatedBytes = nil, new(int64(0)) }

// twins gives the same records to a Tracker, and to one that is kept from putting any off.
type twins struct {
	lazy, eager *scene
	putOff      int
}

func (w *twins) Write(r record.Record) error {
	w.eager.tracker.calm.length = 0
	if len(w.lazy.tracker.calm.waiting) > 0 {
		w.putOff++
	}
	return errors.Join(w.lazy.Write(r), w.eager.Write(r))
}

func (*twins) Flush() error { return nil }

func TestPuttingOffCalmSamplesChangesNoFinding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &twins{lazy: &scene{tracker: NewTracker(7)}, eager: &scene{tracker: NewTracker(7)}}
		s := &scene{JVM: viewtest.NewJVM(w, 7, "Shop")}
		s.run(35, idle)
		for range rapid.IntRange(1, 4).Draw(t, "faults") {
			seconds := rapid.IntRange(1, 12).Draw(t, "seconds")
			switch rapid.IntRange(0, 2).Draw(t, "fault") {
			case 0:
				s.Pause(900*time.Millisecond, time.Millisecond)
			case 1:
				s.run(seconds, throttledFor(time.Duration(rapid.IntRange(10, 400).Draw(t, "throttled"))*time.Millisecond))
			case 2:
				s.run(seconds, idle, func(s *record.Sample) {
					s.Stopped = &record.Stop{By: record.StoppedBySignal, Total: time.Second, Ongoing: true}
				})
			}
			s.run(rapid.IntRange(1, 60).Draw(t, "idle"), idle)
		}
		if w.putOff == 0 {
			t.Fatal("no sample was put off")
		}
		lazy, eager := w.lazy.tracker, w.eager.tracker
		if diff := cmp.Diff(eager.Recent(), lazy.Recent()); diff != "" {
			t.Errorf("the recent summary (-want +got):\n%s", diff)
		}
		if diff := cmp.Diff(append(w.eager.changes, eager.End(nil)...), append(w.lazy.changes, lazy.End(nil)...)); diff != "" {
			t.Errorf("the episodes (-want +got):\n%s", diff)
		}
	})
}
