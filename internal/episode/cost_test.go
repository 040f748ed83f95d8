package episode

import (
	"fmt"
	"testing"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/record"
)

// BenchmarkStep takes one sample of a JVM, beside what summing it once costs.
func BenchmarkStep(b *testing.B) {
	for _, threads := range []int{4, 100, 10_000} {
		s := newScene()
		s.Workers = threads
		var written *record.Sample
		s.Sample(func(r *record.Sample) { written = r })
		sample := *written
		b.Run(fmt.Sprint("tracker/threads=", threads), func(b *testing.B) {
			for b.Loop() {
				sample.Time = sample.Time.Add(time.Second)
				s.tracker.Add(new(sample))
			}
		})
		b.Run(fmt.Sprint("summariser/threads=", threads), func(b *testing.B) {
			var sum aggregate.Summariser
			for b.Loop() {
				sum.Add(&sample)
			}
		})
	}
}
