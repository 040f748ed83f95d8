package profile

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

// How many rows a table has, and how many threads get one.
const (
	methodRows    = 15
	threadRows    = 5
	listedThreads = 10
	// fullFactor multiplies each of those.
	fullFactor = 10
)

// writeText writes the top methods of each JVM.
func (p *Profile) writeText(w io.Writer) error {
	stacks := map[*jvm][]stack{}
	for _, s := range p.stacks() {
		j := p.threads.list[s.thread].jvm
		stacks[j] = append(stacks[j], s)
	}
	var sections []string
	for _, j := range p.busiest() {
		lines := p.wrap(j.notes(p.Event)...)
		switch {
		case len(stacks[j]) == 0:
		case p.Threads:
			lines = append(lines, p.threadTables(stacks[j], p.Event.value(j.total))...)
		case !p.Event.periodic:
			lines = append(lines, p.amountTables(stacks[j])...)
		default:
			lines = append(lines, p.methodTables(stacks[j])...)
		}
		sections = append(sections, strings.Join(lines, "\n")+"\n")
	}
	_, err := io.WriteString(w, strings.Join(sections, "\n"))
	return err
}

func (p *Profile) methodTables(stacks []stack) []string {
	methods, whole := p.methods(stacks)
	rows := p.rows(methodRows)
	lines := append([]string{"", "By own time"}, p.table(byOwn(methods), rows, whole)...)
	slices.SortStableFunc(methods, func(a, b *method) int { return cmp.Compare(b.total, a.total) })
	title := "By total time"
	// A framework's chain of calls would fill the table with one figure.
	if crowded := len(methods) > rows && units.Share(methods[rows].total, whole) >= 0.05; crowded && !p.Full {
		methods = slices.DeleteFunc(methods, (*method).passesOn)
		title += ", without the methods that only pass it on (--full lists them)"
	}
	return slices.Concat(lines, []string{""}, p.wrap(title), p.table(methods, rows, whole))
}

func (p *Profile) threadTables(stacks []stack, whole int64) (lines []string) {
	byThread, values := map[int32][]stack{}, map[int32]int64{}
	for _, s := range stacks {
		byThread[s.thread] = append(byThread[s.thread], s)
		values[s.thread] += p.Event.value(p.weights[s])
	}
	threads := slices.SortedFunc(maps.Keys(values), func(a, b int32) int { return cmp.Or(cmp.Compare(values[b], values[a]), cmp.Compare(a, b)) })
	listed := min(len(threads), p.rows(listedThreads))
	for _, t := range threads[:listed] {
		methods, value := p.methods(byThread[t])
		title := fmt.Sprintf("%s: %s, %s of the JVM", p.threads.list[t].label(), p.Event.valueUnit().spell(value), units.Percent(units.Share(value, whole)))
		table := p.table(byOwn(methods), p.rows(threadRows), value)
		if !p.Event.periodic {
			table = p.placeTable(byThread[t], p.rows(threadRows))
		}
		lines = slices.Concat(lines, []string{""}, p.wrap(title), table)
	}
	if listed < len(threads) {
		lines = append(lines, "", "Not listed: "+units.Plural(len(threads)-listed, "more thread")+".")
	}
	return lines
}

func (p *Profile) rows(n int) int {
	if p.Full {
		return n * fullFactor
	}
	return n
}

// byOwn returns the methods that have own time, those with the most first.
func byOwn(methods []*method) []*method {
	methods = slices.DeleteFunc(slices.Clone(methods), func(m *method) bool { return m.own == 0 })
	slices.SortStableFunc(methods, func(a, b *method) int { return cmp.Compare(b.own, a.own) })
	return methods
}

func (p *Profile) table(methods []*method, rows int, whole int64) []string {
	const shareWidth = 6
	table := layout.Table{layout.Right("OWN", shareWidth), layout.Right("TOTAL", shareWidth), layout.Left(" METHOD", 0)}
	var cells [][]string
	for _, m := range methods[:min(len(methods), rows)] {
		name := m.describe()
		if p.Width > 0 {
			name = keepEnd(name, p.Width-2*(shareWidth+1)-1)
		}
		cells = append(cells, []string{units.Percent(units.Share(m.own, whole)), units.Percent(units.Share(m.total, whole)), " " + name})
	}
	return table.Lines(cells...)
}

// describe gives a method's name, with its hottest line or where its code is.
func (m *method) describe() string {
	name := units.Text(m.Method)
	switch line := m.hottestLine(); {
	case line > 0:
		return fmt.Sprintf("%s (line %d)", name, line)
	case m.Kind == record.FrameKernel, m.Kind == record.FrameStub:
		return fmt.Sprintf("%s (%s)", name, m.Kind)
	case !m.IsJava() && m.File != "" && !strings.Contains(m.Method, m.File):
		return fmt.Sprintf("%s (%s)", name, units.Text(m.File))
	}
	return name
}

// keepEnd shortens a name to w cells from the left, where its package is.
func keepEnd(name string, w int) string {
	if excess := layout.Width(name) - w; excess > 0 {
		return layout.Cut(ansi.TruncateLeftWc(name, excess+1, "…"), w)
	}
	return name
}

func (p *Profile) wrap(sentences ...string) (lines []string) {
	if p.Width == 0 {
		return sentences
	}
	for _, s := range sentences {
		lines = append(lines, layout.Wrap(strings.Fields(s), p.Width)...)
	}
	return lines
}
