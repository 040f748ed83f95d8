package observe

import (
	"slices"
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// measure makes the samples of one event of a profile.
type measure interface {
	// setRate starts the kernel's side of it, or with 0 stops that.
	setRate(rate int) error
	// add takes a sample with its frames, which it must not keep.
	add(stack *kernel.Stack, frames []*record.Frame)
	// review follows each batch. It returns true to be called again soon.
	review() (again bool)
	// beforeRecord counts what is still in progress. last says that the sampling ends with that.
	beforeRecord(now time.Duration, last bool)
}

// tracers has the program that each event needs, beside those that sample the CPU.
var tracers = map[record.ProfileEvent]kernel.Program{
	record.ProfileWall: kernel.WaitTracer, record.ProfileLock: kernel.WaitTracer,
	record.ProfileAlloc: kernel.AllocationProbes, record.ProfileNative: kernel.FaultTracer,
}

func (f *follower) newMeasure() measure {
	watch, _ := f.watch.(*kernel.Watch)
	switch f.o.cfg.StackEvent {
	case record.ProfileWall, record.ProfileLock:
		return &waitMeasure{follower: f, bpf: watch, locksOnly: f.o.cfg.StackEvent == record.ProfileLock}
	case record.ProfileAlloc:
		return &allocationMeasure{follower: f, bpf: watch}
	case record.ProfileNative:
		return &residentMeasure{follower: f, bpf: watch}
	}
	return cpuMeasure{f}
}

// addSample keeps a sample of some labels on top of some frames.
func (f *follower) addSample(stack *kernel.Stack, value int64, frames []*record.Frame, labels ...*record.Frame) {
	sample := record.StackSample{Time: f.o.clock.Wall(stack.Time), Frames: slices.Concat(labels, frames), Value: value, LateFor: stack.LateFor}
	f.sampling.stacks.Add(f.Threads, stack.Thread, sample)
}

// tracer is nil until the JVM is ready, and for one whose Java frames cannot be read.
func (f *follower) tracer() runtimes.Tracer {
	tracer, _ := f.sampling.unwinder.(runtimes.Tracer)
	return tracer
}

type cpuMeasure struct{ *follower }

func (m cpuMeasure) setRate(rate int) error                          { return m.watch.SampleStacks(rate) }
func (m cpuMeasure) add(stack *kernel.Stack, frames []*record.Frame) { m.addSample(stack, 1, frames) }
func (cpuMeasure) review() bool                                      { return false }
func (cpuMeasure) beforeRecord(time.Duration, bool)                  {}

// samplesPerHertz gives the budget of a throttle: at the default rate, about a thousand samples a second.
const samplesPerHertz = 10

// throttle finds the thinning at which a JVM's samples stay within a budget.
type throttle struct {
	budget          int // a second
	least, thinning uint64
	// taken counts the samples since a time.
	taken int
	since time.Duration
}

// review returns the thinning from now on.
func (t *throttle) review(now time.Duration) uint64 {
	const fastestRise = 8
	elapsed := now - t.since
	switch {
	case t.taken > t.budget:
		excess := float64(t.taken) / float64(t.budget) / max(elapsed.Seconds(), 0.001)
		t.thinning = min(uint64(float64(t.thinning)*max(min(excess, fastestRise), 1))+1, kernel.MaxThinning)
	case elapsed < time.Second:
		return t.thinning
	case t.taken < t.budget/2:
		t.thinning = max(t.thinning/2, t.least)
	}
	t.taken, t.since = 0, now
	return t.thinning
}
