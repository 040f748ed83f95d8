package hotspot

import (
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/remote"
	"jvmsight/internal/runtimes"
)

const (
	maxOperations = 256
	// noOperation is the log's name for the periodic safepoint of JDK 8 and 11.
	noOperation = "no vm operation"
)

// pauseNames names operations, and holds what the collections of the current pause said.
type pauseNames struct {
	table []uint64          // VM_Operation::_names
	known map[uint64]string // by the address of type(), or of the name
	cause string
	// counters are as the previous pause left them.
	counters [kernel.BPFCounterIndexCOUNTER_COUNT]uint64
}

func (p *pauseNames) read(r *remote.Reader, lib *runtimes.Library) {
	p.known = map[uint64]string{}
	names, _ := lib.Symbols.Lookup("_ZN12VM_Operation6_namesE")
	for i := range min(names.Size/8, maxOperations) {
		p.table = append(p.table, r.U64(lib.Bias+names.Addr+8*i))
	}
}

// Operation names the operation of a pause as the safepoint log does.
func (j *JVM) Operation(pause *kernel.BPFPause) string {
	key := pause.OperationName
	if key == 0 {
		key = pause.OperationType
	}
	name, ok := j.pauses.known[key]
	switch {
	case ok || j.pauses.known == nil:
		return name
	case key == 0 && j.layout.CurrentOperation != 0:
		return noOperation
	case key == 0:
		return ""
	case key == pause.OperationName:
		name = j.lib.Text(key)
	default:
		if index, err := j.lib.Symbols.Evaluate(j.lib.File, key-j.lib.Bias, 0); err == nil && int(uint32(index)) < len(j.pauses.table) {
			name = j.lib.Text(j.pauses.table[uint32(index)])
		}
	}
	if name == "None" { // The safepoint at which the JVM halts.
		name = ""
	}
	if len(j.pauses.known) < maxOperations {
		j.pauses.known[key] = name
	}
	return name
}

// gcOperations start the names of the operations that are part of collecting
// garbage, some of which end no collection.
var gcOperations = []string{
	"G1", "CGC_", "CMS_", "GenCollect", "Serial", "Parallel", "CollectFor", "Shenandoah", "ZOperation", "ZMark", "ZRelocate", "XMark", "XRelocate",
}

// Explain adds the operation, the requester and the late thread.
func (j *JVM) Explain(e *kernel.BPFPauseEvent, pause *record.Pause, out runtimes.Output) {
	p := &e.Pause
	j.endCollections(e, out)
	pause.Operation = j.Operation(p)
	pause.GC = pause.GC || startsWithAny(pause.Operation, gcOperations)
	pause.Cause, j.pauses.cause = j.pauses.cause, ""
	if p.RequesterTid != 0 {
		pause.RequestedBy = out.LocalThread(p.RequesterTid)
	}
	if p.Sync == 0 || !kernel.Groups(j.state.Groups).Has(kernel.GroupArrivals) {
		return
	}
	pause.HaltedThreads = new(int(p.Arrivals))
	if p.Arrivals == 0 {
		return
	}
	pause.MeanIdle = new(time.Duration(p.Sync - min(p.Sync, p.ArrivalSum/p.Arrivals)))
	// A thread can also become safe without passing our probe. Unless the JVM was
	// waiting for no other, an arrival well before the end proves nothing.
	delay := min(p.LastArrival, p.Sync)
	if thread := out.LocalThread(p.LastTid); thread != nil && (p.LastAlone != 0 || p.Sync-delay <= p.Sync/10) {
		pause.LastThread = &record.LastThread{
			ThreadRef: *thread,
			Method:    j.code.stoppedIn(p),
			Delay:     new(time.Duration(delay)),
			Wait:      new(time.Duration(min(p.LastWait, delay))),
		}
	}
}

// earlyPause is a pause that had begun before the probes were in.
type earlyPause struct {
	state, counter uint64 // addresses
	count          uint32
	since          time.Duration // 0 if there is none, or it is over
}

func (p *earlyPause) note(j *JVM) {
	r := remote.New(j.mem)
	p.state, _ = j.lib.Address("_ZN20SafepointSynchronize6_stateE")
	p.counter, _ = j.lib.Address("_ZN20SafepointSynchronize18_safepoint_counterE")
	if p.count = r.U32(p.counter); r.U32(p.state) == 0 {
		return
	}
	// JDK 8 and 11 keep no time, so there the pause is at least as old as the attach.
	p.since = kernel.Now()
	if begin, ok := j.lib.Address("_ZN16SafepointTracing29_last_safepoint_begin_time_nsE"); ok {
		if at := time.Duration(r.U64(begin)); at > 0 && at < p.since {
			p.since = at
		}
	}
}

// age is 0 once the pause is over. The counter rises by one within a pause.
func (p *earlyPause) age(r *remote.Reader) time.Duration {
	if p.since != 0 && (r.U32(p.state) == 0 || r.U32(p.counter)-p.count > 1) {
		p.since = 0
	}
	if p.since == 0 {
		return 0
	}
	return kernel.Now() - p.since
}
