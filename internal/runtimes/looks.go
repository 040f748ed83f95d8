package runtimes

import "jvmsight/internal/record"

// Looking is a runtime whose threads' states can be read.
type Looking interface {
	// Reads reports whether a thread that has been inspected has a state that counts.
	Reads(t *Thread) bool
	// Look starts a round of reads. It fails if the runtime is not ready, or Describe gives the reason.
	Look() (Look, error)
}

// Look reads threads as they are now.
type Look interface {
	// Read fails while a collection is in the way. rested says that the thread has not run since it was last read.
	Read(t *Thread, rested bool) (State, error)
	// Owner reads the owner of the lock that a thread waits for, if it has one.
	Owner(waiter *Thread) (Owner, bool)
	// Queued counts the tasks that wait for the pool of a worker, or is nil.
	Queued(worker *Thread) *int
	// Deadlocks comes last. It returns those that the threads just read are in or wait
	// for, and the earlier ones that still hold. A new one takes 50 ms to confirm.
	Deadlocks() [][]record.WaitingThread
}

// State is what a platform thread is doing, or the virtual thread on it. Equal waits have equal states.
type State struct {
	Activity record.Activity
	Java     record.ThreadState
	// Unsure asks for another Read, even if the thread does not run.
	Unsure bool

	// The rest is for a thread of the application that waits and is not idle. Wait has no owner, and only a lock has its address.
	Wait record.Wait
	// Frame is the application's innermost, and Call the method that it has called.
	Frame record.Frame
	Call  string
	// TakenBy is the class whose code is taking a lock.
	TakenBy string
	Awaits  record.Awaited
	// Serving says that the thread is inside a server's handling of a request.
	Serving bool

	// Pinned marks a virtual thread that waits on its carrier. PinnedIn has entered the monitor PinnedBy, if that is why.
	Pinned   bool
	PinnedIn record.Frame
	PinnedBy record.Object
}

// Listening reports whether the thread waits for clients. Inside a request, a selector is how a library waits for its peer.
func (s *State) Listening() bool {
	return s.Wait.Kind == record.WaitSelector && !s.Serving || s.Wait.Operation == "accept"
}

// Owner is the thread that holds a lock.
type Owner struct {
	// LockHolder has no pool and no time.
	record.LockHolder
	// Chain has the owner's tid, that of the owner which it waits for in turn, and so on.
	Chain []int
	// Leading says that the owner waits for work on behalf of those that wait for the lock.
	Leading bool
}
