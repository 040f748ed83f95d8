package probes

import (
	"testing"
	"time"

	"jvmsight/internal/kernel"
)

func TestLastThreadNeedsEvidence(t *testing.T) {
	const ms = uint64(time.Millisecond)
	for name, c := range map[string]struct {
		pause kernel.BPFPause
		want  time.Duration // 0: nobody is named
	}{
		"arrives at the end":                 {kernel.BPFPause{Sync: 100 * ms, LastArrival: 99 * ms, Arrivals: 3}, 99 * time.Millisecond},
		"another became safe unseen":         {kernel.BPFPause{Sync: 100 * ms, LastArrival: 60 * ms, Arrivals: 3}, 0},
		"the only one awaited":               {kernel.BPFPause{Sync: 100 * ms, LastArrival: 60 * ms, Arrivals: 3, LastAlone: 1}, 60 * time.Millisecond},
		"the VM thread noticed late":         {kernel.BPFPause{Sync: 100 * ms, LastArrival: ms, Arrivals: 1, LastAlone: 1}, 0},
		"the VM thread first waited for GC":  {kernel.BPFPause{Sync: 100 * ms, Armed: 98 * ms, LastArrival: 99 * ms, Arrivals: 1, LastAlone: 1}, 0},
		"late even after a wait for GC":      {kernel.BPFPause{Sync: 100 * ms, Armed: 9 * ms, LastArrival: 99 * ms, Arrivals: 1}, 90 * time.Millisecond},
		"no thread had to be stopped at all": {kernel.BPFPause{Sync: 1000}, 0},
	} {
		if delay, ok := lastDelay(&c.pause); ok != (c.want != 0) || ok && delay != c.want {
			t.Errorf("%s: got %v, %v; want %v", name, delay, ok, c.want)
		}
	}
}
