package aggregate

import (
	"cmp"
	"slices"
	"time"

	"jvmsight/internal/record"
)

// spare is how many times their limit the lists may grow to while they are summed, so that a newcomer can catch up.
const spare = 4

// Waits sums looks into a sample, or samples into a summary. The zero value is ready to use.
type Waits struct {
	seen bool
	sum  record.Waits
}

// Add takes the waits of the next period, which may be nil.
func (t *Waits) Add(w *record.Waits) {
	if w == nil {
		return
	}
	s := &t.sum
	t.seen, s.Threads = true, w.Threads
	s.Observed += w.Observed
	s.Looks += w.Looks
	s.Carriers += w.Carriers
	for i := range s.Deadlocks {
		s.Deadlocks[i].Ongoing = false
	}
	for i := range s.Exhausted {
		s.Exhausted[i].Ongoing = 0
	}
	s.Deadlocks = merge(s.Deadlocks, w.Deadlocks, spare*record.MaxWaitEntries, sameDeadlock, laterDeadlock, deadlockWeight)
	s.Locks = merge(s.Locks, w.Locks, spare*record.MaxWaitEntries, sameLock, sumLocks, func(l record.ContendedLock) time.Duration { return l.Blocked })
	s.Exhausted = merge(s.Exhausted, w.Exhausted, spare*record.MaxWaitEntries,
		func(a, b record.ExhaustedPool) bool { return a.Name == b.Name }, sumExhausted, func(p record.ExhaustedPool) time.Duration { return p.Total })
	s.Pinned = merge(s.Pinned, w.Pinned, spare*record.MaxWaitEntries, samePinning, sumPinnings, func(p record.Pinning) time.Duration { return p.Total })
}

// Sum returns the sum so far, or nil if nothing was added. Later calls of Add do not change it.
func (t *Waits) Sum() *record.Waits {
	if !t.seen {
		return nil
	}
	s := t.sum
	s.Deadlocks, s.Locks = firstOf(s.Deadlocks, record.MaxWaitEntries), firstOf(s.Locks, record.MaxWaitEntries)
	s.Exhausted, s.Pinned = firstOf(s.Exhausted, record.MaxWaitEntries), firstOf(s.Pinned, record.MaxWaitEntries)
	for i, l := range s.Locks {
		s.Locks[i].Holders = firstOf(l.Holders, record.MaxWaitDetails)
	}
	return &s
}

func firstOf[T any](list []T, limit int) []T { return slices.Clone(list[:min(len(list), limit)]) }

// merge adds entries to a list, which it changes, and keeps the heaviest.
func merge[T any, W cmp.Ordered](list, more []T, limit int, same func(a, b T) bool, sum func(was, now T) T, weight func(T) W) []T {
	for _, now := range more[:min(len(more), limit)] {
		i := slices.IndexFunc(list, func(was T) bool { return same(was, now) })
		if i < 0 {
			list = append(list, now)
		} else {
			list[i] = sum(list[i], now)
		}
	}
	slices.SortStableFunc(list, func(a, b T) int { return cmp.Compare(weight(b), weight(a)) })
	return list[:min(len(list), limit)]
}

func sameDeadlock(a, b record.Deadlock) bool {
	return slices.EqualFunc(a.Threads, b.Threads, func(a, b record.WaitingThread) bool { return a.TID == b.TID })
}

func laterDeadlock(_, now record.Deadlock) record.Deadlock { return now }

func deadlockWeight(d record.Deadlock) int {
	if !d.Ongoing {
		return 0
	}
	return d.Size + d.Behind
}

func sameLock(a, b record.ContendedLock) bool {
	return a.Kind == b.Kind && a.Object == b.Object && a.TakenBy == b.TakenBy
}

func sumLocks(was, now record.ContendedLock) record.ContendedLock {
	was.Blocked += now.Blocked
	was.Contended += now.Contended
	was.Looks += now.Looks
	was.SlowWaiters = max(was.SlowWaiters, now.SlowWaiters)
	was.SeveralPools = was.SeveralPools || now.SeveralPools || was.Pool != now.Pool
	if now.MaxWaiters > was.MaxWaiters {
		was.MaxWaiters, was.Pool, was.Frame = now.MaxWaiters, now.Pool, now.Frame
	}
	// The first holders of a lock are those of a record, which must not change.
	was.Holders = merge(slices.Clone(was.Holders), now.Holders, spare*record.MaxWaitDetails, sameHolder, sumHolders, func(h record.LockHolder) time.Duration { return h.Blocked })
	return was
}

func sameHolder(a, b record.LockHolder) bool {
	return a.Pool == b.Pool && a.Ended == b.Ended && a.Idle == b.Idle && sameMethod(a.Frame, b.Frame) && record.Value(a.WaitsFor).Kind == record.Value(b.WaitsFor).Kind
}

func sumHolders(was, now record.LockHolder) record.LockHolder {
	was.Blocked += now.Blocked
	was.Several = was.Several || now.Several || was.Thread.TID != now.Thread.TID
	return was
}

func sameMethod(a, b *record.Frame) bool { return record.Value(a).Method == record.Value(b).Method }

func sumExhausted(was, now record.ExhaustedPool) record.ExhaustedPool {
	now.Total += was.Total
	now.Longest = max(now.Longest, was.Longest)
	return now
}

func samePinning(a, b record.Pinning) bool {
	return sameMethod(a.Frame, b.Frame) && record.Value(a.Monitor) == record.Value(b.Monitor) && a.WaitsFor.Kind == b.WaitsFor.Kind
}

func sumPinnings(was, now record.Pinning) record.Pinning {
	was.Total += now.Total
	was.Looks += now.Looks
	return was
}
