// Package hotspot is the runtimes.Runtime for HotSpot. It joins the model of the
// JVM's memory (vm), that model's clients and the probes.
package hotspot

import (
	"cmp"
	"errors"
	"fmt"

	"jvmsight/internal/elffile"
	"jvmsight/internal/hotspot/locks"
	"jvmsight/internal/hotspot/perfdata"
	"jvmsight/internal/hotspot/pools"
	"jvmsight/internal/hotspot/probes"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/kernel"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// JVM implements runtimes.Runtime and all its optional parts.
type JVM struct {
	*probes.Set
	process *proc.Process
	lib     *elffile.Library
	watch   *kernel.Watch // nil until Bind
	out     runtimes.Output

	vm         *vm.JVM // nil until the library has been loaded
	unreadable error   // why vm will stay nil
	started    bool

	name, version  string
	caveat         string
	collector      vm.Collector
	counters       *perfdata.Counters // nil under -XX:-UsePerfData
	pools          *pools.Reader
	poolsErr       error
	bufferCounters vm.BufferCounters
	buffers        []record.BufferPool // the latest that could be read
	threads        *threadReader
	stacksErr      error
	// objectsErr says that no object has yet read as it should.
	objectsErr error

	runtimeName      string
	runtimeNameTries int

	waitReader *waitReader      // nil until it is needed
	deadlocks  [][]locks.Thread // that looks have confirmed
	holders    holders

	exiting bool
	final   runtimes.Totals
}

var _ interface {
	runtimes.Dumper
	runtimes.Looking
	runtimes.Starting
	runtimes.Probed
	runtimes.Unwinding
	runtimes.Witness
	runtimes.Checkpointable
	runtimes.Configured
} = (*JVM)(nil)

// Open is the runtimes.Opener for HotSpot.
func Open(p runtimes.Process) (runtimes.Runtime, error) {
	lib, err := vm.OpenLibrary(p.Process, p.Images, p.Libraries, probes.SymbolPrefixes...)
	if errors.Is(err, vm.ErrNotHotSpot) {
		return nil, runtimes.ErrNotJVM
	} else if err != nil {
		return nil, err
	}
	j := &JVM{Set: probes.New(lib), process: p.Process, lib: lib}
	j.FrameAt = j.frameAt
	return j, nil
}

// Close releases the library.
func (j *JVM) Close() { j.lib.Close() }

// Ready reads the JVM's layout once its library has been loaded, and the rest once it has started.
func (j *JVM) Ready() bool {
	if j.vm == nil && j.unreadable == nil {
		j.load()
	}
	if j.vm != nil && !j.started && j.vm.Reader().Started() {
		j.start()
	}
	return j.started || j.unreadable != nil
}

func (j *JVM) load() {
	jvm, err := vm.Open(j.process.Memory(), j.lib)
	switch {
	case errors.Is(err, vm.ErrLoading):
		return
	case err != nil:
		j.unreadable = fmt.Errorf("libjvm.so is not a HotSpot that jvmsight can read: %w", err)
	default:
		j.vm, j.version, j.caveat = jvm, jvm.Reader().Version(), jvm.Reader().Caveat()
	}
	j.Load(j.vm, j.unreadable)
}

// start gives each part a reader of its own, so that one's failure is not another's.
func (j *JVM) start() {
	j.identify()
	j.collector = j.vm.Reader().Collector()
	j.counters, j.threads = j.vm.Counters(), newThreadReader(j.vm)
	j.pools, j.poolsErr = pools.New(j.vm, j.counters)
	j.objectsErr = j.vm.CheckObjects()
	j.Start(j.counters)
	j.started = true
}

// recheckObjects takes back a failure that a collection caused.
func (j *JVM) recheckObjects() {
	if j.objectsErr == nil || j.out == nil || j.vm.CheckObjects() != nil {
		return
	}
	j.objectsErr = nil
	j.out.Redescribe()
}

// Checkpoints looks for the flag with which CRaC builds are told to checkpoint.
func (j *JVM) Checkpoints() (will, can bool) {
	can = j.vm != nil && j.vm.Has(vm.CRaCCheckpointTo)
	args, _ := j.process.Args() // A process that has gone needs no answer.
	return can && j.vm.Reader().Load(vm.CRaCCheckpointTo) != 0 || asksForCheckpoint(args, j.process.Getenv), can
}

// Bind implements runtimes.Probed.
func (j *JVM) Bind(watch *kernel.Watch, out runtimes.Output) {
	j.watch, j.out = watch, out
	j.Set.Bind(watch, out)
}

// Decode also reads the JVM once more as it begins to exit.
func (j *JVM) Decode(e kernel.Event, pause *record.Pause) {
	if e.Exiting() {
		j.exiting = true
		j.Totals()
	}
	j.Set.Decode(e, pause)
}

// Inspect updates threads from the JVM's memory and from its probes.
func (j *JVM) Inspect(threads []*runtimes.Thread) {
	if j.threads != nil {
		j.threads.inspect(threads)
	}
	for _, t := range threads {
		j.Set.Inspect(t)
		if t.RunsPauses {
			j.CountPauses(t, j.countedPauses)
		}
		// Only Java threads allocate.
		t.Role = roleOf(cmp.Or(t.Name, t.Comm), t.AllocationKnown)
	}
}

// Describe says what can be seen of the JVM.
func (j *JVM) Describe(jvm *record.JVM, blocked runtimes.Blocked) {
	jvm.Name, jvm.Runtime, jvm.Version, jvm.Collector = j.name, "hotspot", j.version, string(j.collector)
	jvm.RuntimeName = j.runtimeName
	jvm.Caveat = j.caveat
	j.Set.Describe(jvm, blocked)
	j.describeStacks(jvm)

	fromMemory := map[record.Capability]error{record.CapHeap: j.poolsErr, record.CapThreadNames: nil, record.CapAllocation: nil, record.CapThreadStates: nil}
	if j.started {
		fromMemory[record.CapThreadNames], fromMemory[record.CapAllocation] = cmp.Or(j.threads.namesErr, j.objectsErr), j.threads.err
		fromMemory[record.CapThreadStates] = j.statesErr()
	}
	_, unprobed := j.Source(probes.ThreadProbes, blocked)
	if unprobed != "" && !j.lib.Symbols.HasSymtab {
		unprobed = probes.NoSymbols
	}
	for c, err := range fromMemory {
		switch {
		case !j.started:
			jvm.Unavailable[c] = cmp.Or(j.unreadable, errStarting).Error()
		case err != nil:
			jvm.Unavailable[c] = err.Error()
		case unprobed != "" && c != record.CapHeap && c != record.CapThreadStates:
			jvm.Sources[c], jvm.Unavailable[c] = record.SourceMemory, "not for threads that exit between samples: "+unprobed
		default:
			jvm.Sources[c] = record.SourceMemory
		}
	}
}

var errStarting = errors.New(probes.StillStarting)
