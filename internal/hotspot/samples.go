package hotspot

import (
	"jvmsight/internal/hotspot/stacks"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/kernel"
	"jvmsight/internal/native"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// unwinder passes the kernel's samples to package stacks, and tells BPF what that needs of later ones.
type unwinder struct {
	*stacks.Unwinder
	jvm    *JVM
	layout kernel.BPFSampling
	// soughtFrozen says that the classes of virtual threads have been looked for.
	soughtFrozen bool
	tracing
}

// Unwinder implements runtimes.Unwinding.
func (j *JVM) Unwinder(process *native.Process) (runtimes.Unwinder, error) {
	if !j.started {
		return nil, j.unreadable
	}
	u := &unwinder{jvm: j}
	u.Unwinder, j.stacksErr = stacks.New(j.vm, process)
	if j.stacksErr != nil {
		return nil, j.stacksErr
	}
	u.layout.Compiles, u.layout.Unloads = u.Counts()
	u.layout.Anchor = uint16(j.vm.Reader().Offset(vm.ThreadAnchor))
	j.watch.SetSampling(u.layout)
	return u, nil
}

// SampleOf returns what package stacks takes of a sample.
func SampleOf(s *kernel.Stack) stacks.Sample {
	return stacks.Sample{
		Registers: &s.Registers, Stack: native.Stack(s.User), Truncated: s.Truncated, Code: s.Code[:],
		Anchor: vm.Anchor{SP: s.Anchor[0], PC: s.Anchor[1], FP: s.Anchor[2]}, Compiles: s.Compiles, Unloads: s.Unloads,
		Frozen: native.Stack(s.Heap), FrozenFrames: vm.Range{Start: s.Frozen.Start + 2*vm.WordSize, End: s.Frozen.End},
	}
}

func (u *unwinder) Refresh() {
	u.Unwinder.Refresh()
	u.jvm.holders.monitors = nil
}

func (u *unwinder) Unwind(s *kernel.Stack, frames []*record.Frame) []*record.Frame {
	if t := u.jvm.threads.known[s.Thread.LocalTID]; t != nil && t.addr() != s.JavaThread && u.layout.Anchor != 0 {
		u.jvm.watch.SetJavaThread(s.Thread, t.addr())
	}
	frames = u.Sample(new(SampleOf(s)), frames)
	u.jvm.holders.note(u.jvm.vm, u.Unwinder, s)
	if frames[len(frames)-1] == &record.StackFrozen && !u.soughtFrozen {
		u.soughtFrozen = true
		u.followFrozen()
	}
	return frames
}

// followFrozen has BPF copy frozen frames too. It cannot where they move outside pauses.
func (u *unwinder) followFrozen() {
	if u.jvm.collector == vm.ZGC || u.jvm.collector == vm.Shenandoah {
		return
	}
	r, l := u.jvm.vm.CachedReader(), u.layout
	c, e := r.ContinuationLayout(), r.Encoding()
	l.Mounted, l.Object = uint16(r.Offset(vm.ThreadMounted)), uint16(r.Offset(vm.ThreadObject))
	l.Continuation, l.Tail, l.ChunkParent = uint16(c.Continuation), uint16(c.Tail), uint16(c.Parent)
	l.ChunkSp, l.ChunkEnd, l.ChunkArguments, l.ChunkStack = uint16(c.SP), uint16(c.End), uint16(c.Arguments), uint16(c.Stack)
	l.ReferenceSize, l.ReferenceShift, l.ReferenceBase = uint16(e.RefSize), uint16(e.RefShift), e.RefBase
	if r.Err() == nil {
		u.layout = l
		u.jvm.watch.SetSampling(l)
	}
}

// describeStacks says why samples lack Java frames, if they do.
func (j *JVM) describeStacks(jvm *record.JVM) {
	err := j.unreadable
	if j.vm != nil {
		r := j.vm.Reader()
		r.NeedFrames()
		r.Fail(j.stacksErr)
		err = r.Err()
	}
	if err != nil {
		jvm.Unavailable[record.CapStacks] = "native frames only: " + err.Error()
	}
}
