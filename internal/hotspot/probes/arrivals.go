package probes

import (
	"strings"
	"time"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

const arrivalProbes = "safepoint arrival"

var arrivalFeature = feature{
	name: arrivalProbes, needs: runtimes.PauseProbes, capability: record.CapPauseCauses,
	sites: entries(kernel.BPFSiteKindSITE_ARRIVAL, "_ZN20SafepointSynchronize5blockE", true, 0),
	layout: func(r *vm.Reader, l *kernel.BPFHotspotLayout) {
		l.SavedPc, l.Anchor = offset(r, vm.ThreadSavedPC), offset(r, vm.ThreadAnchor)
		l.WaitingToBlock = optionalAddr(r, vm.WaitingToBlock)
	},
	newDecoder: func(s *Set) decoder { return &arrivals{Set: s, methods: map[[3]uint64]string{}} },
}

// arrivals explains the time to safepoint.
type arrivals struct {
	*Set
	code    vm.CodeCache         // nil if it cannot be read, which costs only the method
	methods map[[3]uint64]string // of this batch of events
}

func (a *arrivals) start(r *vm.Reader) {
	try := r.CachedReader()
	if code := try.CodeCache(); try.Err() == nil {
		a.code = code
	}
}

func (a *arrivals) flush(bool) bool {
	clear(a.methods)
	return false
}

func (a *arrivals) decode(e kernel.Event, pause *record.Pause) {
	if pause == nil || pause.Sync == nil || !a.watch.Enabled(arrivalProbes) {
		return
	}
	p := &kernel.As[kernel.BPFPauseEvent](e).Pause
	if !pause.BeganBeforeAttach { // Otherwise some arrived unseen.
		pause.HaltedThreads = new(int(p.Arrivals))
		if p.Arrivals > 0 {
			pause.MeanIdle = new(time.Duration(p.Sync - min(p.Sync, p.ArrivalSum/p.Arrivals)))
		}
	}
	if delay, ok := lastDelay(p); ok {
		if thread := a.out.LocalThread(p.LastTid); thread != nil {
			pause.LastThread = &record.LastThread{ThreadRef: *thread, Method: a.stoppedIn(p), Delay: &delay, Wait: new(min(time.Duration(p.LastWait), delay))}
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

// stoppedIn returns the method in which the last thread of a pause stopped, or "".
func (a *arrivals) stoppedIn(p *kernel.BPFPause) string {
	key := [3]uint64{p.LastFramePc, p.LastPollPc, p.LastFrameMethod}
	name, known := a.methods[key]
	if known {
		return name
	}
	r := a.jvm.CachedReader()
	switch blob := a.code.BlobAt(r, p.LastFramePc).Name(r); {
	case blob == "SafepointBlob" || strings.HasPrefix(blob, "polling_page_"): // JDK 27 names each handler of a poll.
		// Only then is the saved pc that of this poll, and not of an earlier one.
		name = a.compiledAt(r, p.LastPollPc)
	case blob == "Interpreter":
		name = vm.Method(p.LastFrameMethod).Name(r)
	default:
		name = a.compiledAt(r, p.LastFramePc)
	}
	a.methods[key] = name
	return name
}

// compiledAt prefers the innermost inlined method.
func (a *arrivals) compiledAt(r *vm.Reader, pc uint64) string {
	code := a.code.BlobAt(r, pc).NMethod(r)
	if code == 0 {
		return ""
	}
	if name := code.MethodAt(r, pc).Name(r); name != "" {
		return name
	}
	r.Reset()
	return code.Method(r).Name(r)
}
