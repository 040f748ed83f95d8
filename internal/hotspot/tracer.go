package hotspot

import (
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"jvmsight/internal/hotspot/locks"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/kernel"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

const (
	// roundLength is how long an index of the threads is used, unless it lacks one.
	roundLength = time.Second
	// maxClassNames bounds the names of allocated classes that are kept.
	maxClassNames = 1 << 16
)

// tracing is what an unwinder keeps in order to be a runtimes.Tracer.
type tracing struct {
	locks *locks.Reader
	// roundAt is when locks was refreshed, and freshRound says that that was during this batch.
	roundAt    time.Duration
	freshRound bool
	// taught has the classes of which BPF has been told in this round whether they are locks.
	taught map[vm.Klass]bool
	// classNames holds while the count of unloaded classes is unloads. It outlasts the process.
	classNames map[vm.Klass]string
	unloads    uint32
}

var _ runtimes.Tracer = (*unwinder)(nil)

func (u *unwinder) PrepareTracing() {
	if u.locks == nil {
		u.locks, u.classNames = locks.New(u.jvm.vm, u.jvm.process, runtimes.MaxThreadName), map[vm.Klass]string{}
	}
	u.freshRound = false
	if kernel.Now()-u.roundAt >= roundLength {
		u.startRound()
	}
	for _, t := range u.jvm.threads.known {
		if !u.SeesLocks() && t.Thread != nil {
			u.learnLayout(t)
		}
	}
}

func (u *unwinder) SeesLocks() bool { return u.layout.Locks.Pending != 0 }

func (u *unwinder) startRound() {
	u.locks.Refresh()
	u.roundAt, u.freshRound, u.taught = kernel.Now(), true, map[vm.Klass]bool{}
}

// learnLayout takes from one thread how BPF finds any thread's JavaThread and lock.
func (u *unwinder) learnLayout(t *javaThread) {
	r := u.jvm.vm.CachedReader()
	slot := t.java.DescriptorSlot(r, t.Descriptor)
	l, e := t.java.LockLayout(r), r.Encoding()
	if r.Err() != nil || slot == 0 {
		return
	}
	u.layout.ThreadSlot = slot
	u.layout.ReferenceSize, u.layout.ReferenceShift, u.layout.ReferenceBase = uint16(e.RefSize), uint16(e.RefShift), e.RefBase
	u.layout.Locks = kernel.BPFLockLayout{
		KlassBase: e.KlassBase, KlassShift: uint8(e.KlassShift), ClassWord: uint16(e.ClassOffset), ClassSize: uint8(e.ClassSize), ClassShift: uint8(e.ClassShift),
		Coloured: l.Coloured, ThreadIsHandle: l.ThreadIsHandle, ObjectIsHandle: l.ObjectIsHandle,
		Pending: uint16(l.Pending), Thread: uint16(l.Thread), Object: uint16(l.Object), Owner: uint16(l.Owner), Locker: uint16(l.Locker),
		Blocker: uint16(l.Blocker), Peer: uint16(l.Peer), LockOwner: uint16(l.LockOwner), Mirrored: uint16(l.Mirrored),
	}
	u.jvm.watch.SetSampling(u.layout)
}

func (u *unwinder) Heap() (start, end uint64) {
	heap := u.jvm.vm.Reader().HeapRange()
	return heap.Start, heap.End
}

// UnseenAllocations implements runtimes.Allocating. With that flag, C1's stubs take
// TLABs and objects from eden by themselves (cpu/x86/vm/c1_Runtime1_x86.cpp). G1 clears it.
func (j *JVM) UnseenAllocations() string {
	if j.vm == nil || !j.vm.Reader().Flag(vm.FastTLABRefill) {
		return ""
	}
	return "on this JVM the bytes of methods that C2 has not compiled count for other methods; start it with -XX:-FastTLABRefill to tell them apart"
}

func (u *unwinder) AllocatedClass(s *kernel.Stack) string {
	if s.Unloads != u.unloads || len(u.classNames) == maxClassNames {
		u.unloads = s.Unloads
		clear(u.classNames)
	}
	klass := vm.Klass(s.AllocatedKlass)
	if u.classNames[klass] == "" {
		r := u.jvm.vm.Reader()
		if name := klass.Name(r); r.Err() == nil {
			u.classNames[klass] = vm.SourceName(name)
		}
	}
	return u.classNames[klass]
}

func (u *unwinder) SampledWait(s *kernel.Stack, frames []*record.Frame) runtimes.Wait {
	java := runtimes.JavaFrames(frames)
	if java == nil {
		return runtimes.Wait{}
	}
	cause, awaited := &s.Wait, u.awaited(&s.Wait, java[0])
	native := frames[:len(frames)-len(java)]
	switch {
	case cause.Runnable != 0:
		return runtimes.Wait{Frames: frames, Reason: record.ReasonCPU, For: awaited}
	case cause.Syscall < 0:
		return runtimes.Wait{Frames: frames, Reason: record.ReasonPageFault, For: awaited}
	case slices.ContainsFunc(native, waitsForPause), awaited == nil && cause.InPause != 0 && cause.Syscall == unix.SYS_FUTEX:
		return runtimes.Wait{Frames: java, Reason: record.ReasonPause, For: awaited}
	}
	wait := waitOf(java, awaited)
	if wait.Reason == record.ReasonOther { // Only its native frames tell more.
		wait.Frames = frames
	}
	return wait
}

// waitsForPause knows the functions in which a thread stops for a safepoint, or waits for the one that it asked for.
func waitsForPause(f *record.Frame) bool {
	return f.Method == "SafepointSynchronize::block" || f.Method == "VMThread::execute"
}

func waitOf(frames []*record.Frame, awaited *record.Wait) runtimes.Wait {
	t := record.DumpedThread{Frames: frames, WaitsFor: awaited}
	locks.ApplyStack(&t)
	if t.Idle && !awaited.IsForLock() {
		return runtimes.Wait{Frames: frames, Reason: record.ReasonIdle, For: awaited}
	}
	return runtimes.Wait{Frames: frames, Reason: awaited.Reason(), For: awaited}
}

// awaited returns what a thread with that topmost Java frame waited for, or nil.
func (u *unwinder) awaited(cause *kernel.BPFWaitCause, top *record.Frame) *record.Wait {
	b := &cause.Blocker
	switch {
	case b.Monitor != 0:
		return &record.Wait{Kind: record.WaitMonitor, Object: u.monitorObject(b), Owner: u.monitorOwner(b)}
	case b.Klass != 0:
		return u.parkedOn(b)
	case strings.HasPrefix(top.Method, "java.lang.Thread.sleep"):
		return &record.Wait{Kind: record.WaitSleep}
	case strings.HasPrefix(top.Method, "java.lang.Object.wait"), strings.HasSuffix(top.Method, ".misc.Unsafe.park"):
		return &record.Wait{Kind: record.WaitCondition}
	}
	operation := proc.Operation(uint64(cause.Syscall), cause.Polls, cause.PollEvents)
	switch {
	case operation == "":
		return nil
	case operation == proc.OpSelect:
		return &record.Wait{Kind: record.WaitSelector}
	case cause.FileMode&unix.S_IFMT != unix.S_IFSOCK:
		return &record.Wait{Kind: record.WaitFile, Operation: operation}
	case cause.SocketState == unix.BPF_TCP_LISTEN:
		operation = proc.OpAccept
	case cause.SocketState == unix.BPF_TCP_SYN_SENT:
		operation = proc.OpConnect
	}
	return &record.Wait{Kind: record.WaitSocket, Operation: operation}
}

func (u *unwinder) parkedOn(b *kernel.BPFBlocker) *record.Wait {
	r, klass := u.jvm.vm.Reader(), vm.Klass(b.Klass)
	class := klass.Class(r)
	if r.Err() == nil && !u.taught[klass] {
		u.taught[klass] = true
		u.jvm.watch.SetLockClass(b.Klass, class.IsLock())
	}
	if !class.IsLock() {
		return &record.Wait{Kind: record.WaitCondition, Object: record.Object{Class: class.Name}}
	}
	return &record.Wait{Kind: record.WaitLock, Object: record.Object{Class: class.Name}, Owner: u.jvm.out.LocalThread(uint32(b.OwnerTid))}
}

// monitorObject prefers what BPF saw, since the monitor may have been given to another object. But under
// ZGC and Shenandoah the monitor can point at an old copy, which BPF cannot follow.
func (u *unwinder) monitorObject(b *kernel.BPFBlocker) record.Object {
	r := u.jvm.vm.Reader()
	if u.jvm.collector == vm.ZGC || u.jvm.collector == vm.Shenandoah {
		if object := locks.Object(r, vm.Monitor(b.Monitor).Object(r)); r.Err() == nil {
			return object
		}
		r.Reset()
	}
	object := record.Object{Class: vm.Klass(b.Klass).Class(r).Name}
	if object.Class == "java.lang.Class" {
		object.Of = vm.Klass(b.Mirrored).Class(r).Name
	}
	return object
}

func (u *unwinder) monitorOwner(b *kernel.BPFBlocker) *record.ThreadRef {
	owner := u.jvm.vm.Reader().OwnerOf(b.Owner, b.Locker)
	tid := u.locks.OwnerTID(vm.Monitor(b.Monitor), owner)
	if tid == 0 && !u.freshRound && owner != (vm.Owner{}) {
		u.startRound()
		tid = u.locks.OwnerTID(vm.Monitor(b.Monitor), owner)
	}
	return u.jvm.out.LocalThread(tid)
}

func (u *unwinder) PresentWait(t *runtimes.Thread) (runtimes.Wait, bool) {
	if u.jvm.process.Call(int(t.TID)).SP == 0 { // It is runnable.
		return runtimes.Wait{}, false
	}
	known := u.jvm.threads.known[t.LocalTID]
	if known == nil {
		return runtimes.Wait{}, u.jvm.threads.searched[t.LocalTID] || t.Role != record.RoleApplication
	}
	thread, err := u.locks.Platform(known.java)
	if thread.Position.Frameless() {
		return runtimes.Wait{}, true
	}
	unwound, _, ok := u.Thread(known.java)
	if err != nil || !ok {
		return runtimes.Wait{}, false
	}
	frames := make([]*record.Frame, len(unwound))
	for i, f := range unwound {
		frames[i] = f.Frame
	}
	if thread.Mounted != nil {
		thread = *thread.Mounted
	}
	return waitOf(runtimes.JavaFrames(frames), thread.WaitsFor), true
}
