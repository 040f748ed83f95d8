package disasm

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
)

// arm64Zero is the register number that means zero or, as a base, the stack
// pointer. Its slot in cpu.regs is never written, so the stack pointer is unknown.
const arm64Zero = 31

// arm64Conditions is indexed by condition code. Those that test one flag are 0.
var arm64Conditions = [16]condition{
	0: ifEqual, 1: negated | ifEqual,
	2: negated | ifBelow, 3: ifBelow,
	8: negated | ifBelow | ifEqual, 9: ifBelow | ifEqual,
	10: negated | ifLess, 11: ifLess,
	12: negated | ifLess | ifEqual, 13: ifLess | ifEqual,
}

// instruction is an A64 instruction. Field names follow the Arm manual.
type instruction uint32

func (i instruction) is(mask, pattern instruction) bool { return i&mask == pattern }
func (i instruction) field(low, width int) uint64       { return uint64(i) >> low & (1<<width - 1) }
func (i instruction) bit(n int) bool                    { return i>>n&1 != 0 }
func (i instruction) rd() uint64                        { return i.field(0, 5) }
func (i instruction) rn() uint64                        { return i.field(5, 5) }
func (i instruction) rm() uint64                        { return i.field(16, 5) }

// size is the width in bytes of a data-processing instruction.
func (i instruction) size() int { return 4 << i.field(31, 1) }

// offset is a signed field that counts instructions, in bytes.
func (i instruction) offset(low, width int) uint64 {
	return uint64(signExtend(i.field(low, width), width) * 4)
}

func (i instruction) unsupported() error {
	return fmt.Errorf("unsupported instruction %08x", uint32(i))
}

// arm64CPU interprets the instructions that compilers make of a switch.
type arm64CPU struct{ *cpu }

func (c arm64CPU) step() error {
	code, err := c.program.Code(c.pc)
	if err != nil {
		return err
	}
	if len(code) < 4 {
		return io.ErrUnexpectedEOF
	}
	i, pc := instruction(binary.LittleEndian.Uint32(code)), c.pc
	c.pc += 4
	switch {
	case i.is(0x1c000000, 0x10000000):
		return c.withImmediate(i, pc)
	case i.is(0x1c000000, 0x14000000):
		return c.branch(i, pc)
	case i.is(0x0e000000, 0x08000000):
		return c.access(i)
	case i.is(0x0e000000, 0x0a000000):
		return c.withRegisters(i)
	}
	return i.unsupported()
}

func (c arm64CPU) get(n uint64) value {
	if n == arm64Zero {
		return known(0)
	}
	return c.regs[n]
}

func (c arm64CPU) set(n uint64, v value, size int) {
	if n != arm64Zero {
		c.regs[n] = v.low(size)
	}
}

func (c arm64CPU) meets(i instruction, code uint64) (bool, error) {
	if arm64Conditions[code] == 0 {
		return false, i.unsupported()
	}
	return c.flags.meet(arm64Conditions[code])
}

func (c arm64CPU) branch(i instruction, pc uint64) error {
	switch {
	case i.is(0xfffff01f, 0xd503201f): // hints: nop, bti, paciasp, autiasp
	case i == 0xd65f03c0, i.is(0xfffffbff, 0xd65f0bff): // ret, retaa, retab
		c.returned = true
	case i.is(0xfffffc1f, 0xd61f0000): // br
		return c.jump(c.get(i.rn()))
	case i.is(0xfc000000, 0x14000000): // b
		c.pc = pc + i.offset(0, 26)
	case i.is(0xff000010, 0x54000000): // b.cond
		met, err := c.meets(i, i.field(0, 4))
		if met {
			c.pc = pc + i.offset(5, 19)
		}
		return err
	case i.is(0x7e000000, 0x34000000): // cbz, cbnz
		return c.branchOnZero(i, c.get(i.rd()).low(i.size()), pc+i.offset(5, 19))
	case i.is(0x7e000000, 0x36000000): // tbz, tbnz
		mask := known(1 << (i.field(31, 1)<<5 | i.field(19, 5)))
		return c.branchOnZero(i, c.get(i.rd()).and(mask), pc+i.offset(5, 14))
	default:
		return i.unsupported()
	}
	return nil
}

func (c arm64CPU) branchOnZero(i instruction, v value, target uint64) error {
	if !v.known {
		return errUnknownValue
	}
	if (v.bits != 0) == i.bit(24) {
		c.pc = target
	}
	return nil
}

func (c arm64CPU) withImmediate(i instruction, pc uint64) error {
	switch {
	case i.is(0x1f000000, 0x10000000): // adr, adrp
		offset := i.offset(5, 19) | i.field(29, 2)
		if i.bit(31) {
			pc, offset = pc&^0xfff, offset<<12
		}
		c.set(i.rd(), known(pc+offset), 8)
	case i.is(0x1f800000, 0x11000000): // add, sub, cmp
		c.addOrSubtract(i, c.regs[i.rn()], known(i.field(10, 12)<<(12*i.field(22, 1))))
	case i.is(0x7f800000, 0x52800000): // movz
		c.set(i.rd(), known(i.field(5, 16)<<(16*i.field(21, 2))), i.size())
	case i.is(0x7f800000, 0x12800000): // movn
		c.set(i.rd(), known(^(i.field(5, 16) << (16 * i.field(21, 2)))), i.size())
	case i.is(0x7f800000, 0x72800000): // movk
		shift := 16 * i.field(21, 2)
		c.set(i.rd(), c.get(i.rd()).and(known(^(0xffff << shift))).or(known(i.field(5, 16)<<shift)), i.size())
	case i.is(0x7f800000, 0x12000000): // and
		c.set(i.rd(), c.get(i.rn()).and(i.bitmask()), i.size())
	case i.is(0x7f800000, 0x32000000): // orr, mov
		c.set(i.rd(), c.get(i.rn()).or(i.bitmask()), i.size())
	case i.is(0xfffffc00, 0x93407c00): // sxtw
		c.set(i.rd(), c.get(i.rn()).signed(4), 8)
	default:
		return i.unsupported()
	}
	return nil
}

// bitmask decodes a logical immediate: a rotated run of ones, repeated.
func (i instruction) bitmask() value {
	length := bits.Len64(i.field(22, 1)<<6 | ^i.field(10, 6)&0x3f)
	if length < 2 {
		return value{}
	}
	width := uint64(1) << (length - 1)
	ones, rotation := i.field(10, 6)%width+1, i.field(16, 6)%width
	pattern := uint64(1)<<ones - 1
	for ; width < 64; width *= 2 {
		pattern |= pattern << width
	}
	return known(bits.RotateLeft64(pattern, -int(rotation)))
}

func (c arm64CPU) withRegisters(i instruction) error {
	switch {
	case i.is(0x7fe00000, 0x2a000000): // orr, mov
		c.set(i.rd(), c.get(i.rn()).or(c.get(i.rm()).times(1<<i.field(10, 6))), i.size())
	case i.is(0x1fe00000, 0x0b000000): // add, sub, cmp: shifted left
		c.addOrSubtract(i, c.get(i.rn()), c.get(i.rm()).times(1<<i.field(10, 6)))
	case i.is(0x1fe00000, 0x0b200000): // add, sub, cmp: extended
		c.addOrSubtract(i, c.regs[i.rn()], c.extended(i).times(1<<i.field(10, 3)))
	case i.is(0x7fe00800, 0x1a800000): // csel, csinc
		met, err := c.meets(i, i.field(12, 4))
		v := c.get(i.rm()).plus(known(i.field(10, 1)))
		if met {
			v = c.get(i.rn())
		}
		c.set(i.rd(), v, i.size())
		return err
	default:
		return i.unsupported()
	}
	return nil
}

func (c arm64CPU) addOrSubtract(i instruction, a, b value) {
	result, outcome := a.plus(b), flags{}
	if i.bit(30) {
		result, outcome = a.minus(b), compare(a, b, i.size())
	}
	if i.bit(29) {
		c.flags = outcome
	}
	c.set(i.rd(), result, i.size())
}

// extended returns Rm as the option field says: uxtb to sxtx.
func (c arm64CPU) extended(i instruction) value {
	size := 1 << i.field(13, 2)
	if i.bit(15) {
		return c.get(i.rm()).signed(size)
	}
	return c.get(i.rm()).low(size)
}

func (c arm64CPU) access(i instruction) error {
	scale := i.field(30, 2)
	switch {
	case i.is(0xfe000000, 0xa8000000) && i.rn() == arm64Zero: // stp and ldp of a frame
		if i.bit(22) {
			c.set(i.rd(), value{}, 8)
			c.set(i.field(10, 5), value{}, 8)
		}
		return nil
	case i.is(0x3f000000, 0x39000000): // unsigned offset
		return c.loadRegister(i, known(i.field(10, 12)<<scale))
	case i.is(0x3f200c00, 0x38200800): // register offset
		return c.loadRegister(i, c.extended(i).times(1<<(scale*i.field(12, 1))))
	}
	return i.unsupported()
}

func (c arm64CPU) loadRegister(i instruction, offset value) error {
	const store, unsigned, signed64 = 0, 1, 2
	size, kind := 1<<i.field(30, 2), i.field(22, 2)
	if kind == store || size == 8 && kind != unsigned {
		return i.unsupported()
	}
	v, err := c.load(c.regs[i.rn()].plus(offset), size)
	switch kind {
	case unsigned:
		c.set(i.rd(), v, 8)
	case signed64:
		c.set(i.rd(), v.signed(size), 8)
	default:
		c.set(i.rd(), v.signed(size), 4)
	}
	return err
}
