package text

import (
	"cmp"
	"slices"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

// ownTimeTable lists the methods that were on top of the most stacks. Its title says how far the samples can be trusted.
func ownTimeTable(p *record.Period, o Options) []string {
	s := record.Value(p.Stacks)
	methods := slices.DeleteFunc(slices.Clone(s.Methods), func(m record.HotMethod) bool { return m.Own == 0 })
	return methodTable("METHOD ("+units.Sampling(&s)+")", methods, s.Samples, o)
}

// totalTimeTable keeps to the application: a thread's first frame and a server's dispatchers are in every stack.
func totalTimeTable(p *record.Period, o Options) []string {
	s := record.Value(p.Stacks)
	methods := slices.DeleteFunc(slices.Clone(s.Methods), func(m record.HotMethod) bool { return m.Origin() != record.OriginApplication })
	slices.SortStableFunc(methods, func(a, b record.HotMethod) int { return cmp.Compare(b.Total, a.Total) })
	return methodTable("APPLICATION METHOD, WITH WHAT IT CALLS", methods, s.Samples, o)
}

func methodTable(title string, methods []record.HotMethod, samples int64, o Options) []string {
	columns := layout.Table{layout.Right("OWN", 7), layout.Right("TOTAL", 8), layout.Left(" "+title, 0)}
	return table(columns, methods[:min(len(methods), record.MaxHotMethods)], func(m record.HotMethod) []string {
		return []string{units.Percent(units.Share(m.Own, samples)), units.Percent(units.Share(m.Total, samples)), " " + o.label(units.Text(m.Method), 18)}
	})
}
