// Package layout arranges text for a terminal: it measures, cuts and wraps it,
// and aligns it in tables. Widths are in cells, and styles take none.
package layout

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Width returns how many cells s takes.
func Width(s string) int { return ansi.StringWidthWc(s) }

// Repeat is strings.Repeat, except that a negative count gives "".
func Repeat(s string, n int) string { return strings.Repeat(s, max(0, n)) }

// Cut shortens s to at most w cells, and marks the cut with an ellipsis.
func Cut(s string, w int) string {
	if w <= 0 {
		return ""
	}
	return ansi.TruncateWc(s, w, "…")
}

// Fit cuts or pads s to exactly w cells.
func Fit(s string, w int) string { return Left("", w).Pad(Cut(s, w)) }

// Wrap fills lines of w cells with words. A longer word gets a line of its own.
func Wrap(words []string, w int) []string {
	lines := []string{""}
	for _, word := range words {
		switch last := &lines[len(lines)-1]; {
		case *last == "":
			*last = word
		case Width(*last)+1+Width(word) <= w:
			*last += " " + word
		default:
			lines = append(lines, word)
		}
	}
	return lines
}

// Hang wraps words within w cells, the first line after label and the others
// indented as far. It leaves the words 20 cells, however long the label is.
func Hang(label string, words []string, w int) []string {
	lines := Wrap(words, max(w-Width(label), 20))
	for i := range lines {
		lines[i] = label + lines[i]
		label = Repeat(" ", Width(label))
	}
	return lines
}
