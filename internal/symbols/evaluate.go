package symbols

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
)

const (
	maxSteps       = 256 // instructions in one evaluation
	maxInstruction = 15  // bytes
	codeChunk      = 128 // bytes read at a time
)

var errUnknownValue = errors.New("depends on a value that is not known before run time")

// Evaluate returns what the function at fn returns when its first argument is
// arg, by interpreting it from the file. It is for small pure functions: those
// that return a constant, the address of a string, or a switch over arg. It
// fails on one that calls another, uses a variable or takes over 256 steps.
//
// The result is the whole return register: truncate it to the function's type.
func (file *File) Evaluate(f io.ReaderAt, fn, arg uint64) (uint64, error) {
	c := &cpu{code: codeReader{file: file, f: f}, pc: fn}
	step, first := amd64CPU{c}.step, amd64Arguments[0]
	if file.machine == elf.EM_AARCH64 {
		step, first = arm64CPU{c}.step, 0
	}
	c.regs[first] = known(arg)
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

// codeReader fetches instructions, a chunk of the file at a time.
type codeReader struct {
	file  *File
	f     io.ReaderAt
	start uint64
	chunk []byte
}

// at returns at least one byte at pc, and a whole instruction unless the segment ends.
func (r *codeReader) at(pc uint64) ([]byte, error) {
	if !within(pc-r.start, maxInstruction, uint64(len(r.chunk))) {
		if !r.file.isCode(pc) {
			return nil, errors.New("not code")
		}
		chunk, err := r.file.bytesAt(r.f, pc, codeChunk)
		if err != nil {
			return nil, err
		}
		r.start, r.chunk = pc, chunk
	}
	return r.chunk[pc-r.start:], nil
}

// cpu is the state that both interpreters share. The stack is not modelled:
// whatever comes from it is unknown.
type cpu struct {
	code     codeReader
	pc       uint64
	regs     [32]value
	flags    flags
	returned bool
}

func (c *cpu) load(addr value, size int) (value, error) {
	if !addr.known {
		return value{}, nil
	}
	bits, err := c.code.file.constant(c.code.f, addr.bits, size)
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
