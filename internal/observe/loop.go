package observe

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"jvmsight/internal/account"
	"jvmsight/internal/discover"
	"jvmsight/internal/kernel"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
)

const (
	// pollPeriod is how late an event may be.
	pollPeriod = 100 * time.Millisecond
	// drainPeriod is how long exited threads may stay in the kernel's map.
	drainPeriod = time.Second
)

func (o *Observer) loop(ctx context.Context) {
	sample, poll := time.NewTicker(o.cfg.Interval), time.NewTimer(pollPeriod)
	defer sample.Stop()
	defer poll.Stop()
	threadEvents := o.cfg.Events[record.TypeThreadStart]
	// Samples that are far apart do not keep the kernel's map of threads small.
	longInterval, threadsDrained := o.cfg.Interval > drainPeriod, time.Now()
	drain := func(threads bool) {
		threads = threads || longInterval && time.Since(threadsDrained) >= drainPeriod
		o.drain(threads)
		if threads {
			threadsDrained = time.Now()
		}
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-o.out.stopped:
			return
		case <-o.failed.Done():
			return
		case <-o.ended:
			if o.cfg.OnlyPIDs() && o.idle() {
				return
			}
		case <-o.kernel.Wakeups():
			drain(o.kernel.Urgent())
			poll.Reset(pollPeriod)
		case <-poll.C:
			// With no event since the last poll, the next one wakes us.
			asleep := !threadEvents && o.kernel.Sleep()
			if !asleep {
				poll.Reset(pollPeriod)
			} else if longInterval {
				poll.Reset(drainPeriod)
			}
			drain(threadEvents)
		case <-sample.C:
			// A sample just before the end would leave a last one of no length.
			if end, ok := ctx.Deadline(); !ok || time.Until(end) > o.cfg.Interval/5 {
				o.broadcast(tick{Moment: o.endInterval()})
				threadsDrained = time.Now()
				continue
			}
		}
		for _, f := range o.followers() {
			if f.watch.Pending() || f.watch.Ended() {
				kernel.Notify(f.wakeups)
			}
		}
	}
}

// tick asks a follower for a sample.
type tick struct {
	account.Moment
	last bool
}

func readMoment() account.Moment {
	m := account.Moment{At: kernel.Now(), Cgroups: new(proc.ControlFiles)}
	m.Host, m.HostErr = proc.ReadHost()
	return m
}

// endInterval returns the present, and drains all that happened before it.
func (o *Observer) endInterval() account.Moment {
	m := readMoment()
	o.drain(true)
	o.clock.set()
	return m
}

func (o *Observer) broadcast(t tick) {
	for _, f := range o.followers() {
		// A follower that missed a tick covers both intervals with the next.
		select {
		case <-f.ticks:
		default:
		}
		f.ticks <- t
	}
}

// drain moves the kernel's events, and perhaps its threads' totals, to the watches.
func (o *Observer) drain(threads bool) {
	o.draining.Lock()
	defer o.draining.Unlock()
	if o.stopped {
		return
	}
	drain := o.kernel.DrainEvents
	if threads {
		if err := o.kernel.FlushRunning(); err != nil {
			o.fail(err)
			return
		}
		drain = o.kernel.Drain
	}
	found, err := drain()
	if err != nil {
		o.fail(err)
	}
	for _, pid := range slices.Compact(found.PIDs) {
		o.startTask(pid, nil)
	}
	if found.Incomplete {
		o.scan()
	}
}

// finish asks every JVM for its summary, and gives that of a stuck one as it stands.
func (o *Observer) finish() {
	o.mu.Lock()
	o.closing = true
	o.mu.Unlock()
	o.broadcast(tick{Moment: o.endInterval(), last: true})
	o.awaitFollowers()
	for _, f := range o.followers() {
		f.notice("its memory cannot be read, so its summary ends at its last sample")
		f.stream.end(nil)
	}
	o.draining.Lock()
	defer o.draining.Unlock()
	o.stopped = true
}

// awaitFollowers gives up on those that are stuck in a read, which takes no CPU. On a
// slow host it waits for one that is still at work, as on the kernel's symbols.
func (o *Observer) awaitFollowers() {
	const working, longest = discover.StuckAfter / 10, time.Minute
	for start := time.Now(); len(o.followers()) > 0; {
		before := cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID)
		select {
		case <-o.ended:
		case <-time.After(discover.StuckAfter):
			if cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID)-before < working || time.Since(start) > longest {
				return
			}
		}
	}
}
