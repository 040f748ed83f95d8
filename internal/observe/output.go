package observe

import (
	"slices"
	"sync"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
)

// maxQueued is how many records may wait for the sink before events are dropped.
const maxQueued = 32 << 10

// output queues records for the sink, so that nobody else waits for it.
type output struct {
	pending chan struct{}
	failed  chan struct{} // closed when the sink has returned an error

	mu     sync.Mutex
	queue  []record.Record
	closed bool
	// queued and written count records; the difference includes those being written.
	queued, written uint64
}

func newOutput() *output {
	return &output{pending: make(chan struct{}, 1), failed: make(chan struct{})}
}

func (o *output) prepend(r record.Record) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue = slices.Insert(o.queue, 0, r)
	o.queued++
	o.signal()
}

// add queues records: all of them, or if they are droppable those that fit. It
// returns how many it dropped, and a position for done.
func (o *output) add(droppable bool, records ...record.Record) (dropped int, position uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if droppable {
		dropped = max(0, len(records)-max(0, maxQueued-int(o.queued-o.written)))
	}
	if records = records[:len(records)-dropped]; !o.closed && len(records) > 0 {
		o.queue = append(o.queue, records...)
		o.queued += uint64(len(records))
		o.signal()
	}
	return dropped, o.queued
}

// done reports whether the sink has taken everything up to a position.
func (o *output) done(position uint64) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.written >= position
}

func (o *output) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.signal()
}

func (o *output) signal() {
	select {
	case o.pending <- struct{}{}:
	default:
	}
}

// writeTo returns when the output has been closed and written, or the sink fails.
func (o *output) writeTo(sink record.Sink) error {
	for range o.pending {
		o.mu.Lock()
		batch, closed := o.queue, o.closed
		o.queue = nil
		o.mu.Unlock()
		if err := writeBatch(sink, batch); err != nil {
			close(o.failed)
			return err
		}
		o.mu.Lock()
		o.written += uint64(len(batch))
		o.mu.Unlock()
		if closed {
			break
		}
	}
	return nil
}

func writeBatch(sink record.Sink, batch []record.Record) error {
	for _, r := range batch {
		if err := sink.Write(r); err != nil {
			return err
		}
	}
	return sink.Flush()
}

// stream is the records of one JVM. Its follower writes it, and Run ends it if
// the follower is stuck.
type stream struct {
	out    *output
	wanted Events
	pid    int

	mu             sync.Mutex
	summariser     aggregate.Summariser
	started, ended bool
}

// events takes records in any order, and returns how many were dropped.
func (s *stream) events(records []record.Record) (dropped int) {
	slices.SortStableFunc(records, func(a, b record.Record) int { return a.Head().Time.Compare(b.Head().Time) })
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return 0
	}
	for _, r := range records {
		s.summariser.Add(r)
	}
	// Pauses and collections are always gathered, since samples and findings need them.
	dropped, _ = s.out.add(true, slices.DeleteFunc(records, func(r record.Record) bool {
		t := r.Head().Type
		return t == record.TypePause && !s.wanted.Pause || t == record.TypeGC && !s.wanted.GC
	})...)
	return dropped
}

// put queues a record that is never dropped, and returns its position.
func (s *stream) put(r record.Record) (position uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended {
		s.started = true
		s.summariser.Add(r)
		_, position = s.out.add(false, r)
	}
	return position
}

// end writes the summary and, if the JVM has gone, its exit.
func (s *stream) end(exited bool, at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended || !s.started {
		s.ended = true
		return
	}
	s.ended = true
	summary := s.summariser.Summary()
	summary.Findings = diagnose.Findings(&summary.Period)
	records := []record.Record{summary}
	if exited {
		records = append(records, &record.Exit{Meta: record.Meta{Type: record.TypeExit, Time: at, PID: s.pid}})
	}
	s.out.add(false, records...)
}
