package observe

import (
	"testing"
	"time"

	"jvmsight/internal/kernel"
)

// secondsToTrip feeds a breaker a steady rate of hits, and returns 0 if it holds for an hour.
func secondsToTrip(t *testing.T, group kernel.Group, rate uint64, cores float64) int {
	b := breaker{budget: burstHits}
	var hits [kernel.GroupCount]uint64
	for second := 1; second <= 3600; second++ {
		hits[group] += rate
		hits[kernel.GroupCompile] += 10
		if worst, _, tripped := b.check(&hits, time.Duration(second)*time.Second, cores); tripped {
			if worst != group {
				t.Errorf("shed group %d, want %d", worst, group)
			}
			return second
		}
	}
	return 0
}

func TestBreaker(t *testing.T) {
	for name, c := range map[string]struct {
		group kernel.Group
		rate  uint64
		cores float64
		want  int
	}{
		"under the limit":                {kernel.GroupClasses, 4000, 1, 0},
		"a storm, once the burst is out": {kernel.GroupClasses, 20000, 1, 3},
		"spread over many cores":         {kernel.GroupThreads, 20000, 8, 0},
		"pauses cost wall time":          {kernel.GroupPauses, 20000, 8, 3},
	} {
		if got := secondsToTrip(t, c.group, c.rate, c.cores); got != c.want {
			t.Errorf("%s: tripped after %d s, want %d", name, got, c.want)
		}
	}
}
