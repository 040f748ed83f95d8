package observe

import (
	"cmp"
	"os"
	"slices"
	"time"

	"jvmsight/internal/account"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// firstAllocationThinning is the least bytes that a sample stands for at the start.
const firstAllocationThinning = 32 << 10

// allocationMeasure makes a profile of allocation. Its probes come and go with the others.
type allocationMeasure struct {
	*follower
	bpf      *kernel.Watch
	throttle throttle
}

func (m *allocationMeasure) setRate(rate int) error {
	m.throttle = throttle{budget: samplesPerHertz * rate, least: 1, thinning: firstAllocationThinning, since: kernel.Now()}
	m.bpf.SetThinning(m.throttle.thinning)
	m.prepareUnwinding()
	return m.bpf.PrepareSamples()
}

func (m *allocationMeasure) add(stack *kernel.Stack, frames []*record.Frame) {
	m.throttle.taken++
	class := ""
	if tracer := m.tracer(); tracer != nil {
		class = tracer.AllocatedClass(stack)
	}
	if java := runtimes.JavaFrames(frames); java != nil {
		frames = java
	}
	m.addSample(stack, int64(stack.AllocatedBytes), frames, record.ClassLabel(class))
}

func (m *allocationMeasure) review() bool {
	m.bpf.SetThinning(m.throttle.review(kernel.Now()))
	return false
}

func (*allocationMeasure) beforeRecord(time.Duration, bool) {}

// whyNoAllocations returns "" if the probes for allocation are in, or have been. If the breaker
// has taken them out it notes the gap.
func (f *follower) whyNoAllocations() string {
	i := slices.IndexFunc(f.probes.wanted, func(g *probeGroup) bool { return g.Name == runtimes.AllocationProbes })
	reason := f.probes.blocked.Reason(runtimes.AllocationProbes)
	switch {
	case i < 0 || reason != "" && f.probes.wanted[i].shedUntil == 0:
		return "-e alloc needs probes: " + cmp.Or(reason, "the JVM's library has no symbols for them; see docs/stripped.md for its debug file")
	case reason != "":
		f.sampling.gap = "the profile lacks some of the time, because " + reason
	}
	return ""
}

// restPerCheck is how many times the length of a check of pages passes before the next.
const restPerCheck = 50

// residentMeasure makes a profile of the native memory that stays resident. It checks the
// pages all along, since nothing can be asked of a process that has ended.
type residentMeasure struct {
	*follower
	bpf     *kernel.Watch
	touches *account.Touches
	// heapStart and heapEnd are 0 until the JVM is ready.
	heapStart, heapEnd uint64
	nextCheck          time.Duration
}

func (m *residentMeasure) setRate(rate int) error {
	if rate == 0 {
		m.bpf.StopTracing()
		return nil
	}
	pages, err := m.jvm.Process.PageMap()
	if err != nil {
		return err
	}
	pages.Close()
	m.touches = account.NewTouches(os.Getpagesize())
	m.prepareUnwinding()
	m.findHeap()
	return m.bpf.TraceFaults()
}

func (m *residentMeasure) findHeap() {
	if tracer := m.tracer(); tracer != nil && m.heapEnd == 0 {
		m.heapStart, m.heapEnd = tracer.Heap()
		m.bpf.SetHeap(m.heapStart, m.heapEnd)
	}
}

func (m *residentMeasure) add(stack *kernel.Stack, frames []*record.Frame) {
	sample := record.StackSample{Time: m.o.clock.Wall(stack.Time), Frames: slices.Clone(frames)}
	added := m.touches.Add(m.Threads, stack.Thread, sample, stack.Touched, stack.Kind() == kernel.BPFSampleKindSAMPLE_PAGE)
	if !added {
		m.sampling.lost++
	}
}

func (m *residentMeasure) review() bool {
	m.findHeap()
	if start := kernel.Now(); start >= m.nextCheck {
		m.check()
		m.nextCheck = start + restPerCheck*(kernel.Now()-start)
	}
	return true
}

// check leaves the last figures if the process has ended.
func (m *residentMeasure) check() {
	pages, err := m.jvm.Process.PageMap()
	if err != nil {
		return
	}
	defer pages.Close()
	_ = m.touches.Check(pages, m.heapStart, m.heapEnd)
}

func (m *residentMeasure) beforeRecord(_ time.Duration, last bool) {
	if last {
		m.check()
		m.touches.Report(&m.sampling.stacks)
	}
}
