package html

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"jvmsight/internal/record"
)

// ledger holds what each row of a table used in each slot of time, so that the
// page can sum a table again for a part of the recording.
type ledger struct {
	slots series[slot]
	// entries counts those of all slots.
	entries int
	// open has the entries of the slot that the next sample ends.
	open map[rowID]entry

	lastID rowID
	named  map[subject]rowID
	// live has the threads by tid. Of the exited, only the busiest stay: those that used more than floor.
	live   map[int]*ledgerThread
	exited []*ledgerThread
	floor  time.Duration
}

// rowID stands for a row in a ledger and in the page. The first is 1.
type rowID int32

// wholeJVM has the JVM's CPU time, and the time for which thread states were seen.
const wholeJVM rowID = 1

// maxSubjects bounds the rows that are not threads.
const maxSubjects = 4 * record.MaxPools

// subject is a row that is not a thread.
type subject struct{ table, name string }

func (s subject) isPool() bool { return s.table == "pools" || s.table == "states" }

func poolSubject(name string) subject      { return subject{"pools", name} }
func statesSubject(name string) subject    { return subject{"states", name} }
func collectorSubject(name string) subject { return subject{"collectors", name} }

func stallSubject(kind record.StallKind) subject { return subject{"stalls", string(kind)} }

func causeSubject(operation, cause string, gc, unfinished bool) subject {
	return subject{"causes", fmt.Sprintf("%q %q %t %t", operation, cause, gc, unfinished)}
}

type ledgerThread struct {
	id  rowID
	tid int
	cpu time.Duration
}

// sums are a row's figures. The columns of its table say which is where.
type sums [5]int64

// peakSum is the one of a pause cause's sums that is a maximum.
const peakSum = 3

type entry struct {
	id      rowID
	hasPeak bool
	sums    sums
}

func (e entry) plus(other entry) entry {
	for i, v := range e.sums {
		if other.hasPeak && i == peakSum {
			other.sums[i] = max(v, other.sums[i])
		} else {
			other.sums[i] += v
		}
	}
	return other
}

// slot is one sample's interval, or several in a row.
type slot struct {
	// from and to are in milliseconds from the section's start. span leaves out any gaps between them.
	from, to float64
	span     time.Duration
	// entries are in the order of their ids.
	entries []entry
}

func (s slot) Merge(later slot) slot {
	merged := make([]entry, 0, max(len(s.entries), len(later.entries)))
	a, b := s.entries, later.entries
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].id < b[0].id:
			merged, a = append(merged, a[0]), a[1:]
		case a[0].id > b[0].id:
			merged, b = append(merged, b[0]), b[1:]
		default:
			merged, a, b = append(merged, a[0].plus(b[0])), a[1:], b[1:]
		}
	}
	return slot{s.from, max(s.to, later.to), s.span + later.span, append(append(merged, a...), b...)}
}

// of returns a row's sums, which are zero if it did nothing in the slot.
func (s slot) of(id rowID) sums {
	if i, found := slices.BinarySearchFunc(s.entries, id, func(e entry, id rowID) int { return cmp.Compare(e.id, id) }); found {
		return s.entries[i].sums
	}
	return sums{}
}

func newLedger() *ledger {
	return &ledger{lastID: wholeJVM, open: map[rowID]entry{}, named: map[subject]rowID{}, live: map[int]*ledgerThread{}}
}

func (l *ledger) add(e entry) {
	if e.id != 0 && e.sums != (sums{}) {
		l.open[e.id] = l.open[e.id].plus(e)
	}
}

// id returns 0 for a new subject past maxSubjects.
func (l *ledger) id(s subject) rowID {
	if l.named[s] == 0 && len(l.named) < maxSubjects {
		l.lastID++
		l.named[s] = l.lastID
	}
	return l.named[s]
}

func (l *ledger) addPause(p *record.Pause) {
	length := int64(p.SinceAttach(p.Duration))
	id := l.id(causeSubject(p.Operation, p.Cause, p.GC, p.Unfinished))
	l.add(entry{id, true, sums{1, length, int64(p.SinceAttach(record.Value(p.Sync))), int64(p.Duration)}})
}

func (l *ledger) addSample(end float64, s *record.Sample, q *limits) {
	l.add(entry{id: wholeJVM, sums: sums{int64(s.CPU.Total), int64(record.Value(s.Waits).Observed)}})
	// Exits go first: a tid can be used again within one interval.
	for _, exited := range []bool{true, false} {
		for _, t := range s.Threads {
			if t.Exited == exited {
				l.addThread(t)
			}
		}
	}
	for _, p := range s.ThreadPools {
		l.add(entry{id: l.id(poolSubject(p.Name)), sums: sums{int64(p.CPU), int64(p.Wait), record.Value(p.AllocatedBytes), int64(p.Exited)}})
		if t := p.States; t != nil {
			l.add(entry{id: l.id(statesSubject(p.Name)), sums: sums{int64(t.Running), int64(t.Blocked), int64(t.IO), int64(t.Waiting), int64(t.Idle)}})
		}
	}
	for _, c := range s.Collectors {
		l.add(entry{id: l.id(collectorSubject(c.Name)), sums: sums{c.Count, int64(c.Total)}})
	}
	for _, k := range record.Value(s.Stalls).Kinds {
		l.add(entry{id: l.id(stallSubject(k.Kind)), sums: sums{k.Count, int64(k.Total)}})
	}
	l.closeSlot(end-millis(s.Duration), end)
	if len(l.exited) > 2*record.MaxExitedThreads {
		l.forgetExited()
	}
	l.shrink(q.points, q.entries)
}

func (l *ledger) addThread(t record.Thread) {
	thread := l.live[t.TID]
	if thread == nil {
		if t.Exited && t.CPU < l.floor {
			return
		}
		l.lastID++
		thread = &ledgerThread{id: l.lastID, tid: t.TID}
		l.live[t.TID] = thread
	}
	thread.cpu += t.CPU
	l.add(entry{id: thread.id, sums: sums{int64(t.CPU), int64(t.System), int64(t.Wait), record.Value(t.AllocatedBytes)}})
	if t.Exited {
		delete(l.live, t.TID)
		l.exited = append(l.exited, thread)
	}
}

// closeSlot makes a slot of the open entries.
func (l *ledger) closeSlot(from, to float64) {
	entries := slices.SortedFunc(maps.Values(l.open), func(a, b entry) int { return cmp.Compare(a.id, b.id) })
	clear(l.open)
	slots, before := len(l.slots.values), 0
	if slots > 0 {
		before = len(l.slots.values[slots-1].entries)
	}
	l.slots.push(to, slot{from, to, time.Duration((to - from) * float64(time.Millisecond)), entries})
	if len(l.slots.values) == slots {
		l.entries -= before
	}
	l.entries += len(l.slots.values[len(l.slots.values)-1].entries)
}

// forgetExited keeps as many exited threads as a summary lists.
func (l *ledger) forgetExited() {
	slices.SortFunc(l.exited, func(a, b *ledgerThread) int { return cmp.Or(cmp.Compare(b.cpu, a.cpu), cmp.Compare(a.tid, b.tid)) })
	forgotten := map[rowID]bool{}
	for _, t := range l.exited[record.MaxExitedThreads:] {
		forgotten[t.id] = true
	}
	l.exited = l.exited[:record.MaxExitedThreads]
	l.floor = l.exited[len(l.exited)-1].cpu
	kept := l.only(func(id rowID) bool { return !forgotten[id] })
	l.slots, l.entries = kept.slots, kept.entries
}

// only returns a ledger with the slots of this one and some of its rows. Nothing can be added to it.
func (l *ledger) only(wanted func(rowID) bool) *ledger {
	kept := &ledger{slots: series[slot]{times: slices.Clone(l.slots.times), slot: l.slots.slot}}
	for _, s := range l.slots.values {
		all := s.entries
		s.entries = nil
		for _, e := range all {
			if wanted(e.id) {
				s.entries = append(s.entries, e)
			}
		}
		kept.slots.values = append(kept.slots.values, s)
		kept.entries += len(s.entries)
	}
	return kept
}

// shrink merges slots until there are no more slots and entries than given, or one slot.
func (l *ledger) shrink(slots, entries int) {
	for n := len(l.slots.values); n > 1 && (n > slots || l.entries > entries); n = len(l.slots.values) {
		l.slots.shrink(min(slots, n-1))
		l.entries = 0
		for _, s := range l.slots.values {
			l.entries += len(s.entries)
		}
	}
}

// threadIDs returns the row of each of a summary's threads, or 0. Threads that had one tid are told apart by their CPU time.
func (l *ledger) threadIDs(threads []record.Thread) []rowID {
	byTID := map[int][]*ledgerThread{}
	for _, t := range slices.AppendSeq(slices.Clone(l.exited), maps.Values(l.live)) {
		byTID[t.tid] = append(byTID[t.tid], t)
	}
	ids := make([]rowID, len(threads))
	for i, t := range threads {
		if held := byTID[t.TID]; len(held) > 0 {
			ids[i] = slices.MinFunc(held, func(a, b *ledgerThread) int { return cmp.Compare((a.cpu - t.CPU).Abs(), (b.cpu - t.CPU).Abs()) }).id
		}
	}
	return ids
}
