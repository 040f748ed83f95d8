package account

import (
	"fmt"
	"math"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jvmsight/internal/record"
)

func TestRatio(t *testing.T) {
	const (
		none = record.LoadNoHistory
		ok   = record.LoadSupported
		bad  = record.LoadError
	)
	type step struct {
		atMS, busyMS, cpus float64
		want               float64
		status             record.LoadStatus
	}
	for name, steps := range map[string][]step{
		"each ratio covers the last interval": {{0, 0, 2, 0, none}, {100, 50, 2, 0.25, ok}, {200, 250, 2, 1, ok}},
		"a fraction of a CPU":                 {{0, 0, 0.2, 0, none}, {100, 10, 0.2, 0.5, ok}},
		"at most 1":                           {{0, 0, 1, 0, none}, {100, 300, 1, 1, ok}},
		"too soon after the first":            {{0, 0, 1, 0, none}, {0.5, 0, 1, 0, none}, {1, 0.5, 1, 0.5, ok}},
		"too soon uses the oldest, unshifted": {{0, 0, 1, 0, none}, {99.5, 0, 1, 0, ok}, {100, 0.5, 1, 0.005, ok}, {199.5, 50, 1, 0.5, ok}},
		"the counter runs backwards":          {{0, 500, 1, 0, none}, {100, 10, 1, 0, bad}, {200, 60, 1, 0.5, ok}},
		"time runs backwards three times":     {{900, 0, 1, 0, none}, {1, 0, 1, 0, bad}, {2, 0, 1, 0, bad}, {3, 0, 1, 0, bad}, {1000, 10, 1, 0.1, ok}},
		"time runs backwards four times":      {{900, 0, 1, 0, none}, {1, 0, 1, 0, bad}, {2, 0, 1, 0, bad}, {3, 0, 1, 0, bad}, {4, 0, 1, 0, bad}, {104, 10, 1, 0.1, ok}},
		"no CPUs is not permanent":            {{0, 0, 1, 0, none}, {50, 5, 0, 0, bad}, {60, 5, math.NaN(), 0, bad}, {100, 10, 1, 0.1, ok}},
	} {
		t.Run(name, func(t *testing.T) {
			var tracker loadTracker
			for i, s := range steps {
				got, status := tracker.ratio(time.Duration(s.atMS*1e6), time.Duration(s.busyMS*1e6), s.cpus)
				if status != s.status || math.Abs(got-s.want) > 1e-9 {
					t.Errorf("step %d: got %v, %s; want %v, %s", i, got, status, s.want, s.status)
				}
			}
		})
	}
}

func TestRatioStaysInRange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var tracker loadTracker
		durations := rapid.Int64Range(0, int64(time.Second))
		for range 20 {
			at, busy := time.Duration(durations.Draw(t, "at")), time.Duration(durations.Draw(t, "busy"))
			if got, _ := tracker.ratio(at, busy, rapid.Float64Range(0, 64).Draw(t, "cpus")); !(got >= 0 && got <= 1) {
				t.Fatalf("ratio %v", got)
			}
		}
	})
}

func TestLoadStatus(t *testing.T) {
	for err, want := range map[error]record.LoadStatus{
		fmt.Errorf("read: %w", syscall.EACCES): record.LoadNoPrivilege,
		syscall.EPERM:                          record.LoadNoPrivilege,
		syscall.ENOSYS:                         record.LoadUnsupported,
		syscall.ENOENT:                         record.LoadUnsupported,
		syscall.EIO:                            record.LoadError,
	} {
		if got := loadStatus(err); got != want {
			t.Errorf("loadStatus(%v) = %s, want %s", err, got, want)
		}
	}
}
