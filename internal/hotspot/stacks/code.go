package stacks

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"jvmsight/internal/disasm"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/record"
)

const (
	// maxCodeBytes bounds roughly what is kept of one JVM's code. Past it, all is read anew.
	maxCodeBytes = 6 << 20
	// maxFrameSize is far above that of any method that the compilers accept.
	maxFrameSize = 1 << 20
	// afterCall is how much code is followed from a return address.
	afterCall = 256
)

// blob is a piece of generated code other than the interpreter.
type blob struct {
	vm.Range
	addr      vm.CodeBlob
	frameSize uint64
	// complete is the address from which the frame is built, or 0 if that is not known.
	complete uint64
	calls    map[uint64]call // by return address
	// loadedIn and checkedIn are generations.
	loadedIn, checkedIn uint64

	stub      *record.Frame // nil for a compiled method
	*compiled               // nil for a stub
}

// call is what the code around a return address shows.
type call struct {
	ok     bool
	target uint64 // 0 if unknown
	caller disasm.Caller
}

// code caches the JVM's generated code. A generation ends whenever some may have been freed.
type code struct {
	u          *Unwinder
	heaps      vm.CodeCache
	codelets   []codelet
	blobs      []*blob // by address
	bytes      int
	generation uint64
	// changed says that the present generation began at the last refresh.
	changed bool
	// routines are the named parts of stubs, as of a generation.
	routines   []routine
	routinesIn uint64
}

func (c *code) refresh(changed bool) {
	c.changed = changed
	if changed {
		c.generation++
	}
	if c.bytes > maxCodeBytes {
		c.blobs, c.bytes = nil, 0
	}
}

// blobAt returns the code that is at pc now, or nil.
func (c *code) blobAt(pc uint64) *blob {
	i := sort.Search(len(c.blobs), func(i int) bool { return c.blobs[i].End > pc })
	if i < len(c.blobs) && c.blobs[i].Contains(pc) {
		if b := c.blobs[i]; c.intact(b) {
			return b
		}
		c.blobs = slices.Delete(c.blobs, i, i+1)
	}
	b := c.load(pc)
	if b == nil {
		return nil
	}
	first := sort.Search(len(c.blobs), func(i int) bool { return c.blobs[i].End > b.Start })
	last := sort.Search(len(c.blobs), func(i int) bool { return c.blobs[i].Start >= b.End })
	c.blobs = slices.Replace(c.blobs, first, last, b)
	return b
}

func (c *code) intact(b *blob) bool {
	if b.checkedIn == c.generation {
		return true
	}
	r := c.u.reader()
	same := b.addr.InUse(r) && b.addr.Code(r) == b.Range
	if b.compiled != nil {
		n := vm.NMethod(b.addr)
		same = same && n.CompileID(r) == b.compileID && n.Method(r) == b.outer.method.addr
	} else {
		same = same && b.addr.Name(r) == b.stub.Method
	}
	if same {
		b.checkedIn = c.generation
	}
	return same
}

func (c *code) load(pc uint64) *blob {
	r := c.u.reader()
	addr := c.heaps.BlobAt(r, pc)
	if addr == 0 || !addr.InUse(r) {
		return nil
	}
	b := &blob{Range: addr.Code(r), addr: addr, frameSize: addr.FrameSize(r), loadedIn: c.generation, checkedIn: c.generation}
	if offset := addr.FrameComplete(r); offset >= 0 {
		b.complete = b.Start + uint64(offset)
	}
	name, n := addr.Name(r), addr.NMethod(r)
	if r.Err() != nil || name == "" || !b.Contains(pc) || b.Start < uint64(addr) || b.frameSize > maxFrameSize {
		return nil
	}
	c.bytes += 512
	if n == 0 {
		b.stub = &record.Frame{Method: name, Kind: record.FrameStub}
		return b
	}
	b.compiled = c.loadCompiled(n)
	if b.compiled == nil {
		return nil
	}
	return b
}

// callAt reads the code around a return address in b.
func (c *code) callAt(b *blob, pc uint64) call {
	found, known := b.calls[pc]
	if known {
		return found
	}
	r := c.u.reader()
	var before [disasm.CallSize]byte
	r.Fill(pc-disasm.CallSize, before[:])
	found.target, found.ok = c.u.arch.call(before, pc)
	if !found.ok {
		return found
	}
	found.caller, _ = c.u.arch.caller(r.Bytes(pc, int(min(afterCall, b.End-pc))), disasm.Frame{Size: int64(b.frameSize)})
	if b.calls == nil {
		b.calls = map[uint64]call{}
	}
	b.calls[pc] = found
	c.bytes += 128
	return found
}

// routine is a named part of a blob of stubs.
type routine struct {
	vm.Range
	frame *record.Frame
}

// stubFrame names the routine at pc, or else its blob.
func (c *code) stubFrame(b *blob, pc uint64) *record.Frame {
	if !strings.HasPrefix(b.stub.Method, "StubRoutines") {
		return b.stub
	}
	// The compilers' routines are generated late, each blob of them at once.
	if c.routines == nil || c.routinesIn < b.loadedIn {
		c.routines, c.routinesIn = []routine{}, c.generation
		for _, stub := range c.u.reader().Stubs(c.heaps) {
			c.routines = append(c.routines, routine{stub.Range, &record.Frame{Method: stub.Name, Kind: record.FrameStub}})
		}
		slices.SortFunc(c.routines, func(a, b routine) int { return cmp.Compare(a.Start, b.Start) })
	}
	i := sort.Search(len(c.routines), func(i int) bool { return c.routines[i].Start > pc }) - 1
	if i >= 0 && c.routines[i].Contains(pc) && c.routines[i].frame.Method != "" {
		return c.routines[i].frame
	}
	return b.stub
}

// codelet is a part of the interpreter.
type codelet struct {
	vm.Range
	// enters says that it builds a method's frame, and returns that it takes one down.
	enters, returns bool
	// framed is where one that enters has set the frame pointer, or its end. It is 0 until it is needed.
	framed uint64
}

// newCodelets goes by the descriptions in interpreter/templateInterpreterGenerator.cpp.
func newCodelets(routines []vm.Routine) (codelets []codelet) {
	for _, r := range routines {
		returns := strings.HasSuffix(r.Name, "return") || r.Name == "return_register_finalizer"
		codelets = append(codelets, codelet{Range: r.Range, enters: strings.HasPrefix(r.Name, "method entry point"), returns: returns})
	}
	return codelets
}

func (c *code) interprets(pc uint64) bool {
	return pc >= c.codelets[0].Start && pc < c.codelets[len(c.codelets)-1].End
}

// codeletAt takes a pc that the interpreter has.
func (c *code) codeletAt(pc uint64) *codelet {
	const maxPrologue = 4096
	found := &c.codelets[sort.Search(len(c.codelets)-1, func(i int) bool { return c.codelets[i].End > pc })]
	if found.enters && found.framed == 0 {
		found.framed = found.End
		if offset := c.u.arch.framePointerSet(c.u.reader().Bytes(found.Start, int(min(found.Size(), maxPrologue)))); offset > 0 {
			found.framed = found.Start + uint64(offset)
		}
	}
	return found
}
