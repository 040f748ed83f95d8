package profile

import (
	"cmp"
	"io"
	"slices"
	"time"

	"jvmsight/internal/units"
	"jvmsight/internal/view/flame"
)

// FlameGraph returns the flame graph of a profile whose Format is HTML.
func (p *Profile) FlameGraph() *flame.Graph {
	g := &flame.Graph{Unit: p.Event.valueUnit().name, ByThread: p.Threads}
	var names numbering[string]
	for _, f := range p.tree.frames.list {
		g.Frames = append(g.Frames, flame.Frame{Name: names.index(units.Text(f.Method)), File: units.Text(f.File), Line: f.Line, Kind: f.Kind})
	}
	several := p.several()
	for _, t := range p.threads.list {
		labels := []int32{names.index(t.label())}
		if several {
			labels = []int32{names.index(t.jvm.label()), labels[0]}
		}
		g.Threads = append(g.Threads, labels)
	}
	g.Names = names.list
	for i, n := range p.tree.nodes.list {
		g.AddNode(int32(i-1), n.callers, n.frame)
	}
	// The page is quicker when it meets the nodes in their order.
	stacks := p.stacks()
	slices.SortStableFunc(stacks, func(a, b stack) int { return cmp.Compare(a.node, b.node) })
	for _, s := range stacks {
		g.Stacks = append(g.Stacks, [3]int64{int64(s.thread), int64(s.node), p.Event.value(p.weights[s])})
		if p.slot > 0 {
			g.Slots = append(g.Slots, s.slot)
		}
	}
	g.SlotMillis = p.slot.Milliseconds()
	return g
}

func (p *Profile) writeHTML(w io.Writer) error {
	subject := units.Plural(len(p.jvms), "JVM")
	if len(p.jvms) == 1 {
		subject = p.jvms[0].name()
	}
	title := p.Event.measure + " of " + subject + units.Prefixed(" on ", units.Text(p.host))
	notes := p.Notes()
	if !p.start.IsZero() {
		notes = append(notes, "From "+p.start.UTC().Format(time.DateTime)+" UTC.")
	}
	return p.FlameGraph().WritePage(w, title, notes)
}
