package native

import "jvmsight/internal/elffile"

// step finds the caller of one frame.
type step struct {
	regs  Registers
	top   bool
	stack Stack
	cfa   uint64
}

// framePointerRule holds where the frame pointer points at the caller's, with the return address above.
var framePointerRule = elffile.Rule{
	CFA: elffile.Value{Base: elffile.BaseFP, Offset: 16},
	PC:  elffile.Value{Base: elffile.BaseCFA, Load: true, Offset: -8},
	FP:  elffile.Value{Base: elffile.BaseCFA, Load: true, Offset: -16},
}

func (s *step) guess() (Registers, Result) {
	if s.regs.FP < s.regs.SP || s.regs.FP%8 != 0 {
		return Registers{}, Failed
	}
	caller, result := s.follow(framePointerRule)
	if result == Caller {
		result = Guessed
	}
	return caller, result
}

// throughFramePointer rewrites a rule not to need the stack pointer. On arm64 the
// saved frame pointer may be anywhere in a frame, so a guess gives only a lower bound of that.
func throughFramePointer(rule elffile.Rule) elffile.Rule {
	switch {
	case rule.CFA.Base != elffile.BaseSP:
	case rule.FP.Base == elffile.BaseCFA && rule.FP.Load:
		rule.CFA = elffile.Value{Base: elffile.BaseFP, Offset: -rule.FP.Offset}
	default:
		rule.CFA = elffile.Value{}
	}
	return rule
}

func (s *step) follow(rule elffile.Rule) (Registers, Result) {
	if rule.PC.Base == elffile.BaseNone {
		return Registers{}, Root
	}
	// Only a return address that is read from this frame keeps a forged table from repeating for ever.
	inLR := rule.PC == elffile.Value{Base: elffile.BaseLR} && !rule.Signal
	inFrame := rule.PC.Load && (rule.PC.Base == elffile.BaseCFA || rule.PC.Base == elffile.BaseSP)
	if !inLR && !inFrame {
		return Registers{}, Failed
	}
	var result Result
	s.cfa, result = s.value(rule.CFA)
	if result != Caller {
		return Registers{}, result
	}
	if s.cfa < s.regs.SP || s.cfa == s.regs.SP && !inLR || s.cfa%8 != 0 {
		return Registers{}, Failed
	}
	pc, result := s.value(rule.PC)
	if result != Caller {
		return Registers{}, result
	}
	if pc == 0 {
		return Registers{}, Failed
	}
	caller := Registers{PC: pc, SP: s.cfa}
	caller.FP, _ = s.value(rule.FP) // Unknown is 0.
	caller.LR, _ = s.value(rule.LR)
	// On amd64 the table still has the frame pointer on the stack after it was popped.
	if s.top && rule.FP.Load && rule.FP.Base == elffile.BaseCFA && s.cfa+uint64(rule.FP.Offset) < s.regs.SP {
		caller.FP = s.regs.FP
	}
	return caller, Caller
}

// value computes v. The result is Caller if that was possible.
func (s *step) value(v elffile.Value) (uint64, Result) {
	var base uint64
	switch {
	case v.Base == elffile.BaseCFA:
		base = s.cfa
	case v.Base == elffile.BaseSP:
		base = s.regs.SP
	case v.Base == elffile.BaseFP:
		base = s.regs.FP
	case v.Base == elffile.BaseLR && s.top:
		base = s.regs.LR
	}
	if base == 0 {
		return 0, Failed
	}
	addr := base + uint64(v.Offset)
	if !v.Load {
		return addr, Caller
	}
	word, ok := s.stack.Word(addr)
	switch {
	case ok:
		return word + uint64(v.Add), Caller
	case addr >= s.stack.Base && addr-s.regs.SP < maxFrame:
		return 0, Cut
	}
	return 0, Failed
}
