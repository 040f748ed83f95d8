package html

import "jvmsight/internal/units"

func (s *section) methodTable() markup {
	stacks := s.summary.Stacks
	if stacks == nil {
		return ""
	}
	share := func(n int64) string { return units.Percent(units.Share(n, stacks.Samples)) }
	var rows []markup
	for _, m := range stacks.Methods {
		rows = append(rows, row(cell(name(m.Method)), number(&m.Own, share), number(&m.Total, share)))
	}
	return table("methods", "Hottest methods", []string{"Method", "#Own CPU*", "#With what it calls"}, rows, units.Sampling(stacks)+".")
}
