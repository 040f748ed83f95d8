package observe

import (
	"errors"
	"math"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"jvmsight/internal/discover"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
	"jvmsight/internal/runtimes/runtimetest"
)

func (o *observation) awaitDetach(t *testing.T) {
	t.Helper()
	select {
	case <-o.kernel.closed:
	case <-time.After(time.Minute):
		t.Fatal("still attached")
	}
}

func TestStalledSinkDoesNotDelayTheDetach(t *testing.T) {
	j := runtimetest.Start(t, "shop")
	o := named(j)
	o.start(t)
	o.await(t, j, record.TypeJVM, 1)
	o.mu.Lock() // It blocks Write.
	o.stop()
	o.awaitDetach(t)
	o.mu.Unlock()
	o.finish(t)
	o.await(t, j, record.TypeSummary, 1)
}

func TestStalledMessagesDelayNeitherTheBreakerNorTheDetach(t *testing.T) {
	j := runtimetest.Start(t, "shop")
	j.Groups = groups
	o, read := named(j), make(chan string)
	o.cfg.Notice = func(message string) {
		if strings.Contains(message, "probes fired") {
			read <- message
		}
	}
	o.kernel.watches[j.PID].hits = map[string]uint64{runtimes.PauseProbes: 1e6}
	o.start(t)
	o.await(t, j, record.TypeJVM, 2)
	o.stop()
	o.awaitDetach(t)
	<-read
	o.finish(t)
}

func TestProbesAreOutWhileStopped(t *testing.T) {
	j := runtimetest.Start(t, "shop")
	j.Groups = groups
	o := named(j)
	o.cfg.Interval = time.Hour
	w := o.kernel.watches[j.PID]
	o.start(t)
	o.await(t, j, record.TypeJVM, 1)
	o.observer.WhileDetached(func() {
		if len(w.enabled) > 0 {
			t.Errorf("%v are attached at the stop", w.enabled)
		}
	})
	described := o.await(t, j, record.TypeJVM, 3)
	o.finish(t)
	if want := []string{runtimes.PauseProbes, "collection", "thread"}; !slices.Equal(w.enabled, want) {
		t.Errorf("%v are attached afterwards, want %v", w.enabled, want)
	}
	if during, after := described[1].(*record.JVM), described[2].(*record.JVM); len(during.Unavailable) == 0 || len(after.Unavailable) > 0 {
		t.Errorf("unavailable during the stop: %v; after it: %v", during.Unavailable, after.Unavailable)
	}
}

func TestFailedAttachToANamedJVMIsAnError(t *testing.T) {
	o := named(runtimetest.Start(t, "shop"))
	o.kernel.refusals.Store(1)
	o.start(t)
	if err := <-o.result; !errors.Is(err, syscall.EMFILE) || !strings.Contains(err.Error(), "ulimit -n") {
		t.Errorf("got %v, want the cause and the fix", err)
	}
}

func TestFailedAttachIsTriedAgain(t *testing.T) {
	j := runtimetest.Start(t, "shop")
	o := newObservation(discover.Selection{}, j)
	o.kernel.refusals.Store(math.MaxInt64)
	o.start(t)
	for range 20 { // A JVM that starts is offered many times.
		o.observer.Attach(j.PID)
	}
	o.kernel.refusals.Store(0)
	began := time.Now()
	o.await(t, j, record.TypeJVM, 1)
	if waited := time.Since(began); waited > lastRetry/2 {
		t.Errorf("the burst of failures put the next attempt off for %v", waited)
	}
	o.finish(t)
}

func TestRunThatMissedEveryJVMSaysSoOnceAndFails(t *testing.T) {
	const refusals = 1 << 40
	j := runtimetest.Start(t, "shop")
	o := newObservation(discover.Selection{}, j)
	o.kernel.refusals.Store(refusals)
	o.kernel.candidates = []int{j.PID}
	o.start(t)
	for o.kernel.refusals.Load() > refusals-3 {
		time.Sleep(time.Millisecond)
	}
	o.stop()
	if err := <-o.result; err == nil {
		t.Error("no error")
	}
	if got := o.notices.With("is not observed"); len(got) != 1 {
		t.Errorf("got the notices %q, want one", got)
	}
}

func TestProbesAreTriedAgainOnlyAfterAShortage(t *testing.T) {
	for cause, want := range map[error]bool{syscall.EMFILE: true, syscall.EINVAL: false} {
		p := newProbes(&fakeWatch{})
		p.blockDetached(cause)
		if got := p.restore(2 * shedFor); got != want {
			t.Errorf("%v: tried again: %v", cause, got)
		}
	}
}
