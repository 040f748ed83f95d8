package profile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

// This file has the text of the events whose samples are amounts. The top of their stacks is nearly
// always the same few functions, so their tables are of labels and of places in the application.

// labelRows is how many reasons, classes or owners are listed.
const labelRows = 10

// placeIn returns the index of the frame that a reader would look up first. That is the application's or, without
// one, the topmost that is not the C library's. For an event that is listed by method it is the leaf.
func (e Event) placeIn(frames []*record.Frame) int {
	if e.periodic {
		return 0
	}
	if f := record.ApplicationFrame(frames); f != nil {
		return slices.Index(frames, f)
	}
	if i := slices.IndexFunc(frames, (*record.Frame).IsJava); i >= 0 {
		return i
	}
	return max(0, slices.IndexFunc(frames, func(f *record.Frame) bool {
		return !f.IsLabel() && !strings.HasPrefix(f.File, "libc.") && !strings.HasPrefix(f.File, "ld-")
	}))
}

// row is the names in one row of a table.
type row struct{ label, place string }

func (p *Profile) frames(s stack) (frames []*record.Frame) {
	for frame := range p.tree.walk(s.node) {
		frames = append(frames, &p.tree.frames.list[frame])
	}
	return frames
}

func (p *Profile) amountTables(stacks []stack) (lines []string) {
	section := func(title string, table []string) { lines = slices.Concat(lines, []string{"", title}, table) }
	byLabel := func(depth int) func([]*record.Frame) row {
		return func(frames []*record.Frame) row { return row{place: frames[min(depth, len(frames)-1)].Method} }
	}
	if subject := p.Event.subject; subject != "" {
		section("By "+subject, p.amountTable(stacks, p.rows(labelRows), row{place: strings.ToUpper(subject)}, byLabel(0)))
	}
	if p.Event.Name == record.ProfileLock {
		section("By owner", p.amountTable(stacks, p.rows(labelRows), row{place: "OWNER"}, byLabel(1)))
	}
	title, idle := "By place", *record.ReasonIdle.Label()
	atWork := slices.DeleteFunc(slices.Clone(stacks), func(s stack) bool { return p.tree.frames.list[p.tree.nodes.list[s.node].frame] == idle })
	if len(atWork) < len(stacks) {
		title += ", without idle threads"
	}
	if len(atWork) > 0 {
		section(title, p.placeTable(atWork, p.rows(methodRows)))
	}
	return lines
}

func (p *Profile) placeTable(stacks []stack, rows int) []string {
	heading := row{strings.ToUpper(p.Event.subject), "PLACE"}
	return p.amountTable(stacks, rows, heading, func(frames []*record.Frame) row {
		label := ""
		if frames[0].Kind == record.FrameClass {
			label = withoutPackage(frames[0].Method)
		} else if frames[0].IsLabel() {
			label = frames[0].Method
		}
		return row{label, frames[p.Event.placeIn(frames)].Place()}
	})
}

// withoutPackage keeps the ending of "a.b.Shop.class".
func withoutPackage(class string) string {
	return class[strings.LastIndexByte(strings.TrimSuffix(class, ".class"), '.')+1:]
}

// amountTable sums the stacks by their rows, and lists the largest. It has no column of labels if the heading has none.
func (p *Profile) amountTable(stacks []stack, rows int, heading row, rowOf func([]*record.Frame) row) []string {
	const amountWidth, shareWidth, maxLabelWidth = 10, 6, 28
	sums, whole := map[row]int64{}, int64(0)
	for _, s := range stacks {
		sums[rowOf(p.frames(s))] += p.weights[s].amount
		whole += p.weights[s].amount
	}
	listed := slices.SortedFunc(maps.Keys(sums), func(a, b row) int {
		return cmp.Or(cmp.Compare(sums[b], sums[a]), cmp.Compare(a.place, b.place), cmp.Compare(a.label, b.label))
	})
	listed = listed[:min(len(listed), rows)]
	labelWidth := len(heading.label)
	for _, r := range listed {
		labelWidth = max(labelWidth, min(layout.Width(units.Text(r.label)), maxLabelWidth))
	}
	names := func(r row) string {
		label := ""
		if labelWidth > 0 {
			label = keepEnd(units.Text(r.label), labelWidth)
			label += strings.Repeat(" ", labelWidth-layout.Width(label)+2)
		}
		if p.Width == 0 {
			return " " + label + units.Text(r.place)
		}
		return " " + label + keepEnd(units.Text(r.place), max(p.Width-amountWidth-shareWidth-3-layout.Width(label), 1))
	}
	var cells [][]string
	for _, r := range listed {
		cells = append(cells, []string{p.Event.unit.spell(sums[r]), units.Percent(units.Share(sums[r], whole)), names(r)})
	}
	return layout.Table{layout.Right(p.Event.unit.heading, amountWidth), layout.Right("SHARE", shareWidth), layout.Left(names(heading), 0)}.Lines(cells...)
}
