package native

import (
	"encoding/binary"
	"testing"
	"time"

	"jvmsight/internal/elffile"
	"jvmsight/internal/record"
)

// TestArm64 walks a leaf without a frame, a function without a table and one whose saved
// registers are at the bottom of its frame. Return addresses are signed.
func TestArm64(t *testing.T) {
	const leaf, bare, framed, first, base, signature = 0x100, 0x200, 0x300, 0x400, 0x7000, 0x3b << 48
	saved := func(offset int32) elffile.Value {
		return elffile.Value{Base: elffile.BaseCFA, Load: true, Offset: offset}
	}
	ruled := func(rule elffile.Rule) site { return site{frame: &record.Frame{}, rule: rule, hasRule: true} }
	frameless := ruled(elffile.Rule{CFA: elffile.Value{Base: elffile.BaseSP}, PC: elffile.Value{Base: elffile.BaseLR}, FP: elffile.Value{Base: elffile.BaseFP}})
	p := &Process{arm64: true, space: addressSpace{now: time.Now, closed: true, addressMask: 1<<48 - 1}, sites: map[siteKey]site{
		leaf<<1 | 1: frameless,
		leaf << 1:   frameless,
		bare << 1:   {frame: &record.Frame{}},
		framed << 1: ruled(elffile.Rule{CFA: elffile.Value{Base: elffile.BaseSP, Offset: 32}, PC: saved(-24), FP: saved(-32)}),
		first << 1:  ruled(elffile.Rule{PC: elffile.Value{Base: elffile.BaseNone}}),
	}}
	raw, err := binary.Append(nil, binary.LittleEndian, []uint64{base + 48, framed | signature, 1, 2, 3, 4, base + 80, first | signature, 5, 6})
	must(t, err)
	stack := Stack{Base: base, Bytes: raw}
	regs := Registers{PC: leaf, SP: base, FP: base, LR: bare | signature}
	for i, want := range []struct {
		caller Registers
		result Result
	}{
		{Registers{PC: bare, SP: base, FP: base}, Caller},
		{Registers{PC: framed, SP: base + 16, FP: base + 48}, Guessed},
		{Registers{PC: first, SP: base + 80, FP: base + 80}, Caller},
		{Registers{}, Root},
	} {
		_, caller, result := p.Step(regs, i == 0, stack)
		if caller != want.caller || result != want.result {
			t.Fatalf("step %d gave %x, %d", i, caller, result)
		}
		regs = caller
	}
	if _, _, result := p.Step(Registers{PC: leaf, SP: base, LR: bare}, false, stack); result != Failed {
		t.Errorf("below the top, the link register gave %d", result)
	}
}
