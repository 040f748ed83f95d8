package stacks

import (
	"strings"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/record"
)

const maxMethods = 1 << 14

// method is what a stack says of a Java method.
type method struct {
	addr   vm.Method
	name   record.Frame // with no line or kind
	code   vm.Range
	native bool
	lines  vm.Lines
	frames []*record.Frame
	// from is the count of unloaded classes when it was first read. A stack has shown it
	// to be alive at every count below until.
	from, until uint32
}

// frame returns the one frame of a line and a kind.
func (m *method) frame(line int, kind record.FrameKind) *record.Frame {
	if m.native {
		kind = record.FrameJNI
	}
	for _, f := range m.frames {
		if f.Line == line && f.Kind == kind {
			return f
		}
	}
	f := m.name
	f.Line, f.Kind = line, kind
	m.frames = append(m.frames, &f)
	return &f
}

// methods caches methods by address. The address of one whose class is unloaded is
// soon another's, so each is known only for a span of the count of unloaded classes.
type methods struct {
	live    *vm.Reader
	countAt uint64
	count   uint32 // at the last refresh
	known   map[vm.Method]*method
}

func (ms *methods) refresh() {
	ms.count = ms.countNow()
	if len(ms.known) > maxMethods {
		clear(ms.known)
	}
}

func (ms *methods) countNow() uint32 {
	ms.live.Reset()
	count := ms.live.U32(ms.countAt)
	if ms.live.Err() != nil {
		return ms.count
	}
	return count
}

// ran notes that a frame was running the method when the count had a value. It need not be read again for that count.
func (m *method) ran(count uint32) { m.until = max(m.until, count+1) }

// find returns the method that was at an address when the count had a value, or nil if that cannot be known.
// An unloaded method keeps its contents until its memory is used again, so finding one does not show that it is alive.
func (ms *methods) find(r *vm.Reader, addr vm.Method, count uint32) *method {
	known := ms.known[addr]
	if known != nil && count < known.from {
		return nil
	}
	if known != nil && count < known.until {
		return known
	}
	m := ms.read(r, addr)
	if m == nil || count < m.from {
		return nil
	}
	return m
}

// read returns the method whose contents are at an address. If they are those that were
// read before, it was there in between.
func (ms *methods) read(r *vm.Reader, addr vm.Method) *method {
	m := readMethod(r, addr)
	if m == nil {
		return nil
	}
	if known := ms.known[addr]; known != nil && m.name == known.name && m.code == known.code {
		return known
	}
	m.from = ms.countNow()
	ms.known[addr] = m
	return m
}

// readMethod returns nil if there is no method at addr.
func readMethod(r *vm.Reader, addr vm.Method) *method {
	r.Reset()
	defer r.Reset()
	descriptor := addr.Descriptor(r)
	if !strings.HasPrefix(descriptor, "(") {
		return nil
	}
	m := &method{
		addr: addr, name: record.Frame{Method: addr.Name(r), File: addr.SourceFile(r), Descriptor: descriptor},
		code: addr.Bytecodes(r), native: addr.IsNative(r), lines: addr.Lines(r),
	}
	if r.Err() != nil || m.name.Method == "" {
		return nil
	}
	return m
}
