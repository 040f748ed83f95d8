package observe

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"jvmsight/internal/account"
	"jvmsight/internal/kernel"
	"jvmsight/internal/native"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

const (
	// maxProfileSamples is how many samples make a profile record before its interval is over.
	maxProfileSamples = 4096
	// hurriedPeriod is the least that a sample waits while the JVM's code is changing. A JVM that is
	// short of code cache frees a method within a pollPeriod of running it.
	hurriedPeriod = 5 * time.Millisecond
)

// sampling is the stacks of one JVM.
type sampling struct {
	// requests holds the rates that SampleStacks has asked for. rate is the one in force.
	requests []int
	rate     int
	err      error // why no samples can be taken
	measure  measure
	// gap says what the samples miss, once they miss something.
	gap string

	native   *native.Process   // nil until sampling begins
	unwinder runtimes.Unwinder // nil where only native frames are named
	asked    bool              // the runtime has been asked for one
	frames   []*record.Frame
	// hurried is set while samples are fetched without waiting for the poll, which is until hurriedUntil.
	hurried      <-chan time.Time
	hurriedUntil time.Duration

	// These are for the next profile record, which starts at since.
	stacks account.Stacks
	lost   int64
	since  time.Duration
	last   uint64 // the position of the last one in the output
}

// SampleStacks samples an observed JVM's stacks at a rate, or a higher one that is asked
// for too. Its profile records reach the sink, the last of them before stop returns.
func (o *Observer) SampleStacks(pid, rate int) (stop func(), err error) {
	followers := o.followers()
	i := slices.IndexFunc(followers, func(f *follower) bool { return f.jvm.Process.PID == pid })
	if i < 0 {
		return nil, fmt.Errorf("pid %d is not an observed JVM", pid)
	}
	f := followers[i]
	stop = func() {
		f.call(func() {
			o.drain(true)
			f.processBatch(false)
			f.writeProfile(kernel.Now())
			i := slices.Index(f.sampling.requests, rate)
			f.sampling.requests = slices.Delete(f.sampling.requests, i, i+1)
			f.reviewSampling()
		})
	}
	err = fmt.Errorf("pid %d has ended", pid)
	f.call(func() {
		f.sampling.requests, f.sampling.err = append(f.sampling.requests, rate), nil
		f.reviewSampling()
		err = f.sampling.err
	})
	if err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

// call runs a function on the follower's goroutine and waits for it, unless the follower has ended.
func (f *follower) call(function func()) {
	done := make(chan struct{})
	select {
	case f.calls <- func() { defer close(done); function() }:
		<-done
	case <-f.done:
	}
}

// reviewSampling puts the rate that is wanted in force.
func (f *follower) reviewSampling() {
	s := &f.sampling
	rate := slices.Max(append([]int{f.o.cfg.StackRate}, s.requests...))
	if s.err != nil || f.o.suspended.Load() {
		rate = 0
	}
	if rate == s.rate {
		return
	}
	if s.rate != 0 {
		f.o.drain(false)
		f.processBatch(false)
	}
	now := kernel.Now()
	f.endMeasure(now)
	f.writeProfile(now)
	s.rate, s.since = rate, now
	if rate != 0 {
		f.openUnwinder()
	}
	if err := s.measure.setRate(rate); err != nil {
		s.rate, s.err = 0, fmt.Errorf("stacks cannot be sampled: %w", proc.WithFix(err))
	}
}

// endMeasure comes before the last profile record at a rate.
func (f *follower) endMeasure(now time.Duration) {
	if f.sampling.rate != 0 {
		f.sampling.measure.beforeRecord(now, true)
	}
}

func (f *follower) describeSampling(jvm *record.JVM) {
	s, event := &f.sampling, f.o.cfg.StackEvent
	_, unwinds := f.jvm.Runtime.(runtimes.Unwinding)
	needsJava := event != record.ProfileCPU && event != record.ProfileNative
	reason := ""
	switch {
	case s.err != nil:
		reason = s.err.Error()
	case needsJava && !unwinds:
		reason = fmt.Sprintf("-e %s needs Java frames, which cannot be read in this kind of JVM", event)
	case needsJava && jvm.Unavailable[record.CapStacks] != "":
		reason = fmt.Sprintf("-e %s needs Java frames, and this JVM shows %s", event, jvm.Unavailable[record.CapStacks])
	case event == record.ProfileAlloc:
		reason = f.whyNoAllocations()
		if runtime, ok := f.jvm.Runtime.(runtimes.Allocating); ok {
			s.gap = cmp.Or(s.gap, runtime.UnseenAllocations())
		}
	}
	if reason != "" {
		delete(jvm.Sources, record.CapStacks)
	}
	if reason != "" || s.gap != "" {
		jvm.Unavailable[record.CapStacks] = cmp.Or(reason, s.gap)
	}
}

// openUnwinder comes before the samples that it is for, so that those hold all that the unwinder checks.
// It does nothing until the JVM is ready, or once it has tried.
func (f *follower) openUnwinder() {
	s := &f.sampling
	if s.native == nil {
		s.native = native.NewProcess(f.jvm.Process, &f.o.files)
	}
	runtime, ok := f.jvm.Runtime.(runtimes.Unwinding)
	if !ok || s.asked || !f.jvm.Ready {
		return
	}
	s.asked = true
	unwinder, err := runtime.Unwinder(s.native)
	if err == nil {
		s.unwinder = unwinder
	} else if f.described && !f.gone() {
		f.Redescribe()
	}
}

// prepareUnwinding comes before each batch.
func (f *follower) prepareUnwinding() {
	f.openUnwinder()
	if tracer := f.tracer(); tracer != nil && f.o.cfg.StackEvent != record.ProfileCPU {
		tracer.PrepareTracing()
	}
}

// unwindStacks takes the samples of the batch. It returns true to be called again soon.
func (f *follower) unwindStacks() (again bool) {
	s := &f.sampling
	if s.rate == 0 {
		return false
	}
	f.prepareUnwinding()
	if s.unwinder != nil && f.batch.HasStacks() {
		s.unwinder.Refresh()
		if s.unwinder.CodeChanged() {
			s.hurriedUntil = kernel.Now() + pollPeriod
		}
	}
	if s.hurried == nil && kernel.Now() < s.hurriedUntil {
		s.hurried = time.After(max(hurriedPeriod, time.Second/time.Duration(2*s.rate)))
	}
	for stack := range f.batch.Stacks() {
		frames := f.unwind(stack)
		// What a JVM did just before its end cannot be named afterwards.
		if len(frames) == 0 || frames[len(frames)-1] == &record.StackBroken && f.gone() {
			s.lost++
			continue
		}
		s.measure.add(stack, frames)
	}
	return s.measure.review()
}

func (f *follower) unwind(stack *kernel.Stack) []*record.Frame {
	s := &f.sampling
	s.frames = s.frames[:0]
	// The ticks of a wall profile leave the kernel out, as its waits do.
	if f.o.cfg.StackEvent == record.ProfileCPU {
		for _, pc := range stack.KernelPCs {
			s.frames = append(s.frames, f.o.files.Kernel(pc))
		}
	}
	switch {
	case len(stack.User.Bytes) == 0:
	case s.unwinder != nil:
		s.frames = s.unwinder.Unwind(stack, s.frames)
	default:
		s.frames = s.native.Walk(native.Registers{PC: stack.PC, SP: stack.SP, FP: stack.FP, LR: stack.LR}, native.Stack(stack.User), stack.Truncated, s.frames)
	}
	return s.frames
}

// limitProfile keeps the samples of a long interval from piling up, here or before a sink that has stalled.
func (f *follower) limitProfile() {
	s := &f.sampling
	switch {
	case s.stacks.Len() < maxProfileSamples:
	case f.o.out.done(s.last):
		f.writeProfile(kernel.Now())
	default:
		s.lost += int64(len(s.stacks.Take()))
	}
}

// writeProfile writes the samples so far, if there are any.
func (f *follower) writeProfile(now time.Duration) {
	s := &f.sampling
	if s.rate == 0 {
		return
	}
	s.measure.beforeRecord(now, false)
	profile := &record.Profile{
		Meta: f.Meta(record.TypeProfile, now), Duration: max(0, now-s.since), Event: f.o.cfg.StackEvent,
		Lost: s.lost + f.watch.TakeLostSamples(), Samples: s.stacks.Take(),
	}
	if profile.Event == record.ProfileCPU {
		profile.Period = time.Second / time.Duration(s.rate)
	}
	s.since, s.lost = now, 0
	if s.unwinder != nil {
		profile.Inlining = s.unwinder.Inlining()
	}
	if len(profile.Samples) > 0 || profile.Lost > 0 {
		s.last = f.stream.put(profile)
	}
}

func (s *sampling) close() {
	if s.native != nil {
		s.native.Close()
	}
}
