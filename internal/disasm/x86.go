package disasm

import (
	"bytes"
	"errors"
	"fmt"

	"golang.org/x/arch/x86/x86asm"
)

// AMD64Arguments numbers the registers that pass arguments: rdi, rsi, rdx, rcx, r8 and r9.
var AMD64Arguments = []int{7, 6, 2, 1, 8, 9}

// endbr64 starts each function that was built with control-flow protection.
const endbr64 = "\xf3\x0f\x1e\xfa"

// decodeAMD64 decodes the instruction that code starts with.
func decodeAMD64(code []byte) (x86asm.Inst, error) {
	if bytes.HasPrefix(code, []byte(endbr64)) {
		return x86asm.Inst{Op: x86asm.NOP, Len: len(endbr64)}, nil
	}
	// The decoder can index past a short slice, so it gets room to spare.
	var room [2 * MaxInstruction]byte
	n := copy(room[:MaxInstruction], code)
	inst, err := x86asm.Decode(room[:], 64)
	if err != nil || inst.Op == 0 || inst.Len > n {
		return inst, errors.New("unknown instruction")
	}
	return inst, nil
}

// generalRegister returns the number of the register that r is the low size
// bytes of. The size is 0 for any other register, ah to bh among them.
func generalRegister(r x86asm.Reg) (number, size int) {
	switch {
	case x86asm.AL <= r && r <= x86asm.BL:
		return int(r - x86asm.AL), 1
	case x86asm.SPB <= r && r <= x86asm.R15B:
		return int(r-x86asm.SPB) + 4, 1
	case x86asm.AX <= r && r <= x86asm.R15W:
		return int(r - x86asm.AX), 2
	case x86asm.EAX <= r && r <= x86asm.R15L:
		return int(r - x86asm.EAX), 4
	case x86asm.RAX <= r && r <= x86asm.R15:
		return int(r - x86asm.RAX), 8
	}
	return 0, 0
}

// amd64Conditions has the conditional jumps and moves that follow a comparison.
var amd64Conditions = map[x86asm.Op]condition{
	x86asm.JE: ifEqual, x86asm.JNE: negated | ifEqual,
	x86asm.JB: ifBelow, x86asm.JAE: negated | ifBelow,
	x86asm.JL: ifLess, x86asm.JGE: negated | ifLess,
	x86asm.JBE: ifBelow | ifEqual, x86asm.JA: negated | ifBelow | ifEqual,
	x86asm.JLE: ifLess | ifEqual, x86asm.JG: negated | ifLess | ifEqual,
	x86asm.CMOVE: ifEqual, x86asm.CMOVNE: negated | ifEqual,
	x86asm.CMOVB: ifBelow, x86asm.CMOVAE: negated | ifBelow,
	x86asm.CMOVL: ifLess, x86asm.CMOVGE: negated | ifLess,
	x86asm.CMOVBE: ifBelow | ifEqual, x86asm.CMOVA: negated | ifBelow | ifEqual,
	x86asm.CMOVLE: ifLess | ifEqual, x86asm.CMOVG: negated | ifLess | ifEqual,
}

// amd64CPU interprets the instructions that compilers make of a switch.
type amd64CPU struct{ *cpu }

func (c amd64CPU) step() error {
	code, err := c.program.Code(c.pc)
	if err != nil {
		return err
	}
	inst, err := decodeAMD64(code)
	if err != nil {
		return err
	}
	c.pc += uint64(inst.Len)
	switch inst.Op {
	case x86asm.NOP, x86asm.PUSH:
		return nil
	case x86asm.RET:
		c.returned = true
		return nil
	case x86asm.POP:
		return c.write(inst.Args[0], value{})
	case x86asm.LEAVE:
		return c.write(x86asm.RBP, value{})
	case x86asm.CDQE:
		return c.write(x86asm.RAX, c.regs[0].signed(4))
	case x86asm.LEA:
		mem, _ := inst.Args[1].(x86asm.Mem)
		return c.write(inst.Args[0], c.address(mem))
	}
	a, err := c.read(inst, 0)
	if err != nil {
		return err
	}
	b, err := c.read(inst, 1)
	if err != nil {
		return err
	}
	if when, ok := amd64Conditions[inst.Op]; ok {
		return c.conditional(inst, when, a, b)
	}
	return c.compute(inst, a, b)
}

func (c amd64CPU) conditional(inst x86asm.Inst, when condition, a, b value) error {
	met, err := c.flags.meet(when)
	switch isMove := inst.Args[1] != nil; {
	case err != nil:
		return err
	case isMove && met:
		return c.write(inst.Args[0], b)
	case isMove:
		return c.write(inst.Args[0], a)
	case met:
		return c.jump(a)
	}
	return nil
}

func (c amd64CPU) compute(inst x86asm.Inst, a, b value) error {
	to, size := inst.Args[0], operandSize(inst, 0)
	switch inst.Op {
	case x86asm.JMP:
		return c.jump(a)
	case x86asm.MOV, x86asm.MOVZX:
		return c.write(to, b)
	case x86asm.MOVSX, x86asm.MOVSXD:
		return c.write(to, b.signed(operandSize(inst, 1)))
	case x86asm.CMP:
		c.flags = compare(a, b, size)
		return nil
	case x86asm.TEST:
		c.flags = compare(a.and(b), known(0), size)
		return nil
	case x86asm.SUB:
		c.flags = compare(a, b, size)
		return c.write(to, a.minus(b))
	case x86asm.ADD:
		c.flags = flags{}
		return c.write(to, a.plus(b))
	case x86asm.XOR:
		if to == inst.Args[1] {
			c.flags = compare(known(0), known(0), size)
			return c.write(to, known(0))
		}
	}
	return fmt.Errorf("unsupported instruction %v", inst.Op)
}

// operandSize returns the width of operand i in bytes, from 1 to 8.
func operandSize(inst x86asm.Inst, i int) int {
	size := inst.MemBytes
	if r, ok := inst.Args[i].(x86asm.Reg); ok {
		_, size = generalRegister(r)
	}
	return min(max(size, 1), 8)
}

func (c amd64CPU) read(inst x86asm.Inst, i int) (value, error) {
	switch arg := inst.Args[i].(type) {
	case x86asm.Reg:
		return c.register(arg), nil
	case x86asm.Imm:
		return known(uint64(arg)), nil
	case x86asm.Rel:
		return known(c.pc + uint64(arg)), nil
	case x86asm.Mem:
		return c.load(c.address(arg), operandSize(inst, i))
	}
	return value{}, nil
}

func (c amd64CPU) register(r x86asm.Reg) value {
	switch number, size := generalRegister(r); {
	case r == 0: // an absent base or index
		return known(0)
	case r == x86asm.RIP:
		return known(c.pc)
	case size != 0:
		return c.regs[number].low(size)
	}
	return value{}
}

func (c amd64CPU) address(m x86asm.Mem) value {
	if m.Segment == x86asm.FS || m.Segment == x86asm.GS {
		return value{}
	}
	displacement := known(uint64(m.Disp)).signed(4) // the decoder leaves it unsigned
	return c.register(m.Base).plus(c.register(m.Index).times(uint64(m.Scale))).plus(displacement)
}

func (c amd64CPU) write(to x86asm.Arg, v value) error {
	r, _ := to.(x86asm.Reg)
	number, size := generalRegister(r)
	if size == 0 {
		return errors.New("writes to something other than a general register")
	}
	v = v.low(size)
	if size < 4 { // only a 32-bit write clears the rest
		v = v.or(c.regs[number].and(known(^uint64(0) << (8 * size))))
	}
	c.regs[number] = v
	return nil
}
