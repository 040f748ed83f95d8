package jfr

import (
	"testing"
	"time"

	"jvmsight/internal/record"
)

var (
	kernelFrame = &record.Frame{Method: "clear_page", Kind: record.FrameKernel}
	startFrame  = &record.Frame{Method: "start_thread", File: "libc.so.6", Kind: record.FrameNative}
	sumFrame    = &record.Frame{Method: "shop.Ledger.sum", Descriptor: "([JLjava/lang/String;)J", Line: 41, Kind: record.FrameInlined}
	runFrame    = &record.Frame{Method: "Main.run", Descriptor: "()V", Kind: record.FrameC2}
)

func profileOf(at time.Duration, stacks ...[]*record.Frame) *record.Profile {
	p := &record.Profile{Meta: meta("profile", at), Duration: time.Second, Event: record.ProfileCPU, Period: 10 * ms, Inlining: record.InliningShared}
	for _, frames := range stacks {
		p.Samples = append(p.Samples, record.StackSample{Time: p.Time.Add(-ms), Thread: record.ThreadRef{TID: 5, Name: "worker"}, Frames: frames, Value: 1})
	}
	return p
}

func expectStacks(t *testing.T, chunks []parsedChunk, want ...[]object) {
	t.Helper()
	samples := eventsOf(chunks, "jdk.ExecutionSample")
	if len(samples) != len(want) {
		t.Fatalf("%d samples, want %d", len(samples), len(want))
	}
	for i, sample := range samples {
		frames := sample.at("stackTrace", "frames").([]object)
		if len(frames) != len(want[i]) {
			t.Fatalf("sample %d has the frames %v, want %v", i, frames, want[i])
		}
		for j := range frames {
			expect(t, frames[j], want[i][j])
		}
	}
}

func TestASampleHasItsJavaFrames(t *testing.T) {
	p := profileOf(time.Second, []*record.Frame{kernelFrame, sumFrame, runFrame, startFrame}, []*record.Frame{kernelFrame, startFrame})
	p.Lost = 3
	chunks := convert(t, p)
	expectAll(t, chunks, "jdk.ExecutionSample",
		object{"startTime": origin.Add(999 * ms), "sampledThread.osName": "worker", "state": "STATE_RUNNABLE", "stackTrace.truncated": false})
	expectStacks(t, chunks, []object{
		{"method.type.name": "shop/Ledger", "method.name": "sum", "method.descriptor": sumFrame.Descriptor, "lineNumber": 41, "type": "Inlined"},
		{"method.type.name": "Main", "method.name": "run", "lineNumber": -1, "type": "JIT compiled"},
	})
	expectAll(t, chunks, "jvmsight.Sampling", object{"startTime": origin, "period": 10 * ms, "inlining": "shared", "withoutJava": 1, "lost": 3})
}

func TestAStackThatEndsInAMarkerIsTruncated(t *testing.T) {
	for _, marker := range []record.Frame{record.StackCut, record.StackBroken, record.StackFrozen} {
		chunks := convert(t, profileOf(time.Second, []*record.Frame{sumFrame, &marker}, []*record.Frame{sumFrame}))
		expectAll(t, chunks, "jdk.ExecutionSample", object{"stackTrace.truncated": true}, object{"stackTrace.truncated": false})
		expectStacks(t, chunks, []object{{"method.name": "sum"}}, []object{{"method.name": "sum"}})
	}
}

func TestAnUnknownMethodsTimeIsNotGivenToItsCaller(t *testing.T) {
	chunks := convert(t, profileOf(time.Second, []*record.Frame{new(record.UnknownMethod), runFrame}))
	expectAll(t, chunks, "jdk.ExecutionSample", object{"stackTrace.truncated": false})
	expectStacks(t, chunks, []object{{"method.name": "[unknown method]", "type": "Unknown"}, {"method.name": "run"}})
}

func TestAMalformedDescriptorIsUnknown(t *testing.T) {
	for _, descriptor := range []string{"", "V", "(", "([)V", "(Ljava/lang/String)V", "(La);)V", "()", "()V\n"} {
		chunks := convert(t, profileOf(time.Second, []*record.Frame{{Method: "A.b", Descriptor: descriptor, Kind: record.FrameC1}}))
		expectStacks(t, chunks, []object{{"method.descriptor": unknownDescriptor}})
	}
}

func TestOnlyCPUSamplesAreExecutionSamples(t *testing.T) {
	p := profileOf(time.Second, []*record.Frame{runFrame})
	p.Event = "wall"
	expectStacks(t, convert(t, p))
}
