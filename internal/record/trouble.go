package record

import "time"

// Stalls sums the stalls that ended in the period. Counts and totals are exact even if events were lost.
type Stalls struct {
	StallSum
	Kinds []StallsOfKind `json:"kinds,omitempty"`
	// Partial says that stalls could be seen for only a part of the period.
	Partial bool `json:"partial,omitempty"`
	// Max, and the Thread that was stalled longest in all, are only in a summary.
	Max    *time.Duration `json:"max_ns,omitempty"`
	Thread *StalledThread `json:"thread,omitempty"`
}

// StallSum counts stalls. Total is summed over threads.
type StallSum struct {
	Count int64         `json:"count"`
	Total time.Duration `json:"total_ns"`
}

// Add adds other stalls to the sum.
func (s *StallSum) Add(other StallSum) {
	s.Count += other.Count
	s.Total += other.Total
}

// StallsOfKind sums the stalls of one kind.
type StallsOfKind struct {
	Kind StallKind `json:"kind"`
	StallSum
}

// StalledThread sums the stalls of one thread.
type StalledThread struct {
	ThreadRef
	StallSum
}

// Shortage counts the allocations of one kind that failed with an OutOfMemoryError.
// The JVM can try more than once before it throws one.
type Shortage struct {
	Kind  ShortageKind `json:"kind"`
	Count int64        `json:"count"`
	// Thread is one of those that got the error.
	Thread *ThreadRef `json:"thread,omitempty"`
}

// ShortageKind says what an OutOfMemoryError was for.
type ShortageKind string

// The kinds of shortage.
const (
	ShortOfHeap       ShortageKind = "heap"
	ShortOfGCTime     ShortageKind = "gc_overhead"
	ShortOfMetaspace  ShortageKind = "metaspace"
	ShortOfClassSpace ShortageKind = "class_space"
	ShortOfArraySize  ShortageKind = "array_size"
	ShortOfThreads    ShortageKind = "native_thread"
	ShortOfOther      ShortageKind = "other"
)

// MaxShortages is the number of kinds.
const MaxShortages = 7

// CodeCache says whether compiled code had room.
type CodeCache struct {
	// FullCount is how often code did not fit in the period.
	FullCount int64 `json:"full_count"`
	// CompilerStopped is as of its end.
	CompilerStopped bool `json:"compiler_stopped"`
}

// Stop says that the process was kept from running.
type Stop struct {
	By StopCause `json:"by"`
	// Total sums the intervals in which it did not run at all.
	Total time.Duration `json:"total_ns"`
	// Ongoing says that it was stopped when the period ended.
	Ongoing bool `json:"ongoing"`
}

// StopCause says what keeps a process from running.
type StopCause string

// The causes.
const (
	StoppedBySignal   StopCause = "signal"
	StoppedByDebugger StopCause = "debugger"
	StoppedByFreezer  StopCause = "freezer"
)
