package account

import (
	"slices"

	"jvmsight/internal/record"
)

// crew is the threads of one pool at one look, without those that wait for clients.
type crew struct {
	threads record.ByActivity[int]
	waiting []*cohort // largest first
}

// judge says whether a pool is exhausted. Threads whose job is to wait fill a pool too, so
// there must be a sign that somebody wants an answer: see docs/waiting.md.
func (c *crew) judge(name string, r *round) (pool record.ExhaustedPool, exhausted bool) {
	pool = record.ExhaustedPool{Name: name, ThreadPool: c.waiting[0].threadPool, Threads: c.threads.Total()}
	// These count only the threads that somebody waits for in turn.
	var slow, stuck, borrowing int
	for _, group := range c.waiting {
		n := len(group.members)
		pool.Waiting += n
		pool.Stuck += n - group.unstuck
		if group.Serving || group.Awaits != "" {
			slow += n - group.moving
			stuck += n - group.unstuck
		}
		if group.Awaits == record.AwaitsConnection {
			borrowing += n
		}
	}
	if pool.Waiting < 2 {
		return pool, false
	}
	full := c.threads.Idle == 0 && 10*pool.Waiting >= 9*pool.Threads
	exhausted = full && 2*slow >= pool.Threads || 2*stuck >= pool.Threads || borrowing >= 2 && 2*borrowing >= pool.Threads-c.threads.Idle
	if (full || exhausted) && r.look() != nil {
		pool.Queued = r.look().Queued(c.waiting[0].anyMember())
	}
	if !exhausted && (!full || record.Value(pool.Queued) == 0) {
		return pool, false
	}
	if 2*stuck >= pool.Threads {
		pool.Ongoing = stuckAfter
	}
	pool.Waits = c.groups()
	return pool, true
}

// groups joins the cohorts that differ only in their peers, files or locks.
func (c *crew) groups() (groups []record.WaitGroup) {
	for _, cohort := range c.waiting {
		wait := cohort.Wait
		wait.Address = 0
		i := slices.IndexFunc(groups, func(g record.WaitGroup) bool {
			return record.Value(g.Frame) == cohort.Frame && g.WaitsFor.Kind == wait.Kind && g.WaitsFor.Operation == wait.Operation && g.WaitsFor.Object == wait.Object
		})
		switch {
		case i >= 0:
			groups[i].Threads += len(cohort.members)
			if groups[i].WaitsFor != wait {
				groups[i].OtherPeers++
			}
		case len(groups) < 4*record.MaxWaitDetails:
			groups = append(groups, record.WaitGroup{Threads: len(cohort.members), WaitsFor: wait, Awaits: cohort.Awaits, Call: cohort.Call, Frame: frameOrNil(cohort.Frame)})
		}
	}
	slices.SortStableFunc(groups, func(a, b record.WaitGroup) int { return b.Threads - a.Threads })
	return groups[:min(len(groups), record.MaxWaitDetails)]
}
