package omr

import (
	"cmp"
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

// explain adds who asked for a pause and, if a collection ran in it, how the threads stopped.
func (r *Runtime) explain(e *kernel.BPFPauseEvent, pause *record.Pause) {
	pause.Operation, pause.RequestedBy = exclusiveAccess, r.out.LocalThread(e.Pause.RequesterTid)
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
	if last := r.out.LocalThread(uint32(start.LastResponder)); last != nil {
		pause.LastThread = &record.LastThread{ThreadRef: *last, Delay: pause.Sync}
	}
}

// ongoing returns the pause that is under way.
func (r *Runtime) ongoing() runtimes.OngoingPause {
	pause := r.watch.CurrentPause()
	if pause.Begin == 0 {
		return runtimes.OngoingPause{}
	}
	operation := operations[kernel.BPFOmrTrigger(r.watch.OMR().Collection.Trigger)]
	return runtimes.OngoingPause{Begin: time.Duration(pause.Begin), Operation: cmp.Or(operation, exclusiveAccess), Stopped: pause.Sync != 0, GC: operation != ""}
}
