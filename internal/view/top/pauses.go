package top

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// pauseRow is a pause with its length as a share of the longest one listed.
type pauseRow struct {
	*record.Pause
	length float64
}

func pauseRows(j *jvm) []pauseRow {
	var longest time.Duration
	for _, p := range j.pauses {
		longest = max(longest, p.Duration)
	}
	rows := make([]pauseRow, 0, len(j.pauses))
	for _, p := range slices.Backward(j.pauses) {
		rows = append(rows, pauseRow{p, units.Share(p.Duration, longest)})
	}
	return rows
}

func (r pauseRow) purpose() string { return diagnose.Purpose(r.Operation, r.Cause, r.GC) }

func newPauses(p pen) *table[pauseRow] {
	return &table[pauseRow]{
		id:   func(r pauseRow) string { return strconv.FormatUint(r.ID, 10) },
		text: func(r pauseRow) string { return r.Operation + " " + r.purpose() + " " + diagnose.Explain(r.Pause) },
		columns: []column[pauseRow]{
			{title: "TIME", width: 8, marked: true, order: descending(func(r pauseRow) int64 { return r.Time.UnixNano() }),
				cell: func(r pauseRow, _ int) string { return dim.on(r.Time.Format(time.TimeOnly)) }},
			{title: "PAUSE", width: 7, right: true, marked: true, order: descending(func(r pauseRow) time.Duration { return r.Duration }),
				cell: func(r pauseRow, _ int) string { return bold.on(units.Duration(r.Duration)) }},
			{width: 10, from: 100, cell: func(r pauseRow, w int) string {
				sync := r.length * units.Share(record.Value(r.Sync), r.Duration)
				return p.meter(w, pauseColours, sync, r.length-sync)
			}},
			{title: "WHY", width: 20, grow: 1, order: ascending(pauseRow.purpose), cell: why},
		},
	}
}

// why gives a pause's purpose and explanation. If both do not fit, the
// explanation matters more.
func why(r pauseRow, w int) string {
	purpose, explanation := r.purpose(), diagnose.Explain(r.Pause)
	colour := blue
	if r.GC {
		colour = magenta
		if lead, _, _ := strings.Cut(explanation, ";"); width(purpose)+2+width(lead) > w {
			purpose = "GC"
		}
	}
	return colour.on(purpose) + "  " + explanation
}

// pauseDetails gives all that is known of a pause, in lines of w cells.
func pauseDetails(p *record.Pause, w int) []string {
	var parts []string
	add := func(label string, d *time.Duration) {
		if d != nil {
			parts = append(parts, label+" "+bold.on(units.Duration(*d)))
		}
	}
	add("reaching the safepoint", p.Sync)
	if p.Sync != nil {
		add("work", new(p.Duration-*p.Sync))
	}
	add("throttled", p.Throttled)
	add("CPU used", p.CPU)
	add("waited for a CPU", p.Wait)
	if p.HaltedThreads != nil {
		parts = append(parts, units.Plural(int64(*p.HaltedThreads), "thread")+" halted")
	}
	add("mean idle", p.MeanIdle)
	head := join(1<<16, ", ", bold.on(units.Text(p.Operation)), units.Text(p.Cause), diagnose.Explain(p))
	return slices.Concat(wrap(head, w), wrap(strings.Join(parts, ", "), w))
}

func (m *model) pausesBox(j *jvm, w, h int, focused bool) []string {
	legend := m.pen.swatch(pauseColours, 0, 1) + " reaching the safepoint " + m.pen.swatch(pauseColours, 1, 1) + " work"
	empty := unavailable(j, record.CapPauses, "No pause so far.")
	if focused {
		return box(bold.on("Pauses")+" "+m.pauses.tally(), legend, m.pauses.draw(w-4, h-2, true, empty), w, h)
	}
	// The overview has the latest whatever the order on the page, and no heading.
	widths, lines := m.pauses.widths(w-4), []string{dim.on(empty)}
	if len(m.pauses.all) > 0 {
		lines = nil
	}
	for _, row := range m.pauses.all[:min(len(m.pauses.all), max(0, h-2))] {
		lines = append(lines, m.pauses.row(widths, row, false))
	}
	return box(bold.on("Recent pauses"), legend, lines, w, h)
}

func (m *model) pausesPage(j *jvm, w, h int) []string {
	row, ok := m.pauses.current()
	if !ok || h < 12 {
		return m.pausesBox(j, w, h, true)
	}
	const below = 6
	title := bold.on(units.Duration(row.Duration)) + " ending " + row.Time.Format("15:04:05.000")
	return slices.Concat(m.pausesBox(j, w, h-below, true), box(title, "", pauseDetails(row.Pause, w-4), w, below))
}
