package heapwalk

import (
	"errors"
	"slices"
	"time"
)

var (
	errMoved   = errors.New("a collection moved old objects")
	errStarved = errors.New("the JVM hardly stops collecting")
)

const (
	pollInterval     = time.Millisecond
	progressInterval = 100 * time.Millisecond
)

// waitBudget bounds the time that a walk spends waiting for collections to end:
// to limit, or as long as it has spent on all else.
type waitBudget struct {
	limit, waited time.Duration
	began         time.Time
}

func (p *waitBudget) exhausted() bool {
	return p.waited > p.limit && p.waited > time.Since(p.began)/2
}

// checkCollections follows each read of the heap. It reports whether the read is not
// to be trusted, and if so has discarded what a collection invalidated.
func (w *walker) checkCollections() bool {
	now, ok := w.poll()
	switch {
	case !ok:
		return true
	case now == w.seen && !now.active:
		return false
	case w.ignoreCollections:
		w.disturbed = true
		return false
	}
	before := w.seen
	w.awaitIdleCollector()
	if w.stop != nil {
		return true
	}
	moved := w.seen.full != before.full || slices.ContainsFunc(w.found, func(s *segment) bool {
		return s.generation == old && w.generationOf(s.start) != old
	})
	if moved {
		w.stop = errMoved
	} else {
		w.discardYoung()
	}
	return true
}

// poll reads the collector's counters, and attends to the caller.
func (w *walker) poll() (collections, bool) {
	now, err := w.source.collections()
	if err == nil {
		err = w.ctx.Err()
	}
	if err != nil {
		w.stop = err
	}
	if w.options.Progress != nil && time.Now().After(w.nextProgress) {
		total := w.total()
		w.options.Progress(Progress{Objects: total.instances, Bytes: total.bytes, Waiting: now.active && !w.ignoreCollections})
		w.nextProgress = time.Now().Add(progressInterval)
	}
	return now, err == nil
}

// awaitIdleCollector waits until no collection is in progress, and reads the generations.
func (w *walker) awaitIdleCollector() {
	for done := false; !done && w.stop == nil; {
		began := time.Now()
		done = w.readGenerations()
		w.budget.waited += time.Since(began)
		if !w.ignoreCollections && w.stop == nil && w.budget.exhausted() {
			w.stop = errStarved
		}
	}
}

// readGenerations reports whether it could read them between two collections.
func (w *walker) readGenerations() bool {
	before, ok := w.poll()
	if !ok {
		return false
	}
	if before.active && !w.ignoreCollections {
		time.Sleep(pollInterval)
		return false
	}
	w.generationOf, w.stop = w.source.generations()
	if w.stop != nil {
		return false
	}
	w.seen, _ = w.poll() // A failure is in w.stop.
	return w.seen == before || w.ignoreCollections
}

func (w *walker) discardYoung() {
	for _, s := range w.found {
		s.dropped = s.generation == young || w.generationOf(s.start) != s.generation
		if s.dropped {
			*w.segments.at(s.start - w.Start) = nil
			clear(s.marked[:])
			w.free, s.marked = append(w.free, s.marked), nil
		}
	}
	w.found = slices.DeleteFunc(w.found, func(s *segment) bool { return s.dropped })
	w.forgetWindows()
	w.tallies[young] = tally{}
	w.stale = true
	w.discards++
}
