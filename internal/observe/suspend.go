package observe

import (
	"time"

	"jvmsight/internal/discover"
	"jvmsight/internal/kernel"
)

// WhileDetached takes the probes out of every JVM, calls stop, and has them put back.
// It is for stopping this process: the breaker stops with it, so no probe may stay.
// The scheduler's programs stay, and keep CPU time exact.
func (o *Observer) WhileDetached(stop func()) {
	o.setSuspended(true)
	limit := time.Now().Add(discover.StuckAfter)
	for o.anyProbed() && time.Now().Before(limit) {
		time.Sleep(time.Millisecond)
	}
	stop()
	o.setSuspended(false)
}

// setSuspended switches off, or on again, all that costs a JVM time.
func (o *Observer) setSuspended(suspended bool) {
	o.suspended.Store(suspended)
	for _, f := range o.followers() {
		kernel.Notify(f.wakeups)
	}
}

func (o *Observer) anyProbed() bool {
	for _, f := range o.followers() {
		if !f.suspended.Load() {
			return true
		}
	}
	return false
}
