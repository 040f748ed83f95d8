package text

import (
	"fmt"
	"slices"
	"strings"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// summaryLines lays a summary out so that it ends with the findings and, unless
// o.Full, fits the smallest screen. Findings get their rows first, then
// the figures, and the tables get what is left.
func summaryLines(jvm *record.JVM, s *record.Summary, o Options) []string {
	title := "Summary of " + identify(jvm)
	if s.Duration > 0 {
		title += " over " + units.Duration(s.Duration)
	}
	head := append([]paragraph{{"", title}}, figures(&s.Period, o)...)
	past, tail, tables := episodes(s, o.Full), findings(jvm, s), summaryTables(&s.Period, o)
	if o.Full {
		return slices.Concat(render(head, o.Width), slices.Concat(tables...), []string{""}, render(past, o.Width), render(tail, o.Width))
	}
	for _, label := range []string{"Classes", "Buffers", "Memory", "GC", "Heap", "Load"} {
		if rowsOf(head)+rowsOf(past)+rowsOf(tail) >= screenRows {
			head = slices.DeleteFunc(head, func(p paragraph) bool { return strings.HasPrefix(p.label, label) })
		}
	}
	// The worst finding comes before any episode.
	if len(past) > 0 && rowsOf(head)+rowsOf(past)+rowsOf(tail[:min(len(tail), 2)])+1 >= screenRows {
		past = []paragraph{{"", units.Plural(len(s.Episodes), "episode") + ": --full lists them."}}
	}
	room := screenRows - 1 - rowsOf(head) - rowsOf(past)
	for shown := len(s.Findings) - 1; shown >= 1 && rowsOf(tail) > room; shown-- {
		shown = min(shown, screenRows)
		tail = append(tail[:1+shown], omitted(s.Findings[shown:]))
	}
	return slices.Concat(render(head, o.Width), fit(tables, room-rowsOf(tail)), []string{""}, render(past, o.Width), render(tail, o.Width))
}

// paragraph is text that wraps beside its label.
type paragraph struct{ label, text string }

func render(paragraphs []paragraph, width int) (lines []string) {
	for _, p := range paragraphs {
		lines = append(lines, wrap(p.label, p.text, width)...)
	}
	return lines
}

// rowsOf counts the screen rows taken, whether we wrap or the terminal does.
func rowsOf(paragraphs []paragraph) int {
	return max(height(render(paragraphs, screenWidth)), height(render(paragraphs, 0)))
}

// fit gives each table a row in turn. A table is a blank line, its titles and its
// rows, and is left out if it would get no row.
func fit(tables [][]string, rows int) (lines []string) {
	taken := make([]int, len(tables))
	for round := range summaryTableRows {
		for i, table := range tables {
			next := round + 3
			if next > len(table) || round > 0 && taken[i] != next-1 {
				continue
			}
			// A later table is not worth the rows that the first could still use.
			reserve := 0
			if round == 0 && i > 0 {
				reserve = 2
			}
			if cost := height(table[taken[i]:next]); cost+reserve <= rows {
				taken[i], rows = next, rows-cost
			}
		}
	}
	for i, table := range tables {
		lines = append(lines, table[:taken[i]]...)
	}
	return lines
}

// severityLabels leaves out warnings, which most findings are.
var severityLabels = map[record.Severity]string{record.Critical: "Critical: ", record.Note: "Note: "}

func findings(jvm *record.JVM, s *record.Summary) []paragraph {
	if len(s.Findings) == 0 && slices.ContainsFunc(s.Episodes, isIncident) {
		return []paragraph{{"", "Over the whole time, nothing else stands out."}}
	}
	if len(s.Findings) == 0 && s.Duration < diagnose.MinPeriod {
		return []paragraph{{"", "No findings, but most need " + units.Duration(diagnose.MinPeriod) + " or more of observation."}}
	}
	if len(s.Findings) == 0 {
		return []paragraph{{"", noFindings(jvm)}}
	}
	list := []paragraph{{"", "Findings, worst first:"}}
	for i, f := range s.Findings {
		list = append(list, paragraph{fmt.Sprintf("%d. ", i+1), severityLabels[f.Severity] + units.Text(f.Text)})
	}
	return list
}

// noFindings does not call a JVM healthy in what could not be seen of it.
func noFindings(jvm *record.JVM) string {
	var unseen phrases
	for _, c := range record.Capabilities {
		if jvm.Unavailable[c] != "" && c != record.CapCompile && c != record.CapThreadNames {
			unseen.add(string(c))
		}
	}
	if unseen == nil {
		return "No findings."
	}
	return "No findings, but not all could be seen of: " + unseen.String() + "."
}

func omitted(rest []record.Finding) paragraph {
	return paragraph{"", fmt.Sprintf("And %d more (%s): --full shows all.", len(rest), kinds(rest))}
}

// kinds lists the kinds of some findings, each once.
func kinds(findings []record.Finding) string {
	var list []string
	for _, f := range findings {
		if kind := diagnose.Title(f.Kind); len(list) < screenRows && !slices.Contains(list, kind) {
			list = append(list, kind)
		}
	}
	return strings.Join(list, ", ")
}
