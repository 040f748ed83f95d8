package runtimes

import (
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
)

// Dumper is a runtime whose threads can be dumped. It needs no BPF and no root.
type Dumper interface {
	// DumpThreads reads every thread of a JVM that is ready. Its time grows with the number
	// of threads, and by 50 ms or more if they are deadlocked.
	DumpThreads(DumpOptions) (*record.ThreadDump, error)
}

// DumpOptions says what a dump includes.
type DumpOptions struct {
	// MaxVirtual is how many unmounted virtual threads are read. A note counts the others.
	// With 0 they are not even counted.
	MaxVirtual int
	// Pool gives the pool of a thread's name.
	Pool func(name string) string
	// Sample, if set, is called if some threads were running. Without it those have record.NoStackRunning.
	Sample Sampler
}

// Sampler passes batches with new samples of the JVM's stacks to take, until that returns false or time is up.
type Sampler func(take func(*kernel.Batch) (more bool)) error
