package account

import (
	"slices"
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// enoughThinned is how many samples a thread's skipped time is divided among, if it has that many.
// A few would favour its frequent waits over its long ones.
const enoughThinned = 64

// endDelay is how long the end of a wait can take to come.
const endDelay = time.Second

// Waits turns the beginnings and ends of waits into samples. A wait whose stack is known counts
// with its own length. The exact sum of a thread's other waits is divided among those that were sampled in their place.
type Waits struct {
	stacks  *Stacks
	threads *Threads
	start   time.Duration // of the tracing
	// notSampled is the stack for a thread that has no sample.
	notSampled []*record.Frame
	waiters    map[uint64]*waiter // by the thread's key
}

type waiter struct {
	thread *thread // nil until the account has met it
	open   []*wait
	// skipped is BPF's sum as last seen, and unplaced the time that is in no sample yet.
	skipped, unplaced time.Duration
	// thinned has the ended waits that stand for others, and previous the last of them that were used.
	thinned, previous []*wait
}

type wait struct {
	frames []*record.Frame // nil for a wait that the profile leaves out
	odds   uint32
	// counted is the time up to which it is in samples.
	since, counted time.Duration
	// overAt is when it was found to be over, without its end having come.
	overAt time.Duration
}

// Waiters gives BPF's present state of a thread. A *kernel.Watch is one.
type Waiters interface {
	Waiter(key uint64) (kernel.Waiter, bool)
}

// NewWaits returns Waits that add to stacks. labels go on top of a stack that was not sampled.
func NewWaits(stacks *Stacks, threads *Threads, start time.Duration, labels ...*record.Frame) *Waits {
	return &Waits{stacks: stacks, threads: threads, start: start, notSampled: append(labels, &record.NotSampled), waiters: map[uint64]*waiter{}}
}

func (ws *Waits) waiter(key uint64) *waiter {
	w := ws.waiters[key]
	if w == nil {
		w = &waiter{}
		ws.waiters[key] = w
	}
	if w.thread == nil {
		w.thread = ws.threads.byKey[key]
	}
	return w
}

func (w *waiter) find(since time.Duration) int {
	return slices.IndexFunc(w.open, func(o *wait) bool { return o.since == since })
}

// Begin takes a wait that was sampled at the given odds. It keeps frames.
func (ws *Waits) Begin(entry kernel.Thread, since time.Duration, odds uint32, frames []*record.Frame) {
	ws.threads.meet(entry)
	if w := ws.waiter(entry.Key); w.find(since) < 0 {
		w.open = append(w.open, &wait{frames: frames, odds: odds, since: since, counted: since})
	}
}

// End takes the end of a wait or of a thread.
func (ws *Waits) End(e kernel.WaitEnd) {
	w := ws.waiter(e.Key)
	w.noteSkipped(e.Skipped)
	switch i := w.find(e.Since); {
	case e.Since == 0:
		ws.place(w, e.Until)
		delete(ws.waiters, e.Key)
	case i < 0 && e.Since == ws.start: // It was over before it could be read, and may have been any kind of wait.
	case i < 0:
		w.unplaced += e.Until - e.Since
	default:
		ended := w.open[i]
		w.open = slices.Delete(w.open, i, i+1)
		ws.count(w, ended, e.Until)
		if ended.odds > 1 {
			w.thinned = append(w.thinned, ended)
		}
		if len(w.thinned) >= enoughThinned {
			ws.place(w, e.Until)
		}
	}
}

func (w *waiter) noteSkipped(sum time.Duration) {
	if sum > w.skipped {
		w.unplaced += sum - w.skipped
		w.skipped = sum
	}
}

// AdoptLong has read take the stacks of the long waits that have none. It reports false to be asked
// again. A thread that BPF does not know may have been waiting since the start.
func (ws *Waits) AdoptLong(bpf Waiters, now time.Duration, read func(*runtimes.Thread) ([]*record.Frame, bool)) {
	for key, t := range ws.threads.byKey {
		w := ws.waiter(key)
		if len(w.open) > 0 {
			// Every wait of this length is seen, so it stands for no other.
			if last := w.open[len(w.open)-1]; now-last.since >= kernel.LongWait {
				last.odds = 1
			}
			continue
		}
		before, known := bpf.Waiter(key)
		since := before.Since
		if !known {
			since = ws.start
		}
		if since == 0 || known && now-since < kernel.LongWait || !known && t.Start > ws.start {
			continue
		}
		frames, done := read(&t.Thread)
		after, knownAfter := bpf.Waiter(key)
		if done && after.Since == before.Since && knownAfter == known {
			w.open = append(w.open, &wait{frames: frames, odds: 1, since: since, counted: since})
		}
	}
}

// CountOpen counts the waits that go on, up to now. The last call also places all skipped time.
func (ws *Waits) CountOpen(bpf Waiters, now time.Duration, last bool) {
	for key := range ws.waiters {
		w := ws.waiter(key)
		state, known := bpf.Waiter(key)
		w.noteSkipped(state.Skipped)
		gone := !known && ws.threads.byKey[key] == nil
		// Such a wait's end did not fit the ring.
		w.open = slices.DeleteFunc(w.open, func(o *wait) bool { return o.overAt != 0 && now-o.overAt >= endDelay })
		for _, o := range w.open {
			switch {
			case o.overAt != 0:
			case gone, known && state.Since != o.since && !last:
				o.overAt = now
			default:
				ws.count(w, o, now)
			}
		}
		if last || gone {
			ws.place(w, now)
			delete(ws.waiters, key)
		}
	}
}

func (ws *Waits) count(w *waiter, o *wait, until time.Duration) {
	if until > o.counted {
		ws.add(w, o.frames, until, until-o.counted)
		o.counted = until
	}
}

// place divides the unplaced time. A sample's part is the time that it is likely to stand for.
func (ws *Waits) place(w *waiter, now time.Duration) {
	if len(w.thinned) > 0 {
		w.previous, w.thinned = w.thinned, nil
	}
	standsFor := func(o *wait) float64 { return float64(o.counted-o.since) * float64(o.odds-1) }
	var whole float64
	for _, o := range w.previous {
		whole += standsFor(o)
	}
	switch {
	case whole > 0:
		for _, o := range w.previous {
			ws.add(w, o.frames, now, time.Duration(float64(w.unplaced)*standsFor(o)/whole))
		}
	case w.thread != nil && w.thread.Role == record.RoleApplication:
		ws.add(w, ws.notSampled, now, w.unplaced)
	}
	w.unplaced = 0
}

func (ws *Waits) add(w *waiter, frames []*record.Frame, at, length time.Duration) {
	if frames != nil && length > 0 {
		ws.stacks.add(w.thread, record.StackSample{Time: ws.threads.clock.Wall(at), Frames: frames, Value: int64(length)})
	}
}
