// Package units spells figures and untrusted names for people, the same way in
// every view and finding.
package units

import (
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"jvmsight/internal/record"
)

// Unknown stands in a table for a figure that is not known.
const Unknown = "-"

// Duration gives d with about three digits, as in "840 µs" or "2.41 s".
func Duration(d time.Duration) string {
	switch {
	case d == 0:
		return "0"
	case d < 999500*time.Nanosecond:
		return digits(float64(d)/1e3) + " µs"
	case d < 999500*time.Microsecond:
		return digits(float64(d)/1e6) + " ms"
	case d < 10*time.Minute:
		return digits(d.Seconds()) + " s"
	case d < 3*time.Hour:
		return digits(d.Minutes()) + " min"
	}
	return digits(d.Hours()) + " h"
}

// Bytes gives n in binary units, as in "512 B" or "1.50 GiB".
func Bytes(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10) + " B"
	}
	v, unit := float64(n)/1024, 0
	for ; v >= 999.5; v /= 1024 {
		unit++
	}
	return digits(v) + " " + "KMGTPE"[unit:unit+1] + "iB"
}

// Resident gives the resident size of a process.
func Resident(m record.ProcessMemory) string { return Bytes(m.ResidentBytes) }

// PerSecond gives *n over d, or nil if either is not known.
func PerSecond(n *int64, d time.Duration) *int64 {
	if n == nil || d <= 0 {
		return nil
	}
	return new(int64(float64(*n) / d.Seconds()))
}

// Rate gives n bytes over d, as in "120 MiB/s".
func Rate(n int64, d time.Duration) string {
	return Maybe(PerSecond(&n, d), func(n int64) string { return Bytes(n) + "/s" })
}

// Percent gives a ratio as in "0.4%" or "80%".
func Percent(ratio float64) string {
	precision := 0
	if ratio > 0 && ratio < 0.0995 {
		precision = 1
	}
	return strconv.FormatFloat(ratio*100, 'f', precision, 64) + "%"
}

// Share is part over whole, and 0 if whole is not positive.
func Share[T ~int64 | ~int](part, whole T) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// Cores gives a number of CPUs, as in "0.2" or "16".
func Cores(n float64) string { return strconv.FormatFloat(n, 'g', 4, 64) }

// Count gives n with thousands separators.
func Count[T ~int64 | ~int](n T) string {
	s := strconv.FormatInt(int64(n), 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Plural gives a count with its noun, as in "1 pause" or "1,200 pauses".
func Plural[T ~int64 | ~int](n T, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Maybe formats *p, or gives Unknown if p is nil.
func Maybe[T comparable](p *T, format func(T) string) string {
	if p == nil {
		return Unknown
	}
	return format(*p)
}

// Phrase puts *p between two texts, or gives "" if p is nil.
func Phrase[T comparable](before string, p *T, format func(T) string, after string) string {
	if p == nil {
		return ""
	}
	return before + format(*p) + after
}

// Prefixed puts prefix before s, unless s is empty.
func Prefixed(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}

// Text makes a string from the target safe to print on a terminal: control
// characters, direction overrides and invalid bytes become Go escapes.
func Text(s string) string {
	if !strings.ContainsFunc(s, unsafeRune) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if unsafeRune(r) {
			quoted := strconv.Quote(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteRune(r)
		}
		s = s[size:]
	}
	return b.String()
}

func unsafeRune(r rune) bool {
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Thread gives a thread's name for display: escaped, with "…" if the kernel cut
// it, and its tid if it has none.
func Thread(t record.ThreadRef) string {
	switch {
	case t.Name == "" && t.TID < 0:
		return "virtual thread #" + strconv.Itoa(-t.TID)
	case t.Name == "":
		return "thread " + strconv.Itoa(t.TID)
	case t.NameCut:
		return Text(t.Name) + "…"
	}
	return Text(t.Name)
}

// Late says who was last to reach safepoints, and where.
func Late(t record.LateThread) string {
	who := Thread(t.ThreadRef)
	if t.Others > 0 {
		who += " and " + Plural(t.Others, "other thread")
	}
	return who + Prefixed(" in ", Text(t.Method))
}

func digits(v float64) string {
	precision := 0
	switch {
	case v < 9.995:
		precision = 2
	case v < 99.95:
		precision = 1
	}
	return strconv.FormatFloat(v, 'f', precision, 64)
}
