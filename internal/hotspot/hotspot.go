// Package hotspot says what the probes and the memory of a HotSpot JVM mean.
package hotspot

import (
	"errors"
	"io"
	"slices"

	"jvmsight/internal/hotspot/oops"
	"jvmsight/internal/hotspot/perfdata"
	"jvmsight/internal/hotspot/pools"
	"jvmsight/internal/hotspot/vmstructs"
	"jvmsight/internal/kernel"
	"jvmsight/internal/proc"
	"jvmsight/internal/remote"
	"jvmsight/internal/runtimes"
)

// JVM implements runtimes.Runtime. A part that could not be set up is nil.
type JVM struct {
	process *proc.Process
	mem     *proc.Memory
	lib     *runtimes.Library
	sites   siteSet
	state   *kernel.BPFJvm

	// table is large, and is dropped once the JVM is ready.
	table  *vmstructs.Table
	flags  vmstructs.Flags
	layout kernel.BPFHotspotLayout
	ready  bool
	broken error // why the JVM's memory cannot be read
	identity

	counters  *perfdata.Counters
	objects   *oops.Decoder
	pools     *pools.Reader
	poolsErr  error
	threads   *threadReader
	code      *codeCache
	managers  *managers
	fromPools poolEvents
	classes   classes
	pauses    pauseNames
	early     earlyPause
	// lastAllocation is by local tid, as of the JVM's exit.
	lastAllocation map[uint32]int64
}

// openJ9Export is a function of OpenJ9's libjvm.so, which is mapped well before
// the libraries that package omr knows it by.
const openJ9Export = "pre_block"

// Open is the runtimes.Opener for HotSpot.
func Open(p runtimes.Process) (runtimes.Runtime, error) {
	i := slices.IndexFunc(p.Images, func(image proc.Image) bool { return image.Name == "libjvm.so" })
	if i < 0 {
		return nil, runtimes.ErrNotJVM
	}
	lib, err := p.Libraries.Open(p.Process, p.Images[i], "hotspot", wanted)
	if err != nil {
		return nil, err
	}
	if _, isOpenJ9 := lib.Symbols.Lookup(openJ9Export); isOpenJ9 {
		lib.File.Close()
		return nil, runtimes.ErrNotJVM
	}
	return &JVM{process: p.Process, mem: p.Memory(), lib: lib, sites: findSites(lib)}, nil
}

// Close releases the library.
func (j *JVM) Close() { j.lib.File.Close() }

// Probes returns libjvm.so and the sites in it.
func (j *JVM) Probes() (*runtimes.Library, []kernel.Site) { return j.lib, j.sites.list }

// Bind tells BPF where things are, as far as that is known yet.
func (j *JVM) Bind(state *kernel.BPFJvm) {
	j.state = state
	j.publish()
}

func (j *JVM) publish() {
	if j.state == nil {
		return
	}
	j.state.Hotspot = j.layout
	j.state.StopFlag, _ = j.lib.Address(safepointState)
	if j.managers != nil {
		for i, m := range j.managers.list {
			j.state.Stats[i].Manager = m.address
		}
	}
}

// Ready finishes setting up once the JVM has started its second Java thread, by
// when its heap, pools and counters exist and no safepoint has happened yet.
func (j *JVM) Ready() bool {
	if j.ready {
		return true
	}
	defer j.publish()
	r := remote.New(remote.Cached(j.mem))
	if j.table == nil {
		if j.broken = j.readTable(r); j.broken != nil {
			j.ready = !errors.Is(j.broken, vmstructs.ErrNotReady)
			return j.ready
		}
	}
	if count, _ := j.table.Static("Threads::_number_of_threads"); r.U32(count) < 2 {
		return false
	}
	if prologue, _ := j.table.Static("PerfMemory::_prologue"); j.flags.Bool("UsePerfData") {
		j.counters, _ = perfdata.Open(j.mem, r.U64(prologue)) // Describe says what is missing without them.
	}
	if j.pools, j.poolsErr = pools.New(j.mem, j.table, j.flags, j.lib.Address, j.counters); errors.Is(j.poolsErr, pools.ErrNotReady) {
		return false
	}
	j.setUp(remote.Cached(j.mem))
	j.table, j.ready = nil, true
	return true
}

func (j *JVM) readTable(r *remote.Reader) error {
	table, err := vmstructs.Read(j.mem, j.lib.Address)
	if err != nil {
		return err
	}
	if j.flags, err = table.Flags(j.mem); err != nil {
		return err
	}
	if j.layout, err = staticLayout(r, table, j.lib); err != nil {
		return err
	}
	j.table = table
	j.version = readVersion(r, table)
	j.pauses.read(r, j.lib)
	return nil
}

// setUp gives each part a reader of its own, so that one's failure is not another's.
func (j *JVM) setUp(mem io.ReaderAt) {
	j.name = readName(remote.New(mem), j.table, j.process)
	if objects, err := oops.New(remote.New(mem), j.table, j.flags, j.lib.Address); err == nil {
		j.objects = objects
	}
	j.classes.modules = newModules(j.mem, j.table, j.objects)
	j.threads = newThreadReader(remote.New(mem), j)
	j.code = newCodeCache(remote.New(mem), j)
	if j.managers = findManagers(remote.New(mem), j.table, j.lib); j.managers != nil {
		j.layout.LastGcStat = uint16(j.managers.lastStat)
	}
	j.locateCounters(mem)
}

// Checkpoints looks for the flag with which CRaC builds are told to checkpoint.
func (j *JVM) Checkpoints() (will, can bool) {
	addr, can := j.flags.Addr("CRaCCheckpointTo")
	args, _ := j.process.Args() // A process that has gone needs no answer.
	return can && remote.New(j.mem).U64(addr) != 0 || asksForCheckpoint(args, j.process.Getenv), can
}

// Decode takes an event of ours.
func (j *JVM) Decode(e kernel.Event, out runtimes.Output) {
	switch e.Kind() {
	case kernel.BPFEventKindEVENT_COLLECTION:
		j.collectionEnded(kernel.As[kernel.BPFCollectionEvent](e), out)
	case kernel.BPFEventKindEVENT_STAT:
		j.statArrived(kernel.As[kernel.BPFStatEvent](e))
	case kernel.BPFEventKindEVENT_POOL:
		j.poolReported(kernel.As[kernel.BPFPoolEvent](e), out)
	case kernel.BPFEventKindEVENT_CLASS:
		j.classChanged(kernel.As[kernel.BPFClassEvent](e), out)
	case kernel.BPFEventKindEVENT_EXITING:
		j.exiting(kernel.As[kernel.BPFExitingEvent](e))
	case kernel.BPFEventKindEVENT_COMPILE:
		j.compiled(kernel.As[kernel.BPFCompileEvent](e), out)
	}
}

// Flush emits the collections that are complete, and forgets what may go stale.
func (j *JVM) Flush(out runtimes.Output, last bool) (waiting bool) {
	j.classes.endBatch()
	if j.code != nil {
		clear(j.code.known)
	}
	j.flushPools(out, last)
	return j.flushCollections(out, last)
}
