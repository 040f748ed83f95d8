// Package runtimes is the interface between package observe, which follows any
// JVM, and the packages that know what one runtime's probes and memory mean.
package runtimes

import (
	"errors"
	"time"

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
	Libraries *Libraries
	// Named says that the user chose this process, so that it is worth a closer look.
	Named bool
}

// Opener recognises one runtime. It attaches nothing.
type Opener func(Process) (Runtime, error)

// Runtime is one JVM. Its methods are called from one goroutine, and may block
// on the target. None fails: what cannot be read is left unknown.
type Runtime interface {
	// Ready reports whether the JVM has initialised, and is called until it has.
	// Totals that are read later count from zero if it had not at the attach.
	Ready() bool
	// Describe sets the name, runtime, version and collector, and the source of
	// each capability or why there is none.
	Describe(jvm *record.JVM, blocked *Blocked)
	// Checkpoints says whether the process is to be checkpointed, which a uprobe
	// prevents, and whether any process of its build could be.
	Checkpoints() (will, can bool)

	// Probes returns the code to probe and its sites.
	Probes() (*Library, []kernel.Site)
	// Bind gives the runtime its part of the kernel's state, before any probe is attached.
	Bind(state *kernel.BPFJvm)
	// Attached follows the first attaching of probes, even if there were none.
	Attached()

	// Decode takes any event other than a pause or a thread's naming.
	Decode(e kernel.Event, out Output)
	// Explain adds what the runtime knows to a pause, after emitting the
	// collections that ran in it.
	Explain(e *kernel.BPFPauseEvent, pause *record.Pause, out Output)
	// Operation names the operation of a pause, or gives "".
	Operation(pause *kernel.BPFPause) string
	// Flush follows each batch of events. It returns true to be called again soon,
	// which it does not if this is the last call.
	Flush(out Output, last bool) (waiting bool)

	// Inspect updates the names, roles and allocation of threads that ran or exited.
	Inspect(threads []*Thread)
	// Totals reads the JVM's own figures.
	Totals() Totals
	Close()
}

// Blocked says for each group of probes why it may not be used, or holds "".
type Blocked [kernel.GroupCount]string

// Output takes a runtime's records.
type Output interface {
	// Meta returns the head of a record about a time on the kernel's clock.
	Meta(t record.Type, at uint64) record.Meta
	Emit(record.Record)
	// Lose counts an event that could not be made sense of.
	Lose()
	// Redescribe has the jvm record written again.
	Redescribe()
	// Thread names a thread by our tid, and LocalThread by its own; nil if unknown.
	Thread(tid uint32) *record.ThreadRef
	LocalThread(tid uint32) *record.ThreadRef
}

// Thread is one thread of the process.
type Thread struct {
	// Kernel is its latest entry in the BPF map, and Comm the name in that.
	Kernel kernel.BPFThread
	Comm   string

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

// Totals are the JVM's own figures since it started. Nil is unknown.
type Totals struct {
	ThreadCount *int
	Collectors  []record.Collector
	// CollectorsSinceAttach are those for which the JVM keeps no total that can be read.
	CollectorsSinceAttach []record.Collector
	Heap                  *record.Heap
	ClassesLoaded         *int64
	ClassesUnloaded       *int64
	ClassTimes            *record.ClassTimes
	// ClassesSinceAttach and AllocatedSinceAttach are from a runtime that has only its probes to count with.
	ClassesSinceAttach, AllocatedSinceAttach *int64
	// HeapFromEvents says that Heap was not read from memory, and so holds once the process is gone.
	HeapFromEvents bool
	// PausesUnknown says that the probes are in, but cannot tell when a pause happens.
	PausesUnknown bool
	// Pauses has the count, total and sync time, for when pauses are not probed.
	Pauses *record.Pauses
	// StoppedFor is the age of a pause that began before the attach and is not over.
	StoppedFor time.Duration
}
