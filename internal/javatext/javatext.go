// Package javatext decodes the encodings in which a JVM holds text. Results are
// always valid UTF-8.
package javatext

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Modified decodes modified UTF-8, in which NUL takes two bytes and a character
// beyond the basic plane is two surrogates of three. It accepts standard UTF-8
// too, and drops a character that was cut off at the end.
func Modified(b []byte) string {
	if utf8.Valid(b) {
		return string(b)
	}
	var out strings.Builder
	for len(b) > 0 {
		r, size := utf8.DecodeRune(b)
		switch {
		case len(b) >= 2 && b[0] == 0xc0 && b[1] == 0x80:
			r, size = 0, 2
		case len(b) >= 6 && isSurrogate(b) && isSurrogate(b[3:]):
			r, size = utf16.DecodeRune(surrogate(b), surrogate(b[3:])), 6
		case !utf8.FullRune(b) || len(b) < 6 && isSurrogate(b) || len(b) == 1 && b[0] == 0xc0:
			return out.String()
		}
		out.WriteRune(r)
		b = b[size:]
	}
	return out.String()
}

func isSurrogate(b []byte) bool { return len(b) >= 2 && b[0] == 0xed && b[1]&0xe0 == 0xa0 }

func surrogate(b []byte) rune { return 0xd000 | rune(b[1]&0x3f)<<6 | rune(b[2]&0x3f) }

// Latin1 decodes a compact string.
func Latin1(b []byte) string {
	runes := make([]rune, len(b))
	for i, c := range b {
		runes[i] = rune(c)
	}
	return string(runes)
}

// UTF16 decodes the little-endian characters of a string.
func UTF16(b []byte) string {
	chars := make([]uint16, len(b)/2)
	for i := range chars {
		chars[i] = binary.LittleEndian.Uint16(b[2*i:])
	}
	return string(utf16.Decode(chars))
}

// Cut shortens s to at most limit bytes, between characters.
func Cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for limit > 0 && !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit]
}
