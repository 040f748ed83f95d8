package javatext

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// encode follows section 4.4.7 of the JVM specification.
func encode(s string) (b []byte) {
	for _, c := range utf16.Encode([]rune(s)) {
		switch {
		case c > 0 && c < 0x80:
			b = append(b, byte(c))
		case c < 0x800:
			b = append(b, 0xc0|byte(c>>6), 0x80|byte(c&0x3f))
		default:
			b = append(b, 0xe0|byte(c>>12), 0x80|byte(c>>6&0x3f), 0x80|byte(c&0x3f))
		}
	}
	return b
}

func TestModifiedGivesAPrefixWhereverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.String().Draw(t, "text")
		b := encode(s)
		if got := Modified(b); got != s {
			t.Fatalf("got %q", got)
		}
		if got := Modified(b[:rapid.IntRange(0, len(b)).Draw(t, "cut")]); !strings.HasPrefix(s, got) {
			t.Fatalf("cut short, got %q", got)
		}
	})
}

func TestStringEncodings(t *testing.T) {
	var wide []byte
	for _, c := range utf16.Encode([]rune("订单-🚀")) {
		wide = binary.LittleEndian.AppendUint16(wide, c)
	}
	for got, want := range map[string]string{UTF16(wide): "订单-🚀", Latin1([]byte("caf\xe9")): "café", Cut("订单", 5): "订"} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzModified(f *testing.F) {
	f.Add(encode("a\x00é🚀"))
	f.Fuzz(func(t *testing.T, b []byte) {
		if s := Modified(b); !utf8.ValidString(s) {
			t.Errorf("%q is not UTF-8", s)
		}
	})
}
