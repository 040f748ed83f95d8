package html

import (
	"cmp"
	"slices"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/record"
)

// threadRow is a summary's thread, with its row in the ledger.
type threadRow struct {
	record.Thread
	id rowID
}

type poolRow struct {
	aggregate.NamedPool
	id, statesID rowID
}

// rows are the rows of the tables of threads, of pools and of their states.
type rows struct {
	threads       []threadRow
	pools, states []poolRow
	// chartedStates are the pools that get a chart of their states.
	chartedStates []poolRow
	// The numbers of each before they were cut.
	allThreads, allPools, allStates int
}

func newRows(summary *record.Summary, l *ledger) (r rows) {
	for i, id := range l.threadIDs(summary.Threads) {
		r.threads = append(r.threads, threadRow{summary.Threads[i], id})
	}
	for _, named := range aggregate.PoolsByName(summary.ThreadPools) {
		p := poolRow{NamedPool: named}
		p.id, p.statesID = l.named[poolSubject(p.Name)], l.named[statesSubject(p.Name)]
		if p.States != nil {
			r.states = append(r.states, p)
		}
		if p.States == nil || p.Threads > 0 || p.CPU > 0 {
			r.pools = append(r.pools, p)
		}
	}
	slices.SortStableFunc(r.states, func(a, b poolRow) int { return cmp.Compare(atWork(b.States), atWork(a.States)) })
	r.chartedStates = worthCharting(r.states, record.Value(summary.Waits))
	r.allThreads, r.allPools, r.allStates = len(r.threads), len(r.pools), len(r.states)
	return r
}

// worthCharting picks from pools in their order, but first those that were held up, and then those with several threads.
func worthCharting(pools []poolRow, waits record.Waits) []poolRow {
	rank := func(p poolRow) int {
		switch {
		case slices.ContainsFunc(waits.Exhausted, func(e record.ExhaustedPool) bool { return e.ThreadPool == p.Name }),
			len(waits.Locks) > 0 && waits.Locks[0].Pool == p.Name:
			return 0
		case max(p.Threads, p.Live) > 1:
			return 1
		}
		return 2
	}
	pools = slices.DeleteFunc(slices.Clone(pools), func(p poolRow) bool { return p.statesID == 0 || atWork(p.States) == 0 })
	slices.SortStableFunc(pools, func(a, b poolRow) int { return rank(a) - rank(b) })
	return slices.Clone(first(pools, chartedStates))
}

func atWork(s *record.States) time.Duration { return s.Total() - s.Idle }

// cut keeps the first n of each table. A blamed thread keeps its row, however little CPU it used.
func (r *rows) cut(n int, blamed func(tid int) bool) {
	kept := slices.Clone(first(r.threads, n))
	for _, t := range r.threads[len(kept):] {
		if len(kept) < 2*n && blamed(t.TID) {
			kept = append(kept, t)
		}
	}
	r.threads, r.pools, r.states = kept, slices.Clone(first(r.pools, n)), slices.Clone(first(r.states, n))
}

// ids returns the ledger's rows for the first n of each table, for the charts of states, and for the whole JVM.
func (r *rows) ids(n int) map[rowID]bool {
	ids := map[rowID]bool{wholeJVM: true}
	for _, t := range first(r.threads, n) {
		ids[t.id] = true
	}
	for _, p := range first(r.pools, n) {
		ids[p.id] = true
	}
	for _, p := range slices.Concat(first(r.states, n), r.chartedStates) {
		ids[p.statesID] = true
	}
	return ids
}
