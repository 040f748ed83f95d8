package observe

import (
	"errors"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/runtimes/runtimetest"
)

func TestTheHighestRateThatIsAskedForIsInForce(t *testing.T) {
	j := runtimetest.Start(t, "shop")
	o := named(j)
	o.cfg.Interval, o.cfg.StackRate = time.Hour, 19
	w := o.kernel.watches[j.PID]
	o.start(t)
	o.await(t, j, record.TypeJVM, 1)
	expect := func(when string, want int64) {
		t.Helper()
		if got := w.stackRate.Load(); got != want {
			t.Errorf("%s the rate is %d, want %d", when, got, want)
		}
	}
	stop, err := o.observer.SampleStacks(j.PID, 99)
	if err != nil {
		t.Fatal(err)
	}
	expect("during a request", 99)
	stop()
	expect("after it", 19)
	o.observer.WhileDetached(func() { expect("while jvmsight is stopped", 0) })
	if _, err := o.observer.SampleStacks(j.PID+1, 99); err == nil {
		t.Error("a process that is not observed was sampled")
	}
	o.finish(t)
}

func TestTheRestGoesOnWithoutSamples(t *testing.T) {
	j := runtimetest.Start(t, "shop")
	o := named(j)
	o.cfg.StackRate = 19
	o.kernel.watches[j.PID].samplingErr = errors.New("no timer")
	o.start(t)
	o.await(t, j, record.TypeSample, 1)
	o.finish(t)
	described := o.of(j, record.TypeJVM)
	if why := described[len(described)-1].(*record.JVM).Unavailable[record.CapStacks]; !strings.Contains(why, "no timer") {
		t.Errorf("stacks are unavailable for the reason %q", why)
	}
}
