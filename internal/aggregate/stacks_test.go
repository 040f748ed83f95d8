package aggregate

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"jvmsight/internal/record"
	"jvmsight/internal/record/recordtest"
)

func java(method string, kind record.FrameKind) *record.Frame {
	return &record.Frame{Method: method, File: "Shop.java", Line: 3, Kind: kind}
}

func profileOf(tid int, stacks ...[]*record.Frame) *record.Profile {
	p := &record.Profile{Meta: at(0), Event: record.ProfileCPU}
	for _, frames := range stacks {
		p.Samples = append(p.Samples, record.StackSample{Thread: record.ThreadRef{TID: tid}, Frames: frames, Value: 1})
	}
	return p
}

func TestMethodsCountOnceInAStack(t *testing.T) {
	deflate := record.Frame{Method: "deflate", File: "libz.so.1", Kind: record.FrameNative}
	p := profileOf(1,
		[]*record.Frame{java("Shop.walk", record.FrameC2), java("Shop.walk", record.FrameInterpreted), java("Shop.main", record.FrameC1)},
		[]*record.Frame{java("Shop.walk", record.FrameInlined), &record.StackBroken},
		[]*record.Frame{&deflate, java("Shop.walk", record.FrameC1), java("Shop.main", record.FrameC1)})
	p.Lost = 2
	other := profileOf(1, []*record.Frame{&deflate})
	other.Event = "alloc"
	equal(t, summarise(p, other).Stacks, &record.Stacks{
		Samples: 3, Incomplete: 1, Lost: 2,
		Methods: []record.HotMethod{
			{Frame: record.Frame{Method: "Shop.walk"}, Own: 2, Total: 3},
			{Frame: deflate, Own: 1, Total: 1},
			{Frame: record.Frame{Method: "Shop.main"}, Total: 2},
		},
		HotSpot: &record.HotSpot{Samples: 3, Frame: java("Shop.walk", ""), Under: 3, Nearest: 3, Leaf: "Shop.walk", LeafSamples: 2},
	})
	equal(t, summarise(other).Stacks, nil)
}

func TestLateHotSpotIsFoundInBoundedMemory(t *testing.T) {
	var s Summariser
	const noise = 3 * maxMethods
	for i := range noise {
		p := profileOf(i+2, []*record.Frame{java(fmt.Sprint("Noise.m", i), record.FrameC2)})
		p.Samples[0].LateFor = uint64(noise + i)
		s.Add(p)
		s.Add(&record.Pause{ID: uint64(i), LastThread: &record.LastThread{}})
		if i >= noise/2 {
			hot := []*record.Frame{java("Shop.hot", record.FrameC2)}
			s.Add(profileOf(1, hot, hot, hot))
		}
	}
	s.Add(sampleOf(thread(1, "worker", 1, false)))
	sum := s.Summary()
	equal(t, sum.Stacks.Methods[0].Own, 3*noise/2)
	equal(t, sum.Stacks.HotSpot.Under, 3*noise/2)
	equal(t, sum.Threads[0].HotSpot.Under, 3*noise/2)
	late := s.pauses.samples
	if len(s.stacks.methods.counts) > maxMethods || len(s.stacks.byThread) > maxSampledThreads || len(s.stacks.all.lines.counts) > maxJVMSpots ||
		len(sum.Stacks.Methods) > 3*record.MaxHotMethods || len(late.waiting) > maxWaitingSamples || len(late.last) > 2*recentPauses {
		t.Error("a table is past its limit")
	}
}

func TestTallyIsNeverTooHighAndLowByAtMostItsFloor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var got tally[int]
		want := map[int]int64{}
		for _, key := range rapid.SliceOfN(rapid.IntRange(0, 30), 0, 300).Draw(t, "keys") {
			got.add(key, 0, 8)
			want[key]++
		}
		for key, n := range want {
			if have := got.counts[key].n; have > n || have < n-got.floor || len(got.counts) > 8 {
				t.Fatalf("key %d has %d of %d, with a floor of %d and %d keys", key, have, n, got.floor, len(got.counts))
			}
		}
	})
}

func TestSameSamplesGiveTheSameSummary(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		records := recordtest.Profiles().Draw(rt, "profiles")
		equal(t, summarise(records...), summarise(records...))
	})
}
