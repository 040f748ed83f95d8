package disasm

import (
	"strings"
	"testing"
)

func TestCheapSite(t *testing.T) {
	const flagTest = "488d0500000000 803800 " // lea rax,[rip]; cmp byte [rax],0
	for _, c := range []struct {
		name, body, after string
		args              int
		want              uint64
	}{
		{"push at the entry", "55 90 c3", "", 1, 0},
		{"after endbr64", "f30f1efa 4157 c3", "", 6, 4},
		{"short jcc", flagTest + "7400 c3", "", 6, 10},
		{"near jcc", flagTest + "0f8400000000 c3", "", 6, 10},
		{"call that never returns", "4883ec08 e800000000", "ffe0", 1, 4},
		{"spare argument overwritten", "31f6 90 c3", "", 1, 2},
		{"tail call through the GOT", "31c0 90 ff2500000000", "", 1, 2},
		{"cold part that returns", "31c0 7401 c3", "c3", 1, 2},
		{"loop to the entry", "31c0 74fc c3", "", 1, 2},

		{"argument overwritten", "31f6 90 c3", "", 2, 0},
		{"argument's low byte overwritten", "40b701 90 c3", "", 1, 0},
		{"argument's second byte overwritten", "b601 90 c3", "", 3, 0},
		{"arguments on the stack", "31c0 90 c3", "", 7, 0},
		{"store", "8907 90 c3", "", 0, 0},
		{"implicit write", "99 90 c3", "", 3, 0},
		{"return first", "31c0 c3 90", "", 0, 0},
		{"prefixed call", "31c0 67e800000000 c3", "", 0, 0},
		{"xchg r8d,eax", "31c0 4190 c3", "", 0, 0},
		{"site past the end", "31c0", "90 c3", 0, 0},
		{"site cut by the end", "31c0 e80000", "0000 c3", 0, 0},
		{"site too far", strings.Repeat("31c0", maxPrologue/2) + "90 c3", "", 0, 0},
		{"loop to the site", "31c0 74fe c3", "", 0, 0},
		{"loop before the site", "31c0 85ff 74fc c3", "", 0, 0},
		{"jump back after a return", "31c0 90 c3 ebfc", "", 0, 0},
		{"jump back from a cold part", "31c0 7401 c3", "90 ebfa", 0, 0},
		{"jump table", "31c0 90 ffe0", "", 0, 0},
		{"undecodable", "31c0 90 06 c3", "", 0, 0},
		{"too long to check", "31c0" + strings.Repeat("90", maxWalk) + "c3", "", 0, 0},
	} {
		size := uint64(len(amd64(c.body).code))
		if got := CheapSiteAMD64(amd64(c.body+c.after), codeAddr, size, c.args) - codeAddr; got != c.want {
			t.Errorf("%s: entry+%d, want entry+%d", c.name, got, c.want)
		}
	}
}

func FuzzCheapSite(f *testing.F) {
	f.Add(amd64("f30f1efa 488d0500000000 803800 7400 c3").code)
	f.Fuzz(func(t *testing.T, code []byte) {
		site := CheapSiteAMD64(program{code: code}, codeAddr, uint64(len(code)), 2) - codeAddr
		for len(code) > 0 && site > 0 {
			inst, err := decodeAMD64(code)
			if err != nil || uint64(inst.Len) > site {
				t.Fatalf("the site is inside % x", code)
			}
			code, site = code[inst.Len:], site-uint64(inst.Len)
		}
	})
}
