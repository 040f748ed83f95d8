package html

import (
	"slices"
	"sort"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/record"
)

// maxLongest is how many pauses are listed one by one.
const maxLongest = 100

// section gathers what the page says of one JVM.
type section struct {
	limits  *limits
	jvm     *record.JVM
	summary *record.Summary
	exited  bool
	dump    markup
	// threads and threadPools count the rows that the summary had before it was cut.
	threads, threadPools int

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
		s.origin = t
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
}

func (s *section) addPause(p *record.Pause) {
	s.pauses.add(s.offset(p.Time), pauseMark{p}, s.limits.events)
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
	s.summary, s.threads, s.threadPools = new(*summary), len(summary.Threads), len(summary.ThreadPools)
	s.shrink()
}

func (s *section) held() int {
	n := len(s.points.values) + len(s.pauses.values) + len(s.gcs.values) + len(s.longest)
	if s.summary != nil {
		n += len(s.summary.Threads) + len(s.summary.ThreadPools)
	}
	return n
}

// shrink brings the section within its limits.
func (s *section) shrink() {
	q := s.limits
	s.points.shrink(q.points)
	s.pauses.shrink(q.events)
	s.gcs.shrink(q.events)
	s.longest = first(s.longest, q.rows)
	if s.summary == nil {
		return
	}
	// A thread that a finding names keeps its row, however little CPU it used.
	kept := slices.Clone(first(s.summary.Threads, q.rows))
	for _, t := range s.summary.Threads[len(kept):] {
		if len(kept) < 2*q.rows && s.findingAbout(t.TID) != nil {
			kept = append(kept, t)
		}
	}
	s.summary.Threads, s.summary.ThreadPools = kept, slices.Clone(first(s.summary.ThreadPools, q.rows))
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
