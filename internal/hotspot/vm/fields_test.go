package vm

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func appendStreamNumber(b []byte, n uint32) []byte {
	for i := 0; n >= 191 && i < 4; i++ {
		n -= 191
		b, n = append(b, byte(192+n%64)), n/64
	}
	return append(b, byte(n+1))
}

func TestFieldStreamRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(0, 20).Draw(t, "count")
		b := appendStreamNumber(appendStreamNumber(nil, uint32(count)), 0)
		var want []JavaField
		for range count {
			name, offset, access := rapid.Uint32().Draw(t, "name"), rapid.Uint32().Draw(t, "offset"), rapid.Uint32Max(0xffff).Draw(t, "access")
			tail := rapid.SampledFrom([][]uint32{{0}, {8}, {1, 7}, {4, 300}, {21, 1, 2, 3}}).Draw(t, "flags and options")
			for _, n := range append([]uint32{name, 9, offset, access}, tail...) {
				b = appendStreamNumber(b, n)
			}
			want = append(want, JavaField{name, offset, access&accStatic != 0})
		}
		if got := parseFieldStream(b); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func FuzzFields(f *testing.F) {
	f.Add([]byte{2, 1, 5, 6, 13, 9, 1})
	f.Add([]byte{255, 255, 255, 255, 255, 1})
	f.Fuzz(func(t *testing.T, b []byte) {
		if len(parseFieldStream(b)) > len(b)/5 || len(parseFieldArray(b)) != len(b)/fieldArrayEntry {
			t.Error("more fields than the bytes could describe")
		}
	})
}
