package text

import (
	"regexp"
	"strings"

	"jvmsight/internal/view/layout"

	"github.com/charmbracelet/x/ansi"
)

// The smallest screen that a summary is made to fit. One row is left for the
// shell's prompt.
const (
	screenWidth = 80
	screenRows  = 23
)

// shorten cuts the middle out of s if it is wider than width: like-named
// threads differ at their ends.
func shorten(s string, width int) string {
	over := layout.Width(s) - width
	if over <= 0 {
		return s
	}
	head := ansi.TruncateWc(s, (width-1)/2, "")
	tail := ansi.TruncateLeftWc(s[len(head):], over+1, "")
	if layout.Width(head+tail) >= width { // the cut fell inside a wide character
		wide, _ := ansi.FirstGraphemeCluster(tail, ansi.WcWidth)
		tail = layout.Right("", width-1-layout.Width(head)).Pad(tail[len(wide):])
	}
	return head + "…" + tail
}

// figure matches a number and its unit, which wrap keeps on one row.
var figure = regexp.MustCompile(`(\d) (µs|ms|s|min|h|[KMGT]iB|B)\b`)

// wrap breaks text at spaces into rows of at most width, the first after label
// and the others indented as far. A width of 0 gives one row.
func wrap(label, text string, width int) []string {
	if width == 0 {
		return []string{label + text}
	}
	words := strings.Split(figure.ReplaceAllString(text, "$1\x00$2"), " ")
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, "\x00", " ")
	}
	return layout.Hang(label, words, width)
}

// height counts the screen rows that lines take.
func height(lines []string) (rows int) {
	for _, line := range lines {
		rows += max(1, (layout.Width(line)+screenWidth-1)/screenWidth)
	}
	return rows
}

// phrases collects the parts of a line, leaving out those that are not known.
type phrases []string

func (p *phrases) add(parts ...string) {
	for _, part := range parts {
		if part == "" {
			return
		}
	}
	*p = append(*p, strings.Join(parts, " "))
}

func (p phrases) String() string { return strings.Join(p, ", ") }

// known formats *p, or gives "" if p is nil.
func known[T comparable](p *T, format func(T) string) string {
	if p == nil {
		return ""
	}
	return format(*p)
}
