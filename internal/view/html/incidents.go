package html

import (
	"slices"
	"strings"
	"time"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
	textview "jvmsight/internal/view/text"
)

// keptDump is a thread dump, as the threads command prints it.
type keptDump struct {
	time time.Time
	text string
}

// mark is something on the time axis: an incident, a thread dump or the JVM's end.
type mark struct {
	// Lane names its row. Style names a colour of the style sheet.
	Lane  string  `json:"lane"`
	Style string  `json:"style"`
	From  instant `json:"from"`
	To    instant `json:"to"`
	Text  string  `json:"text"`
}

func severityStyle(s record.Severity) string { return [...]string{"minor", "harm", "alarm"}[s.Rank()] }

// findingsAndIncidents adds to the findings of the whole time the episodes that are too short to be among them.
func (s *section) findingsAndIncidents() []record.Finding {
	all := slices.Clone(s.summary.Findings)
	for _, e := range s.summary.Episodes {
		told := slices.ContainsFunc(all, func(f record.Finding) bool { return f.Kind == e.Kind })
		if !told && e.Severity != record.Note {
			e.Text = "From " + s.clock(e.Since, "") + ": " + e.Text
			all = append(all, e.Finding)
		}
	}
	slices.SortStableFunc(all, func(a, b record.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
	return all
}

// episodes returns the worst that there is room for, in time order.
func (s *section) episodes() []record.Episode {
	worst := slices.Clone(s.summary.Episodes)
	slices.SortStableFunc(worst, func(a, b record.Episode) int { return b.Severity.Rank() - a.Severity.Rank() })
	worst = first(worst, s.limits.rows)
	slices.SortStableFunc(worst, func(a, b record.Episode) int { return a.Since.Compare(b.Since) })
	return worst
}

// until returns when an episode ended, or else the end of the recording.
func (s *section) until(e record.Episode) time.Time {
	if e.Over() {
		return e.Ended
	}
	return s.summary.Time
}

func (s *section) marks() []mark {
	marks := []mark{}
	add := func(lane, style string, from, to time.Time, text string) {
		marks = append(marks, mark{clip(lane, maxLabel), style, instant(s.offset(from)), instant(s.offset(to)), clip(units.Text(text), maxSentence)})
	}
	for _, e := range s.episodes() {
		if e.Kind != record.Died { // The end has a mark of its own.
			add(diagnose.Title(e.Kind), severityStyle(e.Severity), e.Since, s.until(e), e.Text)
		}
	}
	for _, d := range s.dumps {
		add("Thread dump", "link", d.time, d.time, "It is below the charts.")
	}
	if how := diagnose.Ended(&s.summary.Period); how != "" {
		style := "muted"
		if s.summary.Exit.Died() {
			style = "alarm"
		}
		add("End", style, s.summary.Time, s.summary.Time, "The JVM "+how+".")
	}
	return marks
}

func (s *section) incidentTable() markup {
	episodes := s.episodes()
	t := table{id: "incidents", title: "Incidents", remark: rowsOf(len(episodes), len(s.summary.Episodes), "worst"),
		columns: []column{words("Began"), figures("Lasted"), words("Kind"), words("Finding")}}
	for _, e := range episodes {
		length := new(max(0, s.until(e).Sub(e.Since)))
		if e.Kind == record.Died {
			length = nil
		}
		lasted := func(d time.Duration) string {
			if e.Over() {
				return units.Duration(d)
			}
			return "at least " + units.Duration(d)
		}
		t.add(0, s.timeCell(e.Since, "", "data-from", s.instant(e.Since), "data-to", s.instant(s.until(e))),
			number(length, lasted), cell(findingBadge(&e.Finding)), cell(sentence(e.Finding)))
	}
	return t.markup()
}

// addDump keeps the first thread dumps, and the latest.
func (s *section) addDump(d *record.ThreadDump) {
	var dump strings.Builder
	_ = textview.Threads(&dump, s.jvm, d, textview.Options{}) // A Builder takes everything.
	s.allDumps++
	s.dumps = append(s.dumps, keptDump{d.Time, dump.String()})
	s.shrinkDumps()
}

func (s *section) shrinkDumps() {
	const maxDumps = 8
	if len(s.dumps) > maxDumps {
		s.dumps = slices.Delete(s.dumps, maxDumps-1, maxDumps)
	}
	for i, d := range s.dumps {
		if len(d.text) > s.limits.dumpBytes {
			whole := d.text[:strings.LastIndexByte(d.text[:s.limits.dumpBytes], '\n')+1]
			s.dumps[i].text = strings.TrimSuffix(whole, dumpCut) + dumpCut
		}
	}
}

const dumpCut = "… The page has no room for the rest. jvmsight report without --html prints all.\n"

func (s *section) threadDumps() markup {
	if len(s.dumps) == 0 {
		return ""
	}
	parts := []markup{title("Thread dumps")}
	for _, d := range s.dumps {
		var dump []markup
		for line := range strings.Lines(d.text) {
			dump = append(dump, text(strings.TrimSuffix(line, "\n"))+"\n")
		}
		parts = append(parts, el("details", nil, el("summary", nil, text("The thread dump of "+s.clock(d.time, ""))), el("pre", nil, dump...)))
	}
	if s.allDumps > len(s.dumps) {
		parts = append(parts, note("The first "+units.Count(len(s.dumps)-1)+" and the last of "+units.Count(s.allDumps)+"."))
	}
	return el("div", class("dumps"), parts...)
}
