package html

import (
	"slices"
	"strings"
	"time"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
	textview "jvmsight/internal/view/text"
)

// maxDump is how many bytes of a thread dump a page shows.
const maxDump = 32 << 10

// pastIncidents lists the episodes that are too short to be among the findings of the whole time.
func (s *section) pastIncidents() (items []markup) {
	for _, e := range s.summary.Episodes {
		told := slices.ContainsFunc(s.summary.Findings, func(f record.Finding) bool { return f.Kind == e.Kind })
		if told || e.Severity == record.Note {
			continue
		}
		items = append(items, el("li", nil, el("strong", nil, name(diagnose.Title(e.Kind))),
			el("span", nil, text("From "+e.Since.Format(time.TimeOnly)+": "), sentence(e.Finding))))
	}
	return first(items, s.limits.rows)
}

// addDump keeps the first thread dump of a JVM that is on the page, as the threads command prints it.
func (r *Report) addDump(d *record.ThreadDump) {
	s := r.live[d.PID]
	if s == nil || s.dump != "" {
		return
	}
	var dump strings.Builder
	_ = textview.Threads(&dump, s.jvm, d, textview.Options{}) // A Builder takes everything.
	var lines []markup
	for line := range strings.Lines(clip(dump.String(), maxDump)) {
		lines = append(lines, text(strings.TrimSuffix(line, "\n"))+"\n")
	}
	s.dump = el("details", nil, el("summary", nil, text("The thread dump of "+d.Time.Format(time.TimeOnly))), el("pre", nil, lines...))
}

// keptDump leaves it out of a page that has to be thinned.
func (s *section) keptDump() markup {
	if s.limits.rows <= minLimits.rows {
		return ""
	}
	return s.dump
}
