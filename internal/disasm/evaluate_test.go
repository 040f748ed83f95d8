package disasm

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const ret = 0xd65f03c0 // on arm64

func TestEvaluate(t *testing.T) {
	for name, c := range map[string]struct {
		code    program
		results map[uint64]uint64
	}{
		"constant in a frame": {amd64("f30f1efa 55 b802000000 4889e5 5d c3"), map[uint64]uint64{0: 2}},
		"zero":                {amd64("31c0 c3"), map[uint64]uint64{5: 0}},
		"earlier address":     {amd64("488d05f0ffffff c3"), map[uint64]uint64{0: codeAddr - 9}},
		"partial write":       {amd64("b878563412 b0ff c3"), map[uint64]uint64{0: 0x123456ff}},
		"signed cmov":         {amd64("b805000000 39c7 0f4cc7 c3"), map[uint64]uint64{9: 5, 2: 2, 0xffffffff: 0xffffffff}},
		"jump table": {amd64(`
			83ff01 7718 488d1518000000 486304ba 4801d0 3effe0 90
			b80a000000 c3  b863000000 c3  90  f3ffffff f9ffffff`), map[uint64]uint64{0: 10, 1: 99, 2: 99, 1 << 31: 99}},

		// bti c; paciasp; stp; mov x29,sp; mov w0,#23; ldp; autiasp
		"arm64 frame": {arm64(0xd503245f, 0xd503233f, 0xa9bf7bfd, 0x910003fd, 0x528002e0, 0xa8c17bfd, 0xd50323bf, ret), map[uint64]uint64{0: 23}},
		"arm64 movk":  {arm64(0x528acf00, 0x72a24680, ret), map[uint64]uint64{0: 0x12345678}},
		"arm64 movn":  {arm64(0x12800020, ret), map[uint64]uint64{0: 0xfffffffe}},
		"arm64 orr":   {arm64(0xb200f3e0, ret), map[uint64]uint64{0: 0x5555555555555555}},
		"arm64 and":   {arm64(0x121c0c00, ret), map[uint64]uint64{0x1234: 0x30}},
		"arm64 adrp":  {arm64(0xd503201f, 0xb0000000, 0x91004000, ret), map[uint64]uint64{0: codeAddr + 0x1010}},
		"arm64 ldrsw": {arm64(0x10000061, 0xb9800020, ret, 0xfffffffe), map[uint64]uint64{0: 1<<64 - 2}},
		"arm64 cbz":   {arm64(0x34000060, 0x37080040, 0x528000e0, ret), map[uint64]uint64{0: 0, 2: 2, 1: 7}},
		"arm64 csel":  {arm64(0x51001401, 0x7100003f, 0x1a9fc020, ret), map[uint64]uint64{8: 3, 5: 0, 1: 0}},
		"arm64 jump table": {arm64(
			0x7100081f, 0x54000148, 0x10000161, 0x38604821, 0x10000062, 0x8b218841, 0xd61f0020,
			0x52800140, ret, 0x52800280, ret, 0x52800c60, ret, 0x00020002), map[uint64]uint64{0: 20, 1: 10, 2: 20, 3: 99}},
	} {
		for arg, want := range c.results {
			if got, err := c.code.evaluate(arg); err != nil || got != want {
				t.Errorf("%s(%d) = %#x, %v; want %#x", name, arg, got, err, want)
			}
		}
	}
}

func TestEvaluateNeverGuesses(t *testing.T) {
	for name, c := range map[string]struct {
		code program
		want string
	}{
		"loop":            {amd64("ebfe"), "no result after"},
		"no result":       {amd64("c3"), "not known"},
		"second argument": {amd64("89f0 c3"), "not known"},
		"stack":           {amd64("31c0 58 c3"), "not known"},
		"thread-local":    {amd64("64488b042528000000 c3"), "not known"},
		"stale flags":     {amd64("31c0 83c001 7400 c3"), "not known"},
		"store":           {amd64("31c0 8907 c3"), "not a constant"},
		"call":            {amd64("31c0 e800000000 c3"), "unsupported instruction CALL"},
		"cut short":       {amd64("b80200"), "unknown instruction"},
		"off the end":     {amd64("31c0"), "not code"},
		"arm64 loop":      {arm64(0x14000000), "no result after"},
		"arm64 call":      {arm64(0x94000001, ret), "unsupported instruction"},
		"arm64 stack":     {arm64(0x910003e0, ret), "not known"},
	} {
		if got, err := c.code.evaluate(0); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s = %#x, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestPropertyBranchesAgreeWithGo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := rapid.Uint32Range(0, 127).Draw(t, "b")
		a := rapid.OneOf(rapid.Just(b), rapid.Uint32(), rapid.Uint32Min(1<<31)).Draw(t, "a")
		for _, c := range []struct {
			x86 byte
			arm uint32
			met bool
		}{
			{0x74, 0, a == b}, {0x72, 3, a < b}, {0x76, 9, a <= b}, {0x7c, 11, int32(a) < int32(b)}, {0x7e, 13, int32(a) <= int32(b)},
		} {
			for negate, want := range []bool{c.met, !c.met} { // on both, the low bit negates
				x86 := program{code: []byte{0xb8, 1, 0, 0, 0, 0x83, 0xff, byte(b), c.x86 ^ byte(negate), 2, 0x31, 0xc0, 0xc3}}
				arm := arm64(0x7100001f|b<<10, 0x52800020, 0x54000040|c.arm^uint32(negate), 0x52800000, ret)
				for _, s := range []program{x86, arm} {
					if got, err := s.evaluate(7<<32 | uint64(a)); err != nil || (got == 1) != want {
						t.Fatalf("% x: got %d, %v; want %v", s.code, got, err, want)
					}
				}
			}
		}
	})
}
