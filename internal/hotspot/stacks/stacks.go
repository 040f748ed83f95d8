// Package stacks is the one unwinder of HotSpot's stacks: of the copies that samples
// hold, of threads that are not running Java code, and of virtual threads on the heap.
//
// A stack is unwound some time after it was copied, by code and classes that the JVM
// may have freed since. So a frame is named only once it has been checked, and a
// stack that cannot be followed ends in a marker. docs/stacks.md gives the method.
package stacks

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/native"
	"jvmsight/internal/record"
	"jvmsight/internal/remote"
)

// cacheLine suits the small structures that names are read from.
const cacheLine = 512

// Frame is a method or function of a stack, and where its physical frame is.
type Frame struct {
	*record.Frame
	// SP is set for a compiled method and those inlined into it, and FP for an interpreted one.
	SP, FP uint64
	// Code and Scope are set for a compiled method that is at a call.
	Code  vm.NMethod
	Scope uint32
	// Java is set for a Java method whose name is known.
	Java vm.Method
}

// Unwinder keeps what it has read of one JVM's code. It is for one goroutine.
type Unwinder struct {
	// Layout is that of the JVM's frames.
	Layout vm.FrameLayout

	arch     *arch
	native   *native.Process // nil to leave native frames out
	r        *vm.Reader      // of memory as it has been since the last Refresh
	inlining record.Inlining
	// threadReader reads through threadLines, so that a thread's anchor takes one system call.
	threadReader *vm.Reader
	threadLines  *remote.Cache
	copied       []byte
	// callStubReturn and returnBarrier are the return addresses that end a run of Java frames.
	callStubReturn, returnBarrier uint64

	methods methods
	code    code
	// state is what changes when code may have been freed, and spare is the one before.
	state, spare []byte
	walk         walk
}

// New reads where the code of a JVM that has started is. With a nil process, stacks have no native frames.
func New(jvm *vm.JVM, process *native.Process) (*Unwinder, error) {
	return newUnwinder(jvm, process, runtime.GOARCH)
}

func newUnwinder(jvm *vm.JVM, process *native.Process, goarch string) (*Unwinder, error) {
	r := jvm.CachedReader()
	r.NeedFrames()
	u := &Unwinder{Layout: r.FrameLayout(goarch), arch: arches[goarch], native: process, inlining: record.InliningShared}
	u.methods = methods{live: jvm.Reader(), countAt: r.UnloadCount(), known: map[vm.Method]*method{}}
	u.threadLines = remote.NewCache(jvm.Memory, cacheLine)
	u.threadReader = jvm.ReaderOf(u.threadLines)
	u.code = code{u: u, heaps: r.CodeCache(), codelets: newCodelets(r.Codelets())}
	u.callStubReturn = r.Load(vm.CallStubReturn)
	if r.Has(vm.ReturnBarrier) {
		u.returnBarrier = r.Load(vm.ReturnBarrier)
	}
	if r.Flag(vm.DebugNonSafepoints) {
		u.inlining = record.InliningExact
	}
	if len(u.code.codelets) == 0 {
		r.Fail(errors.New("it has no generated interpreter"))
	}
	if r.Err() != nil {
		return nil, fmt.Errorf("read the JVM's code: %w", r.Err())
	}
	u.Refresh()
	return u, nil
}

// Inlining returns the rule by which the top of a sample is named.
func (u *Unwinder) Inlining() record.Inlining { return u.inlining }

// Counts returns the addresses of the counts that a Sample holds. The first is 0 if there is none.
func (u *Unwinder) Counts() (compiles, unloads uint64) {
	if u.r.Has(vm.CompileCount) {
		compiles = u.r.Addr(vm.CompileCount)
	}
	return compiles, u.methods.countAt
}

// Refresh must come after stacks were copied and before they are unwound. It has
// code checked again if any may have been freed.
func (u *Unwinder) Refresh() {
	live := u.methods.live
	u.r = live.ReaderOf(remote.NewCache(live.Memory, cacheLine))
	u.methods.refresh()
	live.Reset()
	state := binary.LittleEndian.AppendUint32(u.code.heaps.AppendState(live, u.spare[:0]), u.methods.count)
	if live.Has(vm.CompileCount) {
		state = binary.LittleEndian.AppendUint64(state, live.Load(vm.CompileCount))
	}
	// A process that has ended frees nothing more.
	u.code.refresh(live.Err() == nil && !bytes.Equal(state, u.state))
	u.state, u.spare = state, u.state
}

// CodeChanged reports whether the last Refresh found that code had been generated or freed.
func (u *Unwinder) CodeChanged() bool { return u.code.changed }

// reader returns the cached reader, with no failure.
func (u *Unwinder) reader() *vm.Reader {
	u.r.Reset()
	return u.r
}

// Sample is what was copied from a thread at one instant.
type Sample struct {
	// Registers are in the order of the kernel's pt_regs.
	Registers *[33]uint64
	Stack     native.Stack
	// Truncated says that the stack goes on past the copy.
	Truncated bool
	// Code is the bytes at the pc.
	Code []byte
	// Anchor is the thread's, if it was known where to find it.
	Anchor vm.Anchor
	// Compiles and Unloads are the values at Counts. Compiles is 0 if unknown.
	Compiles, Unloads uint32
	// Frozen holds the newest frames, at FrozenFrames, that a mounted virtual thread has on the heap.
	Frozen       native.Stack
	FrozenFrames vm.Range
}

// Sample appends the frames of a sample, from its top. It appends at least one.
func (u *Unwinder) Sample(s *Sample, frames []*record.Frame) []*record.Frame {
	w := u.startWalk(s.Stack, s.Truncated, s.Unloads)
	w.sample = s
	a := u.arch
	end := w.top(cursor{pc: s.Registers[a.pc], sp: s.Registers[a.sp], fp: s.Registers[a.fp]}, w.anchored(s.Anchor))
	if end == frozen && !w.freezing() {
		end = w.chunk(s.Frozen, s.FrozenFrames)
	}
	for _, f := range w.finish(end) {
		frames = append(frames, f.Frame)
	}
	return frames
}
