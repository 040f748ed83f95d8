package top

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

// style holds SGR parameters. Only the terminal's own eight colours are used,
// and yellow never for text, so that its theme keeps them readable on a light
// or a dark background.
type style string

const (
	plain    style = ""
	bold     style = "1"
	dim      style = "2"
	inverse  style = "7"
	red      style = "31"
	green    style = "32"
	yellow   style = "33"
	blue     style = "34"
	magenta  style = "35"
	cyan     style = "36"
	alarm    style = "1;31"
	badge    style = "1;7;31"
	caution  style = "1;30;43"
	remark   style = "2;7"
	accent   style = "1;36"
	selected style = "7;36"
)

// on styles text, which must hold no styles of its own.
func (s style) on(text string) string {
	if s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[m"
}

// over puts the colour s in front of the colour background.
func (s style) over(background style) style { return s + ";4" + background[1:] }

// severityLook is the style of a finding's badge.
func severityLook(severity record.Severity) style {
	switch severity {
	case record.Critical:
		return badge
	case record.Note:
		return remark
	}
	return caution
}

// roles are in the order in which they are stacked.
var (
	roles        = [...]record.Role{record.RoleApplication, record.RoleGC, record.RoleJIT, record.RoleVM}
	roleLabels   = [...]string{"app", "GC", "JIT", "VM"}
	roleColours  = []style{green, magenta, blue, cyan}
	pauseColours = []style{yellow, blue, red} // reaching the safepoint, work, not over
)

func roleIndex(role record.Role) int { return slices.Index(roles[:], role.Known()) }

// alarmFrom returns a format for ratios that styles them as an alarm from level up.
func alarmFrom(level float64) func(float64) string {
	return func(ratio float64) string {
		if ratio >= level {
			return alarm.on(units.Percent(ratio))
		}
		return units.Percent(ratio)
	}
}

// fitName is layout.Fit for a name without styles. It cuts the middle, since threads
// of one pool differ at the end.
func fitName(name string, w int) string {
	if extra := layout.Width(name) - w; extra > 0 && w >= 8 {
		tail := ansi.TruncateLeftWc(name, layout.Width(name)-w/2+1, "")
		name = layout.Cut(name, w-layout.Width(tail)) + tail
	}
	return layout.Fit(name, w)
}

// spread puts left and right at the ends of w cells. Left is cut first.
func spread(left, right string, w int) string {
	if right == "" {
		return layout.Fit(left, w)
	}
	return layout.Fit(layout.Fit(left, w-layout.Width(right)-1)+" "+right, w)
}

// join joins as many of the parts that are not empty as fit in w cells.
func join(w int, separator string, parts ...string) string {
	line := ""
	for _, part := range parts {
		switch {
		case part == "":
		case line == "":
			line = part
		case layout.Width(line+separator+part) <= w:
			line += separator + part
		}
	}
	return line
}

// flow fills lines of w cells with words, of which only one longer than a line is split.
func flow(words []string, w int) []string {
	var pieces []string
	for _, word := range words {
		pieces = append(pieces, strings.Split(ansi.HardwrapWc(word, max(w, 2), true), "\n")...)
	}
	return layout.Wrap(pieces, w)
}

// wrap breaks text, which must hold no styles, into lines of w cells.
func (s style) wrap(text string, w int) []string {
	lines := flow(strings.Fields(text), w)
	for i, line := range lines {
		lines[i] = s.on(line)
	}
	return lines
}

// box frames lines in w by h cells, which leaves w-4 by h-2 for them. The note
// goes to the right of the title if there is room.
func box(title, note string, lines []string, w, h int) []string {
	if h < 2 {
		return make([]string, max(h, 0))
	}
	title = " " + layout.Cut(title, w-6) + " "
	if note != "" {
		note = " " + note + " "
	}
	if layout.Width(title)+layout.Width(note) > w-4 {
		note = ""
	}
	out := []string{dim.on("╭─") + title + dim.on(layout.Repeat("─", w-4-layout.Width(title)-layout.Width(note))) + note + dim.on("─╮")}
	for i := range h - 2 {
		line := ""
		if i < len(lines) {
			line = lines[i]
		}
		out = append(out, dim.on("│")+" "+layout.Fit(line, w-4)+" "+dim.on("│"))
	}
	return append(out, dim.on("╰"+layout.Repeat("─", w-2)+"╯"))
}

// beside joins boxes of one height from left to right.
func beside(boxes ...[]string) []string {
	out := make([]string, len(boxes[0]))
	for _, b := range boxes {
		for i, line := range b {
			out[i] += line
		}
	}
	return out
}
