package vm

const (
	maxCodelets = 1 << 11
	maxStubs    = 1 << 12
)

// Routine is a named part of the interpreter, or of a blob of stubs.
type Routine struct {
	Range
	Name string
}

// Codelets returns the parts of the interpreter in the order of their addresses. One that runs
// a bytecode has that one's name (interpreter/interpreter.hpp, code/stubs.hpp).
func (r *Reader) Codelets() (codelets []Routine) {
	queue := r.Load(interpreterCode)
	at := r.Get(queue, queueBuffer)
	for end := at + r.Get(queue, queueEnd); at < end && len(codelets) < maxCodelets && r.Err() == nil; {
		next := at + r.Get(at, codeletSize)
		codelets = append(codelets, Routine{Range{at, next}, r.CString(r.Get(at, codeletDescription), 64)})
		at = next
	}
	return codelets
}

// Stubs returns the routines that the JVM generated for itself, or none if the library lacks
// their list. Each has a link, a group, a name, a number in JDK 8, and its start and end
// (runtime/stubCodeGenerator.hpp).
func (r *Reader) Stubs(code CodeCache) (stubs []Routine) {
	if !r.Has(firstStub) {
		return nil
	}
	for desc := range r.List(r.Load(firstStub), 0, maxStubs) {
		bounds := desc + 3*WordSize
		if !code.Contains(r.U64(bounds)) {
			bounds += WordSize
		}
		stubs = append(stubs, Routine{Range{r.U64(bounds), r.U64(bounds + WordSize)}, r.CString(r.U64(desc+2*WordSize), 64)})
	}
	return stubs
}

// Anchor is a thread's last Java frame while it runs other code (runtime/javaFrameAnchor.hpp).
// SP is 0 while there is none. A PC of 0 is the return address just below SP.
type Anchor struct{ SP, PC, FP uint64 }

// Anchor returns the thread's present anchor.
func (t JavaThread) Anchor(r *Reader) Anchor {
	anchor := uint64(t.Thread) + r.Offset(ThreadAnchor)
	return Anchor{r.Get(anchor, anchorSP), r.Get(anchor, anchorPC), r.Get(anchor, anchorFP)}
}

// FrameLayout says where frames keep things. A slot is a count of bytes from the frame pointer
// (cpu/x86/frame_x86.hpp, cpu/aarch64/frame_aarch64.hpp).
type FrameLayout struct {
	// An interpreter frame has these slots.
	SenderSP, Method, Locals, BCP int64
	// The frame of the call stub has a pointer to its JavaCallWrapper in the slot Wrapper.
	Wrapper int64
	// WrapperAnchor has the offsets, in that, of the anchor that the thread had before the call.
	WrapperAnchor Anchor
}

// FrameLayout returns the layout for a value of GOARCH.
func (r *Reader) FrameLayout(arch string) FrameLayout {
	// JDK 9 added a slot for the class's mirror, and on arm64 one of padding.
	bcp := int64(-8)
	if r.Has(OnlyCodeHeap) {
		bcp = -7
	} else if arch == "arm64" {
		bcp = -9
	}
	anchor := r.Offset(callWrapperAnchor)
	l := FrameLayout{
		SenderSP: -1 * WordSize, Method: -3 * WordSize, Locals: (bcp + 1) * WordSize, BCP: bcp * WordSize,
		Wrapper: -8 * WordSize, WrapperAnchor: Anchor{anchor + r.Offset(anchorSP), anchor + r.Offset(anchorPC), anchor + r.Offset(anchorFP)},
	}
	if arch != "arm64" || r.Has(callWrapperSlot) { // Not every build for arm64 describes it.
		l.Wrapper = int64(r.Const(callWrapperSlot)) * WordSize
	}
	return l
}

// NeedFrames fails unless the JVM describes all that the frames of its stacks are read by.
func (r *Reader) NeedFrames() {
	r.Fail(r.Need(
		codeHeapSize, heapBlockSize, heapBlockUsed, blobName, blobSize, blobFrameSize, blobFrameComplete,
		nmethodMethod, nmethodCompileID, nmethodLevel, nmethodPCs, nmethodOriginalPC, pcDescSize, pcDescOffset, pcDescScope,
		MethodConst, methodAccess, constMethodSize, constMethodWords, constMethodCodeSize, constMethodFlags, hasLineNumbers,
		ConstMethodPool, ConstMethodName, constMethodSignature, ConstantPoolHolder, ConstantPoolSize, KlassName, SymbolLength, SymbolBody,
	))
	// Which of the rest it needs depends on its release. Zeros lead through them all.
	dry := r.ReaderOf(zeros{})
	NMethod(0).VerifiedEntry(dry)
	NMethod(0).Deoptimisation(dry)
	NMethod(0).DebugInfo(dry)
	CodeBlob(0).Code(dry)
	Method(0).SourceFile(dry)
	r.Fail(dry.Missing())
}

type zeros struct{}

func (zeros) ReadAt(p []byte, _ int64) (int, error) {
	clear(p)
	return len(p), nil
}
