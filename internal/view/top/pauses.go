package top

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

// pauseRow is a pause with its length as a share of the longest one listed.
type pauseRow struct {
	*record.Pause
	length float64
}

// pauseRows returns a row for each pause, latest first.
func pauseRows(pauses []*record.Pause) []pauseRow {
	var longest time.Duration
	for _, p := range pauses {
		longest = max(longest, p.Duration)
	}
	rows := make([]pauseRow, len(pauses))
	for i, p := range pauses {
		rows[i] = pauseRow{p, units.Share(p.Duration, longest)}
	}
	slices.SortStableFunc(rows, descending(pauseRow.end))
	return rows
}

func (r pauseRow) purpose() string { return diagnose.Purpose(r.Operation, r.Cause, r.GC) }

func boldDuration(d time.Duration) string { return bold.on(units.Duration(d)) }

func (r pauseRow) end() int64 { return r.Time.UnixNano() }

func newPauses(p painter) *table[pauseRow] {
	return &table[pauseRow]{
		id:   func(r pauseRow) string { return strconv.FormatUint(r.ID, 10) },
		text: func(r pauseRow) string { return r.Operation + " " + r.purpose() + " " + diagnose.Explain(r.Pause) },
		columns: []column[pauseRow]{
			{Column: layout.Left("TIME", 8), order: descending(pauseRow.end),
				cell: func(r pauseRow, _ int) string { return dim.on(r.Time.Format(time.TimeOnly)) }},
			figures(layout.Right("PAUSE", 7), func(r pauseRow) *time.Duration { return &r.Duration }, boldDuration),
			{Column: layout.Column{Width: 10, From: 100}, cell: func(r pauseRow, w int) string {
				sync := r.length * units.Share(record.Value(r.Sync), r.Duration)
				return p.meter(w, pauseColours, sync, r.length-sync)
			}},
			{Column: layout.Column{Title: "WHY", Width: 20, Grow: 1}, order: ascending(pauseRow.purpose), cell: why},
		},
	}
}

func (r pauseRow) colouredPurpose() string {
	if r.GC {
		return magenta.on(r.purpose())
	}
	return blue.on(r.purpose())
}

func why(r pauseRow, _ int) string { return r.colouredPurpose() + "  " + diagnose.Explain(r.Pause) }

// fits reports whether w cells hold the purpose and the first part of the explanation.
func (r pauseRow) fits(w int) bool {
	lead, _, _ := strings.Cut(diagnose.Explain(r.Pause), ";")
	return lead == "" || strings.HasPrefix(lead, "requested by") || layout.Width(r.purpose())+2+layout.Width(lead) <= w
}

// pauseDetails gives all that is known of a pause, in lines of w cells.
func pauseDetails(p *record.Pause, w int) []string {
	var parts []string
	add := func(label string, d *time.Duration) {
		if d != nil {
			parts = append(parts, label+" "+boldDuration(*d)+" ")
		}
	}
	add("reaching the safepoint", p.Sync)
	if p.Sync != nil {
		add("work", new(p.Duration-*p.Sync))
	}
	add("throttled", p.Throttled)
	add("CPU used", p.CPU)
	add("waited for a CPU", p.Wait)
	add("mean idle", p.MeanIdle)
	if p.HaltedThreads != nil {
		parts = append(parts, "threads halted "+bold.on(units.Count(*p.HaltedThreads)))
	}
	operation := ""
	if p.Operation != "" {
		operation = diagnose.Purpose(p.Operation, "", false)
	}
	head := join(math.MaxInt, ", ", operation, units.Text(p.Cause), diagnose.Explain(p))
	return slices.Concat(plain.wrap(head, w), flow(parts, w))
}

func (m *model) pauseLegend() string {
	return m.painter.swatch(pauseColours, 0, 1) + " reaching the safepoint " + m.painter.swatch(pauseColours, 1, 1) + " work"
}

func noPause(j *jvm) string { return unavailable(j, record.CapPauses, "No pause so far.") }

// recentPauses lists the longest pauses of the window, latest first, so that a run
// of short ones does not hide the one that matters. Older ones fill what is left.
// An explanation that does not fit gets a second line.
func (m *model) recentPauses(j *jvm, w, h int) []string {
	room := max(0, h-2)
	columns := m.pauses.stretch(w - 4)
	whyWidth := columns[len(columns)-1].Width
	candidates := slices.Clone(j.pauses)
	slices.Reverse(candidates)
	var chosen []*record.Pause
	for _, p := range slices.Concat(j.worst, candidates) {
		if room <= 0 {
			break
		}
		if slices.Contains(chosen, p) {
			continue
		}
		need := 1
		if !(pauseRow{Pause: p}).fits(whyWidth) {
			need = 2
		}
		if need <= room || chosen == nil {
			chosen = append(chosen, p)
		}
		room -= need
	}
	var lines []string
	for _, row := range pauseRows(chosen) {
		line := m.pauses.row(columns, row, false)
		if row.fits(whyWidth) {
			lines = append(lines, line)
			continue
		}
		indent := w - 4 - whyWidth
		lines = append(lines, layout.Fit(ansi.TruncateWc(line, indent, ""), indent)+row.colouredPurpose(), layout.Repeat(" ", indent)+diagnose.Explain(row.Pause))
	}
	if len(lines) == 0 {
		lines = dim.wrap(noPause(j), w-4)
	}
	return box(bold.on("Longest recent pauses"), m.pauseLegend(), lines, w, h)
}

func (m *model) pausesBox(j *jvm, w, h int) []string {
	return box(bold.on("Latest pauses")+" "+m.pauses.rowCount(), m.pauseLegend(), m.pauses.draw(w-4, h-2, true, noPause(j)), w, h)
}

func (m *model) pausesPage(j *jvm, w, h int) []string {
	row, ok := m.pauses.current()
	if !ok || h < 12 {
		return m.pausesBox(j, w, h)
	}
	const below = 7
	title := boldDuration(row.Duration) + " ending " + row.Time.Format("15:04:05.000")
	return slices.Concat(m.pausesBox(j, w, h-below), box(title, "", pauseDetails(row.Pause, w-4), w, below))
}
