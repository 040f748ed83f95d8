package metrics

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"jvmsight/internal/record"
)

// The last few operation names are kept for pauses that are long enough to matter.
const (
	reservedOperations = 3
	notablePause       = time.Millisecond
)

func (j *jvm) addPause(p *record.Pause) {
	k := labels{label(p.Operation), strconv.FormatBool(p.GC)}
	if p.Operation == "" && !p.GC {
		k = labels{} // Nothing says what the pause was for.
	}
	switch left := maxOperations - len(j.operations); {
	case j.operations[k]:
	case left > reservedOperations, left > 0 && p.Duration >= notablePause:
		j.operations[k] = true
	default:
		k = labels{other, strconv.FormatBool(p.GC)}
	}
	j.totals.get(&pauseDuration, k[:]...).observe(p.Duration)
	if p.Sync != nil {
		j.totals.get(&pauseSync, k[:]...).observe(*p.Sync)
	}
}

func (j *jvm) addPauseTotals(p *record.Pauses) {
	if p != nil {
		add(&j.totals, &pauseCount, &p.Count)
		add(&j.totals, &paused, &p.Total)
		add(&j.totals, &pausedForGC, p.GCTotal)
	}
}

// addCollectors takes the JVM's own totals, and sums the intervals of a collector
// for which it keeps none.
func (j *jvm) addCollectors(s *record.Sample) {
	for _, c := range s.SinceStart.Collectors {
		name, kind := j.expectCollector(c)
		setMax(&j.totals, &collections, &c.Count, name, kind)
		setMax(&j.totals, &collecting, &c.Total, name, kind)
	}
	for _, c := range s.Collectors {
		if !slices.ContainsFunc(s.SinceStart.Collectors, func(kept record.Collector) bool { return kept.Name == c.Name }) {
			name, kind := j.expectCollector(c)
			add(&j.totals, &collections, &c.Count, name, kind)
			add(&j.totals, &collecting, &c.Total, name, kind)
		}
	}
}

// expectCollector starts a collector's histogram and returns its labels.
func (j *jvm) expectCollector(c record.Collector) (name, kind string) {
	// rate() misses the event that creates a series, so where the labels are
	// known beforehand it starts at zero.
	expected := j.names.gcPause.kind == histogram && j.info.Unavailable[record.CapGC] == ""
	name, kind = label(c.Name), label(string(c.Kind))
	if action := gcAction(c.Name, c.Kind); expected && action != "" {
		j.totals.get(j.names.gcPause, name, action)
	}
	return name, kind
}

func (j *jvm) addGC(g *record.GC) {
	if action := gcAction(g.Collector, g.Kind); action != "" && g.Duration != nil {
		s := j.totals.get(j.names.gcPause, label(g.Collector), action, label(g.Cause))
		s.observe(*g.Duration)
		j.longestGC.add(g.Time, s.values, *g.Duration)
	}
	for _, p := range g.Pools {
		if f := j.names.usedAfterGC; f != nil && collected(g.Kind, p) {
			j.totals.get(f, string(record.PoolHeap), label(p.Name)).value = float64(p.AfterBytes)
		}
	}
}

// gcAction gives the words of the JVM's notification for a collection that
// stops the application, and "" for any other.
func gcAction(collector string, kind record.GCKind) string {
	switch {
	case kind == record.GCYoung:
		return "end of minor GC"
	case kind == record.GCFull:
		return "end of major GC"
	case kind != record.GCCyclePause:
		return ""
	case collector == "G1 Concurrent GC":
		return "end of concurrent GC pause"
	}
	return "end of GC pause"
}

// collected reports whether a collection worked on a pool. It reports on all of
// them, but a young one only adds to the old generation, unless it is one of
// G1's mixed collections.
func collected(kind record.GCKind, p record.GCPool) bool {
	switch {
	case p.Type != record.PoolHeap:
		return false
	case kind == record.GCYoung:
		old := strings.Contains(p.Name, "Old") || strings.Contains(strings.ToLower(p.Name), "tenure")
		return !old || p.AfterBytes < p.BeforeBytes
	case kind == record.GCCyclePause:
		return p.AfterBytes < p.BeforeBytes
	}
	return true
}

// recentMax keeps the longest duration of this minute and of the one before.
type recentMax struct {
	minute int64
	values map[labels][2]time.Duration
}

func (m *recentMax) add(now time.Time, k labels, d time.Duration) {
	m.advance(now)
	v := m.values[k]
	m.values[k] = [2]time.Duration{max(v[0], d), v[1]}
}

func (m *recentMax) advance(now time.Time) {
	passed := now.Unix()/60 - m.minute
	if passed <= 0 {
		return
	}
	m.minute += passed
	for k, v := range m.values {
		if passed > 1 {
			v[0] = 0
		}
		m.values[k] = [2]time.Duration{0, v[0]}
	}
}
