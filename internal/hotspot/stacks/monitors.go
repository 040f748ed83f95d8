package stacks

import (
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/record"
)

// Entered is a monitor that a frame has entered, or that the top frame is entering.
type Entered struct {
	// Frame is an index into the stack.
	Frame int
	// At is where the frame keeps the reference, and Word is what was there. vm.Reader.SlotRef decodes it.
	At, Word uint64
	Narrow   bool
}

// Monitors finds the monitors in stacks. It keeps what it has read of compiled code, and
// so serves for one round.
type Monitors struct {
	u     *Unwinder
	slots map[scopeKey][]vm.FrameSlot
}

type scopeKey struct {
	code  vm.NMethod
	scope uint32
}

// Monitors returns a new finder.
func (u *Unwinder) Monitors() *Monitors { return &Monitors{u, map[scopeKey][]vm.FrameSlot{}} }

// In returns the monitors of a stack that has just been unwound, innermost first.
func (m *Monitors) In(frames []Frame) (entered []Entered) {
	// savedFP is where the callee has saved the frame pointer's register.
	var savedFP uint64
	for i, f := range frames {
		add := func(at uint64, narrow bool) {
			if word := m.word(at); word != 0 {
				entered = append(entered, Entered{i, at, word, narrow})
			}
		}
		if f.Code == 0 && f.FP != 0 {
			layout := m.u.Layout
			for _, at := range m.u.reader().InterpreterMonitors(layout, f.FP, m.word(layout.MonitorTop(f.FP))) {
				add(at, false)
			}
			savedFP = f.FP
			continue
		}
		if savedFP == 0 {
			savedFP = f.SP - linkSize
		}
		slots := m.slotsOf(f)
		for j := len(slots) - 1; j >= 0; j-- {
			switch slot := slots[j]; {
			case slot.Constant != 0:
				add(slot.Constant, false)
			case slot.InFP:
				add(savedFP, slot.Narrow)
			default:
				add(f.SP+slot.Offset, slot.Narrow)
			}
		}
		if f.Kind != record.FrameInlined {
			savedFP = 0
		}
	}
	return entered
}

func (m *Monitors) slotsOf(f Frame) []vm.FrameSlot {
	if f.Scope == 0 {
		return nil
	}
	key := scopeKey{f.Code, f.Scope}
	slots, known := m.slots[key]
	if !known {
		slots = f.Code.Monitors(m.u.reader(), f.Scope)
		m.slots[key] = slots
	}
	return slots
}

// word reads from the copy of the stack, or else from the JVM.
func (m *Monitors) word(addr uint64) uint64 {
	if word, ok := m.u.walk.stack.Word(addr); ok {
		return word
	}
	live := m.u.methods.live
	live.Reset()
	return live.U64(addr)
}
