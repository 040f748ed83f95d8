package vm

import "errors"

// Chunk is a jdk.internal.vm.StackChunk: frames of a virtual thread that are frozen on
// the heap (oops/stackChunkOop.hpp).
type Chunk Oop

// ChunkLayout has the offsets in a Chunk.
type ChunkLayout struct {
	// Parent refers to the chunk of older frames.
	Parent uint64
	// The frames are the words from the int at SP to the int at End, less the int at Arguments
	// unless that is 0. The words start at Stack.
	SP, End, Arguments, Stack uint64
}

var errNotChunk = errors.New("the object is not a StackChunk")

// ChunkLayout reads the layout from the class StackChunk.
func (k Klass) ChunkLayout(r *Reader) ChunkLayout {
	if k.InternalName(r) != "jdk/internal/vm/StackChunk" {
		r.Fail(errNotChunk)
		return ChunkLayout{}
	}
	// The layout helper is an instance's size, with a flag in its lowest bit (oops/klass.hpp).
	l := ChunkLayout{Parent: k.FieldOffset(r, "parent"), SP: k.FieldOffset(r, "sp"), Stack: r.Get(uint64(k), KlassLayoutHelper) &^ 7}
	try := r.CachedReader()
	l.End = k.FieldOffset(try, "bottom")
	if try.Err() != nil {
		l.End, l.Arguments = k.FieldOffset(r, "size"), k.FieldOffset(r, "argsize")
	}
	return l
}

// Frames returns where the chunk's frames are. The newest one's return address and frame
// pointer are the two words before them.
func (c Chunk) Frames(r *Reader, l ChunkLayout) Range {
	sp, end := r.U32(uint64(c)+l.SP), r.U32(uint64(c)+l.End)
	if l.Arguments != 0 {
		end -= r.U32(uint64(c) + l.Arguments)
	}
	words := uint64(c) + l.Stack
	return Range{words + WordSize*uint64(min(sp, end)), words + WordSize*uint64(end)}
}

// Parent returns 0 for the oldest chunk.
func (c Chunk) Parent(r *Reader, l ChunkLayout) Chunk { return Chunk(r.Ref(uint64(c) + l.Parent)) }

// ContinuationLayout leads from a java.lang.VirtualThread to its newest chunk.
type ContinuationLayout struct {
	// Continuation is the offset of a VirtualThread's Continuation, and Tail that of its chunk.
	Continuation, Tail uint64
	ChunkLayout
}

// ContinuationLayout searches the loaded classes. It fails until a virtual thread has yielded.
func (r *Reader) ContinuationLayout() (l ContinuationLayout) {
	left := 3
	for k := range r.Klasses() {
		switch k.InternalName(r) {
		case "java/lang/VirtualThread":
			l.Continuation = k.FieldOffset(r, "cont")
		case "jdk/internal/vm/Continuation":
			l.Tail = k.FieldOffset(r, "tail")
		case "jdk/internal/vm/StackChunk":
			l.ChunkLayout = k.ChunkLayout(r)
		default:
			continue
		}
		left--
		if left == 0 {
			return l
		}
	}
	r.Fail(errors.New("the classes of virtual threads are not loaded"))
	return l
}
