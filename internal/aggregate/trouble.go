package aggregate

import (
	"cmp"
	"slices"
	"time"

	"jvmsight/internal/record"
)

// maxStalledThreads bounds the threads whose stalls are summed one by one.
const maxStalledThreads = 4096

// stallTotals takes its sums from samples, and the rest from events.
type stallTotals struct {
	seen, partial bool
	sum           record.StallSum
	kinds         [len(record.StallKinds)]record.StallSum
	longest       *time.Duration
	threads       map[int]*record.StalledThread
	worst         *record.StalledThread
}

func (t *stallTotals) addSample(s *record.Stalls) {
	t.partial = t.partial || s == nil || s.Partial
	if s == nil {
		return
	}
	t.seen = true
	t.sum.Add(s.StallSum)
	for _, k := range s.Kinds {
		if i := slices.Index(record.StallKinds[:], k.Kind); i >= 0 {
			t.kinds[i].Add(k.StallSum)
		}
	}
}

func (t *stallTotals) add(s *record.Stall) {
	if t.longest == nil || s.Duration > *t.longest {
		t.longest = &s.Duration
	}
	if s.Thread == nil {
		return
	}
	thread := t.threads[s.Thread.TID]
	if thread == nil {
		if t.threads == nil {
			t.threads = map[int]*record.StalledThread{}
		}
		thread = &record.StalledThread{}
		if len(t.threads) < maxStalledThreads {
			t.threads[s.Thread.TID] = thread
		}
	}
	thread.ThreadRef = *s.Thread
	thread.Add(record.StallSum{Count: 1, Total: s.Duration})
	if t.worst == nil || thread.Total > t.worst.Total {
		t.worst = thread
	}
}

func (t *stallTotals) summary() *record.Stalls {
	if !t.seen {
		return nil
	}
	s := &record.Stalls{StallSum: t.sum, Partial: t.partial, Max: t.longest}
	for i, sum := range t.kinds {
		if sum.Count > 0 {
			s.Kinds = append(s.Kinds, record.StallsOfKind{Kind: record.StallKinds[i], StallSum: sum})
		}
	}
	if t.worst != nil {
		s.Thread = new(*t.worst)
	}
	return s
}

// addTrouble replaces what it changes, since an earlier summary may share it.
func addTrouble(t, sample *record.Period) {
	for _, s := range sample.OutOfMemory {
		t.OutOfMemory = slices.Clone(t.OutOfMemory)
		i := slices.IndexFunc(t.OutOfMemory, func(have record.Shortage) bool { return have.Kind == s.Kind })
		switch {
		case i >= 0:
			t.OutOfMemory[i].Count += s.Count
			t.OutOfMemory[i].Thread = cmp.Or(t.OutOfMemory[i].Thread, s.Thread)
		case len(t.OutOfMemory) < record.MaxShortages:
			t.OutOfMemory = append(t.OutOfMemory, s)
		}
	}
	if c := sample.CodeCache; c != nil {
		t.CodeCache = &record.CodeCache{FullCount: record.Value(t.CodeCache).FullCount + c.FullCount, CompilerStopped: c.CompilerStopped}
	}
	if t.Stopped != nil || sample.Stopped != nil {
		was, now := record.Value(t.Stopped), record.Value(sample.Stopped)
		t.Stopped = &record.Stop{By: cmp.Or(now.By, was.By), Total: was.Total + now.Total, Ongoing: now.Ongoing}
	}
}
