package history

import (
	"errors"
	"sync/atomic"
	"time"

	"jvmsight/internal/record"
)

const (
	// writePeriod is how long a record may wait in memory.
	writePeriod = 5 * time.Second
	// maxQueued is how many records may wait for the disk. The last quarter is kept for
	// those that say which JVMs there are, and what was wrong with them.
	maxQueued = 16 << 10
	// maxQueuedStacks bounds the sampled stacks among them, which are by far the largest.
	maxQueuedStacks = 32 << 10
	// closeWait is how long Close waits for a disk that has stalled.
	closeWait = 10 * time.Second
)

// Writer is the record.Sink that keeps a history. It never fails or waits: what the disk
// does not take is lost, and a notice says so.
type Writer struct {
	notice func(string)
	queue  chan record.Record
	stacks atomic.Int64 // in the queue
	closed chan error
	behind bool
}

// Open takes over a directory, which it makes if need be, for a history of at most limit
// bytes. The limit must be MinSize or more. notice is called from any goroutine.
func Open(dir string, limit int64, notice func(string)) (*Writer, error) {
	s, err := openStore(dir, limit, notice)
	if err != nil {
		return nil, err
	}
	w := &Writer{notice: notice, queue: make(chan record.Record, maxQueued), closed: make(chan error, 1)}
	go w.run(s)
	return w, nil
}

func (w *Writer) run(s *store) {
	tick := time.NewTicker(writePeriod)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			s.writeAll()
		case r, open := <-w.queue:
			if !open {
				w.closed <- s.close()
				return
			}
			s.add(r)
			w.stacks.Add(-stacksIn(r))
		}
	}
}

func stacksIn(r record.Record) int64 {
	if p, ok := r.(*record.Profile); ok {
		return int64(len(p.Samples))
	}
	return 0
}

// Write queues a record.
func (w *Writer) Write(r record.Record) error {
	if !w.hasRoom(r) {
		if !w.behind {
			w.notice("history is being lost, but metrics go on: its disk does not keep up")
		}
		w.behind = true
		return nil
	}
	w.behind = w.behind && len(w.queue) > 0
	w.stacks.Add(stacksIn(r))
	w.queue <- r
	return nil
}

func (w *Writer) hasRoom(r record.Record) bool {
	switch r.(type) {
	case *record.JVM, *record.FindingChange, *record.Exit:
		return len(w.queue) < maxQueued
	}
	return len(w.queue) < maxQueued*3/4 && w.stacks.Load() < maxQueuedStacks
}

// Flush does nothing: the Writer keeps its own pace.
func (w *Writer) Flush() error { return nil }

// Close writes what is left, and lets another process have the directory.
func (w *Writer) Close() error {
	close(w.queue)
	select {
	case err := <-w.closed:
		return err
	case <-time.After(closeWait):
		return errors.New("the end of the history was not written: its disk does not answer")
	}
}
