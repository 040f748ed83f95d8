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

// patience bounds the time that a walk spends waiting for collections to end:
// to limit, or as long as it has spent on all else.
type patience struct {
	limit, waited time.Duration
	began         time.Time
}

func (p *patience) exhausted() bool {
	return p.waited > p.limit && p.waited > time.Since(p.began)/2
}

// collected follows each read of the heap. It reports whether the read is not
// to be trusted, and if so has discarded what a collection invalidated.
func (w *walker) collected() bool {
	now, ok := w.poll()
	switch {
	case !ok:
		return true
	case now == w.seen && !now.active:
		return false
	case w.heedless:
		w.disturbed = true
		return false
	}
	before := w.seen
	if w.settle(); w.stop != nil {
		return true
	}
	moved := w.seen.full != before.full || slices.ContainsFunc(w.found, func(s *segment) bool {
		return s.tier == old && w.tierOf(s.start) != old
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
		w.options.Progress(Progress{Objects: total.instances, Bytes: total.bytes, Waiting: now.active && !w.heedless})
		w.nextProgress = time.Now().Add(progressInterval)
	}
	return now, err == nil
}

// settle waits until no collection is in progress, and reads the tiers.
func (w *walker) settle() {
	for last := time.Now(); ; {
		before, ok := w.poll()
		if !ok {
			return
		}
		if before.active && !w.heedless {
			time.Sleep(pollInterval)
		} else {
			if w.tierOf, w.stop = w.source.tiers(); w.stop != nil {
				return
			}
			w.seen, ok = w.poll()
			ok = !ok || w.seen == before || w.heedless
		}
		w.patience.waited += time.Since(last)
		last = time.Now()
		if !w.heedless && w.stop == nil && w.patience.exhausted() {
			w.stop = errStarved
		}
		if w.stop != nil || ok && (w.heedless || !before.active) {
			return
		}
	}
}

func (w *walker) discardYoung() {
	w.found = slices.DeleteFunc(w.found, func(s *segment) bool {
		if s.dropped = s.tier == young || w.tierOf(s.start) != s.tier; s.dropped {
			w.segments[(s.start-w.start)>>segmentShift] = nil
			clear(s.marked[:])
			w.pool, s.marked = append(w.pool, s.marked), nil
		}
		return s.dropped
	})
	w.forgetWindows()
	w.tallies[young] = tally{}
	w.stale = true
	w.discards++
}
