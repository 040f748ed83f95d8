package runtimes

import (
	"jvmsight/internal/kernel"
	"jvmsight/internal/native"
	"jvmsight/internal/record"
)

// Unwinding is a runtime whose Java frames can be named. Samples of any other show native frames alone.
type Unwinding interface {
	// Unwinder is called once the runtime is ready. If it fails, Describe gives the reason.
	Unwinder(*native.Process) (Unwinder, error)
}

// Unwinder turns samples into frames.
type Unwinder interface {
	// Refresh comes before each batch of samples.
	Refresh()
	// CodeChanged reports whether the last Refresh found that code had been generated or freed.
	CodeChanged() bool
	// Unwind appends the user frames of a sample, from its top.
	Unwind(s *kernel.Stack, frames []*record.Frame) []*record.Frame
	Inlining() record.Inlining
}
