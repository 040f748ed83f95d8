package text

import (
	"regexp"
	"strings"

	"github.com/mattn/go-runewidth"
)

// The smallest screen that a summary is made to fit. One row is left for the
// shell's prompt.
const (
	screenWidth = 80
	screenRows  = 23
)

// cells measures text in terminal cells, whatever the locale.
var cells = &runewidth.Condition{StrictEmojiNeutral: true}

// column describes one column of a table.
type column struct {
	title string
	width int
	left  bool
}

// row aligns values under columns. A value that is too wide shifts the rest.
func row(columns []column, values ...string) string {
	padded := make([]string, len(values))
	for i, value := range values {
		if c := columns[i]; c.left {
			padded[i] = cells.FillRight(value, c.width)
		} else {
			padded[i] = cells.FillLeft(value, c.width)
		}
	}
	return strings.TrimRight(strings.Join(padded, " "), " ")
}

func titles(columns []column) string {
	values := make([]string, len(columns))
	for i, c := range columns {
		values[i] = c.title
	}
	return row(columns, values...)
}

// fitted lays out a title line and rows in columns as wide as their contents.
func fitted(columns []column, rows [][]string) []string {
	for i := range columns {
		c := &columns[i]
		c.width = len(c.title)
		for _, values := range rows {
			c.width = max(c.width, cells.StringWidth(values[i]))
		}
		if c.left || i > 0 && !columns[i-1].left {
			c.width++
		}
	}
	lines := []string{titles(columns)}
	for _, values := range rows {
		lines = append(lines, row(columns, values...))
	}
	return lines
}

// shorten cuts the middle out of s if it is wider than width: like-named
// threads differ at their ends.
func shorten(s string, width int) string {
	over := cells.StringWidth(s) - width
	if over <= 0 {
		return s
	}
	head := cells.Truncate(s, (width-1)/2, "")
	return head + "…" + cells.TruncateLeft(s[len(head):], over+1, "")
}

// figure matches a number and its unit, which wrap keeps on one row.
var figure = regexp.MustCompile(`(\d) (µs|ms|s|min|h|[KMGT]iB|B)\b`)

// wrap breaks text at spaces into rows of at most width, the first after label
// and the others indented as far. A width of 0 gives one row.
func wrap(label, text string, width int) []string {
	if width == 0 {
		return []string{label + text}
	}
	indent := strings.Repeat(" ", cells.StringWidth(label))
	room := max(width-len(indent), 20)
	var rows []string
	line, used := "", 0
	for word := range strings.SplitSeq(figure.ReplaceAllString(text, "$1\x00$2"), " ") {
		word = strings.ReplaceAll(word, "\x00", " ")
		size := cells.StringWidth(word)
		if used > 0 && used+1+size > room {
			rows, label, line, used = append(rows, label+line), indent, "", 0
		}
		if used > 0 {
			line, used = line+" ", used+1
		}
		line, used = line+word, used+size
	}
	return append(rows, label+line)
}

// height counts the screen rows that lines take.
func height(lines []string) (rows int) {
	for _, line := range lines {
		rows += max(1, (cells.StringWidth(line)+screenWidth-1)/screenWidth)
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
