package observe

import (
	"context"
	"fmt"
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// startUpWait is how long the first jvm record waits for a JVM that is starting.
const startUpWait = 2 * time.Second

// follower turns what the kernel and the runtime say about one JVM into records.
type follower struct {
	*target
	o        *Observer
	watch    *kernel.Watch
	stream   stream
	readings chan reading
	wakeups  chan struct{}

	probes      probeControl
	threads     threadLedger
	pauses      pauseLedger
	collections collectionLedger
	sampler     sampler

	batch  kernel.Batch
	events []record.Record
	lost   int64 // by us rather than by the kernel
}

func newFollower(o *Observer, t *target) (*follower, error) {
	watch, threads, err := o.kernel.Watch(t.process.PID)
	if err != nil {
		return nil, err
	}
	f := &follower{
		target: t, o: o, watch: watch, readings: make(chan reading, 1), wakeups: make(chan struct{}, 1),
		stream: stream{out: o.out, wanted: o.cfg.Events, pid: t.process.PID},
	}
	f.sampler.start(f)
	t.runtime.Bind(watch.State)
	f.threads.start(f, threads)
	return f, nil
}

func (f *follower) wake() {
	select {
	case f.wakeups <- struct{}{}:
	default:
	}
}

func (f *follower) notice(message string) {
	f.o.cfg.notice(fmt.Sprintf("pid %d: %s", f.process.PID, message))
}

// follow returns after the summary. It calls attached once the probes are in.
func (f *follower) follow(attached func()) {
	f.probes.start(f)
	f.runtime.Attached()
	if f.ready {
		f.sampler.totals = f.runtime.Totals()
	}
	f.sampler.fromZero = !f.ready
	f.pauses.start(f)
	attached()
	if !f.ready {
		f.awaitReady(startUpWait)
		f.threads.inspectAll()
	}
	f.announce()
	f.sampler.keepForLast(f, false)

	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	exited := make(chan struct{})
	go func() {
		if f.process.Wait(ctx) == nil {
			close(exited)
		}
	}()
	var retry <-chan time.Time
	for !f.watch.Ended() {
		var r reading
		select {
		case <-f.wakeups:
		case <-retry:
		case r = <-f.readings:
		case <-exited:
			f.end(f.o.takeReading())
			return
		}
		if r.last {
			f.end(r)
			return
		}
		if retry = nil; f.watch.Ended() {
			break
		} else if f.absorb(false) {
			retry = time.After(pollPeriod)
		}
		if r.at != 0 {
			f.sampler.offer(f, r)
		}
		f.probes.review(f)
	}
	f.end(f.o.takeReading())
}

func (f *follower) announce() {
	f.stream.put(f.describe(f.probes.blocked, f.o.clock.wall(kernel.Now())))
}

func (f *follower) gone() bool { return f.watch.Ended() || f.process.Exited() }

// end closes the books.
func (f *follower) end(r reading) {
	gone := f.gone()
	f.absorb(true)
	if gone {
		f.threads.exitAll(r.at)
		f.publish()
	}
	f.stream.put(f.sampler.take(f, r, gone))
	f.stream.end(gone, f.o.clock.wall(r.at))
}

// absorb takes what has been drained. It returns true if some of it must be looked at again soon.
func (f *follower) absorb(last bool) (waiting bool) {
	if !f.ready {
		if f.ready = f.runtime.Ready(); f.ready {
			f.announce()
		}
	}
	f.watch.Take(&f.batch)
	f.threads.update(f.batch.Threads)
	for e := range f.batch.Events() {
		switch e.Kind() {
		case kernel.BPFEventKindEVENT_PAUSE:
			f.pauses.add(f, kernel.As[kernel.BPFPauseEvent](e))
		case kernel.BPFEventKindEVENT_NAME:
			f.threads.named(kernel.As[kernel.BPFNameEvent](e))
		case kernel.BPFEventKindEVENT_EXITING:
			f.sampler.keepForLast(f, true)
			f.runtime.Decode(e, f)
		default:
			f.runtime.Decode(e, f)
		}
	}
	waiting = f.runtime.Flush(f, last)
	waiting = f.threads.settle(last) || waiting
	if f.batch.Threads != nil && f.threads.allocationKnown {
		f.collections.note(f.o.clock.wall(kernel.Now()), f.threads.allocated)
	}
	for _, r := range f.events {
		if gc, ok := r.(*record.GC); ok {
			f.collections.add(gc)
		}
	}
	f.publish()
	return waiting
}

func (f *follower) publish() {
	f.lost += int64(f.stream.events(f.events))
	f.events = nil
}

var _ runtimes.Output = (*follower)(nil)

// Meta implements runtimes.Output, as do the methods below.
func (f *follower) Meta(t record.Type, at uint64) record.Meta {
	return record.Meta{Type: t, Time: f.o.clock.wall(time.Duration(at)), PID: f.process.PID}
}

func (f *follower) Emit(r record.Record) {
	f.events = append(f.events, r)
}

func (f *follower) Lose() { f.lost++ }

func (f *follower) Redescribe() { f.announce() }

func (f *follower) Thread(tid uint32) *record.ThreadRef {
	if ref := f.threads.ref(f.threads.byTID[tid]); ref != nil || tid == 0 {
		return ref
	}
	return &record.ThreadRef{TID: int(tid)}
}

func (f *follower) LocalThread(tid uint32) *record.ThreadRef {
	return f.threads.ref(f.threads.byLocalTID[tid])
}
