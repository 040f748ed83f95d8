package observe

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"jvmsight/internal/account"
	"jvmsight/internal/discover"
	"jvmsight/internal/kernel"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// startUpWait is how long the first jvm record waits for a JVM that is starting.
const startUpWait = 2 * time.Second

// follower passes what the kernel and the runtime say of one JVM to its account, and
// that one's records to its stream. With the account's methods it is a runtimes.Output.
type follower struct {
	*account.Account
	o       *Observer
	jvm     *discover.JVM
	probed  runtimes.Probed // nil for a runtime that has no probes
	watch   watch
	probes  probes
	stream  stream
	ticks   chan tick
	wakeups chan struct{}
	batch   kernel.Batch
	// calls has what other goroutines want done on this one, until done is closed.
	calls    chan func()
	done     chan struct{}
	sampling sampling
	looks    lookPace
	rest     rest
	// suspended says that the probes are out because the Observer is suspended.
	suspended atomic.Bool

	limits                        proc.Limits // the latest that could be read
	seesPauses, seesStalls        bool        // by the latest description
	lastSample                    uint64      // its position in the output
	cores                         float64     // used in that sample
	warnedOfLimits, warnedOfCount bool
	described, gaveCaveat         bool
}

// start begins the first interval.
func (f *follower) start(threads []kernel.Thread) {
	cfg := account.Config{
		PID: f.jvm.Process.PID, Clock: &f.o.clock, Events: f.o.cfg.Events, Inspect: f.jvm.Runtime.Inspect, SeesThrottling: f.o.kernel.SeesThrottling(),
		Started: f.jvm.Process.StartTime,
	}
	if cpu, err := f.jvm.Process.CPUTime(); err == nil {
		cfg.CPUBefore = &cpu
	}
	cfg.Looking, _ = f.jvm.Runtime.(runtimes.Looking)
	now := readMoment()
	f.readLimits(now, false)
	f.Account = account.New(cfg, account.Snapshot{Moment: now, Limits: f.limits})
	f.probed, _ = f.jvm.Runtime.(runtimes.Probed)
	if f.probed != nil {
		w, _ := f.watch.(*kernel.Watch)
		f.probed.Bind(w, f)
	}
	f.Threads.SetBaseline(threads)
	f.sampling.measure = f.newMeasure()
}

// follow returns after the summary. It calls attached once the probes are in.
func (f *follower) follow(attached func()) {
	defer close(f.done)
	defer f.sampling.close()
	f.attachProbes()
	f.reviewSampling()
	var baseline *runtimes.Totals
	if f.jvm.Ready {
		baseline = new(f.jvm.Runtime.Totals())
	}
	f.SetBaseline(baseline, f.watch.Enabled(runtimes.PauseProbes))
	attached()
	if !f.jvm.Ready {
		f.jvm.AwaitReady(startUpWait)
		f.Threads.InspectAll()
		// A runtime may need one of the threads that it has started since, to see pauses.
		f.o.drain(true)
		kernel.Notify(f.wakeups)
		f.jvm.Runtime.Totals() // It keeps those that still hold if the JVM is killed before a sample.
	}
	f.Redescribe()

	alive, cancel := context.WithCancel(context.Background())
	defer cancel()
	var exited account.Moment // Valid once alive is done.
	go func() {
		defer cancel()
		// Waiting takes a file descriptor, of which there may be none for now.
		for alive.Err() == nil && !f.jvm.Process.Exited() {
			if err := f.jvm.Process.Wait(alive); err != nil {
				time.Sleep(pollPeriod)
			}
		}
		exited = readMoment()
	}()
	f.planLook()
	var retry <-chan time.Time
	for {
		var t tick
		select {
		case <-f.wakeups:
		case <-retry:
		case <-f.sampling.hurried:
			f.sampling.hurried = nil
			f.o.drain(false)
		case <-f.looks.again:
			f.looks.again = nil
			f.look(kernel.Now(), false)
		case function := <-f.calls:
			function()
		case t = <-f.ticks:
		case <-alive.Done():
		}
		if !t.last && (alive.Err() != nil || f.watch.Ended()) {
			t = tick{Moment: f.o.endInterval(), last: true}
		}
		// The exit keeps its own time, however long this goroutine was busy.
		if t.last && alive.Err() != nil && exited.At > f.Start() && exited.At < t.At {
			t.Moment = exited
		}
		if t.last {
			f.end(t.Moment)
			return
		}
		retry = nil
		waiting := f.processBatch(false)
		if waiting {
			retry = time.After(pollPeriod)
		}
		// If the interval is still short, or the sink has yet to take the last sample, the next covers both.
		if t.At-f.Start() >= f.o.cfg.Interval/2 && f.o.out.done(f.lastSample) {
			f.sample(t.Moment, false)
		} else if len(f.batch.Threads) > 0 && f.o.cfg.Interval > drainPeriod {
			f.look(kernel.Now(), false)
		}
		f.planLook()
		f.limitProfile()
		f.reviewSampling()
		f.reviewProbes()
	}
}

// Redescribe writes the jvm record.
func (f *follower) Redescribe() {
	jvm := f.jvm.Describe(f.probes.reasons(), f.o.clock.Wall(kernel.Now()))
	f.seesPauses = jvm.Sources[record.CapPauses] != ""
	f.describeSampling(jvm)
	f.seesStalls = jvm.Sources[record.CapStalls] != ""
	f.stream.put(jvm)
	f.described = true
	f.rest.disturb()
	if jvm.Caveat != "" && !f.gaveCaveat {
		f.gaveCaveat = true
		f.notice(jvm.Caveat)
	}
}

func (f *follower) notice(message string) { f.o.cfg.Noticef("pid %d: %s", f.jvm.Process.PID, message) }

func (f *follower) gone() bool { return f.watch.Ended() || f.jvm.Process.Exited() }

// end writes the last sample, the summary and, if the JVM has gone, its exit.
func (f *follower) end(now account.Moment) {
	gone := f.gone()
	f.processBatch(true)
	var exit *record.Exit
	if gone {
		f.AddUnfinishedPause(f.jvm.Runtime.Totals().Ongoing, now.At)
		f.Threads.ExitAll(now.At)
		f.flush(true)
		exit = f.exit(now.At)
	}
	f.endMeasure(now.At)
	f.rest.disturb()
	f.sample(now, gone)
	f.stream.end(exit)
}

// processBatch takes what has been drained. It returns true if some of it must be looked at again soon.
func (f *follower) processBatch(last bool) (waiting bool) {
	if !f.jvm.Ready {
		f.jvm.PollReady()
		if f.jvm.Ready {
			f.Redescribe()
		}
	}
	f.watch.Take(&f.batch)
	f.Threads.Update(f.batch.Threads)
	if f.probed != nil {
		for e := range f.batch.Events() {
			f.processEvent(e)
		}
		waiting = f.probed.Flush(last)
	}
	samplesWaiting := f.unwindStacks()
	threadsWaiting := f.flush(last)
	return waiting || samplesWaiting || threadsWaiting
}

func (f *follower) processEvent(e kernel.Event) {
	f.rest.disturb()
	if pause, ok := e.Pause(); ok {
		f.AddPause(pause, func(r *record.Pause) { f.probed.Decode(e, r) })
		return
	}
	if thread, name, ok := e.Rename(); ok {
		f.Threads.Rename(thread, name)
	}
	f.probed.Decode(e, nil)
	if e.Exiting() {
		size, _ := f.jvm.Process.Size() // Zero if we are too late.
		f.Exiting(account.Snapshot{Moment: readMoment(), Limits: f.limits, Size: size})
	}
}

func (f *follower) flush(last bool) (waiting bool) {
	events, waiting := f.Flush(last)
	for range f.stream.events(events) {
		f.Lose()
	}
	return waiting
}

func (f *follower) sample(now account.Moment, gone bool) {
	s := account.Snapshot{Moment: now, Gone: gone, SeesPauses: f.seesPauses, SeesStalls: f.seesStalls}
	resting := f.resting(now.At)
	if !resting {
		f.rest.totals, f.rest.readAt = f.jvm.Runtime.Totals(), now.At
	}
	s.Totals, s.Counters, s.LongestPause = f.rest.totals, f.watch.Counters(now.At), f.watch.TakeLongestPause()
	if !gone {
		f.readLimits(now, resting)
		s.Size, _ = f.jvm.Process.Size() // Zero is unknown.
		s.StoppedBy = f.jvm.StoppedBy(now.Cgroups, resting)
		f.look(now.At, true)
	}
	s.Limits = f.limits
	if s.Counters.UntrackedThreads > 0 && !f.warnedOfCount {
		f.warnedOfCount = true
		f.notice(fmt.Sprintf("the JVMs have more than the limit of %d threads, or the kernel is out of memory; the time of the rest is in no total", kernel.MaxThreads))
	}
	f.rest.stopped = s.StoppedBy != ""
	sample := f.Sample(s)
	if sample.Heap != nil {
		sample.Heap.AllocationProbes = f.probes.offersAllocation
	}
	if sample.Duration > 0 {
		f.cores = float64(sample.CPU.Total) / float64(sample.Duration)
	}
	f.writeProfile(now.At)
	f.lastSample = f.stream.put(sample)
	wanted := f.stream.takeDumpWish()
	if wanted && f.o.cfg.KeepDumps && !gone {
		f.writeDump()
	}
}

func (f *follower) readLimits(now account.Moment, resting bool) {
	if f.jvm.Cgroup == nil {
		return
	}
	if resting { // A move shows, if at all, as a change of the old groups' limits.
		limits, err := f.jvm.Cgroup.Limits(now.Cgroups)
		if err == nil && limits.Cores == f.limits.Cores && limits.MemoryBytes == f.limits.MemoryBytes {
			f.limits = limits
			return
		}
	}
	moveErr := f.jvm.Cgroup.Locate()
	limits, err := f.jvm.Cgroup.Limits(now.Cgroups)
	if err = cmp.Or(moveErr, err); err == nil {
		f.limits = limits
	} else if f.limits.Cores == 0 && !f.warnedOfLimits && !f.gone() {
		f.warnedOfLimits = true
		f.notice(fmt.Sprintf("its limits and load are unknown (%v): in a container, add --cgroupns=host --volume /sys/fs/cgroup:/sys/fs/cgroup:ro", err))
	}
}
