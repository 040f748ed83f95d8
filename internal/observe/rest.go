package observe

import (
	"time"

	"jvmsight/internal/runtimes"
)

const (
	// settling is how long a JVM's totals are still read after its last work. It updates some on a timer.
	settling = 500 * time.Millisecond
	// longestRest bounds how late a change is that took next to no CPU, as when a collector gives back a region.
	longestRest = 10 * time.Second
)

// rest spares the reading of a JVM in which only timers run.
type rest struct {
	totals runtimes.Totals
	readAt time.Duration
	// workedAt is the end of the last interval in which more than that happened. disturbed says so of the present one.
	workedAt           time.Duration
	disturbed, stopped bool
}

func (r *rest) disturb() { r.disturbed = true }

// holds ends an interval, and reports whether the totals that were last read still hold.
func (r *rest) holds(now time.Duration, worked bool) bool {
	if worked || r.disturbed || r.stopped || r.totals.Ongoing.Begin != 0 {
		r.workedAt, r.disturbed = now, false
	}
	return r.readAt-r.workedAt >= settling && now-r.readAt < longestRest
}

// resting needs the probes: without them a pause shows only in the totals.
func (f *follower) resting(now time.Duration) bool {
	return f.rest.holds(now, !f.OnlyTimersRan(now) || !f.watch.Enabled(runtimes.PauseProbes) || f.watch.InPause())
}
