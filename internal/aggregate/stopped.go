package aggregate

import (
	"time"

	"jvmsight/internal/record"
)

// Stopped tells for how much of each interval a JVM stood still. A sample's own
// total counts a pause whole in the interval in which it ends; this spreads it
// over those in which it lasted. The zero value is ready to use.
type Stopped struct {
	elapsed time.Duration
	ongoing time.Duration // the part of a pause that earlier intervals have counted
}

// Next takes the JVM's next sample. It returns nil if pauses cannot be seen.
func (s *Stopped) Next(sample *record.Sample) *time.Duration {
	s.elapsed += sample.Duration
	p := sample.Pauses
	if p == nil {
		return nil
	}
	ongoing := min(p.Ongoing, s.elapsed)
	stopped := p.Total + ongoing - s.ongoing
	s.ongoing = ongoing
	return new(max(0, min(stopped, sample.Duration)))
}
