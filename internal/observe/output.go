package observe

import (
	"slices"
	"sync"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/diagnose"
	"jvmsight/internal/episode"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
)

// maxQueued is how many records may wait for the sink before events are dropped.
const maxQueued = 32 << 10

// output queues records for the sink, so that nobody else waits for it.
type output struct {
	pending chan struct{}
	stopped chan struct{} // closed when nothing more will be written

	mu     sync.Mutex
	queue  []record.Record
	closed bool
	// queued and written count records; the difference includes those being written.
	queued, written uint64
}

func newOutput() *output {
	return &output{pending: make(chan struct{}, 1), stopped: make(chan struct{})}
}

// add queues records: all of them, or if they are droppable those that fit. It
// returns how many it dropped, and a position for done.
func (o *output) add(droppable bool, records ...record.Record) (dropped int, position uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if droppable {
		dropped = max(0, len(records)-max(0, maxQueued-int(o.queued-o.written)))
	}
	records = records[:len(records)-dropped]
	if !o.closed && len(records) > 0 {
		o.queue = append(o.queue, records...)
		o.queued += uint64(len(records))
		kernel.Notify(o.pending)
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
	kernel.Notify(o.pending)
}

// writeTo returns when the output has been closed and written, or the sink fails.
func (o *output) writeTo(sink record.Sink, header *record.Header) error {
	defer close(o.stopped)
	if err := writeBatch(sink, []record.Record{header}); err != nil {
		return err
	}
	for range o.pending {
		o.mu.Lock()
		batch, closed := o.queue, o.closed
		o.queue = nil
		o.mu.Unlock()
		if err := writeBatch(sink, batch); err != nil {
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
	wanted record.Events

	mu             sync.Mutex
	summariser     aggregate.Summariser
	episodes       *episode.Tracker
	started, ended bool
	evidence       episode.Evidence
	wantsDump      bool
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
		s.episodes.Add(r)
	}
	// Some events are gathered even if they are not wanted, since samples and findings need them.
	dropped, _ = s.out.add(true, slices.DeleteFunc(records, func(r record.Record) bool { return !s.wanted[r.Head().Type] })...)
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
		s.putChanges(s.episodes.Add(r))
	}
	return position
}

func (s *stream) putChanges(changes []*record.FindingChange) {
	for _, change := range changes {
		s.summariser.Add(change)
		s.out.add(false, change)
		if s.evidence.WantsDump(change) {
			s.wantsDump = true
		}
	}
}

// takeDumpWish reports whether an episode has called for a thread dump since the last call.
func (s *stream) takeDumpWish() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	wanted := s.wantsDump
	s.wantsDump = false
	return wanted
}

// end writes the summary and, unless it is nil, the exit.
func (s *stream) end(exit *record.Exit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	open := s.started && !s.ended
	s.ended = true
	if !open {
		return
	}
	s.putChanges(s.episodes.End(exit))
	if exit != nil {
		s.summariser.Add(exit)
	}
	summary := s.summariser.Summary()
	summary.Findings = diagnose.Of(summary)
	records := []record.Record{summary}
	if exit != nil {
		records = append(records, exit)
	}
	s.out.add(false, records...)
}
