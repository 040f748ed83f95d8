package stacks

import "jvmsight/internal/disasm"

// arch is what differs between processors. Registers are indexes into the kernel's pt_regs
// (cpu/x86/templateInterpreterGenerator_x86.cpp, cpu/aarch64/assembler_aarch64.hpp).
type arch struct {
	pc, sp, fp int
	// link holds the return address while the interpreter enters a method, and on arm64 after any call.
	link int
	// method and bcp are the interpreter's.
	method, bcp int
	// senderSP are those in which releases pass the interpreter its caller's stack pointer.
	senderSP []int
	// pushesReturn says that a call leaves the return address on the stack.
	pushesReturn bool

	caller          func(code []byte, f disasm.Frame) (caller disasm.Caller, sure bool)
	call            func(before [disasm.CallSize]byte, returnAddress uint64) (target uint64, ok bool)
	framePointerSet func(code []byte) int
}

var arches = map[string]*arch{
	"amd64": {
		pc: 16, sp: 19, fp: 4, link: 10 /* rax */, method: 5 /* rbx */, bcp: 2 /* r13 */, senderSP: []int{2}, pushesReturn: true,
		caller: disasm.CallerAMD64, call: disasm.CallAMD64, framePointerSet: disasm.FramePointerSetAMD64,
	},
	"arm64": {
		pc: 32, sp: 31, fp: 29, link: 30, method: 12, bcp: 22, senderSP: []int{19, 13},
		caller: disasm.CallerARM64, call: disasm.CallARM64, framePointerSet: disasm.FramePointerSetARM64,
	},
}

// addressMask takes arm64's signature off a return address.
const addressMask = 1<<48 - 1
