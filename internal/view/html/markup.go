package html

import (
	"html"
	"strings"
	"unicode/utf8"

	"jvmsight/internal/javatext"
	"jvmsight/internal/units"
)

// Names and sentences are cut at these many bytes.
const (
	maxName     = 160
	maxSentence = 1000
)

// markup is HTML. Anything from a recording becomes markup through text or as
// an attribute, which escape it. html/template would do the same, but its use of
// reflection stops the linker from dropping unused methods anywhere in the binary.
type markup string

// attrs lists attribute names and values in turn.
type attrs []string

func text(s string) markup { return markup(html.EscapeString(clip(units.Text(s), maxSentence))) }

// lines gives each text that is not empty on a line of its own, where white space is kept.
func lines(texts ...string) markup {
	var escaped []string
	for _, s := range texts {
		if s != "" {
			escaped = append(escaped, string(text(s)))
		}
	}
	return markup(strings.Join(escaped, "\n"))
}

func name(s string) markup { return text(clipMiddle(units.Text(s), maxName)) }

func el(tag string, a attrs, children ...markup) markup {
	var b strings.Builder
	b.WriteString("<" + tag)
	for i := 0; i+1 < len(a); i += 2 {
		if a[i+1] != "" {
			b.WriteString(" " + a[i] + `="` + html.EscapeString(a[i+1]) + `"`)
		}
	}
	b.WriteString(">")
	for _, child := range children {
		b.WriteString(string(child))
	}
	b.WriteString("</" + tag + ">")
	return markup(b.String())
}

func class(names string) attrs { return attrs{"class", names} }

func note(sentence string) markup { return el("p", class("note"), text(sentence)) }

// clip cuts s to about n bytes, between characters.
func clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	return javatext.Cut(s, n) + "…"
}

// clipMiddle cuts s to about n bytes and keeps its end, which is where names differ.
func clipMiddle(s string, n int) string {
	if len(s) <= n {
		return s
	}
	end := len(s) - n/2
	for end < len(s) && !utf8.RuneStart(s[end]) {
		end++
	}
	return javatext.Cut(s, n/2) + "…" + s[end:]
}
