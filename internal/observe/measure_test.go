package observe

import (
	"testing"
	"time"
)

func TestThrottleFindsItsBudgetAndRelaxesAgain(t *testing.T) {
	th, now := throttle{budget: 1000, least: 1, thinning: 1}, time.Duration(0)
	// second returns the samples that are taken of some events.
	second := func(events int) (taken int) {
		for range 10 {
			now += 100 * time.Millisecond
			samples := events / 10 / int(th.thinning)
			th.taken, taken = th.taken+samples, taken+samples
			th.review(now)
		}
		return taken
	}
	second(1_000_000)
	second(1_000_000)
	if taken := second(1_000_000); taken < 400 || taken > 1200 {
		t.Errorf("%d samples in the third second of a storm", taken)
	}
	for range 12 {
		second(100)
	}
	if taken := second(100); taken != 100 {
		t.Errorf("%d samples of 100 events after the storm", taken)
	}
}
