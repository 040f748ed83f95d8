package disasm

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

const (
	maxPrologue = 64   // bytes searched for a site
	maxWalk     = 8192 // instructions searched for a jump into the prologue
)

// CheapSiteAMD64 returns where to put a probe that is to fire once for each call
// of the function at entry, with the first args arguments as they were passed.
//
// The kernel emulates a few instructions under a probe and single-steps the
// rest, at several times the cost. So the site is the first emulated instruction
// (push, nop, call, jmp, jcc), provided that the entry leads there in a straight
// line, writing neither memory nor those arguments, and that nothing else leads
// there. On any doubt it is the entry.
func CheapSiteAMD64(p Program, entry, size uint64, args int) uint64 {
	if args < 0 || args > len(AMD64Arguments) {
		return entry
	}
	site := firstEmulated(p, entry, size, AMD64Arguments[:args])
	if site != entry && mayJumpInto(p, entry, size, site) {
		return entry
	}
	return site
}

// firstEmulated returns the entry if it finds nothing better.
func firstEmulated(p Program, entry, size uint64, arguments []int) uint64 {
	for pc := entry; pc-entry < maxPrologue; {
		code, err := p.Code(pc)
		if err != nil {
			break
		}
		inst, err := decodeAMD64(code)
		if err != nil || pc-entry+uint64(inst.Len) > size {
			break
		}
		if emulated(code[:inst.Len]) {
			return pc
		}
		if !harmless(inst, arguments) {
			break
		}
		pc += uint64(inst.Len)
	}
	return entry
}

// emulated follows branch_setup_xol_ops and push_setup_xol_ops in the kernel's
// arch/x86/kernel/uprobes.c, but takes no prefix except that of push r8 to r15.
func emulated(inst []byte) bool {
	switch op := inst[0]; op {
	case 0x90, 0xe8, 0xe9, 0xeb: // nop, call, jmp
		return true
	case 0x0f: // near jcc
		return len(inst) == 6 && inst[1]&0xf0 == 0x80
	case 0x41:
		return len(inst) == 2 && inst[1]&0xf8 == 0x50
	default: // push, short jcc
		return op&0xf8 == 0x50 || op&0xf0 == 0x70
	}
}

// harmless reports whether inst goes on to the next instruction, and writes only
// flags and a general register that is not one of arguments.
func harmless(inst x86asm.Inst, arguments []int) bool {
	switch inst.Op {
	case x86asm.NOP, x86asm.CMP, x86asm.TEST:
		return true
	case x86asm.MOV, x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD, x86asm.LEA,
		x86asm.ADD, x86asm.SUB, x86asm.AND, x86asm.OR, x86asm.XOR:
		r, _ := inst.Args[0].(x86asm.Reg)
		number, size := generalRegister(r)
		return size != 0 && !slices.Contains(arguments, number)
	}
	return false
}

// mayJumpInto reports whether a jump may land after entry and not after site.
// It reads the whole function and the code that it jumps to, since compilers
// move rare paths out of a function.
func mayJumpInto(p Program, entry, size, site uint64) bool {
	seen := map[uint64]bool{}
	for queue := []uint64{entry}; len(queue) > 0; queue = queue[1:] {
		pc := queue[0]
		if seen[pc] {
			continue
		}
		seen[pc] = true
		code, err := p.Code(pc)
		if err != nil || len(seen) > maxWalk {
			return true
		}
		inst, err := decodeAMD64(code)
		if err != nil || jumpsAnywhere(inst) {
			return true
		}
		next := pc + uint64(inst.Len)
		if rel, ok := inst.Args[0].(x86asm.Rel); ok {
			target := next + uint64(rel)
			if entry < target && target <= site {
				return true
			}
			if inst.Op != x86asm.CALL {
				queue = append(queue, target)
			}
		}
		// Past the last instruction is another function, even after a call.
		if end := next - entry; end < size || end > size && fallsThrough(inst) {
			queue = append(queue, next)
		}
	}
	return false
}

// jumpsAnywhere is true of a computed jump, except a tail call through the GOT.
func jumpsAnywhere(inst x86asm.Inst) bool {
	_, direct := inst.Args[0].(x86asm.Rel)
	mem, _ := inst.Args[0].(x86asm.Mem)
	return inst.Op == x86asm.JMP && !direct && mem.Base != x86asm.RIP
}

func fallsThrough(inst x86asm.Inst) bool {
	return inst.Op != x86asm.JMP && inst.Op != x86asm.RET && inst.Op != x86asm.UD2
}
