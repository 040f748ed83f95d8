package record

import (
	"encoding/json"
	"errors"
	"slices"
)

// ThreadDump is what each Java thread was doing. The JVM ran while it was taken, so
// threads were read one after another, and not at one instant.
type ThreadDump struct {
	Meta
	Threads []DumpedThread `json:"threads"`
	// Deadlocks has the tids of each confirmed cycle. Each thread waits for the next,
	// and the last for the first.
	Deadlocks [][]int `json:"deadlocks"`
	// Notes are sentences on what the dump leaves out.
	Notes []string `json:"notes,omitempty"`
}

// ThreadState is the name of a java.lang.Thread.State.
type ThreadState string

// The states of a thread that has started and not ended.
const (
	StateRunnable     ThreadState = "RUNNABLE"
	StateBlocked      ThreadState = "BLOCKED"
	StateWaiting      ThreadState = "WAITING"
	StateTimedWaiting ThreadState = "TIMED_WAITING"
)

// DumpedThread is one thread of a dump.
type DumpedThread struct {
	// A virtual thread is no thread of the kernel's, so its TID is minus its ID.
	ThreadRef
	// ID is Thread.threadId().
	ID       int64  `json:"id,omitzero"`
	Role     Role   `json:"role,omitempty"`
	Pool     string `json:"pool,omitempty"`
	Daemon   bool   `json:"daemon,omitempty"`
	Priority int    `json:"priority,omitzero"`

	Virtual bool `json:"virtual,omitempty"`
	// Carrier is the tid of the thread on which a virtual thread is mounted, and Pinned
	// says that it waits there.
	Carrier int  `json:"carrier,omitzero"`
	Pinned  bool `json:"pinned,omitempty"`

	State ThreadState `json:"state,omitempty"`
	// Idle marks a pool's worker that waits for its next task.
	Idle     bool  `json:"idle,omitempty"`
	WaitsFor *Wait `json:"waits_for,omitempty"`

	// Frames has the top first. Threads with one stack share the slice.
	Frames []*Frame `json:"frames,omitempty"`
	// NoStack says why the stack could not be taken.
	NoStack string `json:"no_stack,omitempty"`
	// Locked has the monitors that the frames have entered, innermost first. In
	// Object.wait that includes the one that the thread has let go of.
	Locked []Locked `json:"locked,omitempty"`
}

// UnmarshalJSON refuses a null among the frames, so that no reader of a dump meets one.
func (t *DumpedThread) UnmarshalJSON(data []byte) error {
	type plain DumpedThread
	if err := json.Unmarshal(data, (*plain)(t)); err != nil {
		return err
	}
	if slices.Contains(t.Frames, nil) {
		return errors.New("a thread has a null frame")
	}
	return nil
}

// NoStackRunning is the NoStack of a thread whose stack only a sample can take.
const NoStackRunning = "it was running"

// WaitKind says what sort of thing a thread waits for.
type WaitKind string

// The kinds of wait.
const (
	WaitMonitor   WaitKind = "monitor"    // to enter a synchronized block
	WaitLock      WaitKind = "lock"       // a lock of java.util.concurrent
	WaitClassInit WaitKind = "class_init" // another thread's run of a static initialiser
	WaitCondition WaitKind = "condition"  // Object.wait, or parked on anything but a lock
	WaitSleep     WaitKind = "sleep"
	WaitSocket    WaitKind = "socket"
	WaitSelector  WaitKind = "selector" // any of several descriptors
	WaitFile      WaitKind = "file"     // or a pipe
)

// IsLock reports whether such a wait is for something that a thread owns.
func (k WaitKind) IsLock() bool { return k == WaitMonitor || k == WaitLock || k == WaitClassInit }

// Wait is what a thread waits for.
type Wait struct {
	Kind WaitKind `json:"kind"`
	// Object is the lock or the condition. Of WaitClassInit it has only the class.
	Object
	// Owner is nil for a lock that is free or held for reading, or whose owner was not found.
	Owner *ThreadRef `json:"owner,omitempty"`
	// OwnerEnded says that Owner ended without unlocking. Its TID is then 0.
	OwnerEnded bool `json:"owner_ended,omitempty"`

	// Operation is "read", "write", "connect", "accept", "sync" or "lock".
	Operation string `json:"operation,omitempty"`
	// Peer is a socket's other end. Local is the address of one that listens.
	Peer  string `json:"peer,omitempty"`
	Local string `json:"local,omitempty"`
	Path  string `json:"path,omitempty"`
}

// Object names a Java object.
type Object struct {
	Class string `json:"class,omitempty"`
	// Of is the class that a java.lang.Class stands for.
	Of string `json:"of,omitempty"`
	// Address tells objects apart within one dump.
	Address uint64 `json:"address,omitzero"`
}

// Locked is a monitor, and the index of the frame that entered it.
type Locked struct {
	Object
	Frame int `json:"frame"`
}
