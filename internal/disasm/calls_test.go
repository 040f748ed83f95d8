package disasm

import (
	"slices"
	"testing"
)

func TestCalls(t *testing.T) {
	for name, c := range map[string]struct {
		code program
		want []Call
	}{
		"a call, and a tail call": {amd64("55 e810000000 5d e9f0ffffff"), []Call{{codeAddr + 1, codeAddr + 0x16, codeAddr + 6}, {codeAddr + 7, codeAddr - 4, 0}}},
		"a call with a prefix":    {amd64("67e800010000 c3"), []Call{{codeAddr, codeAddr + 0x106, codeAddr + 6}}},
		"a call's bytes in a mov": {amd64("48b8 e800000000000000 c3"), nil},
		"indirect, conditional":   {amd64("ffd0 0f8410000000 c3"), nil},
		"then an unknown byte":    {amd64("e810000000 06"), nil},
		"arm64 bl, b.eq and b":    {arm64(0x94000004, 0x54000040, 0x17fffffd), []Call{{codeAddr, codeAddr + 16, codeAddr + 4}, {codeAddr + 8, codeAddr - 4, 0}}},
	} {
		find := CallsAMD64
		if c.code.arm {
			find = CallsARM64
		}
		if got := find(c.code, codeAddr, uint64(len(c.code.code))); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %x, want %x", name, got, c.want)
		}
	}
}

func FuzzCalls(f *testing.F) {
	f.Add(amd64("55 e810000000 5d e9f0ffffff").code)
	f.Fuzz(func(t *testing.T, code []byte) {
		p, size := program{code: code}, uint64(len(code))
		for _, call := range slices.Concat(CallsAMD64(p, codeAddr, size), CallsARM64(p, codeAddr, size)) {
			if call.At-codeAddr >= size || call.Return > codeAddr+size {
				t.Errorf("%x is outside the function", call)
			}
		}
	})
}
