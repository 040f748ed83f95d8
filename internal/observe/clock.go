package observe

import (
	"sync/atomic"
	"time"

	"jvmsight/internal/kernel"
)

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

func (c *clock) wall(at time.Duration) time.Time { return time.Unix(0, int64(at)+c.offset.Load()) }
