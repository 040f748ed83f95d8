package top

import (
	"strings"
	"time"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

// visiblePause is the age from which a pause in progress is announced. A younger
// one is likely to be over before it is drawn.
const visiblePause = 100 * time.Millisecond

// findingLines lays out a JVM's findings in w cells and at most h lines. Each
// gets a line and the worst two, then the worse get the lines that are left.
// Those that get none are named on the last.
func findingLines(j *jvm, w, h int) []string {
	switch {
	case h <= 0:
		return nil
	case !j.sampled():
		return []string{dim.on("Waiting for the first sample…")}
	case len(j.findings) == 0:
		return []string{green.on("✓") + " Nothing stands out in the last " + windowLength(j) + "."}
	}
	var lines []string
	for i, f := range j.findings {
		rest := len(j.findings) - i - 1
		room := h - len(lines)
		if room == 1 && rest > 0 && i > 0 {
			return append(lines, otherFindings(j.findings[i:], w))
		}
		least := 1
		if i == 0 && room > 2 {
			least = 2
		}
		lines = append(lines, finding(f, w, max(least, room-rest))...)
		if len(lines) == h {
			break
		}
	}
	return lines
}

// finding gives a badge and the sentence, in at most h lines. Where there is
// room, the sentences of all findings start in one column.
func finding(f record.Finding, w, h int) []string {
	title, indent := " "+strings.ToUpper(diagnose.Title(f.Kind))+" ", 0
	if w >= 110 {
		title = layout.Fit(title, len(" ALLOCATING THREAD "))
		indent = layout.Width(title)
	}
	title = layout.Cut(title, w-2)
	// The first word holds the place of the badge.
	holder := layout.Repeat("x", max(0, layout.Width(title)-indent-1))
	lines := plain.wrap(holder+" "+units.Text(f.Text), w-indent-1)
	if len(lines) > h {
		lines = append(lines[:h-1], layout.Cut(strings.Join(lines[h-1:], " "), w-indent-1))
	}
	for i, line := range lines {
		start := layout.Repeat(" ", indent)
		line = " " + line
		if i == 0 {
			start, line = severityLook(f.Severity).on(title), strings.TrimPrefix(line, strings.TrimRight(" "+holder, " "))
		}
		if f.Thread != nil {
			name := units.Thread(*f.Thread)
			line = strings.Replace(line, " "+name, " "+bold.on(name), 1)
		}
		lines[i] = start + line
	}
	return lines
}

func otherFindings(findings []record.Finding, w int) string {
	titles := make([]string, len(findings))
	for i, f := range findings {
		titles[i] = severityLook(f.Severity).on(diagnose.Title(f.Kind))
	}
	return join(w, " ", dim.on(" Also: ")+strings.Join(titles, ", "), dim.on("(in full on page 5)"))
}

func windowLength(j *jvm) string {
	if j.recent.Duration < time.Second {
		return units.Duration(j.recent.Duration)
	}
	return j.recent.Duration.Round(time.Second).String()
}

// findingsPage gives every finding whole, and what cannot be seen of the JVM.
func findingsPage(j *jvm, w int) []string {
	const whole = 1 << 10
	var lines []string
	if len(j.findings) == 0 {
		lines = append(findingLines(j, w, 1), "")
	}
	for _, f := range j.findings {
		lines = append(append(lines, finding(f, w, whole)...), "")
	}
	if j.lost > 0 {
		lines = append(lines, lostEvents(j)+": totals are exact, but some pauses are not listed.")
	}
	for _, caveat := range diagnose.Caveats(j.recent) {
		lines = append(lines, plain.wrap(caveat+".", w)...)
	}
	for _, c := range record.Capabilities {
		if reason, ok := j.info.Unavailable[c]; ok {
			lines = append(lines, plain.wrap(string(c)+" unavailable: "+units.Text(reason), w)...)
		}
	}
	return lines
}

// unavailable gives the reason why a capability is missing, or else otherwise.
func unavailable(j *jvm, c record.Capability, otherwise string) string {
	if reason, ok := j.info.Unavailable[c]; ok {
		return "Unavailable: " + units.Text(reason)
	}
	return otherwise
}
