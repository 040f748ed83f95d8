package viewtest

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"jvmsight/internal/record"
)

// StackPeriod is the CPU time that a made-up sample stands for.
const StackPeriod = 10 * time.Millisecond

// Stack makes up samples of a thread whose tid is the length of its name. The frames go from
// root to leaf. Each is "method", "method|kind" or "method|kind|line", and compiled by C2 unless it says otherwise.
func Stack(samples int64, thread string, frames ...string) record.StackSample {
	s := record.StackSample{Time: Start, Thread: record.ThreadRef{TID: len(thread), Name: thread}, Role: record.RoleApplication, Value: samples}
	for _, frame := range slices.Backward(frames) {
		parts := strings.Split(frame, "|")
		f := &record.Frame{Method: parts[0], Kind: record.FrameC2}
		if len(parts) > 1 {
			f.Kind = record.FrameKind(parts[1])
		}
		if len(parts) > 2 {
			f.Line, _ = strconv.Atoi(parts[2])
			f.File, f.Descriptor = "Shop.java", "()V"
		}
		s.Frames = append(s.Frames, f)
	}
	return s
}

// Profile makes up a JVM's first second of CPU samples.
func Profile(pid int, samples ...record.StackSample) *record.Profile {
	return &record.Profile{
		Meta:     record.Meta{Type: record.TypeProfile, Time: Start.Add(time.Second), PID: pid},
		Duration: time.Second, Event: record.ProfileCPU, Period: StackPeriod, Inlining: record.InliningShared, Samples: samples,
	}
}

// ShopStacks are 100 samples: 60 in Shop.price, 25 in a recursion, 10 in the kernel and 5 that are incomplete.
func ShopStacks() []record.StackSample {
	return []record.StackSample{
		Stack(40, "web-1", "Shop.main|interpreted|3", "Shop.order", "Shop.price|c2|42"),
		Stack(10, "web-1", "Shop.main|interpreted|3", "Shop.order", "Shop.price|c1|43"),
		Stack(10, "batch-12", "Shop.main|interpreted|4", "Shop.restock", "Shop.price|inlined|42"),
		Stack(25, "batch-12", "Shop.main|interpreted|4", "Shop.sort", "Shop.sort", "Shop.<init>|c2|7"),
		Stack(10, "web-1", "Shop.main|interpreted|3", "Shop.order", "write|native", "vfs_write|kernel"),
		Stack(3, "web-1", record.StackCut.Method+"|marker", "Shop.sort"),
		Stack(2, "web-1", record.StackBroken.Method+"|marker", "Shop.sort"),
	}
}
