// Package disasm reads amd64 and arm64 machine code. It interprets small pure
// functions, and finds the cheapest place for a probe in a prologue.
package disasm

import (
	"errors"
	"fmt"
)

const (
	maxSteps = 256 // instructions in one evaluation

	// MaxInstruction is the length of the longest instruction, in bytes.
	MaxInstruction = 15
)

var errUnknownValue = errors.New("depends on a value that is not known before run time")

// Program is the code and constants of an executable or library.
type Program interface {
	// Code returns the bytes at pc: MaxInstruction or more, unless the code ends sooner.
	Code(pc uint64) ([]byte, error)
	// Constant returns the integer of size bytes at addr. It fails on a variable.
	Constant(addr uint64, size int) (uint64, error)
}

// EvaluateAMD64 returns the result register of the function at fn, when its
// first argument is arg. It fails on a function that calls another, uses a
// variable or takes over 256 steps.
func EvaluateAMD64(p Program, fn, arg uint64) (uint64, error) {
	c := amd64CPU{&cpu{program: p, pc: fn}}
	c.regs[AMD64Arguments[0]] = known(arg)
	return c.run(c.step)
}

// EvaluateARM64 is [EvaluateAMD64] for arm64 code.
func EvaluateARM64(p Program, fn, arg uint64) (uint64, error) {
	c := arm64CPU{&cpu{program: p, pc: fn}}
	c.regs[0] = known(arg)
	return c.run(c.step)
}

// cpu is the state that both interpreters share. The stack is not modelled:
// whatever comes from it is unknown.
type cpu struct {
	program  Program
	pc       uint64
	regs     [32]value
	flags    flags
	returned bool
}

func (c *cpu) run(step func() error) (uint64, error) {
	fn := c.pc
	for range maxSteps {
		pc := c.pc
		if err := step(); err != nil {
			return 0, fmt.Errorf("evaluate %#x: at %#x: %w", fn, pc, err)
		}
		if !c.returned {
			continue
		}
		if result := c.regs[0]; result.known { // rax and x0 alike
			return result.bits, nil
		}
		return 0, fmt.Errorf("evaluate %#x: %w", fn, errUnknownValue)
	}
	return 0, fmt.Errorf("evaluate %#x: no result after %d instructions", fn, maxSteps)
}

func (c *cpu) load(addr value, size int) (value, error) {
	if !addr.known {
		return value{}, nil
	}
	bits, err := c.program.Constant(addr.bits, size)
	return known(bits), err
}

func (c *cpu) jump(target value) error {
	if !target.known {
		return errUnknownValue
	}
	c.pc = target.bits
	return nil
}

// value is the content of a register. What is computed from an unknown value is
// unknown, which is an error only if it decides a branch or the result.
type value struct {
	bits  uint64
	known bool
}

func known(bits uint64) value { return value{bits, true} }

func (v value) plus(w value) value   { return value{v.bits + w.bits, v.known && w.known} }
func (v value) minus(w value) value  { return value{v.bits - w.bits, v.known && w.known} }
func (v value) and(w value) value    { return value{v.bits & w.bits, v.known && w.known} }
func (v value) or(w value) value     { return value{v.bits | w.bits, v.known && w.known} }
func (v value) times(n uint64) value { return value{v.bits * n, v.known} }

// low zero-extends the low size bytes.
func (v value) low(size int) value {
	return value{v.bits & (^uint64(0) >> (64 - 8*size)), v.known}
}

// signed sign-extends the low size bytes.
func (v value) signed(size int) value {
	return value{uint64(signExtend(v.bits, 8*size)), v.known}
}

func signExtend(bits uint64, width int) int64 { return int64(bits<<(64-width)) >> (64 - width) }

// flags is the outcome of the last comparison.
type flags struct {
	known              bool
	equal, below, less bool // below is unsigned, less is signed
}

func compare(a, b value, size int) flags {
	return flags{
		known: a.known && b.known,
		equal: a.low(size).bits == b.low(size).bits,
		below: a.low(size).bits < b.low(size).bits,
		less:  int64(a.signed(size).bits) < int64(b.signed(size).bits),
	}
}

// condition is a set of outcomes of a comparison, or with negated its complement.
type condition uint8

const (
	ifEqual condition = 1 << iota
	ifBelow
	ifLess
	negated
)

func (f flags) meet(c condition) (bool, error) {
	if !f.known {
		return false, errUnknownValue
	}
	met := c&ifEqual != 0 && f.equal || c&ifBelow != 0 && f.below || c&ifLess != 0 && f.less
	return met != (c&negated != 0), nil
}
