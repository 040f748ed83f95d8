package elffile

import (
	"debug/elf"
	"strconv"
	"strings"

	"jvmsight/internal/disasm"
)

// Byte offsets in the kernel's struct pt_regs.
const (
	noRegister = -1
	amd64PC    = 128
	arm64SP    = 248 // after x0 to x30
	arm64PC    = 256
)

// amd64Registers is in the order that instructions number them.
var amd64Registers = [16]struct {
	names  [4]string // of the low 1, 2, 4 and 8 bytes
	offset int16
}{
	{[4]string{"al", "ax", "eax", "rax"}, 80},
	{[4]string{"cl", "cx", "ecx", "rcx"}, 88},
	{[4]string{"dl", "dx", "edx", "rdx"}, 96},
	{[4]string{"bl", "bx", "ebx", "rbx"}, 40},
	{[4]string{"spl", "sp", "esp", "rsp"}, 152},
	{[4]string{"bpl", "bp", "ebp", "rbp"}, 32},
	{[4]string{"sil", "si", "esi", "rsi"}, 104},
	{[4]string{"dil", "di", "edi", "rdi"}, 112},
	{[4]string{"r8b", "r8w", "r8d", "r8"}, 72},
	{[4]string{"r9b", "r9w", "r9d", "r9"}, 64},
	{[4]string{"r10b", "r10w", "r10d", "r10"}, 56},
	{[4]string{"r11b", "r11w", "r11d", "r11"}, 48},
	{[4]string{"r12b", "r12w", "r12d", "r12"}, 24},
	{[4]string{"r13b", "r13w", "r13d", "r13"}, 16},
	{[4]string{"r14b", "r14w", "r14d", "r14"}, 8},
	{[4]string{"r15b", "r15w", "r15d", "r15"}, 0},
}

// Argument returns where the nth integer argument, from 0, is at a function's
// entry on this architecture. A C++ method's first is this. Arguments past the
// sixth (arm64: eighth) are on the stack, and so not valid at a [File.CheapSite].
func Argument(n int) Operand { return argument(nativeMachine(), n) }

func argument(machine elf.Machine, n int) Operand {
	const arm64Arguments, amd64SP = 8, 4
	switch {
	case machine == elf.EM_AARCH64 && n < arm64Arguments:
		return inRegister(int16(8*n), 8)
	case machine == elf.EM_AARCH64:
		return inMemory(arm64SP, int64(8*(n-arm64Arguments)))
	case n < len(disasm.AMD64Arguments):
		return inRegister(amd64Registers[disasm.AMD64Arguments[n]].offset, 8)
	}
	return inMemory(amd64Registers[amd64SP].offset, int64(8*(n-len(disasm.AMD64Arguments)+1))) // past the return address
}

// Result returns where a function leaves an integer result on this architecture: rax or x0.
func Result() Operand {
	if nativeMachine() == elf.EM_AARCH64 {
		return inRegister(0, 8)
	}
	return inRegister(amd64Registers[0].offset, 8)
}

// PC returns the program counter on this architecture. In a uprobe it is the
// run-time address of the site.
func PC() Operand {
	if nativeMachine() == elf.EM_AARCH64 {
		return inRegister(arm64PC, 8)
	}
	return inRegister(amd64PC, 8)
}

// amd64Register returns the offset and width of a register such as "%eax".
// The width is 0 if there is none.
func amd64Register(text string) (offset int16, width uint8) {
	if name, ok := strings.CutPrefix(text, "%"); ok {
		for _, r := range &amd64Registers {
			for i, candidate := range r.names {
				if candidate == name {
					return r.offset, 1 << i
				}
			}
		}
	}
	return noRegister, 0
}

// arm64Register is amd64Register for a name such as "x3".
func arm64Register(name string) (offset int16, width uint8) {
	if name == "sp" {
		return arm64SP, 8
	}
	if name != "" {
		switch n, err := strconv.ParseUint(name[1:], 10, 8); {
		case err != nil || n > 30:
		case name[0] == 'x':
			return int16(8 * n), 8
		case name[0] == 'w':
			return int16(8 * n), 4
		}
	}
	return noRegister, 0
}
