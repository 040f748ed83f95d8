package hotspot

import (
	"sync/atomic"
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/remote"
)

const safepointState = "_ZN20SafepointSynchronize6_stateE"

// earlyPause is a pause that had begun before the probes were in.
type earlyPause struct {
	state, counter uint64 // addresses
	count          uint32
	since          time.Duration // 0 if there is none, or it is over
}

// Attached looks for a pause in progress, and hands it to BPF to be ended like any other.
func (j *JVM) Attached() {
	r, p := remote.New(j.mem), &j.early
	p.state, _ = j.lib.Address(safepointState)
	p.counter, _ = j.lib.Address("_ZN20SafepointSynchronize18_safepoint_counterE")
	if p.count = r.U32(p.counter); r.U32(p.state) == 0 {
		return
	}
	// JDK 8 and 11 keep no time, so there the pause is counted from the attach.
	p.since = kernel.Now()
	if begin, ok := j.lib.Address("_ZN16SafepointTracing29_last_safepoint_begin_time_nsE"); ok {
		if at := time.Duration(r.U64(begin)); at > 0 && at < p.since {
			p.since = at
		}
	}
	op := r.U64(j.layout.CurrentOperation)
	operation := r.U64(r.U64(op) + uint64(j.layout.OperationType))
	requester := r.U32(r.U64(r.U64(op+operationCaller)+uint64(j.layout.OsThread)) + uint64(j.layout.ThreadId))

	// The id is 0 until BPF has seen a pause begin.
	pause := &j.state.Pause
	if !kernel.Groups(j.state.Groups).Has(kernel.GroupPauses) || !atomic.CompareAndSwapUint64(&pause.Id, 0, 1) {
		return
	}
	pause.OperationType, pause.RequesterTid, pause.Inherited = operation, requester, 1
	begin := uint64(p.since)
	// The JVM clears its state before it passes the probe at the end.
	if atomic.CompareAndSwapUint64(&pause.Begin, 0, begin) && p.age(remote.New(j.mem)) == 0 {
		atomic.CompareAndSwapUint64(&pause.Begin, begin, 0)
	}
}

// operationCaller is the offset of VM_Operation::_calling_thread.
const operationCaller = 8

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
