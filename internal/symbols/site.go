package symbols

import (
	"debug/elf"
	"io"
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

const (
	maxPrologue = 64   // bytes searched for a site
	maxWalk     = 8192 // instructions searched for a jump into the prologue
)

// CheapSite returns where to put a probe that is to fire once for each call of
// fn, with the first args arguments as they were passed.
//
// The kernel emulates a few instructions under a probe and single-steps the
// rest, at several times the cost. So on amd64 the site is the first emulated
// instruction (push, nop, call, jmp, jcc), provided that the entry leads there
// in a straight line, writing neither memory nor those arguments, and that
// nothing else leads there. On any doubt, and on arm64, it is the entry.
func (file *File) CheapSite(f io.ReaderAt, fn Symbol, args int) uint64 {
	if file.machine != elf.EM_X86_64 || !fn.Func || args < 0 || args > len(amd64Arguments) {
		return fn.Addr
	}
	code := &codeReader{file: file, f: f}
	site := firstEmulated(code, fn, amd64Arguments[:args])
	if site != fn.Addr && mayJumpInto(code, fn, site) {
		return fn.Addr
	}
	return site
}

// firstEmulated returns the entry if it finds nothing better.
func firstEmulated(r *codeReader, fn Symbol, arguments []int) uint64 {
	for pc := fn.Addr; pc-fn.Addr < maxPrologue; {
		code, err := r.at(pc)
		if err != nil {
			break
		}
		inst, err := decodeAMD64(code)
		if err != nil || !within(pc-fn.Addr, uint64(inst.Len), fn.Size) {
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
	return fn.Addr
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

// mayJumpInto reports whether a jump may land after fn's entry and not after
// site. It reads all of fn and the code that fn jumps to, since compilers move
// rare paths out of a function.
func mayJumpInto(r *codeReader, fn Symbol, site uint64) bool {
	seen := map[uint64]bool{}
	for queue := []uint64{fn.Addr}; len(queue) > 0; queue = queue[1:] {
		pc := queue[0]
		if seen[pc] {
			continue
		}
		seen[pc] = true
		code, err := r.at(pc)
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
			if fn.Addr < target && target <= site {
				return true
			}
			if inst.Op != x86asm.CALL {
				queue = append(queue, target)
			}
		}
		// Past fn's last instruction is another function, even after a call.
		if end := next - fn.Addr; end < fn.Size || end > fn.Size && fallsThrough(inst) {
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
