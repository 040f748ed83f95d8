// Package native names and unwinds frames of machine code that comes from files:
// the JVM's own, other libraries', the vdso's and the kernel's. It works on a
// copy of a thread's stack, and trusts neither that nor the files.
package native

import (
	"encoding/binary"
	"runtime"
	"time"

	"jvmsight/internal/elffile"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
)

const (
	maxSites = 1 << 14 // cached for one process
	// maxFunctions is how many symbols a process can have indexed before its further libraries go unnamed.
	maxFunctions = 1 << 20
	// maxFrame tells a frame that ends past the copy from a wild pointer.
	maxFrame = 1 << 20
)

// Registers are those that unwinding needs. LR is arm64's, and 0 when unknown.
type Registers struct{ PC, SP, FP, LR uint64 }

// Stack is a copy of the memory at [Base, Base+len(Bytes)).
type Stack struct {
	Base  uint64
	Bytes []byte
}

// Word returns the eight bytes at addr, if the copy has them.
func (s Stack) Word(addr uint64) (uint64, bool) {
	off := addr - s.Base
	if off >= uint64(len(s.Bytes)) || uint64(len(s.Bytes))-off < 8 {
		return 0, false
	}
	return binary.LittleEndian.Uint64(s.Bytes[off:]), true
}

// Result says what a step found of a frame's caller.
type Result int

// The results. The caller's registers are valid with the first two.
const (
	Caller  Result = iota // found by .eh_frame
	Guessed               // found by the frame pointer, since there is no table
	Root                  // this is the thread's first frame
	Failed                // the caller is not known
	Cut                   // the caller lies past the copy's end
	NotCode               // the pc is in no executable file mapping, and there is no frame
)

// Process unwinds the frames of one process. It is for one goroutine.
type Process struct {
	space  addressSpace
	sites  map[siteKey]site
	budget int // what is left of maxFunctions
	arm64  bool
	// interrupted and guessed are the callers that a signal frame and a frame pointer last gave.
	interrupted, guessed Registers
}

// siteKey is a pc times two, plus one if it is not a return address.
type siteKey uint64

// site is what is known of one pc.
type site struct {
	frame   *record.Frame
	rule    elffile.Rule
	hasRule bool
}

// NewProcess reads nothing until the first Step.
func NewProcess(p *proc.Process, files *Files) *Process {
	return &Process{
		space:  addressSpace{process: p, files: files, now: time.Now},
		sites:  map[siteKey]site{},
		budget: maxFunctions,
		arm64:  runtime.GOARCH == "arm64",
	}
}

// Close releases the process's files. It leaves the proc.Process open.
func (p *Process) Close() {
	p.space.close()
	clear(p.sites)
}

// Step names the frame at regs and finds its caller. top says that regs.PC is the
// interrupted instruction and not a return address. One function always gives the
// same frame. A caller is higher on the stack, or level with an interrupted arm64
// function that has no frame, so every walk ends.
func (p *Process) Step(regs Registers, top bool, stack Stack) (frame *record.Frame, caller Registers, result Result) {
	if top && p.space.refreshIfOld() {
		clear(p.sites)
	}
	top = top || p.Interrupted(regs)
	at, ok := p.site(regs.PC, top)
	if !ok {
		return nil, Registers{}, NotCode
	}
	s := step{regs: regs, top: top, stack: stack}
	switch {
	case !at.hasRule:
		caller, result = s.guess()
	case p.arm64 && !top && regs == p.guessed:
		caller, result = s.follow(throughFramePointer(at.rule))
	default:
		caller, result = s.follow(at.rule)
	}
	if p.arm64 {
		caller.PC &= p.space.addressMask
		caller.LR &= p.space.addressMask
	}
	p.interrupted, p.guessed = Registers{}, Registers{}
	if result == Guessed {
		p.guessed = caller
	}
	if at.rule.Signal {
		p.interrupted = caller
	}
	return at.frame, caller, result
}

// Interrupted reports whether the last Step crossed a signal frame and returned caller.
// Its PC is then an interrupted instruction, as at the top of a stack. Step knows that itself.
func (p *Process) Interrupted(caller Registers) bool {
	return caller.PC != 0 && caller == p.interrupted
}

func (p *Process) site(pc uint64, top bool) (site, bool) {
	if pc>>63 != 0 {
		return site{}, false
	}
	key, instruction := siteKey(pc<<1), pc-1
	if top {
		key, instruction = key+1, pc
	}
	if known, ok := p.sites[key]; ok {
		return known, true
	}
	m, changed := p.space.find(instruction, top)
	if changed || len(p.sites) >= maxSites {
		clear(p.sites)
	}
	if m == nil || m.library == nil {
		return site{}, false
	}
	found := p.describe(m, pc, top)
	p.sites[key] = found
	return found, true
}

func (p *Process) describe(m *mapping, pc uint64, top bool) site {
	tables := m.library.tables()
	if tables == nil {
		return site{frame: m.library.unnamed}
	}
	bias, ok := tables.Bias(m.Start, m.Offset)
	if !ok {
		return site{frame: m.library.unnamed}
	}
	addr := pc - bias
	rule, ok := tables.Rule(addr, top)
	// A call may be its function's last instruction. A signal handler returns without one.
	if !top && !rule.Signal {
		addr--
	}
	if m.symbols == nil {
		m.symbols = p.space.files.symbolsOf(p.space.process, m)
	}
	return site{frame: m.symbols.frame(addr, &p.budget), rule: rule, hasRule: ok}
}
