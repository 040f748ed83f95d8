package jvm

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/jfrtool"
	"jvmsight/internal/record"
	"jvmsight/internal/view/jfr"
)

// writeStacks writes a file with a sample of each stack.
func writeStacks(t *testing.T, stacks ...[]*record.Frame) string {
	path, meta := filepath.Join(t.TempDir(), "x.jfr"), record.Meta{Time: time.Now(), PID: 1}
	profile := &record.Profile{Meta: meta, Event: record.ProfileCPU}
	for _, frames := range stacks {
		profile.Samples = append(profile.Samples, record.StackSample{Time: meta.Time, Thread: record.ThreadRef{TID: 2, Name: "worker"}, Frames: frames, Value: 1})
	}
	w := jfr.NewWriter(func(*record.JVM) (jfr.File, error) { return os.Create(path) })
	harness.Must(t, w.Write(&record.JVM{Meta: meta}))
	harness.Must(t, w.Write(profile))
	harness.Must(t, w.Close())
	return path
}

func TestJDKReadsOurExecutionSamples(t *testing.T) {
	sum := &record.Frame{Method: "shop.Ledger.sum", Descriptor: "([JLjava/lang/String;)J", Line: 41, Kind: record.FrameInlined}
	sumLater := &record.Frame{Method: sum.Method, Descriptor: sum.Descriptor, Line: 44, Kind: record.FrameInterpreted}
	run := &record.Frame{Method: "Main.run", Descriptor: "()V", Line: 7, Kind: record.FrameC2}
	native := &record.Frame{Method: "memcpy", Kind: record.FrameNative}
	odd := &record.Frame{Method: "Odd.call", Descriptor: "([", Kind: record.FrameJNI}
	jfrtool.EachReader(t, func(t *testing.T, jdk jfrtool.Reader) {
		path := writeStacks(t, []*record.Frame{native, sum, run}, []*record.Frame{sum, run}, []*record.Frame{sumLater, &record.StackCut},
			[]*record.Frame{odd, &record.UnknownMethod, run}, []*record.Frame{native})
		expect := func(output, pattern string, want int) {
			t.Helper()
			if got := len(regexp.MustCompile(pattern).FindAllString(output, -1)); got != want {
				t.Errorf("%d matches of %s, want %d:\n%s", got, pattern, want, output)
			}
		}
		printed := jdk.Run("print", "--events", "jdk.ExecutionSample", path)
		expect(printed, `sampledThread = "worker".*\s+state = "STATE_RUNNABLE"`, 4)
		expect(printed, `\[\s+shop\.Ledger\.sum\(long\[\], String\) line: 41\s+Main\.run\(\) line: 7\s+\]`, 2)
		expect(printed, `line: 44\s+\.\.\.\s+\]`, 1)
		expect(printed, `Odd\.call\(\?\)\s+\?\.\[unknown method\]`, 1)
		if jdk.Version >= 21 {
			expect(jdk.Run("view", "hot-methods", path), `shop\.Ledger\.sum\(long\[\], String\) +3 +75[.,]00%`, 1)
		}
	})
}
