package record

import (
	"slices"
	"time"
)

// The types of event.
const (
	TypePause       Type = "pause"
	TypeGC          Type = "gc"
	TypeClassLoad   Type = "class_load"
	TypeClassUnload Type = "class_unload"
	TypeThreadStart Type = "thread_start"
	TypeThreadExit  Type = "thread_exit"
	TypeCompile     Type = "compile"
	TypeStall       Type = "stall"
)

// EventGroup is the types of event that users choose by one name.
type EventGroup struct {
	Name, Plural string
	Types        []Type
	blank        func() Record
	// Default ones are on unless others are chosen. Frequent ones can come by the thousand.
	Default, Frequent bool
}

// EventGroups lists every type of event.
var EventGroups = []EventGroup{
	{Name: "pause", Plural: "pauses", Types: []Type{TypePause}, blank: func() Record { return &Pause{} }, Default: true},
	{Name: "gc", Types: []Type{TypeGC}, blank: func() Record { return &GC{} }, Default: true},
	{Name: "class", Plural: "classes", Types: []Type{TypeClassLoad, TypeClassUnload}, blank: func() Record { return &Class{} }, Frequent: true},
	{Name: "thread", Plural: "threads", Types: []Type{TypeThreadStart, TypeThreadExit}, blank: func() Record { return &ThreadEvent{} }},
	{Name: "compile", Types: []Type{TypeCompile}, blank: func() Record { return &Compile{} }, Frequent: true},
	{Name: "stall", Plural: "stalls", Types: []Type{TypeStall}, blank: func() Record { return &Stall{} }, Default: true},
}

func init() {
	for _, g := range EventGroups {
		for _, t := range g.Types {
			constructors[t] = g.blank
		}
	}
}

// Events is a set of types of event.
type Events map[Type]bool

// DefaultEvents returns those that are on unless others are chosen.
func DefaultEvents() Events {
	e := Events{}
	e.Add(func(g EventGroup) bool { return g.Default })
	return e
}

// Add adds the types of the groups that are chosen.
func (e Events) Add(chosen func(EventGroup) bool) {
	for _, g := range EventGroups {
		for _, t := range g.Types {
			if chosen(g) {
				e[t] = true
			}
		}
	}
}

// Frequent reports whether any of them can come by the thousand.
func (e Events) Frequent() bool {
	return slices.ContainsFunc(EventGroups, func(g EventGroup) bool { return g.Frequent && e[g.Types[0]] })
}

// ThreadRef names a thread.
type ThreadRef struct {
	TID  int    `json:"tid"`
	Name string `json:"name,omitempty"`
	// NameCut marks a name that may be the start of a longer one: the kernel's,
	// of 15 bytes, or one at the limit on names.
	NameCut bool `json:"name_cut,omitempty"`
}

// LastThread is the thread that a pause waited for longest.
type LastThread struct {
	ThreadRef
	Method string `json:"method,omitempty"`
	// Delay runs from when the thread was told to stop to its arrival, and Wait
	// is the part of that in which it was runnable without a CPU.
	Delay *time.Duration `json:"delay_ns,omitempty"`
	Wait  *time.Duration `json:"wait_ns,omitempty"`
}

// Pause is one stop-the-world pause, from when threads are told to stop until
// their release.
type Pause struct {
	Meta
	ID            uint64         `json:"id"`
	Duration      time.Duration  `json:"duration_ns"`
	Sync          *time.Duration `json:"sync_ns,omitempty"`
	Operation     string         `json:"operation,omitempty"`
	GC            bool           `json:"gc"`
	Cause         string         `json:"cause,omitempty"`
	RequestedBy   *ThreadRef     `json:"requested_by,omitempty"`
	LastThread    *LastThread    `json:"last_thread,omitempty"`
	HaltedThreads *int           `json:"halted_threads,omitempty"`
	MeanIdle      *time.Duration `json:"mean_idle_ns,omitempty"`
	CPU           *time.Duration `json:"cpu_ns,omitempty"`
	// Wait is summed over threads and includes the time they were throttled.
	Wait *time.Duration `json:"wait_ns,omitempty"`
	// Throttled is wall time, at most Duration.
	Throttled *time.Duration `json:"throttled_ns,omitempty"`
	// WriteWait and FaultWait are the wall time for which its work was blocked on a write, and on page faults.
	WriteWait time.Duration `json:"write_wait_ns,omitzero"`
	FaultWait time.Duration `json:"fault_wait_ns,omitzero"`
	// EvacuationFailed says that G1 had no free region to copy live objects to.
	EvacuationFailed bool `json:"evacuation_failed,omitempty"`
	// BeganBeforeAttach marks a pause whose start was not seen. Its Duration is
	// from the attach unless the JVM keeps the time of the start.
	BeganBeforeAttach bool `json:"began_before_attach,omitempty"`
	// BeforeAttach is the part of Duration that lay before the attach.
	BeforeAttach time.Duration `json:"before_attach_ns,omitzero"`
	// Unfinished marks the pause that the JVM died in. It lasts until the death was seen.
	Unfinished bool `json:"unfinished,omitempty"`
	// Beaten says that another thread stopped the world before the requester could.
	Beaten *bool `json:"beaten_by_other_thread,omitempty"`
}

// SinceAttach returns what was observed of a span that began with the pause.
func (p *Pause) SinceAttach(span time.Duration) time.Duration { return max(0, span-p.BeforeAttach) }

// GCKind classifies a collection.
type GCKind string

// The kinds of collection. The duration of a GCCycle is not pause time.
const (
	GCYoung      GCKind = "young"
	GCFull       GCKind = "full"
	GCCycle      GCKind = "cycle"
	GCCyclePause GCKind = "cycle_pause"
)

// GC is one collection as GarbageCollectorMXBean counts them. ID counts the
// collections of one Collector. One that ran in a pause precedes that pause in
// the stream.
type GC struct {
	Meta
	ID             uint64         `json:"id"`
	Collector      string         `json:"collector"`
	Kind           GCKind         `json:"kind"`
	PauseID        uint64         `json:"pause_id,omitzero"`
	Cause          string         `json:"cause,omitempty"`
	Duration       *time.Duration `json:"duration_ns,omitempty"`
	AllocatedBytes *int64         `json:"allocated_bytes,omitempty"`
	TLAB           *TLAB          `json:"tlab,omitempty"`
	Pools          []GCPool       `json:"pools,omitempty"`
	RememberedSet  *int64         `json:"remembered_set,omitempty"`
}

// TLAB splits the allocation since the last collection into what went through
// thread-local buffers and what went past them.
type TLAB struct {
	Bytes        *int64 `json:"bytes,omitempty"`
	Refills      *int64 `json:"refills,omitempty"`
	WasteBytes   *int64 `json:"waste_bytes,omitempty"`
	OutsideCount *int64 `json:"outside_count,omitempty"`
	OutsideBytes *int64 `json:"outside_bytes,omitempty"`
}

// PoolType tells the pools of the Java heap from the others.
type PoolType string

// The pool types.
const (
	PoolHeap    PoolType = "heap"
	PoolNonHeap PoolType = "non_heap"
)

// GCPool is a memory pool before and after a collection.
type GCPool struct {
	Name           string   `json:"name"`
	Type           PoolType `json:"type"`
	BeforeBytes    int64    `json:"before_bytes"`
	AfterBytes     int64    `json:"after_bytes"`
	CommittedBytes int64    `json:"committed_bytes"`
	MaxBytes       *int64   `json:"max_bytes,omitempty"`
}

// HeapBytes sums the heap pools. ok is false if the collection reports none.
func (g *GC) HeapBytes() (before, after int64, ok bool) {
	for _, p := range g.Pools {
		if p.Type == PoolHeap {
			before, after, ok = before+p.BeforeBytes, after+p.AfterBytes, true
		}
	}
	return before, after, ok
}

// Class is a class_load or a class_unload. Loader is the name of the loader's
// class, or "bootstrap". Module is set for a load into a named module.
type Class struct {
	Meta
	Name   string     `json:"name"`
	Loader string     `json:"loader,omitempty"`
	Module string     `json:"module,omitempty"`
	Shared *bool      `json:"shared,omitempty"`
	Thread *ThreadRef `json:"thread,omitempty"`
}

// ThreadEvent is a thread_start or a thread_exit. CPU covers the thread's whole
// life and is set on exit.
type ThreadEvent struct {
	Meta
	ThreadRef
	CPU *time.Duration `json:"cpu_ns,omitempty"`
}

// Compile is one JIT compilation. Method is "package.Class.method".
type Compile struct {
	Meta
	Method   string        `json:"method"`
	Compiler string        `json:"compiler,omitempty"`
	Duration time.Duration `json:"duration_ns"`
	Thread   *ThreadRef    `json:"thread,omitempty"`
}

// StallKind says what a stalled thread waited for.
type StallKind string

// The kinds of stall.
const (
	StallAllocation StallKind = "allocation" // for the collector to free memory
	StallGCLocker   StallKind = "gc_locker"  // for native code to let a collection begin
	StallPacing     StallKind = "pacing"     // for a concurrent cycle to catch up
)

// StallKinds is in the order in which BPF numbers them.
var StallKinds = [...]StallKind{StallAllocation, StallGCLocker, StallPacing}

// Stall is one wait of one thread for the collector.
type Stall struct {
	Meta
	Kind     StallKind     `json:"kind"`
	Duration time.Duration `json:"duration_ns"`
	Thread   *ThreadRef    `json:"thread,omitempty"`
}
