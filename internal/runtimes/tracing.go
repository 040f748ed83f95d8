package runtimes

import (
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
)

// AllocationProbes names the group that samples allocation.
const AllocationProbes = "allocation"

// Allocating is a runtime that has AllocationProbes.
type Allocating interface {
	// UnseenAllocations says which allocations the probes miss, or is "".
	UnseenAllocations() string
}

// Tracer is an Unwinder that can also explain samples of waits and of allocation.
type Tracer interface {
	// PrepareTracing tells BPF what those samples need. It comes before each batch.
	PrepareTracing()
	// SeesLocks reports whether that has succeeded.
	SeesLocks() bool
	// SampledWait explains a sample of a wait, whose user frames have been unwound.
	SampledWait(s *kernel.Stack, frames []*record.Frame) Wait
	// PresentWait reads a thread that is off the CPU. It reports false if it is worth another try.
	PresentWait(t *Thread) (Wait, bool)
	// AllocatedClass returns "" if the class cannot be read.
	AllocatedClass(s *kernel.Stack) string
	// Heap returns the addresses that are reserved for the Java heap, or zeros.
	Heap() (start, end uint64)
}

// Wait is why a thread is off the CPU.
type Wait struct {
	// Frames is nil for a thread with no Java code on its stack. It is valid until the next stack is unwound.
	Frames []*record.Frame
	Reason record.Reason
	// For is nil unless the thread waits for something that a thread dump would name.
	For *record.Wait
}

// JavaFrames returns a stack from its topmost Java frame, or nil if it has none.
func JavaFrames(frames []*record.Frame) []*record.Frame {
	for i, f := range frames {
		if f.IsJava() || f == &record.UnknownMethod || f == &record.StackBroken {
			return frames[i:]
		}
	}
	return nil
}
