package omr

import (
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// exclusiveAccess names a pause in which no collection has been seen.
const exclusiveAccess = "ExclusiveAccess"

// stop is what the first collection of a pause said about how the world was stopped.
type stop struct {
	pauseID uint64
	trigger kernel.BPFOmrTrigger
	cause   string
	start   kernel.BPFOmrStart
}

// Explain adds who asked for a pause and, if a collection ran in it, how the threads stopped.
func (r *Runtime) Explain(e *kernel.BPFPauseEvent, pause *record.Pause, out runtimes.Output) {
	pause.Operation, pause.RequestedBy = exclusiveAccess, out.LocalThread(e.Pause.RequesterTid)
	if r.stop.pauseID != pause.ID {
		return
	}
	start := &r.stop.start
	pause.Operation, pause.Cause = operations[r.stop.trigger], r.stop.cause
	pause.Sync, pause.MeanIdle = new(time.Duration(e.Pause.Sync)), new(time.Duration(start.MeanIdle))
	pause.HaltedThreads, pause.Beaten = new(int(start.Halted)), new(start.Beaten != 0)
	// When no thread had to halt, the runtime names the requester.
	if start.Halted == 0 || start.LastResponder>>32 != 0 {
		return
	}
	if last := out.LocalThread(uint32(start.LastResponder)); last != nil {
		pause.LastThread = &record.LastThread{ThreadRef: *last, Delay: pause.Sync}
	}
}

// Operation names the pause that is under way.
func (r *Runtime) Operation(*kernel.BPFPause) string {
	if name, ok := operations[kernel.BPFOmrTrigger(r.state.Omr.Collection.Trigger)]; ok {
		return name
	}
	return exclusiveAccess
}
