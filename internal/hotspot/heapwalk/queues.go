package heapwalk

import (
	"slices"
	"strings"

	"jvmsight/internal/hotspot/vm"
)

// The linked queues of java.util.concurrent point a node at itself when they take
// it off. If a consumer overtakes the walk, the walk meets such a node and loses
// the whole backlog behind it. So it goes back to the queue for its present head.

const (
	// maxQueues bounds how many queues are kept, and maxRevisits how often each is
	// gone back to.
	maxQueues   = 1 << 16
	maxRevisits = 4
)

// placedQueue is a queue that has been counted, and the chain that led to it.
type placedQueue struct {
	segment *segment
	addr    uint64
	path    pathID
}

// isQueue reports whether a Klass extends AbstractQueue, which comes after Object
// and AbstractCollection among its supertypes.
func isQueue(r *vm.Reader, k vm.Klass) bool { return extends(r, k, 2, "java/util/AbstractQueue") }

func isQueueNode(name string) bool {
	return strings.HasPrefix(name, "java.util.concurrent.") && strings.Contains(name, "Queue$") && strings.HasSuffix(name, "Node")
}

// revisitQueues follows each queue again if the walk was overtaken in any. It
// does so when there is no other work, and one at a time, so as to stay ahead.
// It leaves w.overtaken set if it could not.
func (w *walker) revisitQueues() {
	if !w.overtaken {
		return
	}
	w.queues = slices.DeleteFunc(w.queues, func(q placedQueue) bool { return q.segment.dropped })
	lost := len(w.queues) == maxQueues
	for _, q := range slices.Clone(w.queues) {
		for range maxRevisits {
			w.revisit(q)
			if w.stale || w.stop != nil {
				w.overtaken = true
				return
			}
			if !w.overtaken {
				break
			}
		}
		lost = lost || w.overtaken
	}
	w.overtaken = lost
}

func (w *walker) revisit(q placedQueue) {
	w.overtaken = false
	w.forgetWindows()
	var set objectSet
	set.add((q.addr-q.segment.start)/granuleSize, q.path, &w.free)
	w.sweep(q.segment, &set, false)
	w.drain()
}
