package elffile

import (
	"bytes"
	"debug/elf"
	"io"
)

// Base is what a [Value] counts from.
type Base uint8

// The bases. The registers are those of the frame that is being left.
const (
	BaseUnknown Base = iota // a register that samples lack, or an expression that is not understood
	BaseNone                // there is no such value
	BaseCFA                 // the canonical frame address, which is the caller's stack pointer
	BaseSP
	BaseFP
	BaseLR
	baseZero // a constant, inside an expression
)

// Value is Base+Offset or, with Load, the word at that address plus Add.
type Value struct {
	Base   Base
	Load   bool
	Add    int16
	Offset int32
}

// Rule says how to get from one instruction's frame to the caller's.
type Rule struct {
	CFA, PC, FP Value // PC has BaseNone in a thread's first frame
	LR          Value // known only in a signal frame
	// Signal says that the caller was interrupted, so its PC is no return address.
	Signal bool
}

// architecture is what unwinding needs to know of a machine.
type architecture struct {
	sp, fp, lr, pc uint64 // DWARF's register numbers
	entry          Rule   // at a function's first instruction
	// sigreturn is the code that a signal handler returns to, and signal finds the
	// registers in the kernel's struct rt_sigframe (arch/*/kernel/signal*.c).
	sigreturn [2]string
	signal    Rule
}

const noDWARFRegister = ^uint64(0)

func onStack(offset int32) Value { return Value{Base: BaseSP, Load: true, Offset: offset} }

var architectures = map[elf.Machine]*architecture{
	elf.EM_X86_64: {
		sp: 7, fp: 6, lr: noDWARFRegister, pc: 16,
		entry:     Rule{CFA: Value{Base: BaseSP, Offset: 8}, PC: Value{Base: BaseCFA, Load: true, Offset: -8}, FP: Value{Base: BaseFP}},
		sigreturn: [2]string{"\x48\xc7\xc0\x0f\x00\x00\x00", "\x0f\x05"}, // mov $15,%rax; syscall
		signal:    Rule{CFA: onStack(160), PC: onStack(168), FP: onStack(120), Signal: true},
	},
	elf.EM_AARCH64: {
		sp: 31, fp: 29, lr: 30, pc: 32,
		entry:     Rule{CFA: Value{Base: BaseSP}, PC: Value{Base: BaseLR}, FP: Value{Base: BaseFP}},
		sigreturn: [2]string{"\x68\x11\x80\xd2", "\x01\x00\x00\xd4"}, // mov x8,#139; svc #0
		signal:    Rule{CFA: onStack(560), PC: onStack(568), FP: onStack(544), LR: onStack(552), Signal: true},
	},
}

func (a *architecture) base(register uint64) Base {
	switch register {
	case a.sp:
		return BaseSP
	case a.fp:
		return BaseFP
	case a.lr:
		return BaseLR
	}
	return BaseUnknown
}

// Unwinder finds rules in a file's .eh_frame. It keeps no table: each question reads
// the file, so callers cache the answers. It is safe for concurrent use.
type Unwinder struct {
	*File // its layout, without symbols
	r     io.ReaderAt
	arch  *architecture
	plt   []elf.Section64
	index unwindIndex
}

// ReadUnwinder reads the headers of f, which must stay open.
func ReadUnwinder(f io.ReaderAt, size int64) (*Unwinder, error) {
	img, err := readImage(f, size)
	if err != nil {
		return nil, err
	}
	file := &File{machine: elf.Machine(img.header.Machine)}
	if err := file.readLayout(img); err != nil {
		return nil, err
	}
	u := &Unwinder{File: file, r: f, arch: architectures[file.machine]}
	for _, name := range []string{".plt", ".plt.sec", ".plt.got"} {
		if s, ok := img.named(name); ok {
			u.plt = append(u.plt, s)
		}
	}
	u.index = u.readIndex()
	return u, nil
}

// Rule returns the rule for pc, if the file has one. Unless top is set, pc is a
// return address, and the rule is that of the call before it.
func (u *Unwinder) Rule(pc uint64, top bool) (Rule, bool) {
	if u.returnsFromSignal(pc, top) {
		return u.arch.signal, true
	}
	if !top {
		pc--
	}
	if entry, ok := u.findEntry(pc); ok {
		return entry.rule(u.arch, pc)
	}
	// Some linkers describe no PLT. Its entries jump on without touching the stack.
	for _, s := range u.plt {
		if top && pc-s.Addr < s.Size {
			return u.arch.entry, true
		}
	}
	return Rule{}, false
}

// returnsFromSignal goes by the code, since musl and arm64's vdso have no table for it.
func (u *Unwinder) returnsFromSignal(pc uint64, top bool) bool {
	code := u.arch.sigreturn[0] + u.arch.sigreturn[1]
	behind := []int{0}
	if top {
		behind = append(behind, len(u.arch.sigreturn[0]), len(code))
	}
	for _, n := range behind {
		raw, err := u.bytesAt(u.r, pc-uint64(n), uint64(len(code)))
		if err == nil && bytes.Equal(raw, []byte(code)) {
			return true
		}
	}
	return false
}
