package record

import "time"

// ProfileEvent is what the samples of a profile measure.
type ProfileEvent string

// ProfileCPU samples the threads that are on a CPU. Each sample has the value 1.
const ProfileCPU ProfileEvent = "cpu"

// Inlining is the rule by which the inlined methods at the top of a stack were named.
type Inlining string

// The rules for an instruction that lies between two points for which the compiler
// recorded the inlined methods.
const (
	// InliningShared names only the methods that both points share.
	InliningShared Inlining = "shared"
	// InliningExact takes the next point: under -XX:+DebugNonSafepoints that covers the instruction.
	InliningExact Inlining = "exact"
)

// Profile holds the stacks that were sampled in one interval of one JVM. It
// precedes the sample of that interval.
type Profile struct {
	Meta
	Duration time.Duration
	Event    ProfileEvent
	// Period is the CPU time that one sample stands for.
	Period time.Duration
	// Inlining is empty for a runtime whose Java frames are not seen.
	Inlining Inlining
	// Lost counts the samples that were taken but did not reach us.
	Lost    int64
	Samples []StackSample
}

// MaxStackDepth is how many of a stack's user frames are kept, from its top.
const MaxStackDepth = 2048

// StackSample is one stack of one thread.
type StackSample struct {
	Time   time.Time
	Thread ThreadRef
	Role   Role
	// Frames has the leaf first, and at least one frame. Frames and slices of them are
	// shared, and never changed. Equal frames need not have equal pointers.
	Frames []*Frame
	Value  int64
	// LateFor is the id of the pause that was waiting for threads to stop at that moment, or 0.
	LateFor uint64
}

// Frame is one method or function of a stack.
type Frame struct {
	// Method is "package.Class.method" for Java, and otherwise a function's name without its parameters.
	Method string `json:"method"`
	// File is a Java method's source file, or the name of a native function's library.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitzero"`
	// Descriptor has a Java method's parameter and result types, as in "(I)V".
	Descriptor string    `json:"descriptor,omitempty"`
	Kind       FrameKind `json:"kind,omitempty"`
}

// FrameKind says what sort of code a frame runs.
type FrameKind string

// The kinds of frame. The first five are Java methods.
const (
	FrameInterpreted FrameKind = "interpreted"
	FrameC1          FrameKind = "c1"
	FrameC2          FrameKind = "c2" // or JVMCI's compiler
	FrameInlined     FrameKind = "inlined"
	FrameJNI         FrameKind = "jni"  // a method that is declared native
	FrameStub        FrameKind = "stub" // other code that the JVM generated
	FrameJVM         FrameKind = "jvm"  // the JVM's own library
	FrameNative      FrameKind = "native"
	FrameKernel      FrameKind = "kernel"
	FrameMarker      FrameKind = "marker" // stands for frames that are not known
)

// IsJava reports whether the frame is a Java method.
func (f *Frame) IsJava() bool {
	return f.Kind == FrameInterpreted || f.Kind == FrameC1 || f.Kind == FrameC2 || f.Kind == FrameInlined || f.Kind == FrameJNI
}

// A stack that does not reach its thread's first frame ends in one of these.
var (
	// StackCut is past the limit on depth or on bytes.
	StackCut = Frame{Method: "[cut: too deep]", Kind: FrameMarker}
	// StackBroken could not be followed further.
	StackBroken = Frame{Method: "[broken stack]", Kind: FrameMarker}
	// StackFrozen is a virtual thread's, whose older frames were on the heap.
	StackFrozen = Frame{Method: "[frozen frames of a virtual thread]", Kind: FrameMarker}
)

// UnknownMethod stands, anywhere in a stack, for a Java method whose class may have been unloaded since.
var UnknownMethod = Frame{Method: "[unknown method]", Kind: FrameMarker}

// UnknownNative stands for native frames that could not be followed, above Java frames that could.
var UnknownNative = Frame{Method: "[unknown native frames]", Kind: FrameMarker}
