package elffile

import (
	"debug/elf"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"
)

func TestOperands(t *testing.T) {
	const x86, arm = elf.EM_X86_64, elf.EM_AARCH64
	for _, c := range []struct {
		machine elf.Machine
		text    string
		want    Operand
	}{
		{x86, "-4@$-1", Operand{Constant, 4, true, -1, -1, 0, -1}},
		{x86, "8@$18446744073709551615", Operand{Constant, 8, false, -1, -1, 0, -1}},
		{x86, "8@%r15", Operand{Register, 8, false, 0, -1, 0, 0}},
		{x86, "-1@%sil", Operand{Register, 1, true, 104, -1, 0, 0}},
		{x86, "8@%eax", Operand{Register, 4, false, 80, -1, 0, 0}},
		{x86, "%rdi", Operand{Register, 8, false, 112, -1, 0, 0}},
		{x86, "2@(%rsp)", Operand{Indirect, 2, false, 152, -1, 0, 0}},
		{x86, "-4@-0x14(%rbp)", Operand{Indirect, 4, true, 32, -1, 0, -20}},
		{x86, "8@16(%rax,%rdx,8)", Operand{Indirect, 8, false, 80, 96, 8, 16}},
		{x86, "8@(%rax,%rdx)", Operand{Indirect, 8, false, 80, 96, 1, 0}},
		{x86, "8@8(,%rdx,4)", Operand{Indirect, 8, false, -1, 96, 4, 8}},
		{arm, "-4@-1", Operand{Constant, 4, true, -1, -1, 0, -1}},
		{arm, "8@xzr", Operand{Constant, 8, false, -1, -1, 0, 0}},
		{arm, "1@x30", Operand{Register, 1, false, 240, -1, 0, 0}},
		{arm, "8@[x1]", Operand{Indirect, 8, false, 8, -1, 0, 0}},
		{arm, "4@[sp, #-16]", Operand{Indirect, 4, false, 248, -1, 0, -16}},
		{arm, "8@[x1, x2, lsl 3]", Operand{Indirect, 8, false, 8, 16, 8, 0}},
	} {
		got, err := parseOperands(c.machine, c.text+"  "+c.text)
		if err != nil || !slices.Equal(got, []Operand{c.want, c.want}) {
			t.Errorf("%s: got %v, %v; want %v twice", c.text, got, err, c.want)
		}
	}
}

func TestUnsupportedOperands(t *testing.T) {
	for machine, texts := range map[elf.Machine][]string{
		elf.EM_X86_64: {
			"8@", "3@%rax", "8f@%xmm0", "1@%ah", "8@x(%rip)", "8@8(%rip)", "8@%fs:8", "8@(%eax)", "8@(%rax", "8@()",
			"8@(%rax,%rbx,3)", "8@(%eax,%rbx)", "8@$name", "8@x0", strings.Repeat("8@%rax ", maxOperands+1),
		},
		elf.EM_AARCH64: {"8@", "8@x31", "8@[w0]", "8@[x0", "8@[x0, w1, sxtw]", "8@[x0, x1, lsl 4]", "8@[x0, :lo12:flag]", "8@%rax"},
	} {
		for _, text := range texts {
			if got, err := parseOperands(machine, text); err == nil {
				t.Errorf("%v %q: got %v", machine, text, got)
			}
		}
	}
}

// syscall.PtraceRegs is generated from the kernel's headers, and laid out as pt_regs.
func TestRegisterOffsetsAreTheKernels(t *testing.T) {
	offset := func(name string) int16 {
		field, ok := reflect.TypeFor[syscall.PtraceRegs]().FieldByName(strings.ToUpper(name[:1]) + name[1:])
		if !ok {
			t.Fatalf("no register %s", name)
		}
		return int16(field.Offset)
	}
	want := map[string]int16{"sp": arm64SP, "pc": PC().Reg, "regs": Argument(0).Reg}
	if nativeMachine() == elf.EM_X86_64 {
		want = map[string]int16{"rip": PC().Reg}
		for _, r := range amd64Registers {
			want[r.names[3]] = r.offset
		}
	}
	for name, got := range want {
		if got != offset(name) {
			t.Errorf("%s is at %d, want %d", name, got, offset(name))
		}
	}
}

func TestArguments(t *testing.T) {
	for machine, list := range map[elf.Machine]string{
		elf.EM_X86_64:  "%rdi %rsi %rdx %rcx %r8 %r9 8(%rsp) 16(%rsp)",
		elf.EM_AARCH64: "x0 x1 x2 x3 x4 x5 x6 x7 [sp] [sp, 8]",
	} {
		want, err := parseOperands(machine, list)
		if err != nil {
			t.Fatal(err)
		}
		for n := range want {
			if got := argument(machine, n); got != want[n] {
				t.Errorf("%v argument %d = %v, want %v", machine, n, got, want[n])
			}
		}
	}
}

func TestPropertyPrintedAddressesParse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width, register := rapid.SampledFrom([]uint8{1, 2, 4, 8}), rapid.IntRange(0, 15)
		size, scale := width.Draw(t, "size"), width.Draw(t, "scale")
		base, index, offset := register.Draw(t, "base"), register.Draw(t, "index"), rapid.Int64().Draw(t, "offset")
		check := func(machine elf.Machine, text string, want Operand) {
			if got, err := parseOperands(machine, text); err != nil || !slices.Equal(got, []Operand{want}) {
				t.Fatalf("%s: got %v, %v; want %v", text, got, err, want)
			}
		}
		b, i := amd64Registers[base], amd64Registers[index]
		check(elf.EM_X86_64, fmt.Sprintf("-%d@%d(%%%s,%%%s,%d)", size, offset, b.names[3], i.names[3], scale),
			Operand{Indirect, size, true, b.offset, i.offset, scale, offset})
		check(elf.EM_AARCH64, fmt.Sprintf("%d@[x%d, %d]", size, base, offset),
			Operand{Indirect, size, false, int16(8 * base), -1, 0, offset})
	})
}

// Whatever parses must be safe to hand to a BPF program.
func FuzzOperands(f *testing.F) {
	f.Add("8@%rdi -4@$1 2@-8(%rbp,%rax,2)", false)
	f.Add("8@x0 -4@1 2@[sp, 8] 8@[x0, x1, lsl 3]", true)
	f.Fuzz(func(t *testing.T, text string, arm bool) {
		machine, limit := elf.EM_X86_64, int16(152)
		if arm {
			machine, limit = elf.EM_AARCH64, arm64SP
		}
		register := func(r int16) bool { return r == noRegister || r >= 0 && r <= limit && r%8 == 0 }
		width := func(n uint8) bool { return n == 1 || n == 2 || n == 4 || n == 8 }
		operands, _ := parseOperands(machine, text)
		for _, op := range operands {
			if !width(op.Size) || !register(op.Reg) || !register(op.Index) ||
				width(op.Scale) != (op.Index != noRegister) || op.Kind == Register && op.Reg == noRegister {
				t.Errorf("%q gave %+v", text, op)
			}
		}
	})
}
