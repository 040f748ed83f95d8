package html

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// timeline is what the script draws a section's charts from. assets/data.js has
// the same types. Times are in milliseconds from Origin.
type timeline struct {
	// Origin is in milliseconds since 1970 on the clock of the recording's time zone.
	Origin   int64    `json:"origin"`
	PID      int      `json:"pid"`
	Findings []string `json:"findings"`
	intervals
	Gauges  map[string][]figure `json:"gauges"`
	Busiest busiest             `json:"busiest"`
	Marks   []mark              `json:"marks"`
	Pauses  []pauseEvent        `json:"pauses"`
	GCs     []gcEvent           `json:"gcs"`
	// Thinned says that only the longest of the pauses close in time is there.
	Thinned bool         `json:"thinned"`
	Ledger  []ledgerSlot `json:"ledger"`
	// StacksFrom is when the first slot of the flame graph begins.
	StacksFrom instant `json:"stacksFrom"`
}

// intervals are those that a chart has a value for.
type intervals struct {
	Ends  []instant `json:"ends"`
	Spans []instant `json:"spans"`
}

func newIntervals() intervals { return intervals{[]instant{}, []instant{}} }

func (t *intervals) add(end, span float64) {
	if n := len(t.Ends); n > 0 {
		end = max(end, float64(t.Ends[n-1]))
	}
	t.Ends, t.Spans = append(t.Ends, instant(end)), append(t.Spans, instant(span))
}

type ledgerSlot struct {
	From instant       `json:"from"`
	To   instant       `json:"to"`
	Span time.Duration `json:"span"`
	// Each of Rows is an id and its sums, without the zeros at their end.
	Rows [][]int64 `json:"rows"`
}

type pauseEvent struct {
	End       instant `json:"end"`
	Duration  length  `json:"duration"`
	Sync      *length `json:"sync"`
	Throttled *length `json:"throttled"`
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

// figure is a number of which four digits matter, or all if it is a count or a size. NaN is null.
type figure float64

func (f figure) MarshalJSON() ([]byte, error) {
	switch v := float64(f); {
	case math.IsNaN(v) || math.IsInf(v, 0):
		return []byte("null"), nil
	case v >= 1e3 && v < 1e15:
		return strconv.AppendFloat(nil, v, 'f', 0, 64), nil
	default:
		return strconv.AppendFloat(nil, v, 'g', 4, 64), nil
	}
}

// instant is a time in milliseconds, given to a tenth.
type instant float64

func (t instant) String() string {
	return strconv.FormatFloat(math.Round(float64(t)*10)/10, 'f', -1, 64)
}

func (t instant) MarshalJSON() ([]byte, error) { return []byte(t.String()), nil }

// length is a duration in milliseconds. It is not rounded, since rounding twice can give another figure than a table has.
type length float64

func lengthOf(d *time.Duration) *length {
	if d == nil {
		return nil
	}
	return new(length(millis(*d)))
}

func (s *section) timeline() timeline {
	_, zone := s.origin.Zone()
	t := timeline{
		Origin: s.origin.UnixMilli() + int64(zone)*1000, PID: s.jvm.PID, Thinned: s.pauses.slot > 0, Gauges: map[string][]figure{},
		Findings: []string{}, intervals: newIntervals(), Busiest: s.busiest(), Marks: s.marks(), Pauses: []pauseEvent{}, GCs: []gcEvent{},
		Ledger: s.ledgerSlots(), StacksFrom: instant(s.stacksFrom),
	}
	for _, f := range s.findingsAndIncidents() {
		t.Findings = append(t.Findings, string(f.Kind))
	}
	for _, p := range s.points.values {
		t.add(p.end, millis(p.span))
	}
	for i, g := range gauges {
		values := figuresOf(s.points.values, func(p point) float64 { return p.values[i] })
		if slices.ContainsFunc(values, func(v figure) bool { return !math.IsNaN(float64(v)) }) {
			t.Gauges[g.name] = values
		}
	}
	for _, p := range s.chartedPauses() {
		t.Pauses = append(t.Pauses, pauseEvent{
			End: instant(s.offset(p.Time)), Duration: *lengthOf(&p.Duration), Sync: lengthOf(p.Sync), Throttled: lengthOf(p.Throttled),
			GC: p.GC, Purpose: clip(diagnose.Purpose(p.Operation, p.Cause, p.GC), maxName/2), Why: clip(diagnose.Explain(p), 2*maxName),
		})
	}
	for _, g := range s.gcs.values {
		t.GCs = append(t.GCs, gcEvent{instant(g.at), figure(g.before), figure(g.after), g.full, clip(units.Text(g.collector), maxName/2)})
	}
	return t
}

func figuresOf[T point | slot](items []T, value func(T) float64) []figure {
	values := make([]figure, len(items))
	for i, item := range items {
		values[i] = figure(value(item))
	}
	return values
}

func (s *section) ledgerSlots() []ledgerSlot {
	slots := []ledgerSlot{}
	for _, slot := range s.ledger.slots.values {
		rows := [][]int64{}
		for _, e := range slot.entries {
			row := append([]int64{int64(e.id)}, e.sums[:]...)
			for row[len(row)-1] == 0 {
				row = row[:len(row)-1]
			}
			rows = append(rows, row)
		}
		slots = append(slots, ledgerSlot{instant(slot.from), instant(slot.to), slot.span, rows})
	}
	return slots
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
