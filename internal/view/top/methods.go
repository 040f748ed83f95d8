package top

import (
	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

// methodRow is a hot method, with its shares of the window's CPU samples.
type methodRow struct {
	name        string
	application bool
	own, total  float64
}

func methodRows(j *jvm) (rows []methodRow) {
	stacks := record.Value(j.recent.Stacks)
	for _, m := range stacks.Methods {
		rows = append(rows, methodRow{
			name: units.Text(m.Method), application: m.Origin() == record.OriginApplication,
			own: units.Share(m.Own, stacks.Samples), total: units.Share(m.Total, stacks.Samples),
		})
	}
	return rows
}

func newMethods(p painter) *table[methodRow] {
	name := func(r methodRow) string { return r.name }
	return &table[methodRow]{id: name, text: name, columns: []column[methodRow]{
		figures(layout.Right("OWN", 5), func(r methodRow) *float64 { return &r.own }, units.Percent),
		figures(layout.Right("TOTAL", 6), func(r methodRow) *float64 { return &r.total }, units.Percent),
		{Column: layout.Column{Width: 10, From: 70}, cell: func(r methodRow, w int) string {
			return p.meter(w, []style{green, blue}, r.own, r.total-r.own)
		}},
		{Column: layout.Column{Title: "METHOD", Width: 20, Grow: 1}, order: ascending(name), cell: func(r methodRow, w int) string {
			if r.application {
				return bold.on(fitName(r.name, w))
			}
			return fitName(r.name, w)
		}},
	}}
}

func (m *model) methodsBox(j *jvm, w, h int) []string {
	note := ""
	if j.recent.Stacks != nil {
		note = dim.on(units.Sampling(j.recent.Stacks))
	}
	empty := unavailable(j, record.CapStacks, "No CPU sample: the JVM is idle, or --stack-rate is 0.")
	return box(bold.on("Hottest methods")+" over "+windowLength(j), note, m.methods.draw(w-4, h-2, true, empty), w, h)
}
