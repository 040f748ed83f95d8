package account

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// picture is what one look found. Its times are numbers of threads, until over gives them a length.
type picture struct {
	record.Waits
	// exhaustedSince has when the spell of each exhausted pool began.
	exhaustedSince map[string]time.Duration
}

// next returns the picture that follows this one, elapsed later.
func (p picture) next(cohorts map[cohortKey]*cohort, r *round, now, elapsed time.Duration) picture {
	next := picture{exhaustedSince: map[string]time.Duration{}}
	next.Threads.JavaStates = map[record.ThreadState]int{}
	var waiting []*cohort
	pools := map[string]*crew{}
	for _, c := range cohorts {
		n := len(c.members)
		*next.Threads.Of(c.Activity) += n
		next.Threads.JavaStates[c.Java] += n
		if c.carrier {
			next.Carriers += time.Duration(n)
		}
		if c.role == record.RoleApplication && c.Wait.Kind != "" && !c.Listening() {
			waiting = append(waiting, c)
		}
	}
	slices.SortFunc(waiting, largestFirst)
	leading := next.addLocks(waiting, r, len(p.Deadlocks) > 0)
	for _, c := range waiting {
		switch {
		case c.Pinned:
			next.addPinned(c)
		case !c.carrier && !leading[c]:
			pools[c.ownPool] = cmp.Or(pools[c.ownPool], &crew{})
			pools[c.ownPool].waiting = append(pools[c.ownPool].waiting, c)
		}
	}
	for _, c := range cohorts {
		if pool := pools[c.ownPool]; pool != nil && !c.Listening() {
			*pool.threads.Of(c.Activity) += len(c.members)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		pool, exhausted := pools[name].judge(name, r)
		if exhausted {
			next.Exhausted = append(next.Exhausted, pool)
			next.exhaustedSince[name] = cmp.Or(p.exhaustedSince[name], now-max(pool.Ongoing, min(elapsed, slowAfter)))
		}
	}
	return next
}

func largestFirst(a, b *cohort) int {
	return cmp.Or(len(b.members)-len(a.members), cmp.Compare(a.Frame.Method, b.Frame.Method), a.Frame.Line-b.Frame.Line, cmp.Compare(a.Wait.Peer, b.Wait.Peer))
}

// addLocks finds the owners of the locks with most waiters, and the deadlocks. It returns the cohorts that
// wait for a leader's lock, which is to wait for work.
func (p *picture) addLocks(waiting []*cohort, r *round, wasDeadlocked bool) (leading map[*cohort]bool) {
	blocked := slices.DeleteFunc(slices.Clone(waiting), func(c *cohort) bool { return c.Activity != record.Blocked })
	if len(blocked) == 0 && !wasDeadlocked || r.look() == nil {
		return nil
	}
	owners := map[record.Wait]*runtimes.Owner{}
	for _, c := range blocked {
		if _, asked := owners[c.Wait]; asked || len(owners) == 2*record.MaxWaitEntries {
			continue
		}
		owners[c.Wait] = nil
		if owner, found := r.look().Owner(c.anyMember()); found {
			owners[c.Wait] = &owner
		}
	}
	inDeadlock := p.addDeadlocks(r.look().Deadlocks())
	leading = map[*cohort]bool{}
	for _, c := range blocked {
		owner, waiters := record.Value(owners[c.Wait]), len(c.members)
		if len(inDeadlock) > 0 {
			waiters = countIf(c.members, func(t *thread) bool { return inDeadlock[int(t.TID)] == nil })
		}
		deadlocked := slices.IndexFunc(owner.Chain, func(tid int) bool { return inDeadlock[tid] != nil })
		switch {
		case deadlocked >= 0:
			inDeadlock[owner.Chain[deadlocked]].Behind += waiters
		case owner.Leading:
			leading[c] = true
		case waiters > 0:
			p.addLock(c, waiters, owners[c.Wait])
		}
	}
	return leading
}

func countIf(threads map[*thread]struct{}, counts func(*thread) bool) (n int) {
	for t := range threads {
		if counts(t) {
			n++
		}
	}
	return n
}

// addDeadlocks returns each one by the tids of its threads.
func (p *picture) addDeadlocks(cycles [][]record.WaitingThread) map[int]*record.Deadlock {
	byTID := map[int]*record.Deadlock{}
	p.Deadlocks = make([]record.Deadlock, len(cycles))
	for i, cycle := range cycles {
		p.Deadlocks[i] = record.Deadlock{Threads: cycle[:min(len(cycle), record.MaxWaitDetails)], Size: len(cycle), Ongoing: true}
		p.Threads.Deadlocked += len(cycle)
		for _, t := range cycle {
			byTID[t.TID] = &p.Deadlocks[i]
		}
	}
	return byTID
}

// addLock takes the largest cohorts first.
func (p *picture) addLock(c *cohort, waiters int, owner *runtimes.Owner) {
	object := record.Object{Class: c.Wait.Class, Of: c.Wait.Of}
	i := slices.IndexFunc(p.Locks, func(l record.ContendedLock) bool {
		return l.Kind == c.Wait.Kind && l.Object == object && l.TakenBy == c.TakenBy
	})
	if i < 0 {
		if len(p.Locks) == record.MaxWaitEntries || object.Class == "" {
			return
		}
		i = len(p.Locks)
		p.Locks = append(p.Locks, record.ContendedLock{Kind: c.Wait.Kind, Object: object, TakenBy: c.TakenBy, Pool: c.threadPool, Frame: frameOrNil(c.Frame)})
	}
	lock := &p.Locks[i]
	lock.MaxWaiters += waiters
	lock.SeveralPools = lock.SeveralPools || c.threadPool != lock.Pool
	lock.SlowWaiters += max(0, waiters-c.moving)
	if owner == nil {
		return
	}
	holder := owner.LockHolder
	holder.Pool = ThreadPoolName(holder.Thread.Name)
	j := slices.IndexFunc(lock.Holders, func(h record.LockHolder) bool { return h.Thread == holder.Thread })
	if j < 0 {
		j, lock.Holders = len(lock.Holders), append(lock.Holders, holder)
	}
	lock.Holders[j].Blocked += time.Duration(waiters)
}

func frameOrNil(f record.Frame) *record.Frame {
	if f.Method == "" {
		return nil
	}
	return &f
}

func (p *picture) addPinned(c *cohort) {
	p.Threads.Pinned += len(c.members)
	pinning := record.Pinning{Frame: frameOrNil(c.PinnedIn), WaitsFor: c.Wait, Total: time.Duration(len(c.members))}
	pinning.WaitsFor.Address = 0
	if c.PinnedBy.Class != "" {
		pinning.Monitor = new(c.PinnedBy)
	}
	i := slices.IndexFunc(p.Pinned, func(have record.Pinning) bool {
		return record.Value(have.Frame).Method == c.PinnedIn.Method && record.Value(have.Monitor) == c.PinnedBy
	})
	if i < 0 {
		p.Pinned = append(p.Pinned, pinning)
	} else {
		p.Pinned[i].Total += pinning.Total
	}
}

// over returns the waits of a time that ends now, and in which the threads were as in the picture.
func (p picture) over(elapsed, now time.Duration, looks int64) *record.Waits {
	w := p.Waits
	w.Observed, w.Looks, w.Carriers = elapsed, looks, w.Carriers*elapsed
	w.Locks, w.Exhausted, w.Pinned = slices.Clone(w.Locks), slices.Clone(w.Exhausted), slices.Clone(w.Pinned)
	for i := range w.Locks {
		l := &w.Locks[i]
		l.Blocked, l.Contended, l.Looks, l.Holders = time.Duration(l.MaxWaiters)*elapsed, elapsed, looks, slices.Clone(l.Holders)
		for j := range l.Holders {
			l.Holders[j].Blocked *= elapsed
		}
	}
	for i := range w.Exhausted {
		pool := &w.Exhausted[i]
		pool.Total, pool.Ongoing = elapsed, gain(now, p.exhaustedSince[pool.Name])
		pool.Longest = pool.Ongoing
	}
	for i := range w.Pinned {
		w.Pinned[i].Total, w.Pinned[i].Looks = w.Pinned[i].Total*elapsed, looks
	}
	return &w
}
