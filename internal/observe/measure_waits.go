package observe

import (
	"cmp"
	"slices"
	"time"

	"jvmsight/internal/account"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// leastWaitThinning samples the first 64 waits at each place in each thread, and then about 45 a second.
const leastWaitThinning = 4

// waitMeasure makes a profile of wall time, or of the waits for locks alone.
type waitMeasure struct {
	*follower
	bpf       *kernel.Watch
	locksOnly bool

	waits    *account.Waits // nil while BPF does not trace
	throttle throttle
	// start is when BPF began to trace, and adoptedAt the last look for long waits.
	start, adoptedAt time.Duration
}

func (m *waitMeasure) setRate(rate int) error {
	m.bpf.StopTracing()
	m.waits, m.throttle = nil, throttle{budget: samplesPerHertz * rate, least: leastWaitThinning, thinning: leastWaitThinning}
	if rate > 0 {
		if err := m.bpf.PrepareWaits(); err != nil {
			return err
		}
		m.prepareUnwinding()
		m.begin()
	}
	if m.locksOnly {
		return nil
	}
	return m.bpf.SampleStacks(rate)
}

// begin starts the tracing. That of locks has to wait until BPF can tell them from other waits.
func (m *waitMeasure) begin() {
	if tracer := m.tracer(); m.locksOnly && (tracer == nil || !tracer.SeesLocks()) {
		return
	}
	m.bpf.SetThinning(m.throttle.thinning)
	m.start = m.bpf.TraceWaits(m.locksOnly)
	m.throttle.since, m.sampling.since = m.start, m.start
	m.waits = account.NewWaits(&m.sampling.stacks, m.Threads, m.start, m.labels(runtimes.Wait{Reason: record.ReasonOther, For: &record.Wait{}})...)
	m.adoptLong()
}

func (m *waitMeasure) add(stack *kernel.Stack, frames []*record.Frame) {
	tracer := m.tracer()
	switch {
	case stack.Kind() == kernel.BPFSampleKindSAMPLE_TICK && runtimes.JavaFrames(frames) != nil:
		m.addSample(stack, int64(time.Second)/int64(m.sampling.rate), frames, record.ReasonRunning.Label())
	case stack.Kind() != kernel.BPFSampleKindSAMPLE_WAIT, m.waits == nil, stack.Time < m.start:
	case tracer == nil:
		m.waits.Begin(stack.Thread, stack.Time, stack.Wait.Odds, nil)
	default:
		m.throttle.taken++
		wait := tracer.SampledWait(stack, frames)
		if m.locksOnly && wait.For.IsForLock() && (wait.For.Owner == nil || wait.For.Class == "") {
			m.completeLock(stack, wait.For)
		}
		m.waits.Begin(stack.Thread, stack.Time, stack.Wait.Odds, m.stackOf(wait))
	}
}

// completeLock takes from the JVM what a sample lacks, if the thread is still in that wait. A monitor
// does not say who owns it until its first owner lets go.
func (m *waitMeasure) completeLock(stack *kernel.Stack, lock *record.Wait) {
	goesOn := func() bool {
		waiter, _ := m.bpf.Waiter(stack.Thread.Key) // An unknown one is in no wait.
		return waiter.Since == stack.Time
	}
	if !goesOn() {
		return
	}
	present, _ := m.tracer().PresentWait(&runtimes.Thread{Thread: stack.Thread}) // A failure leaves it empty.
	if present.For.IsForLock() && goesOn() {
		lock.Object, lock.Owner = present.For.Object, cmp.Or(lock.Owner, present.For.Owner)
	}
}

// stackOf returns nil for a wait that the profile leaves out.
func (m *waitMeasure) stackOf(wait runtimes.Wait) []*record.Frame {
	if m.locksOnly {
		wait.Frames = runtimes.JavaFrames(wait.Frames)
	}
	if wait.Frames == nil || m.locksOnly && !wait.For.IsForLock() {
		return nil
	}
	return slices.Concat(m.labels(wait), wait.Frames)
}

func (m *waitMeasure) labels(wait runtimes.Wait) []*record.Frame {
	if !m.locksOnly {
		return []*record.Frame{wait.Reason.Label()}
	}
	class := wait.For.Class
	if wait.For.Of != "" {
		class = wait.For.Of + ".class"
	}
	return []*record.Frame{record.ClassLabel(class), record.OwnerLabel(wait.For.Owner)}
}

func (m *waitMeasure) review() bool {
	if m.waits == nil {
		m.begin()
		return true
	}
	for _, end := range m.batch.WaitEnds {
		if end.Until >= m.start {
			m.waits.End(end)
		}
	}
	now := kernel.Now()
	m.bpf.SetThinning(m.throttle.review(now))
	if now-m.adoptedAt >= kernel.LongWait {
		m.adoptLong()
	}
	return true
}

func (m *waitMeasure) adoptLong() {
	tracer := m.tracer()
	if tracer == nil || m.gone() {
		return
	}
	m.adoptedAt = kernel.Now()
	refreshed := false
	m.waits.AdoptLong(m.bpf, m.adoptedAt, func(t *runtimes.Thread) ([]*record.Frame, bool) {
		if !refreshed {
			refreshed = true
			m.sampling.unwinder.Refresh()
		}
		wait, done := tracer.PresentWait(t)
		return m.stackOf(wait), done
	})
}

func (m *waitMeasure) beforeRecord(now time.Duration, last bool) {
	if m.waits != nil {
		m.waits.CountOpen(m.bpf, now, last)
	}
}
