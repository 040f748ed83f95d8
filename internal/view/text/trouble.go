package text

import (
	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// troubles gives what harmed a JVM in an interval and has no column. A summary has findings for these.
func troubles(p *record.Period) (lines []string) {
	if p.Stopped != nil {
		lines = append(lines, "the process is "+diagnose.Stop(p.Stopped))
	}
	for _, s := range p.OutOfMemory {
		lines = append(lines, diagnose.Shortage(s))
	}
	if record.Value(p.CodeCache).FullCount > 0 {
		lines = append(lines, "the code cache is full")
	}
	return lines
}

func stallFigures(s *record.Stalls) (text phrases) {
	for _, k := range record.Value(s).Kinds {
		text.add(units.Text(string(k.Kind))+":", units.Count(k.Count), "for", units.Duration(k.Total))
	}
	if text == nil {
		return nil
	}
	text.add("max", known(s.Max, units.Duration))
	if s.Partial {
		text.add("seen in part")
	}
	return text
}
