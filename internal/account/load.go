package account

import (
	"errors"
	"io/fs"
	"time"

	"jvmsight/internal/record"
)

const (
	// minElapsed is how far apart two points must be to give a ratio.
	minElapsed = time.Millisecond
	// maxBackwards is how often in a row time may run backwards before the history is dropped.
	maxBackwards = 4
	// minSystemLoadPeriod is a few of the 10 ms steps in which the host's busy time is counted.
	minSystemLoadPeriod = 40 * time.Millisecond
)

// loads computes a sample's load ratios.
type loads struct {
	process, host, system loadTracker
	systemAt              time.Duration
}

// fill takes the JVM's CPU time so far. The status is the first that is not "supported".
func (l *loads) fill(c *record.CPU, used time.Duration, s *Snapshot) {
	c.LoadStatus = record.LoadSupported
	ratio := func(tracker *loadTracker, busy time.Duration, cpus float64) *float64 {
		value, status := tracker.ratio(s.At, busy, cpus)
		if status == record.LoadSupported {
			return &value
		}
		if c.LoadStatus == record.LoadSupported {
			c.LoadStatus = status
		}
		return nil
	}
	if s.Limits.Cores > 0 {
		c.LimitCores = new(s.Limits.Cores)
	}
	c.ProcessLoad = ratio(&l.process, used, s.Limits.Cores)
	if s.HostErr != nil {
		c.LoadStatus = loadStatus(s.HostErr)
		return
	}
	c.HostLoad = ratio(&l.host, used, float64(s.Host.CPUs))
	if s.At-l.systemAt >= minSystemLoadPeriod {
		c.SystemLoad, l.systemAt = ratio(&l.system, s.Host.Busy, float64(s.Host.CPUs)), s.At
	}
}

func loadStatus(err error) record.LoadStatus {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return record.LoadNoPrivilege
	case errors.Is(err, errors.ErrUnsupported), errors.Is(err, fs.ErrNotExist):
		return record.LoadUnsupported
	}
	return record.LoadError
}

// loadTracker turns a counter of CPU time into ratios, by the method of Eclipse OMR.
// Unlike there, a failure is not permanent and a ratio is never negative.
type loadTracker struct {
	// oldest serves a point that comes too soon after interim.
	oldest, interim loadPoint
	started         bool
	backwards       int
}

type loadPoint struct{ at, busy time.Duration }

// ratio returns the load of cpus processors since an earlier call, from 0 to 1. It is
// valid only with record.LoadSupported.
func (t *loadTracker) ratio(at, busy time.Duration, cpus float64) (float64, record.LoadStatus) {
	now := loadPoint{at, busy}
	restarted := loadTracker{oldest: now, interim: now, started: true}
	switch {
	case !(cpus > 0): // also NaN
		return 0, record.LoadError
	case !t.started:
		*t = restarted
		return 0, record.LoadNoHistory
	case busy < t.interim.busy, at < t.interim.at && t.backwards+1 == maxBackwards:
		*t = restarted
		return 0, record.LoadError
	case at < t.interim.at:
		t.backwards++
	default:
		t.backwards = 0
	}
	if at-t.interim.at >= minElapsed {
		t.oldest, t.interim = t.interim, now
	}
	if elapsed := at - t.oldest.at; elapsed >= minElapsed {
		return min(1, float64(busy-t.oldest.busy)/(float64(elapsed)*cpus)), record.LoadSupported
	}
	if t.backwards > 0 {
		return 0, record.LoadError
	}
	return 0, record.LoadNoHistory
}
