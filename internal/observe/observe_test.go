package observe

import (
	"errors"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"jvmsight/internal/discover"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes/runtimetest"
)

func named(j *runtimetest.JVM) *observation {
	return newObservation(discover.Selection{PIDs: []int{j.PID}}, j)
}

func TestRunEndsWithItsNamedJVM(t *testing.T) {
	j := runtimetest.Start(t, "shop")
	o := named(j)
	o.cfg.Interval = time.Hour
	o.start(t)
	o.await(t, j, record.TypeJVM, 1)
	if calls := j.Calls("Totals"); calls != 1 {
		t.Errorf("the attach read the totals %d times, want once", calls)
	}
	j.Kill()
	if err := <-o.result; err != nil {
		t.Fatal(err)
	}
	var got []record.Type
	for _, r := range o.records {
		got = append(got, r.Head().Type)
	}
	if want := []record.Type{"header", "jvm", "sample", "summary", "exit"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestExitKeepsItsTimeBehindABusyFollower(t *testing.T) {
	j := runtimetest.Start(t, "shop")
	o := named(j)
	o.start(t)
	o.await(t, j, record.TypeSample, 1)
	var free time.Time
	o.observer.followers()[0].call(func() {
		j.Kill()
		time.Sleep(time.Second) // As the first reading of the kernel's symbols can take.
		free = time.Now()
	})
	if err := <-o.result; err != nil {
		t.Fatal(err)
	}
	if at := o.of(j, record.TypeExit)[0].Head().Time; at.After(free.Add(-10 * time.Millisecond)) {
		t.Errorf("the exit is dated %v, and the follower was busy until %v", at, free)
	}
}

func TestFailedDrainEndsTheRunWithASummary(t *testing.T) {
	j := runtimetest.Start(t, "shop")
	o := named(j)
	o.kernel.drainErr = errors.New("no ring")
	o.start(t)
	if err := <-o.result; !errors.Is(err, o.kernel.drainErr) {
		t.Errorf("got %v, want the error of the drain", err)
	}
	o.await(t, j, record.TypeSummary, 1)
}

func TestPanicDropsOneJVMForGood(t *testing.T) {
	for method, watched := range map[string]bool{"Open": false, "Ready": false, "Bind": true, "Inspect": true, "Attached": true, "Totals": true, "Describe": true, "Flush": true} {
		t.Run(method, func(t *testing.T) {
			good, bad := runtimetest.Start(t, "good"), runtimetest.Start(t, "bad")
			bad.PanicIn(method)
			o := newObservation(discover.Selection{}, good, bad)
			o.kernel.candidates = []int{bad.PID}
			o.start(t)
			if watched {
				<-o.kernel.watches[bad.PID].closed
			}
			for o.cfg.Dropped.Load() == 0 {
				<-o.written
			}
			o.await(t, good, record.TypeSample, len(o.of(good, record.TypeSample))+5)
			o.finish(t)

			o.notices.CheckDropped(t, bad)
			if opened, dropped := bad.Calls("Open"), o.cfg.Dropped.Load(); opened != 1 || dropped != 1 {
				t.Errorf("opened %d times and counted %d times, want once each", opened, dropped)
			}
			if described, ended := len(o.of(bad, record.TypeJVM)), len(o.of(bad, record.TypeExit)); described != ended {
				t.Errorf("its stream has %d jvm records and %d exits", described, ended)
			}
			if summaries, exits := len(o.of(good, record.TypeSummary)), len(o.of(good, record.TypeExit)); summaries != 1 || exits != 0 {
				t.Errorf("the other JVM has %d summaries and %d exits", summaries, exits)
			}
		})
	}
}

func TestDroppedJVMKeepsTheSummaryOfWhatWasSeen(t *testing.T) {
	j := runtimetest.Start(t, "shop")
	o := named(j)
	o.start(t)
	o.await(t, j, record.TypeSample, 1)
	j.PanicIn("Totals")
	<-o.result
	if summary := o.await(t, j, record.TypeSummary, 1)[0].(*record.Summary); summary.Duration == 0 {
		t.Error("the summary covers no time")
	}
	if exit := o.await(t, j, record.TypeExit, 1)[0].(*record.Exit); !exit.Dropped {
		t.Error("the exit says that the JVM ended")
	}
}

func TestDroppingTheOnlyNamedJVMIsAnError(t *testing.T) {
	for _, method := range []string{"Open", "Attached", "Flush"} {
		j := runtimetest.Start(t, "shop")
		j.PanicIn(method)
		o := named(j)
		o.start(t)
		if err := <-o.result; err == nil {
			t.Errorf("no error after a panic in %s", method)
		}
	}
}

func TestUsersGOGCIsKept(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	for value, want := range map[string]int{"": gcPercent, "250": 250} {
		t.Setenv("GOGC", value)
		debug.SetGCPercent(250) // As the Go runtime does at its start.
		o := newObservation(discover.Selection{})
		if _, err := open(o.cfg, o.load); err != nil {
			t.Fatal(err)
		}
		if got := debug.SetGCPercent(100); got != want {
			t.Errorf("GOGC=%s: got %d, want %d", value, got, want)
		}
	}
}
