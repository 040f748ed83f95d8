package recordtest

import (
	"reflect"
	"time"

	"pgregory.net/rapid"

	"jvmsight/internal/record"
)

// Profiles generates profile records of a few pids, whose stacks have frames and callers in common.
// Names and values are arbitrary, as in Stream.
func Profiles() *rapid.Generator[[]record.Record] {
	return rapid.Custom(func(t *rapid.T) []record.Record {
		frames := append(rapid.SliceOfN(rapid.Custom(anyFrame), 1, 5).Draw(t, "frames"), &record.StackCut, &record.StackBroken)
		end := time.Unix(1_800_000_000, 0).UTC()
		sample := rapid.Custom(func(t *rapid.T) (s record.StackSample) {
			fill(t, reflect.ValueOf(&s.Thread).Elem(), 0)
			s.Time = end.Add(-time.Duration(rapid.Int64Range(-1e9, 1e12).Draw(t, "age")))
			s.Role = record.Role(texts.Draw(t, "role"))
			s.Frames = rapid.SliceOfN(rapid.SampledFrom(frames), 1, 5).Draw(t, "stack")
			s.Value, s.LateFor = integers.Draw(t, "value"), uint64(integers.Draw(t, "late"))
			return s
		})
		return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) record.Record {
			return &record.Profile{
				Meta:     record.Meta{Type: record.TypeProfile, Time: end, PID: rapid.IntRange(1, 2).Draw(t, "pid")},
				Duration: time.Duration(integers.Draw(t, "duration")),
				Event:    record.ProfileCPU,
				Period:   time.Duration(integers.Draw(t, "period")),
				Inlining: rapid.SampledFrom([]record.Inlining{"", record.InliningShared, record.InliningExact}).Draw(t, "inlining"),
				Lost:     rapid.Int64Range(0, 3).Draw(t, "lost"),
				Samples:  append([]record.StackSample(nil), rapid.SliceOfN(sample, 0, 6).Draw(t, "samples")...),
			}
		}), 1, 5).Draw(t, "profiles")
	})
}

func anyFrame(t *rapid.T) *record.Frame {
	var f record.Frame
	fill(t, reflect.ValueOf(&f).Elem(), 0)
	f.Kind = rapid.SampledFrom([]record.FrameKind{record.FrameC2, record.FrameInlined, record.FrameKernel, f.Kind}).Draw(t, "kind")
	return &f
}
