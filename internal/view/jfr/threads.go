package jfr

import (
	"cmp"
	"maps"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// threadGeneration bounds the table when exits go unreported: a thread is
// forgotten once at least this many others have been seen since it last was.
const threadGeneration = 1 << 15

// thread is what outlives a chunk.
type thread struct {
	record.ThreadRef
	id        id
	allocated int64
	exited    time.Time
}

// threads gives each thread one id for its life, although tids are reused.
type threads struct {
	recent, older map[int]*thread
	last          id
}

// get returns the thread that ref is about, under the best name seen so far.
func (ts *threads) get(ref record.ThreadRef) *thread {
	t := cmp.Or(ts.recent[ref.TID], ts.older[ref.TID])
	if t == nil {
		ts.last++
		t = &thread{id: ts.last, ThreadRef: ref}
	}
	if ts.recent[ref.TID] == nil {
		delete(ts.older, ref.TID)
		if ts.recent == nil || len(ts.recent) >= threadGeneration {
			ts.older, ts.recent = ts.recent, map[int]*thread{}
		}
		ts.recent[ref.TID] = t
	}
	if ref.Name != "" && (!ref.NameCut || t.NameCut || t.Name == "") {
		t.ThreadRef = ref
	}
	return t
}

// start is get for a thread that has just started.
func (ts *threads) start(ref record.ThreadRef, at time.Time) *thread {
	t := ts.get(ref)
	if t.exited.IsZero() || t.exited.After(at) {
		return t
	}
	delete(ts.recent, ref.TID)
	return ts.get(ref)
}

// evict drops the threads that had exited by a time.
func (ts *threads) evict(by time.Time) {
	gone := func(_ int, t *thread) bool { return !t.exited.IsZero() && !t.exited.After(by) }
	maps.DeleteFunc(ts.recent, gone)
	maps.DeleteFunc(ts.older, gone)
}

// thread adds t to the chunk's constants, or updates its name there.
func (p *constants) thread(t *thread) id {
	const noJavaThreadID = -1
	name := units.Thread(t.ThreadRef)
	p.put(threadType, t.id, buffer{}.text(name).long(int64(t.TID)).text(name).long(noJavaThreadID).ref(null))
	return t.id
}
