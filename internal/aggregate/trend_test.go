package aggregate

import (
	"math/rand/v2"
	"testing"
	"time"

	"jvmsight/internal/record"
)

// heapGrowth summarises a sample a second, each with one collection, which is a full one if it frees memory or full says so.
func heapGrowth(seconds int, full bool, level func(second int) int) *record.Growth {
	var s Summariser
	for i := range seconds {
		kind := record.GCYoung
		if full || i > 0 && level(i) < level(i-1) {
			kind = record.GCFull
		}
		s.Add(&record.Sample{Period: record.Period{
			Duration: time.Second, Collectors: []record.Collector{{Name: string(kind), Kind: kind, Count: 1}}, Heap: &record.Heap{AfterGCBytes: new(int64(level(i)) << 20)},
		}})
	}
	if len(s.memory.heap.steps) > maxSteps {
		panic("the trend is not bounded")
	}
	return s.Summary().Heap.Growth
}

func TestGrowthIsFoundAtItsRate(t *testing.T) {
	for name, c := range map[string]struct {
		seconds int
		level   func(int) int
		rate    float64 // MiB a second
	}{
		"four readings":         {4, func(i int) int { return 20 + 16*i }, 16},
		"a day":                 {86400, func(i int) int { return 100 + i/100 }, 0.01},
		"after a calm hour":     {3660, func(i int) int { return 100 + 2*max(0, i-3600) }, 2},
		"beneath a sawtooth":    {591, func(i int) int { return 100 + i + i%20*10 - i/590*100 }, 1},
		"after a fall":          {100, func(i int) int { return 500*max(0, 1-i/50) + 4*i }, 4},
		"that has just stopped": {10, func(i int) int { return 20 + 16*min(i, 6) }, 16},
	} {
		g := record.Value(heapGrowth(c.seconds, true, c.level))
		if rate := float64(g.Bytes()>>20) / g.Duration.Seconds(); !g.Collected || !(rate > 0.85*c.rate && rate < 1.15*c.rate) {
			t.Errorf("%s: %+v is %g MiB/s, want %g", name, g, rate, c.rate)
		}
	}
}

func TestWhatIsNoGrowth(t *testing.T) {
	for seconds := 40; seconds < 200; seconds++ {
		for name, level := range map[string]func(int) int{
			"flat":                   func(int) int { return 100 },
			"one step":               func(i int) int { return 100 + 300*min(1, i/30) },
			"a cache that is filled": func(i int) int { return 100 + 30*min(i, 10) },
		} {
			if g := heapGrowth(seconds, true, level); g != nil {
				t.Fatalf("%s for %d s: %+v", name, seconds, g)
			}
		}
		if g := heapGrowth(seconds, false, func(i int) int { return 100 + i%30*20 }); g != nil {
			t.Fatalf("old garbage for %d s: %+v", seconds, g)
		}
	}
	if g := heapGrowth(20, false, func(i int) int { return 100 + i*20 }); g == nil || g.Collected {
		t.Errorf("a rise with no collection of the old generation: %+v", g)
	}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		levels := random.Perm(60)
		if g := heapGrowth(len(levels), true, func(i int) int { return 300 + levels[i] }); g != nil {
			t.Errorf("noise with seed %d: %+v", seed, g)
		}
	}
}
