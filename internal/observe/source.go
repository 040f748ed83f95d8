package observe

import (
	"io"
	"sync/atomic"
	"time"

	"jvmsight/internal/kernel"
)

// source is what we use of a kernel.Kernel, and watch of a kernel.Watch. Tests have their own.
type source interface {
	watch(pid int) (watch, []kernel.Thread, error)
	Wakeups() <-chan struct{}
	Sleep() bool
	Urgent() bool
	SeesThrottling() bool
	FlushRunning() error
	Drain() (kernel.Candidates, error)
	DrainEvents() (kernel.Candidates, error)
	Close() error
}

type watch interface {
	Take(*kernel.Batch)
	Pending() bool
	Ended() bool
	Death() kernel.Death
	Counters(at time.Duration) kernel.Counters
	TakeLongestPause() time.Duration
	SetProbes(groups []kernel.ProbeGroup, mem io.ReaderAt, shared bool) error
	Enable(names []string) error
	Disable()
	Enabled(name string) bool
	Intact() bool
	Evicted(name string) bool
	Hits(name string) uint64
	InPause() bool
	AbandonPause()
	SampleStacks(rate int) error
	TakeLostSamples() int64
	Close()
}

type bpfSource struct{ *kernel.Kernel }

func (s bpfSource) watch(pid int) (watch, []kernel.Thread, error) { return s.Watch(pid) }

func loadKernel(opts kernel.Options) (source, error) {
	k, err := kernel.Load(opts)
	if err != nil {
		return nil, err
	}
	return bpfSource{k}, nil
}

// clock turns the kernel's monotonic time into wall time.
type clock struct{ offset atomic.Int64 }

// set follows a step of the wall clock. It ignores a measurement that was
// interrupted, and differences so small that they would only reorder records.
func (c *clock) set() {
	for {
		before, wall, after := kernel.Now(), time.Now(), kernel.Now()
		offset, was := wall.UnixNano()-int64(before), c.offset.Load()
		if after-before < time.Millisecond && time.Duration(offset-was).Abs() > 2*time.Millisecond {
			c.offset.Store(offset)
		}
		if c.offset.Load() != 0 {
			return
		}
	}
}

func (*clock) Now() time.Duration { return kernel.Now() }

func (c *clock) Wall(at time.Duration) time.Time { return time.Unix(0, int64(at)+c.offset.Load()) }
