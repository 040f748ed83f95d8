package harness

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"jvmsight/internal/record"
)

// CrewRoot is the oldest frame of the threads that Crew starts.
const CrewRoot = "Crew$Member.run"

// Sample returns the records of a scene whose stacks were sampled at 999 Hz.
func (j *JVM) Sample(scene func()) Records {
	watch := j.Watch("--stack-rate", "999")
	watch.Favour() // or it could fall behind, and lose samples
	scene()
	return watch.Stop()
}

// Stacks are sampled stacks.
type Stacks []record.StackSample

// Stacks returns the samples of the threads whose names have a prefix.
func (rs Records) Stacks(threadPrefix string) (found Stacks) {
	for _, p := range All[*record.Profile](rs) {
		found = append(found, p.Samples...)
	}
	return found.Where(func(s record.StackSample) bool { return strings.HasPrefix(s.Thread.Name, threadPrefix) })
}

// Where returns the samples that match.
func (ss Stacks) Where(match func(record.StackSample) bool) Stacks {
	return slices.DeleteFunc(slices.Clone(ss), func(s record.StackSample) bool { return !match(s) })
}

// InJava leaves out the whole stacks that have no Java frame, as of a thread that is starting or ending.
func (ss Stacks) InJava() Stacks {
	return ss.Where(func(s record.StackSample) bool {
		return slices.ContainsFunc(s.Frames, func(f *record.Frame) bool { return f.IsJava() || f.Kind == record.FrameMarker })
	})
}

// Under returns the samples with a frame of a method or function.
func (ss Stacks) Under(method string) Stacks {
	return ss.Where(func(s record.StackSample) bool {
		return slices.ContainsFunc(s.Frames, func(f *record.Frame) bool { return f.Method == method })
	})
}

// From returns the samples whose oldest frame has one of some names.
func (ss Stacks) From(roots ...string) Stacks {
	return ss.Where(func(s record.StackSample) bool { return slices.Contains(roots, s.Frames[len(s.Frames)-1].Method) })
}

// RequireFrom fails the test unless there are least samples, and a share of them have one of the roots.
func (ss Stacks) RequireFrom(t testing.TB, least int, share float64, roots ...string) {
	t.Helper()
	whole := len(ss.From(roots...))
	others := ss.Where(func(s record.StackSample) bool { return !slices.Contains(roots, s.Frames[len(s.Frames)-1].Method) })
	t.Logf("%d of %d stacks reach %s\n%s", whole, len(ss), roots[0], others)
	if len(ss) < least || float64(whole) < share*float64(len(ss)) {
		t.Errorf("want %g%% of at least %d stacks", 100*share, least)
	}
}

// String lists the commonest stacks by both their ends, without kernel frames.
func (ss Stacks) String() string {
	const listed, atEachEnd = 12, 4
	counts := map[string]int{}
	for _, s := range ss {
		var names []string
		for _, f := range s.Frames {
			if f.Kind != record.FrameKernel {
				names = append(names, f.Method)
			}
		}
		if len(names) > 2*atEachEnd {
			names = slices.Replace(names, atEachEnd, len(names)-atEachEnd, "…")
		}
		counts[strings.Join(names, " < ")]++
	}
	var text strings.Builder
	stacks := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return counts[b] - counts[a] })
	for _, stack := range stacks[:min(len(stacks), listed)] {
		fmt.Fprintf(&text, "%6d %s\n", counts[stack], stack)
	}
	return text.String()
}
