package vm_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"jvmsight/internal/hotspot/vm"
)

func appendLines(b []byte, lines vm.Lines, excluded uint32) []byte {
	var at vm.LineStart
	for _, start := range lines {
		bytecodes, down := int32(start.BCI)-int32(at.BCI), int32(start.Line)-int32(at.Line)
		step := bytecodes<<3 | down
		if bytecodes&^31 == 0 && down&^7 == 0 && step != 0 && step != 0xff {
			b = append(b, byte(step))
		} else {
			b = append(b, 0xff)
			for _, n := range []int32{bytecodes, down} {
				b = appendUnsigned5(b, uint32(n<<1^n>>31), excluded)
			}
		}
		at = start
	}
	return append(b, 0)
}

func TestLinesReadAsWritten(t *testing.T) {
	start := rapid.Custom(func(t *rapid.T) vm.LineStart {
		return vm.LineStart{BCI: rapid.Uint16().Draw(t, "bci"), Line: rapid.Uint16().Draw(t, "line")}
	})
	rapid.Check(t, func(t *rapid.T) {
		want := vm.Lines(rapid.SliceOfDistinct(start, func(s vm.LineStart) uint16 { return s.BCI }).Draw(t, "lines"))
		excluded := rapid.Uint32Range(0, 1).Draw(t, "excluded")
		got := vm.ParseLines(vm.Unsigned5{Rest: append(appendLines(nil, want, excluded), 9), Excluded: excluded})
		if !slices.Equal(got, want) {
			t.Fatalf("got %v", got)
		}
		for _, s := range want {
			followed := slices.ContainsFunc(want, func(next vm.LineStart) bool { return next.BCI == s.BCI+1 })
			if got.At(int(s.BCI)) != int(s.Line) || !followed && got.At(int(s.BCI)+1) != int(s.Line) {
				t.Fatalf("the line at %v is wrong", s)
			}
		}
	})
}

func FuzzLines(f *testing.F) {
	f.Add(appendLines(nil, vm.Lines{{BCI: 0, Line: 300}, {BCI: 4, Line: 301}}, 0))
	f.Fuzz(func(t *testing.T, table []byte) {
		lines := vm.ParseLines(vm.Unsigned5{Rest: table})
		if again := vm.ParseLines(vm.Unsigned5{Rest: appendLines(nil, lines, 0)}); len(lines) > len(table) || !slices.Equal(again, lines) {
			t.Errorf("%v was written and read as %v", lines, again)
		}
	})
}
