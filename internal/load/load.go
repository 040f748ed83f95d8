// Package load computes load ratios from cumulative readings of CPU time, by the
// method of Eclipse OMR. Unlike there, a failed reading is not permanent and a
// ratio is never negative.
package load

import (
	"errors"
	"io/fs"
	"time"

	"jvmsight/internal/record"
)

const (
	// minElapsed is how far apart two readings must be to give a ratio.
	minElapsed = time.Millisecond
	// maxBackwards is how many readings in a row may find that time ran
	// backwards before the history is dropped.
	maxBackwards = 4
)

type reading struct{ at, busy time.Duration }

// Tracker turns the readings of one counter into ratios. The zero value is
// ready to use.
type Tracker struct {
	// oldest serves a reading that comes too soon after interim.
	oldest, interim reading
	started         bool
	backwards       int
}

// Ratio takes a reading: by the time at, on any one clock, busy had been spent
// on cpus processors. It returns their load since an earlier reading, from 0
// to 1, which is valid only with record.LoadSupported. The status is
// record.LoadNoHistory until two readings are a millisecond apart, and
// record.LoadError if the clock or the counter ran backwards.
func (t *Tracker) Ratio(at, busy time.Duration, cpus float64) (float64, record.LoadStatus) {
	now := reading{at, busy}
	switch {
	case !(cpus > 0): // also NaN
		return 0, record.LoadError
	case !t.started:
		t.restart(now)
		return 0, record.LoadNoHistory
	case busy < t.interim.busy:
		t.restart(now)
		return 0, record.LoadError
	case at >= t.interim.at:
		t.backwards = 0
	default:
		if t.backwards++; t.backwards == maxBackwards {
			t.restart(now)
			return 0, record.LoadError
		}
	}
	if ratio, ok := now.since(t.interim, cpus); ok {
		t.oldest, t.interim = t.interim, now
		return ratio, record.LoadSupported
	}
	if ratio, ok := now.since(t.oldest, cpus); ok {
		return ratio, record.LoadSupported
	}
	if t.backwards > 0 {
		return 0, record.LoadError
	}
	return 0, record.LoadNoHistory
}

func (t *Tracker) restart(now reading) {
	*t = Tracker{oldest: now, interim: now, started: true}
}

func (r reading) since(earlier reading, cpus float64) (ratio float64, ok bool) {
	elapsed := r.at - earlier.at
	if elapsed < minElapsed {
		return 0, false
	}
	return min(1, float64(r.busy-earlier.busy)/(float64(elapsed)*cpus)), true
}

// StatusOf gives the status for a reading that ended in err, which may be nil.
func StatusOf(err error) record.LoadStatus {
	switch {
	case err == nil:
		return record.LoadSupported
	case errors.Is(err, fs.ErrPermission):
		return record.LoadNoPrivilege
	case errors.Is(err, errors.ErrUnsupported), errors.Is(err, fs.ErrNotExist):
		return record.LoadUnsupported
	}
	return record.LoadError
}
