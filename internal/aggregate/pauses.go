package aggregate

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"jvmsight/internal/record"
)

// Bounds on what the target can make a summary hold.
const (
	maxGroups      = 128
	maxTableSize   = 64
	maxLateThreads = 10
)

type groupKey struct {
	operation, cause string
	gc, unfinished   bool
}

type group struct {
	record.PauseGroup
	requests map[record.ThreadRef]int64
}

// lateKey is a method or, where that is not known, a thread. In a server the
// threads of a pool take turns at the same slow method.
type lateKey struct {
	method string
	tid    int
}

type lateThread struct {
	record.LateThread
	threads map[record.ThreadRef]time.Duration
	spots   spots
}

// pauseTotals holds what the sums of samples cannot tell.
type pauseTotals struct {
	durations Distribution
	groups    map[groupKey]*group
	late      map[lateKey]*lateThread
	samples   lateSamples
	// unobserved sums the samples that say nothing of pauses.
	unobserved time.Duration
	// fullIn is the pause of the latest full collection, whose record comes first.
	fullIn uint64
}

func (t *pauseTotals) addGC(gc *record.GC) {
	if gc.Kind == record.GCFull {
		t.fullIn = gc.PauseID
	}
}

// longIdle is far more than a pause's CPU time and wait can miss: its last wait for a CPU, and what a hypervisor took.
const longIdle = 100 * time.Millisecond

// groupOf returns the group of one pause.
func (t *pauseTotals) groupOf(p *record.Pause) record.PauseGroup {
	g := record.PauseGroup{
		Count: 1, Total: p.SinceAttach(p.Duration), Max: p.Duration, Sync: p.SinceAttach(record.Value(p.Sync)), Throttled: record.Value(p.Throttled),
		CPU: record.Value(p.CPU), Wait: record.Value(p.Wait), Blocked: p.WriteWait + p.FaultWait, WriteWait: p.WriteWait, FaultWait: p.FaultWait,
	}
	if idle := g.Total - max(g.Sync, g.Throttled) - g.CPU - g.Wait; p.CPU != nil && idle >= longIdle {
		g.Blocked = max(g.Blocked, idle)
	}
	if p.ID != 0 && p.ID == t.fullIn {
		g.FullCount, g.FullTotal = 1, g.Total
	}
	if p.EvacuationFailed {
		g.EvacuationFailures = 1
	}
	return g
}

func (t *pauseTotals) add(p *record.Pause) {
	if t.groups == nil {
		t.groups, t.late = map[groupKey]*group{}, map[lateKey]*lateThread{}
	}
	t.durations.Add(p.Duration)
	key := groupKey{p.Operation, p.Cause, p.GC, p.Unfinished}
	if t.groups[key] == nil && len(t.groups) >= maxGroups {
		key = groupKey{operation: "other", gc: p.GC, unfinished: p.Unfinished}
	}
	g := t.groups[key]
	if g == nil {
		g = &group{record.PauseGroup{Operation: key.operation, Cause: key.cause, GC: key.gc, Unfinished: key.unfinished}, map[record.ThreadRef]int64{}}
		t.groups[key] = g
	}
	g.Add(t.groupOf(p))
	if p.RequestedBy != nil {
		addBounded(g.requests, *p.RequestedBy, 1)
	}
	if p.LastThread != nil {
		t.addLate(p)
	}
	t.samples.endPause(p.ID)
}

func (t *pauseTotals) addLate(p *record.Pause) {
	last := p.LastThread
	delay := record.Value(cmp.Or(last.Delay, p.Sync))
	key := lateKey{method: last.Method}
	if key.method == "" {
		key.tid = last.TID
	}
	late := t.late[key]
	if late == nil {
		if len(t.late) >= maxTableSize {
			delete(t.late, slices.MaxFunc(slices.Collect(maps.Keys(t.late)), func(a, b lateKey) int {
				return compareLate(t.late[a].LateThread, t.late[b].LateThread)
			}))
		}
		late = &lateThread{LateThread: record.LateThread{ThreadRef: last.ThreadRef, Method: last.Method}, threads: map[record.ThreadRef]time.Duration{}}
		t.late[key] = late
	}
	late.Count++
	late.Delay += p.SinceAttach(delay)
	late.Max = max(late.Max, delay)
	late.Wait += record.Value(last.Wait)
	addBounded(late.threads, last.ThreadRef, delay)
	t.samples.addLast(arrival{p.ID, last.TID}, &late.spots)
}

func (t *pauseTotals) describe(p *record.Pauses) {
	t.durations.Describe(p)
	p.Unobserved += t.unobserved
	p.DropPartial()
	p.Groups, p.LateThreads = nil, nil
	for _, g := range t.groups {
		out := g.PauseGroup
		if requesters := keysByValue(g.requests); len(requesters) > 0 {
			out.RequestedBy, out.Requests = &requesters[0], g.requests[requesters[0]]
		}
		p.Groups = append(p.Groups, out)
	}
	slices.SortFunc(p.Groups, func(a, b record.PauseGroup) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.Cause, b.Cause))
	})
	for _, late := range t.late {
		out := late.LateThread
		out.ThreadRef = keysByValue(late.threads)[0]
		out.HotSpot = late.spots.hotSpot()
		// Threads that were only briefly late here are not counted.
		for ref, delay := range late.threads {
			if ref.TID != out.TID && delay >= late.Max/4 {
				out.Others++
			}
		}
		p.LateThreads = append(p.LateThreads, out)
	}
	slices.SortFunc(p.LateThreads, compareLate)
	p.LateThreads = p.LateThreads[:min(len(p.LateThreads), maxLateThreads)]
}

// addBounded adds n to a bounded table, in which a new key replaces the least.
func addBounded[N ~int64](table map[record.ThreadRef]N, key record.ThreadRef, n N) {
	if _, ok := table[key]; !ok && len(table) >= maxTableSize {
		delete(table, keysByValue(table)[len(table)-1])
	}
	table[key] += n
}

// keysByValue returns the keys of table, greatest value first.
func keysByValue[N ~int64](table map[record.ThreadRef]N) []record.ThreadRef {
	return slices.SortedFunc(maps.Keys(table), func(a, b record.ThreadRef) int {
		return cmp.Or(cmp.Compare(table[b], table[a]), cmp.Compare(a.TID, b.TID), cmp.Compare(a.Name, b.Name))
	})
}

func compareLate(a, b record.LateThread) int {
	return cmp.Or(cmp.Compare(b.Delay, a.Delay), cmp.Compare(a.TID, b.TID), cmp.Compare(a.Method, b.Method))
}

func totalsOf(p *record.Pause) record.Pauses {
	t := record.Pauses{Count: 1, Total: p.SinceAttach(p.Duration), Max: &p.Duration, Throttled: p.Throttled, GCCount: new(int64(0)), GCTotal: new(time.Duration(0))}
	if p.Sync != nil {
		t.Sync = new(p.SinceAttach(*p.Sync))
	}
	if p.GC {
		*t.GCCount, *t.GCTotal = 1, t.Total
	}
	return t
}

func addPauses(t *record.Pauses, p record.Pauses) {
	t.Count += p.Count
	t.Total += p.Total
	t.TotalsOnly += p.TotalsOnly
	t.TotalsOnlyTime += p.TotalsOnlyTime
	t.Unobserved += p.Unobserved
	if p.Max != nil {
		t.Max = new(max(record.Value(t.Max), *p.Max))
	}
	Sum(&t.Sync, p.Sync)
	Sum(&t.GCCount, p.GCCount)
	Sum(&t.GCTotal, p.GCTotal)
	Sum(&t.Throttled, p.Throttled)
	t.Ongoing, t.OngoingOperation, t.OngoingStopped = p.Ongoing, p.OngoingOperation, p.OngoingStopped
}
