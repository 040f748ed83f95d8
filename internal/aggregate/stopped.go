package aggregate

import (
	"time"

	"jvmsight/internal/record"
)

// Stopped tells for how much of each interval a JVM stood still. A sample's own
// total counts a pause whole in the interval in which it ends; this spreads it
// over those in which it lasted. The zero value is ready to use.
type Stopped struct {
	ongoing time.Duration
}

// Next takes the JVM's next sample. It returns nil if pauses cannot be seen.
func (s *Stopped) Next(sample *record.Sample) *time.Duration {
	p := sample.Pauses
	if p == nil {
		return nil
	}
	stopped := p.Total + p.Ongoing - s.ongoing
	s.ongoing = p.Ongoing
	return new(max(0, min(stopped, sample.Duration)))
}
