// Package runtimes is the interface between package observe, which follows any
// JVM, and the packages that know what one runtime's probes and memory mean.
package runtimes

import (
	"errors"
	"time"

	"jvmsight/internal/elffile"
	"jvmsight/internal/kernel"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
)

// MaxThreadName is how many bytes of a thread's name are kept.
const MaxThreadName = 255

// ErrNotJVM is what an Opener returns for a process that is not of its runtime.
var ErrNotJVM = errors.New("not a JVM")

// Process is a candidate for an Opener.
type Process struct {
	*proc.Process
	Images    []proc.Image
	Libraries *elffile.Cache
	// Named says that the user chose this process, so that it is worth a closer look.
	Named bool
}

// Opener recognises one runtime. It attaches nothing.
type Opener func(Process) (Runtime, error)

// Runtime is one JVM. Its methods are called from one goroutine, and may block on
// the target. None fails: what cannot be read is left unknown. A runtime that can
// do more also implements Starting, Probed, Witness, Checkpointable or Configured.
type Runtime interface {
	// Describe sets the name, runtime, version and collector, and the source of
	// each capability or why there is none.
	Describe(jvm *record.JVM, blocked Blocked)
	// Inspect updates the names, roles and allocation of threads that ran or exited.
	Inspect(threads []*Thread)
	// Totals reads the JVM's own figures. Once the process has gone it returns
	// those that still hold.
	Totals() Totals
	Close()
}

// Starting is a runtime that can be found before it has initialised.
type Starting interface {
	// Ready reports whether the JVM has initialised, and is called until it has.
	// Totals count from zero if it had not at the attach.
	Ready() bool
}

// Checkpointable is a runtime whose processes can be checkpointed, which a uprobe prevents.
type Checkpointable interface {
	// Checkpoints says whether this process is to be, and whether any of its build could be.
	Checkpoints() (will, can bool)
}

// Configured is a runtime that knows the options which its JVM was given.
type Configured interface {
	// Options are in the order in which they apply, and are complete once the JVM is ready.
	Options() []string
}

// Thread is one thread of the process.
type Thread struct {
	kernel.Thread

	// Name is its full name, or "" if only Comm is known.
	Name string
	// NameMoving asks for another Inspect soon: the collector got in the way.
	NameMoving bool
	Role       record.Role
	Carrier    bool
	// RunsPauses marks the thread that does the work of pauses, collections among
	// them, and Collecting says that it is in such a one now.
	RunsPauses, Collecting bool
	// Allocated is in bytes since it started, if AllocationKnown.
	Allocated       int64
	AllocationKnown bool
}

// Totals are the JVM's own figures. Nil is unknown. Counts and times only grow, from
// an origin that the runtime chooses: a sample shows what they gained.
type Totals struct {
	// A collector that earlier totals lacked counts from zero.
	Collectors []record.Collector
	Classes    *record.Classes
	// Pauses has the count, total and sync time, for when pauses are not probed.
	Pauses *record.Pauses
	// Allocated stands in for the sum over threads, and counts from zero.
	Allocated *int64
	// Shortages, with the latest thread of each, and CodeCache count from zero.
	Shortages []record.Shortage
	CodeCache *record.CodeCache
	// DirectLimitHits counts from zero too.
	DirectLimitHits *int64
	// LastGC has the kind and the memory pools of the latest collection, seen or not.
	LastGC *record.GC

	// The rest goes into a sample as it is.
	SinceStart  record.SinceStart
	ThreadCount *int
	Heap        *record.Heap
	Buffers     []record.BufferPool
	Ongoing     OngoingPause
}

// OngoingPause is a pause that is not over. Begin is on the kernel's clock, and 0 if there is none.
// Once the process has gone it is the pause that it died in, and never that of an orderly exit.
type OngoingPause struct {
	Begin     time.Duration
	Operation string
	// Stopped says that its threads are known to have stopped.
	Stopped bool
	// GC says that it is for garbage collection.
	GC bool
}
