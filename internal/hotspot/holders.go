package hotspot

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"jvmsight/internal/hotspot/locks"
	"jvmsight/internal/hotspot/stacks"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

const (
	// maxChain bounds the owners that are followed from one lock.
	maxChain = 8
	// A sample is kept for sampleLife. Only one younger than sampleFresh is taken on trust for where its thread is now.
	sampleLife, sampleFresh = 5 * time.Second, 250 * time.Millisecond
)

// holders keeps each thread's latest CPU sample while some lock is contended, since
// nothing else gives the stack of an owner that is running Java code.
type holders struct {
	wantedUntil time.Duration
	samples     map[int]sampledStack // by tid
	monitors    *stacks.Monitors     // for one batch of samples
}

type sampledStack struct {
	at     time.Duration
	frames []*record.Frame
	locked []record.Locked // with addresses alone
}

func (h *holders) age() {
	now := kernel.Now()
	maps.DeleteFunc(h.samples, func(_ int, s sampledStack) bool { return now-s.at > sampleLife })
}

// note takes a sample that has just been unwound.
func (h *holders) note(jvm *vm.JVM, u *stacks.Unwinder, s *kernel.Stack) {
	if s.Time > h.wantedUntil {
		return
	}
	if h.monitors == nil {
		h.monitors = u.Monitors()
	}
	if h.samples == nil {
		h.samples = map[int]sampledStack{}
	}
	frames, sample := u.Last(), sampledStack{at: s.Time}
	for _, f := range frames {
		sample.frames = append(sample.frames, f.Frame)
	}
	for _, e := range h.monitors.In(frames) {
		sample.locked = append(sample.locked, record.Locked{Object: record.Object{Address: uint64(jvm.Reader().SlotRef(e.Word, e.Narrow))}, Frame: e.Frame})
	}
	h.samples[int(s.Thread.TID)] = sample
}

func (l *look) Owner(waiter *runtimes.Thread) (o runtimes.Owner, ok bool) {
	l.jvm.holders.wantedUntil = kernel.Now() + sampleLife
	l.SkipClassWaits = false
	// A lock that changes hands quickly is often free for a moment.
	for try := 0; try < stackTries && !ok; try++ {
		o, ok = l.owner(waiter)
	}
	return o, ok
}

func (l *look) owner(waiter *runtimes.Thread) (o runtimes.Owner, ok bool) {
	t, err := l.platform(waiter)
	top := cmp.Or(t.Mounted, &t)
	wait := record.Value(top.WaitsFor)
	if err != nil || wait.Owner == nil {
		return o, false
	}
	o.Thread, o.Ended = *wait.Owner, wait.OwnerEnded
	if o.Ended {
		return o, true
	}
	l.waiters = append(l.waiters, t)
	owner, err := l.OwnerOf(top)
	if err != nil || record.Value(owner.WaitsFor).Address == wait.Address && wait.Address != 0 {
		return o, false // It has let go, and is back in the queue.
	}
	l.addStack(&owner)
	if l.addFrames(&t) {
		l.placeHolder(&o.LockHolder, &owner, wait, record.Value(locks.Taker(top.Frames)).Method)
	}
	// What the owner was doing counts only if it still had the lock afterwards.
	again, err := l.platform(waiter)
	kept := err == nil && record.Value(record.Value(cmp.Or(again.Mounted, &again).WaitsFor).Owner).TID == o.Thread.TID
	if !kept && owner.NoStack == "" {
		return o, false
	}
	if owner.WaitsFor != nil {
		o.WaitsFor, o.Leading = new(plainWait(owner.WaitsFor)), !owner.Idle && locks.Leading(&owner.DumpedThread)
		o.Idle = owner.Idle && wait.Kind == record.WaitLock && owner.WaitsFor.Kind != record.WaitLock
	}
	for ; err == nil && len(o.Chain) < maxChain && !slices.Contains(o.Chain, owner.TID); owner, err = l.OwnerOf(&owner) {
		o.Chain = append(o.Chain, owner.TID)
	}
	return o, true
}

// placeHolder says where an owner holds the lock of a wait. taker is the method in which the waiter takes it.
func (l *look) placeHolder(h *record.LockHolder, owner *locks.Thread, wait record.Wait, taker string) {
	frames, locked, current := owner.Frames, owner.Locked, true
	if owner.NoStack != "" || len(frames) == 0 {
		sample := l.jvm.holders.samples[cmp.Or(owner.Carrier, owner.TID)]
		frames, locked, current = sample.frames, sample.locked, kernel.Now()-sample.at < sampleFresh
	}
	if wait.Kind == record.WaitClassInit {
		taker = wait.Class + ".<clinit>"
	}
	at := slices.IndexFunc(frames, func(f *record.Frame) bool { return f.Method == taker })
	for _, monitor := range locked {
		if monitor.Address == wait.Address && wait.Address != 0 {
			at = monitor.Frame
		}
	}
	if at >= 0 {
		h.Frame = place(cmp.Or(record.ApplicationFrame(frames[at:]), frames[at]))
		return
	}
	innermost := record.ApplicationFrame(frames)
	if !current || innermost == nil {
		return
	}
	h.Frame = place(innermost)
	for _, f := range frames[slices.Index(frames, innermost)+1:] {
		if len(h.Callers) < 2 && f.Origin() == record.OriginApplication && f.Method != innermost.Method {
			h.Callers = append(h.Callers, *place(f))
		}
	}
}
