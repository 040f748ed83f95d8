package html

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// charted is how many pools, and how many threads, get a colour of their own.
const charted = 5

// timeline is what the script draws a section's charts from. assets/data.js has
// the same types. Times are in milliseconds from Origin.
type timeline struct {
	// Origin is in milliseconds since 1970 on the clock of the recording's time zone.
	Origin      int64               `json:"origin"`
	Findings    []string            `json:"findings"`
	Ends        []instant           `json:"ends"`
	Spans       []instant           `json:"spans"`
	Gauges      map[string][]figure `json:"gauges"`
	ThreadPools []line              `json:"pools"`
	Threads     []line              `json:"threads"`
	Pauses      []pauseEvent        `json:"pauses"`
	GCs         []gcEvent           `json:"gcs"`
	// Thinned says that only the longest of the pauses close in time is there.
	Thinned bool `json:"thinned"`
}

// line is the CPU use of a pool or a thread, in cores.
type line struct {
	Name   string   `json:"name"`
	Values []figure `json:"values"`
}

type pauseEvent struct {
	End       instant `json:"end"`
	Duration  figure  `json:"duration"`
	Sync      figure  `json:"sync"`
	Throttled figure  `json:"throttled"`
	GC        bool    `json:"gc"`
	Purpose   string  `json:"purpose"`
	Why       string  `json:"why"`
}

type gcEvent struct {
	End       instant `json:"end"`
	Before    figure  `json:"before"`
	After     figure  `json:"after"`
	Full      bool    `json:"full"`
	Collector string  `json:"collector"`
}

// figure is a number of which four digits matter, or all if it is a count. NaN is null.
type figure float64

func (f figure) MarshalJSON() ([]byte, error) {
	switch v := float64(f); {
	case math.IsNaN(v) || math.IsInf(v, 0):
		return []byte("null"), nil
	case v >= 1e3 && v < 1e7:
		return strconv.AppendFloat(nil, v, 'f', 0, 64), nil
	default:
		return strconv.AppendFloat(nil, v, 'g', 4, 64), nil
	}
}

// instant is a time in milliseconds, given to a tenth.
type instant float64

func (t instant) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, math.Round(float64(t)*10)/10, 'f', -1, 64), nil
}

func (s *section) timeline() timeline {
	_, zone := s.origin.Zone()
	t := timeline{
		Origin: s.origin.UnixMilli() + int64(zone)*1000, Thinned: s.pauses.slot > 0, Gauges: map[string][]figure{},
		Findings: []string{}, Ends: []instant{}, Spans: []instant{}, ThreadPools: []line{}, Threads: []line{}, Pauses: []pauseEvent{}, GCs: []gcEvent{},
	}
	for _, f := range s.summary.Findings {
		t.Findings = append(t.Findings, string(f.Kind))
	}
	end := math.Inf(-1)
	for _, p := range s.points.values {
		end = max(end, p.end)
		t.Ends, t.Spans = append(t.Ends, instant(end)), append(t.Spans, instant(millis(p.span)))
	}
	for i, g := range gauges {
		values := s.column(func(p point) float64 { return p.values[i] })
		if slices.ContainsFunc(values, func(v figure) bool { return !math.IsNaN(float64(v)) }) {
			t.Gauges[g.name] = values
		}
	}
	for _, threadPool := range first(s.summary.ThreadPools, charted) {
		t.ThreadPools = append(t.ThreadPools, s.line(units.Text(threadPool.Name), threadPoolID(threadPool), func(p point) []cpuUse { return p.threadPools }))
	}
	for _, thread := range first(s.summary.Threads, charted) {
		t.Threads = append(t.Threads, s.line(units.Thread(thread.ThreadRef), threadID(thread), func(p point) []cpuUse { return p.threads }))
	}
	for _, p := range s.chartedPauses() {
		t.Pauses = append(t.Pauses, pauseEvent{
			End: instant(s.offset(p.Time)), Duration: figure(millis(p.Duration)),
			Sync: figure(known(p.Sync) / 1e6), Throttled: figure(known(p.Throttled) / 1e6),
			GC: p.GC, Purpose: clip(diagnose.Purpose(p.Operation, p.Cause, p.GC), maxName/2), Why: clip(diagnose.Explain(p), 2*maxName),
		})
	}
	for _, g := range s.gcs.values {
		t.GCs = append(t.GCs, gcEvent{instant(g.at), figure(g.before), figure(g.after), g.full, clip(units.Text(g.collector), maxName/2)})
	}
	return t
}

func (s *section) column(value func(point) float64) []figure {
	values := make([]figure, len(s.points.values))
	for i, p := range s.points.values {
		values[i] = figure(value(p))
	}
	return values
}

// line charts one thread or thread pool. Where it was not among the busiest, its use is not known.
func (s *section) line(name string, id cpuUseID, uses func(point) []cpuUse) line {
	return line{clip(name, maxName), s.column(func(p point) float64 {
		list := uses(p)
		if i := slices.IndexFunc(list, func(u cpuUse) bool { return u.id == id }); i >= 0 {
			return units.Share(list[i].cpu, p.span)
		}
		if len(list) == maxCPUUses {
			return math.NaN()
		}
		return 0
	})}
}

// chartedPauses returns the pauses on the chart in time order. Each one in the
// table of the longest is among them.
func (s *section) chartedPauses() []*record.Pause {
	pauses := slices.Clone(s.longest)
	for _, m := range s.pauses.values {
		if !slices.Contains(s.longest, m.Pause) {
			pauses = append(pauses, m.Pause)
		}
	}
	slices.SortStableFunc(pauses, func(a, b *record.Pause) int { return cmp.Compare(s.offset(a.Time), s.offset(b.Time)) })
	return pauses
}
