package html

import (
	"slices"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/flame"
	"jvmsight/internal/view/profile"
)

func (s *section) addProfile(p *record.Profile) {
	if s.profile == nil {
		start := p.Time.Add(-p.Duration).Truncate(time.Second)
		s.stacksFrom = s.offset(start)
		s.profile = profile.New(profile.Options{Event: profile.CPU, Format: profile.HTML, Origin: start})
	}
	_ = s.profile.Write(p) // It never fails.
}

func (s *section) finishProfile() {
	if s.profile != nil && s.profile.Samples() > 0 {
		s.flame = s.profile.FlameGraph()
	}
	s.profile = nil
}

func (s *section) flameGraph() (markup, error) {
	if s.flame == nil {
		return "", nil
	}
	graph, err := s.flame.Markup(false)
	var remark markup
	if slices.Contains(s.flame.Names, flame.RareCalls) {
		remark = note(flame.RareCalls + " stands for calls that the page has no room for. jvmsight report --profile writes them all.")
	}
	return el("div", class("stacks"), title("CPU flame graph"), markup(graph), remark), err
}

func (s *section) methodTable() markup {
	stacks := s.summary.Stacks
	if stacks == nil {
		return ""
	}
	share := func(n int64) string { return units.Percent(units.Share(n, stacks.Samples)) }
	t := table{id: "methods", title: "Hottest methods", remark: "The whole recording has " + units.Sampling(stacks) + ".",
		columns: []column{words("Method"), figures("Own CPU").sorted(), figures("With what it calls")}}
	for _, m := range stacks.Methods {
		t.add(0, cell(name(m.Method)), number(&m.Own, share), number(&m.Total, share))
	}
	return t.markup()
}
