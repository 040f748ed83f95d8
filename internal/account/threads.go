package account

import (
	"cmp"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// A new thread has its parent's name. It is given this much time, or CPU time, to take its own.
const namingTime, namingCPU = 2 * time.Second, 2 * time.Millisecond

type thread struct {
	runtimes.Thread
	counted  usage // its totals as already put in a thread pool
	interval usage

	threadPool, groupedAs string // and the name that it was derived from
	member                bool   // it is counted in members
	unreported            bool   // it started while we watched, and has yet to count as started
	changed, ran          bool   // it is on the list of that name
	listed                bool   // a sample has shown it
	inspectedIn           uint32 // a batch

	looked looked
}

func (t *thread) ref() record.ThreadRef {
	cut := t.Name == "" && t.CommCut || len(t.Name) > runtimes.MaxThreadName-utf8.UTFMax
	return record.ThreadRef{TID: int(t.TID), Name: cmp.Or(t.Name, t.Comm), NameCut: cut}
}

type emitThread func(t record.Type, at time.Duration, ref record.ThreadRef, cpu *time.Duration)

// Threads follows a JVM's threads through their starts, names and exits.
type Threads struct {
	threadSums
	clock   Clock
	inspect func([]*runtimes.Thread)
	emit    emitThread
	looks   looks

	byKey             map[uint64]*thread
	byTID, byLocalTID map[uint32]*thread
	changed           []*thread // since the last flush
	batch             uint32
	updated           bool // this batch has totals from the kernel
	allocationKnown   bool
}

func newThreads(clock Clock, inspect func([]*runtimes.Thread), emit emitThread) *Threads {
	return &Threads{
		threadSums: threadSums{members: map[string]int{}}, clock: clock, inspect: inspect, emit: emit, batch: 1,
		byKey: map[uint64]*thread{}, byTID: map[uint32]*thread{}, byLocalTID: map[uint32]*thread{},
	}
}

// SetBaseline takes the threads that the JVM had at the attach.
func (ts *Threads) SetBaseline(baseline []kernel.Thread) {
	for _, entry := range baseline {
		ts.upsert(entry).unreported = false
	}
	ts.InspectAll()
	for _, t := range ts.byKey {
		t.counted = t.totals()
		t.looked.cpu, t.looked.allocated, t.looked.progressed = t.CPU, t.Allocated, ts.looks.counted
		ts.regroup(t)
	}
}

// upsert returns the thread of a kernel entry, and keeps the entry unless it has a later one.
func (ts *Threads) upsert(entry kernel.Thread) *thread {
	t := ts.byKey[entry.Key]
	if t == nil {
		t = &thread{unreported: true}
		ts.byKey[entry.Key], ts.byTID[entry.TID], ts.byLocalTID[entry.LocalTID] = t, t, t
	}
	if entry.CPU >= t.CPU && t.Exit == 0 {
		t.Thread.Thread = entry
	}
	return t
}

// Update begins a batch with the totals of the threads that ran. They are counted at
// its end, after the events that say under which names.
func (ts *Threads) Update(entries map[uint64]kernel.Thread) {
	ts.batch++
	ts.updated = len(entries) > 0
	for _, entry := range entries {
		ts.markChanged(ts.upsert(entry))
	}
}

func (ts *Threads) markChanged(t *thread) {
	if !t.changed {
		t.changed, ts.changed = true, append(ts.changed, t)
	}
}

// Rename takes a thread's naming of itself. Its time until then goes to its old thread pool.
func (ts *Threads) Rename(entry kernel.Thread, name string) {
	t := ts.upsert(entry)
	if t.Name != "" && name != t.Name {
		until := t.totals()
		if entry.CPU < until.cpu {
			until.cpu, until.system, until.wait = entry.CPU, entry.System, entry.Wait
		}
		ts.count(t, until)
	}
	t.Name = cmp.Or(name, t.Name)
}

// InspectAll has the runtime read every thread.
func (ts *Threads) InspectAll() {
	ts.refresh(slices.Collect(maps.Values(ts.byKey))...)
	for _, t := range ts.byKey {
		ts.looks.ran(t)
	}
}

func (ts *Threads) refresh(threads ...*thread) {
	list := make([]*runtimes.Thread, len(threads))
	for i, t := range threads {
		list[i], t.inspectedIn = &t.Thread, ts.batch
	}
	ts.inspect(list)
	ts.allocationKnown = ts.allocationKnown || slices.ContainsFunc(threads, func(t *thread) bool { return t.AllocationKnown })
}

// Thread names a thread by our tid, for an event. It is nil for 0.
func (a *Account) Thread(tid uint32) *record.ThreadRef {
	if ref := a.Threads.currentRef(a.Threads.byTID[tid]); ref != nil || tid == 0 {
		return ref
	}
	return &record.ThreadRef{TID: int(tid)}
}

// LocalThread names a thread by the tid that it has in its own namespace, or returns nil.
func (a *Account) LocalThread(tid uint32) *record.ThreadRef {
	return a.Threads.currentRef(a.Threads.byLocalTID[tid])
}

// currentRef reads the thread first, since another may have renamed it.
func (ts *Threads) currentRef(t *thread) *record.ThreadRef {
	if t == nil {
		return nil
	}
	if t.inspectedIn != ts.batch && t.Exit == 0 {
		ts.refresh(t)
	}
	return new(t.ref())
}

// flush counts the threads that changed. It returns true if some are left for later.
func (ts *Threads) flush(last bool) (waiting bool) {
	if len(ts.changed) == 0 {
		return false
	}
	ts.refresh(ts.changed...)
	now, changed := ts.clock.Now(), ts.changed
	ts.changed = nil
	for _, t := range changed {
		t.changed = false
		young := now-t.Start < namingTime && t.CPU < namingCPU
		if t.unreported && t.Name == "" && t.Exit == 0 && young && !last {
			ts.markChanged(t)
			continue
		}
		ts.report(t)
		if t.NameMoving && t.Exit == 0 {
			ts.markChanged(t)
		}
	}
	return len(ts.changed) > 0
}

func (ts *Threads) report(t *thread) {
	// A name that could be read only now corrects the one that a sample gave.
	if t.listed && t.ref().Name != t.groupedAs {
		ts.markRan(t)
	}
	if t.unreported {
		t.unreported = false
		ts.started++
		ts.emit(record.TypeThreadStart, t.Start, t.ref(), nil)
	}
	ts.count(t, t.totals())
	ts.looks.ran(t)
	if t.Exit == 0 {
		return
	}
	ts.emit(record.TypeThreadExit, t.Exit, t.ref(), new(t.CPU))
	ts.countExit(t)
	delete(ts.byKey, t.Key)
	if ts.byTID[t.TID] == t {
		delete(ts.byTID, t.TID)
	}
	if ts.byLocalTID[t.LocalTID] == t {
		delete(ts.byLocalTID, t.LocalTID)
	}
}

// ExitAll emits the end of the threads that lasted as long as their JVM. They do
// not count as exited, which would make every JVM's end look like thread churn.
func (ts *Threads) ExitAll(at time.Duration) {
	for _, t := range ts.byKey {
		ts.emit(record.TypeThreadExit, at, t.ref(), new(t.CPU))
	}
}
