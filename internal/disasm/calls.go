package disasm

import (
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"
)

// maxCaller is the size in bytes of the largest function that is searched for calls.
const maxCaller = 64 << 10

// Call is a direct call, or a jump, which may be a tail call.
type Call struct {
	At, Target uint64
	// Return is where the callee returns to. It is 0 for a jump.
	Return uint64
}

// CallsAMD64 lists the calls in a function. It lists none if it cannot decode all of the function.
func CallsAMD64(p Program, entry, size uint64) (calls []Call) {
	if size > maxCaller {
		return nil
	}
	for pc := entry; pc-entry < size; {
		code, err := p.Code(pc)
		if err != nil {
			return nil
		}
		inst, err := decodeAMD64(code)
		next := pc + uint64(inst.Len)
		if err != nil || next-entry > size {
			return nil
		}
		rel, direct := inst.Args[0].(x86asm.Rel)
		switch {
		case direct && inst.Op == x86asm.CALL:
			calls = append(calls, Call{At: pc, Target: next + uint64(rel), Return: next})
		case direct && inst.Op == x86asm.JMP:
			calls = append(calls, Call{At: pc, Target: next + uint64(rel)})
		}
		pc = next
	}
	return calls
}

// CallsARM64 is CallsAMD64 for arm64, where B and BL end in a signed count of 26 bits of instructions.
func CallsARM64(p Program, entry, size uint64) (calls []Call) {
	const width, branch, branchAndLink = 4, 0b000101, 0b100101
	if size > maxCaller {
		return nil
	}
	for pc := entry; pc-entry+width <= size; pc += width {
		code, err := p.Code(pc)
		if err != nil || len(code) < width {
			return nil
		}
		inst := binary.LittleEndian.Uint32(code)
		target := pc + uint64(int32(inst<<6)>>6)*width
		switch inst >> 26 {
		case branchAndLink:
			calls = append(calls, Call{At: pc, Target: target, Return: pc + width})
		case branch:
			calls = append(calls, Call{At: pc, Target: target})
		}
	}
	return calls
}
