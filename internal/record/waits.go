package record

import "time"

// Limits on the lists of Waits.
const (
	// MaxWaitEntries bounds its deadlocks, locks, exhausted pools and pinning methods.
	MaxWaitEntries = 16
	// MaxWaitDetails bounds the threads, holders or waits of one of those.
	MaxWaitDetails = 8
)

// Activity says what a thread is doing, in fewer and more telling words than ThreadState.
type Activity string

// The activities.
const (
	Running Activity = "running" // or waiting for a CPU
	Blocked Activity = "blocked" // on a lock
	InIO    Activity = "io"
	Waiting Activity = "waiting" // for anything else, inside a task
	Idle    Activity = "idle"    // waiting for a task
)

// Activities lists every activity in the order in which views show them.
var Activities = [...]Activity{Running, Blocked, InIO, Waiting, Idle}

// Activity says what a thread with this wait, which may be nil, is doing unless it is idle.
func (w *Wait) Activity() Activity {
	switch kind := Value(w).Kind; {
	case kind == "":
		return Running
	case kind.IsLock():
		return Blocked
	case kind == WaitSocket, kind == WaitFile, kind == WaitSelector:
		return InIO
	}
	return Waiting
}

// ByActivity splits a number of threads, or their time.
type ByActivity[T ~int | ~int64] struct {
	Running T `json:"running"`
	Blocked T `json:"blocked"`
	IO      T `json:"io"`
	Waiting T `json:"waiting"`
	Idle    T `json:"idle"`
}

// States is time summed over threads.
type States = ByActivity[time.Duration]

// Of returns the part of one activity.
func (b *ByActivity[T]) Of(a Activity) *T {
	switch a {
	case Blocked:
		return &b.Blocked
	case InIO:
		return &b.IO
	case Waiting:
		return &b.Waiting
	case Idle:
		return &b.Idle
	}
	return &b.Running
}

// Plus returns the sum of two splits.
func (b ByActivity[T]) Plus(o ByActivity[T]) ByActivity[T] {
	return ByActivity[T]{b.Running + o.Running, b.Blocked + o.Blocked, b.IO + o.IO, b.Waiting + o.Waiting, b.Idle + o.Idle}
}

// Total sums all activities.
func (b ByActivity[T]) Total() T { return b.Running + b.Blocked + b.IO + b.Waiting + b.Idle }

// Waits is what looks at the threads have shown. Each look stands for the time since the one
// before, so times are estimates. Lists have the entry with the most time first.
type Waits struct {
	// Observed is the part of the period that looks stand for.
	Observed time.Duration `json:"observed_ns"`
	Looks    int64         `json:"looks"`
	// Threads is as of the last look.
	Threads ThreadCounts `json:"threads"`

	Deadlocks []Deadlock      `json:"deadlocks,omitempty"`
	Locks     []ContendedLock `json:"locks,omitempty"`
	Exhausted []ExhaustedPool `json:"exhausted_pools,omitempty"`
	Pinned    []Pinning       `json:"pinned,omitempty"`
	// Carriers sums the time of the threads that carry virtual threads, idle or not.
	Carriers time.Duration `json:"carriers_ns,omitzero"`
}

// ThreadCounts counts the platform threads that ThreadMXBean knows.
type ThreadCounts struct {
	ByActivity[int]
	JavaStates map[ThreadState]int `json:"java_states"`
	// Deadlocked includes any virtual threads in the cycles.
	Deadlocked int `json:"deadlocked"`
	Pinned     int `json:"pinned"`
}

// Deadlock is a confirmed cycle.
type Deadlock struct {
	// Threads has the first MaxWaitDetails of Size. Each waits for the next.
	Threads []WaitingThread `json:"threads"`
	Size    int             `json:"size"`
	// Behind counts the other threads that wait for its locks.
	Behind int `json:"behind,omitzero"`
	// Ongoing says that the last look still found it.
	Ongoing bool `json:"ongoing"`
}

// WaitingThread is a thread, what it waits for and where.
type WaitingThread struct {
	ThreadRef
	WaitsFor Wait   `json:"waits_for"`
	Frame    *Frame `json:"frame,omitempty"`
}

// ContendedLock sums the waits for the locks of one class that the code of one class takes.
type ContendedLock struct {
	Kind WaitKind `json:"kind"`
	// Object has no address.
	Object
	TakenBy string `json:"taken_by,omitempty"`
	// Blocked is summed over threads. Contended is the time in which some thread waited, and Looks counts the looks that found one.
	Blocked   time.Duration `json:"blocked_ns"`
	Contended time.Duration `json:"contended_ns"`
	Looks     int64         `json:"looks"`
	// MaxWaiters is the most that waited at once. Most of those were of Pool, in Frame.
	MaxWaiters int    `json:"max_waiters"`
	Pool       string `json:"pool,omitempty"`
	Frame      *Frame `json:"frame,omitempty"`
	// SlowWaiters is the most at once that had done nothing for about a second.
	SlowWaiters int `json:"slow_waiters,omitzero"`
	// SeveralPools says that some of the waiters were not of Pool.
	SeveralPools bool `json:"several_pools,omitempty"`
	// Holders splits the part of Blocked for which an owner was found.
	Holders []LockHolder `json:"holders,omitempty"`
}

// LockHolder sums the time that threads were blocked while one pool's threads held the lock in one method.
type LockHolder struct {
	// Thread is the first such owner, and Several says that there were others.
	Thread  ThreadRef `json:"thread"`
	Pool    string    `json:"pool,omitempty"`
	Several bool      `json:"several,omitempty"`
	// Ended says that it ended without unlocking.
	Ended bool `json:"ended,omitempty"`
	// Idle says that it is a worker which waits for its next task, so that an earlier one did not unlock.
	Idle bool `json:"idle,omitempty"`
	// Frame is the method that took the lock, or nil if the owner's stack was not seen. Where that method
	// is not known, Frame is the application's innermost and Callers has the next two.
	Frame   *Frame  `json:"frame,omitempty"`
	Callers []Frame `json:"callers,omitempty"`
	// WaitsFor is nil for an owner that was running.
	WaitsFor *Wait         `json:"waits_for,omitempty"`
	Blocked  time.Duration `json:"blocked_ns"`
}

// ExhaustedPool is a pool whose workers waited inside their tasks, and so took no others.
type ExhaustedPool struct {
	// Name is that of its ThreadPool, but for an executor with the JDK's or Netty's default names, whose number it keeps.
	Name       string        `json:"name"`
	ThreadPool string        `json:"pool"`
	Total      time.Duration `json:"total_ns"`
	// Longest is its longest spell, and Ongoing the age of one that is not over. Either can have begun before the period.
	Longest time.Duration `json:"longest_ns"`
	Ongoing time.Duration `json:"ongoing_ns,omitzero"`

	// The rest is as of the last look that found it so. Stuck counts those of the Waiting that had done nothing for a while.
	Threads int `json:"threads"`
	Waiting int `json:"waiting"`
	Stuck   int `json:"stuck"`
	// Queued counts the tasks that waited for a worker.
	Queued *int        `json:"queued,omitempty"`
	Waits  []WaitGroup `json:"waits"`
}

// WaitGroup counts the threads that wait for one thing in one place.
type WaitGroup struct {
	Threads int `json:"threads"`
	// WaitsFor has no address and no owner. OtherPeers counts further sockets' peers, or files.
	WaitsFor   Wait    `json:"waits_for"`
	OtherPeers int     `json:"other_peers,omitzero"`
	Awaits     Awaited `json:"awaits,omitempty"`
	// Call is the method that Frame has called.
	Call  string `json:"call,omitempty"`
	Frame *Frame `json:"frame,omitempty"`
}

// Awaited is what a stack shows a wait to be for.
type Awaited string

// What can be awaited.
const (
	AwaitsConnection Awaited = "connection" // from a pool of them
	AwaitsFuture     Awaited = "future"
	AwaitsAnswer     Awaited = "answer" // of a database or an HTTP server
)

// Pinning sums the time for which virtual threads waited on their carriers because of one method.
type Pinning struct {
	// Frame has entered the Monitor. If that is nil, Frame is where the thread waits.
	Frame    *Frame        `json:"frame,omitempty"`
	Monitor  *Object       `json:"monitor,omitempty"`
	WaitsFor Wait          `json:"waits_for"`
	Total    time.Duration `json:"total_ns"`
	Looks    int64         `json:"looks"`
}
