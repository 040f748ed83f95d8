package stacks

import (
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/record"
)

// maxInlining is far above the depth to which the compilers inline.
const maxInlining = 256

// compiled is the part of a blob that a compiled method has.
type compiled struct {
	compileID uint32
	kind      record.FrameKind
	entry     uint64
	deopt     vm.Deoptimisation
	// outer is the method that was compiled, at no line.
	outer  *scope
	info   vm.DebugInfo
	descs  vm.PcDescs
	scopes map[uint32]*scope
}

// predates reports whether the code can have been running in a sample. Without a count of
// compilations, its method at least must not have taken the place of an unloaded one.
func (c *compiled) predates(s *Sample) bool {
	if s.Compiles != 0 {
		return c.compileID <= s.Compiles
	}
	return c.outer.method.from <= s.Unloads
}

// scope is a method at one of its bytecodes, and those that it was inlined into.
type scope struct {
	frame  *record.Frame
	method *method
	caller *scope
	offset uint32
	bci    int32
	depth  int32
}

func (c *code) loadCompiled(n vm.NMethod) *compiled {
	r := c.u.reader()
	compileID := n.CompileID(r)
	m := c.methodOf(n, compileID, n.Method(r))
	if m == nil {
		return nil
	}
	code := &compiled{compileID: compileID, kind: record.FrameC1, entry: n.VerifiedEntry(r)}
	if n.Optimised(r) {
		code.kind = record.FrameC2
	}
	code.outer = &scope{frame: m.frame(0, code.kind), method: m}
	if !m.native {
		code.deopt, code.info = n.Deoptimisation(r), n.DebugInfo(r)
		code.descs, code.scopes = code.info.PcDescs(r), map[uint32]*scope{}
	}
	if r.Err() != nil {
		return nil
	}
	c.bytes += 8 * len(code.descs)
	return code
}

// methodOf returns a method that compiled code refers to, and so keeps alive.
func (c *code) methodOf(n vm.NMethod, compileID uint32, addr vm.Method) *method {
	methods := &c.u.methods
	m := methods.find(c.u.r, addr, methods.count)
	if methods.countNow() == methods.count {
		return m
	}
	// Classes were unloaded since the code was checked, so it must outlive a fresh reading.
	live := methods.live
	m = methods.read(live, addr)
	if !vm.CodeBlob(n).InUse(live) || n.CompileID(live) != compileID {
		return nil
	}
	return m
}

// scopeAt returns nil for 0, and for a chain of scopes that does not end in the method that was compiled.
func (c *code) scopeAt(b *blob, offset uint32, room int) *scope {
	if known := b.scopes[offset]; known != nil || offset == 0 || room == 0 {
		return known
	}
	r := c.u.reader()
	raw := b.info.Scope(r, offset)
	if r.Err() != nil || raw.Method == 0 {
		return nil
	}
	s, kind := &scope{method: b.outer.method, offset: offset, bci: int32(raw.BCI)}, b.kind
	if raw.Caller != 0 {
		s.caller, s.method, kind = c.scopeAt(b, raw.Caller, room-1), c.methodOf(vm.NMethod(b.addr), b.compileID, raw.Method), record.FrameInlined
		if s.caller == nil || s.method == nil {
			return nil
		}
		s.depth = s.caller.depth + 1
	}
	if s.method.addr != raw.Method || int64(raw.BCI) > int64(s.method.code.Size()) {
		return nil
	}
	s.frame = s.method.frame(s.method.lines.At(raw.BCI), kind)
	b.scopes[offset] = s
	c.bytes += 96
	return s
}

// exactScope returns the scope of a call or a poll, or nil if there is none at pc.
func (c *code) exactScope(b *blob, pc uint64) *scope {
	i, exact := b.descs.Search(pc - b.Start)
	if !exact {
		return nil
	}
	return c.scopeAt(b, b.descs[i].Scope, maxInlining)
}

// scopeAround returns the scope of the instruction that has the byte at pc, by the JVM's rule
// for inlining. The line of its innermost method counts only if hasLine.
func (c *code) scopeAround(b *blob, pc uint64) (s *scope, hasLine bool) {
	i, _ := b.descs.Search(pc + 1 - b.Start)
	if i == 0 || i == len(b.descs) {
		return b.outer, false
	}
	next := c.scopeAt(b, b.descs[i].Scope, maxInlining)
	if next != nil && c.u.inlining == record.InliningExact {
		return next, true
	}
	previous := c.scopeAt(b, b.descs[i-1].Scope, maxInlining)
	if next == nil || previous == nil {
		return b.outer, false
	}
	return shared(previous, next)
}

// shared returns the innermost activation that two scopes of one compiled method are both
// within, and whether they are at one line of it.
func shared(a, b *scope) (s *scope, sameLine bool) {
	for a.depth > b.depth {
		a = a.caller
	}
	for b.depth > a.depth {
		b = b.caller
	}
	// The outermost difference decides.
	for s, sameLine = a, true; a != nil; a, b = a.caller, b.caller {
		if a.method.addr != b.method.addr {
			s, sameLine = a.caller, true
		} else if a.bci != b.bci {
			s, sameLine = a, a.frame.Line == b.frame.Line
		}
	}
	return s, sameLine
}
