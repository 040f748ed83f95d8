package html

import (
	"slices"
	"sort"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/record"
	"jvmsight/internal/view/flame"
	"jvmsight/internal/view/profile"
)

// maxLongest is how many pauses are listed one by one.
const maxLongest = 100

// section gathers what the page says of one JVM.
type section struct {
	limits  *limits
	jvm     *record.JVM
	summary *record.Summary
	exited  bool
	rows    rows
	// worst is 0 without findings, and greater for a worse one.
	worst int

	// origin is the time that all others are measured from.
	origin  time.Time
	points  series[point]
	stopped aggregate.Stopped
	pauses  series[pauseMark]
	gcs     series[gcMark]
	// longest is longest first.
	longest []*record.Pause
	// The distributions of all pauses, those for GC and not, and their times to safepoint.
	all, forGC, notGC, syncs aggregate.Distribution

	// ledger has every row until the summary comes. Then it has those of the tables, and
	// charted has the few of the charts, more finely. named outlives it.
	ledger, charted *ledger
	named           map[subject]rowID
	// sampledTo is the offset of the latest sample.
	sampledTo float64
	lastPause time.Time
	// profile becomes flame when the summary comes.
	profile *profile.Profile
	flame   *flame.Graph
	// stacksFrom is the offset of their first slot.
	stacksFrom float64

	dumps    []keptDump
	allDumps int
}

// pauseMark is the longest of some pauses that were close in time.
type pauseMark struct{ *record.Pause }

func (m pauseMark) Merge(later pauseMark) pauseMark {
	if later.Duration > m.Duration {
		return later
	}
	return m
}

// gcMark stands for collections that were close in time: a full one if there
// was one, and among equals the one that left least in use.
type gcMark struct {
	at            float64
	before, after int64
	full          bool
	collector     string
}

func (m gcMark) Merge(later gcMark) gcMark {
	if later.full && !m.full || later.full == m.full && later.after < m.after {
		return later
	}
	return m
}

// offset gives t in milliseconds from the origin, which the first call sets.
func (s *section) offset(t time.Time) float64 {
	if s.origin.IsZero() {
		s.origin = t.Truncate(time.Millisecond)
	}
	return millis(t.Sub(s.origin))
}

func (s *section) describe(j *record.JVM) {
	s.jvm = j
	s.offset(j.Time)
}

func (s *section) addSample(r *record.Sample) {
	if r.Duration <= 0 {
		return
	}
	end := s.offset(r.Time)
	s.points.add(end, newPoint(end, r, s.stopped.Next(r)), s.limits.points)
	s.sampledTo = end
	s.ledger.addSample(end, r, s.limits)
}

func (s *section) addPause(p *record.Pause) {
	s.pauses.add(s.offset(p.Time), pauseMark{p}, s.limits.events)
	s.ledger.addPause(p)
	s.lastPause = p.Time
	s.all.Add(p.Duration)
	if p.GC {
		s.forGC.Add(p.Duration)
	} else {
		s.notGC.Add(p.Duration)
	}
	if p.Sync != nil {
		s.syncs.Add(*p.Sync)
	}
	limit := min(maxLongest, s.limits.rows)
	if i := sort.Search(len(s.longest), func(i int) bool { return s.longest[i].Duration < p.Duration }); i < limit {
		s.longest = first(slices.Insert(s.longest, i, p), limit)
	}
}

func (s *section) addGC(g *record.GC) {
	if before, after, ok := g.HeapBytes(); ok && g.Kind != record.GCCyclePause {
		at := s.offset(g.Time)
		s.gcs.add(at, gcMark{at, before, after, g.Kind == record.GCFull, g.Collector}, s.limits.events)
	}
}

func (s *section) finish(summary *record.Summary) {
	s.offset(summary.Time)
	s.summary, s.rows, s.named = new(*summary), newRows(summary, s.ledger), s.ledger.named
	s.summary.Threads, s.summary.ThreadPools = nil, nil
	for _, f := range s.findingsAndIncidents() {
		s.worst = max(s.worst, 1+f.Severity.Rank())
	}
	inCharts := s.rows.ids(charted)
	s.charted = s.ledger.only(func(id rowID) bool { return inCharts[id] })
	if len(s.ledger.open) > 0 { // Pauses came after the last sample.
		s.ledger.closeSlot(s.sampledTo, max(s.sampledTo, s.offset(s.lastPause)))
	}
	s.finishProfile()
	s.shrink()
}

// held counts points, events and rows. A ledger's entries are smaller, and count for less.
func (s *section) held() int {
	return len(s.points.values) + len(s.pauses.values) + len(s.gcs.values) + len(s.longest) +
		len(s.rows.threads) + len(s.rows.pools) + s.ledger.entries/32
}

// shrink brings the section within its limits.
func (s *section) shrink() {
	q := s.limits
	s.points.shrink(q.points)
	s.pauses.shrink(q.events)
	s.gcs.shrink(q.events)
	s.longest = first(s.longest, q.rows)
	s.shrinkDumps()
	if s.summary == nil {
		s.ledger.shrink(q.points, q.entries)
		return
	}
	s.rows.cut(q.rows, func(tid int) bool { return s.findingAbout(tid) != nil })
	inTables := s.rows.ids(2 * q.rows)
	for subject, id := range s.named {
		inTables[id] = inTables[id] || !subject.isPool()
	}
	s.ledger = s.ledger.only(func(id rowID) bool { return inTables[id] })
	s.ledger.shrink(q.points, q.entries/entriesPerPageEntry)
	s.charted.shrink(q.points/2, q.entries)
	if s.flame != nil {
		s.flame.Shrink(q.flameBytes)
	}
}

// findingAbout returns the worst finding that names a thread, or nil.
func (s *section) findingAbout(tid int) *record.Finding {
	for i, f := range s.summary.Findings {
		if f.Thread != nil && f.Thread.TID == tid {
			return &s.summary.Findings[i]
		}
	}
	return nil
}

func (s *section) longestPause() time.Duration {
	longest := record.Value(record.Value(s.summary.Pauses).Max)
	if len(s.longest) > 0 {
		longest = max(longest, s.longest[0].Duration)
	}
	return longest
}
