package disasm

import (
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"
)

// InRegister is the offset of what is not on the stack: the frame pointer while it is
// still, or again, the caller's, or on arm64 the return address in the link register.
const InRegister = -1 << 63

// Caller says where a function's caller has its stack pointer, and where its pc and frame
// pointer are kept, as offsets from the present stack pointer.
type Caller struct{ SP, PC, FP int64 }

// Frame is what is known of the function whose code is followed.
type Frame struct {
	// Size includes the return address.
	Size int64
	// Building says that the code starts in the prologue, and ends with it at the latest.
	Building bool
}

// built returns the caller of a frame that is whole once the stack pointer has moved.
func (f Frame) built(moved int64) Caller {
	if !f.Building {
		moved = max(moved, 0) // What is pushed for a call is no part of the frame.
	}
	sp := moved + f.Size
	return Caller{SP: sp, PC: sp - 8, FP: sp - 16}
}

// CallerAMD64 follows code in a straight line, to where it saves the frame pointer or returns.
// If it gets to neither, the frame is taken to be whole where it stops, and sure is false.
func CallerAMD64(code []byte, f Frame) (caller Caller, sure bool) {
	var sp int64
	fp := int64(InRegister)
	for len(code) > 0 {
		inst, err := decodeAMD64(code)
		if err != nil {
			break
		}
		code = code[inst.Len:]
		to, from := inst.Args[0], inst.Args[1]
		amount, immediate := from.(x86asm.Imm)
		slot, store := to.(x86asm.Mem)
		switch {
		case inst.Op == x86asm.RET:
			return Caller{SP: sp + 8, PC: sp, FP: fp}, true
		case f.Building && inst.Op == x86asm.PUSH && to == x86asm.RBP:
			return Caller{SP: sp + 8, PC: sp, FP: InRegister}, true
		case f.Building && inst.Op == x86asm.MOV && to == x86asm.RBP && from == x86asm.RSP:
			return Caller{SP: sp + 16, PC: sp + 8, FP: sp}, true
		case f.Building && inst.Op == x86asm.MOV && store && slot.Base == x86asm.RSP && from == x86asm.RBP:
			return Caller{SP: sp + slot.Disp + 16, PC: sp + slot.Disp + 8, FP: InRegister}, true
		case inst.Op == x86asm.PUSH || inst.Op == x86asm.PUSHFQ:
			sp -= 8
		case inst.Op == x86asm.POP || inst.Op == x86asm.POPFQ:
			if to == x86asm.RBP {
				fp = sp
			}
			sp += 8
		case to == x86asm.RSP && immediate && inst.Op == x86asm.ADD:
			sp += int64(amount)
		case to == x86asm.RSP && immediate && inst.Op == x86asm.SUB:
			sp -= int64(amount)
		case to == x86asm.RSP && inst.Op != x86asm.CMP && inst.Op != x86asm.TEST,
			inst.Op == x86asm.LEAVE, inst.Op == x86asm.CALL, inst.Op == x86asm.JMP, inst.Op == x86asm.HLT:
			return f.built(sp), false
		}
	}
	return f.built(sp), false
}

// CallerARM64 is [CallerAMD64] for arm64 code.
func CallerARM64(code []byte, f Frame) (caller Caller, sure bool) {
	const framePointer, link = 29, 30
	var sp int64
	caller = Caller{PC: InRegister, FP: InRegister}
	for ; len(code) >= 4; code = code[4:] {
		i := instruction(binary.LittleEndian.Uint32(code))
		switch {
		case i.is(0xfffffc1f, 0xd65f0000): // ret
			caller.SP = sp
			return caller, true
		case i.is(0xfe0003e0, 0xa80003e0): // ldp or stp of two x registers, at sp
			offset, writesBack, before := 8*signExtend(i.field(15, 7), 7), i.bit(23), i.bit(24)
			slot := sp
			if before {
				slot += offset
			}
			if i.rd() == framePointer && i.field(10, 5) == link {
				if i.bit(22) {
					caller.FP, caller.PC = slot, slot+8
				} else if f.Building {
					return Caller{SP: slot + 16, PC: InRegister, FP: InRegister}, true
				}
			}
			if writesBack {
				sp += offset
			}
		case i.is(0xbf8003ff, 0x910003ff): // add or sub sp, sp, #n
			amount := int64(i.field(10, 12) << (12 * i.field(22, 1)))
			if i.bit(30) {
				amount = -amount
			}
			sp += amount
		case i.is(0xbf80001f, 0x9100001f), i.is(0xbfe0001f, 0x8b20001f), // any other sum into sp
			i.is(0x7c000000, 0x14000000), i.is(0xfe000000, 0xd6000000): // b, bl, br, blr
			return f.built(sp), false
		}
	}
	return f.built(sp), false
}

// CallSize is how many bytes before a return address tell of its call.
const CallSize = 16

// CallAMD64 reports whether the code before a return address ends in a call. The target is 0 if unknown.
func CallAMD64(before [CallSize]byte, returnAddress uint64) (target uint64, ok bool) {
	const direct, indirect, loadR10, callR10 = 0xe8, 0xff, "\x49\xba", "\x41\xff\xd2"
	tail := func(n int) []byte { return before[CallSize-n:] }
	switch {
	case string(tail(3)) == callR10 && string(tail(13)[:2]) == loadR10:
		return binary.LittleEndian.Uint64(tail(11)), true
	case tail(5)[0] == direct:
		return returnAddress + uint64(int32(binary.LittleEndian.Uint32(tail(4)))), true
	}
	return 0, tail(2)[0] == indirect && tail(1)[0]&0xf8 == 0xd0
}

// CallARM64 is [CallAMD64] for arm64 code.
func CallARM64(before [CallSize]byte, returnAddress uint64) (target uint64, ok bool) {
	i := instruction(binary.LittleEndian.Uint32(before[CallSize-4:]))
	if i.is(0xfc000000, 0x94000000) { // bl
		return returnAddress - 4 + i.offset(0, 26), true
	}
	return 0, i.is(0xfffffc1f, 0xd63f0000) // blr
}

// FramePointerSetAMD64 returns the offset just after code first points the frame pointer at a new frame, or 0.
func FramePointerSetAMD64(code []byte) int {
	const size = 4 // push rbp; mov rbp, rsp, in either encoding
	for at := 0; at+size <= len(code); at++ {
		if s := string(code[at : at+size]); s == "\x55\x48\x8b\xec" || s == "\x55\x48\x89\xe5" {
			return at + size
		}
	}
	return 0
}

// FramePointerSetARM64 is [FramePointerSetAMD64] for arm64 code.
func FramePointerSetARM64(code []byte) int {
	for at := 0; at+4 <= len(code); at += 4 {
		if instruction(binary.LittleEndian.Uint32(code[at:])).is(0xffc003ff, 0x910003fd) { // add x29, sp, #n
			return at + 4
		}
	}
	return 0
}
