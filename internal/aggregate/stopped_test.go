package aggregate_test

import (
	"testing"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/record"
)

func TestStoppedSpreadsALongPause(t *testing.T) {
	var s aggregate.Stopped
	for i, step := range []struct{ total, ongoing, want time.Duration }{{10, 300, 310}, {0, 1300, 1000}, {1500, 0, 200}, {0, 0, 0}} {
		sample := &record.Sample{Period: record.Period{Duration: 1000, Pauses: &record.Pauses{Total: step.total, Ongoing: step.ongoing}}}
		if got := *s.Next(sample); got != step.want {
			t.Errorf("interval %d: stopped for %d, want %d", i, got, step.want)
		}
	}
	if got := s.Next(&record.Sample{}); got != nil {
		t.Errorf("stopped for %d where pauses cannot be seen", *got)
	}
}
