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
	if p.Inherited == 0 { // Otherwise some arrived unseen.
		if pause.HaltedThreads = new(int(p.Arrivals)); p.Arrivals > 0 {
			pause.MeanIdle = new(time.Duration(p.Sync - min(p.Sync, p.ArrivalSum/p.Arrivals)))
		}
	}
	if delay, ok := lastDelay(p); ok {
		if thread := out.LocalThread(p.LastTid); thread != nil {
			pause.LastThread = &record.LastThread{ThreadRef: *thread, Method: j.code.stoppedIn(p), Delay: &delay, Wait: new(min(time.Duration(p.LastWait), delay))}
		}
	}
}

// briefSync is a time to safepoint for which nobody needs to answer.
const briefSync = time.Millisecond

// lastDelay returns how long the last thread to arrive took from being told to
// stop, if that is evidence that it held the pause up.
func lastDelay(p *kernel.BPFPause) (delay time.Duration, ok bool) {
	arrival, sync := time.Duration(min(p.LastArrival, p.Sync)), time.Duration(p.Sync)
	delay = arrival - min(arrival, time.Duration(p.Armed))
	// A thread can also become safe without passing our probe. Unless the JVM was
	// waiting for no other, an arrival well before the end proves nothing.
	last := p.Arrivals > 0 && (p.LastAlone != 0 || sync-arrival <= sync/10)
	// The rest of the time went to the VM thread: to waiting for GC threads, a lock or a CPU.
	return delay, last && (sync < briefSync || delay >= sync/2)
}
