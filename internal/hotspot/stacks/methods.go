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
	// The address was this method's while the count of unloaded classes was in [from, through].
	from, through uint32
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

// find returns the method that was at an address when the count had a value, or nil if that cannot be known.
func (ms *methods) find(r *vm.Reader, addr vm.Method, count uint32) *method {
	known := ms.known[addr]
	if known != nil && known.from <= count && count <= known.through {
		return known
	}
	if known != nil && count < known.from {
		return nil
	}
	read := readMethod(r, addr)
	switch {
	case read == nil:
		return nil
	case known != nil && read.name == known.name && read.code == known.code:
		known.through = count // It was there before and it is there after.
		return known
	}
	// What was read is of no use for an older sample, but it lets later ones be named.
	now := ms.countNow()
	if now == count || now == ms.count {
		read.from, read.through = now, now
		ms.known[addr] = read
	}
	if now != count {
		return nil
	}
	return read
}

// findLive returns a method that compiled code, which has just been checked, keeps alive.
func (ms *methods) findLive(r *vm.Reader, addr vm.Method) *method {
	if m := ms.find(r, addr, ms.count); m != nil {
		return m
	}
	return ms.find(r, addr, ms.countNow())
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
