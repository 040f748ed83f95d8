package kernel

import (
	"iter"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"
)

const (
	pageSize = 4096
	// maxQueuedStackWords bounds the samples that wait for one JVM's owner.
	maxQueuedStackWords = 32 << 20 / 8
	stackEventWords     = unsafe.Sizeof(BPFStackEvent{}) / 8
)

// Copy is the bytes that were at an address of the target. A page that was not resident is zeros.
type Copy struct {
	Base  uint64
	Bytes []byte
}

// Stack is one sample of a thread. It holds the target's data, and is valid until the next Take.
type Stack struct {
	*BPFStackEvent
	Thread Thread
	Time   time.Duration
	// PC, SP, FP and, on arm64, LR are the user registers.
	PC, SP, FP, LR uint64
	// KernelPCs has the top first.
	KernelPCs []uint64
	// User is empty for a thread that has let go of its memory. Truncated says that the stack goes on past it.
	User      Copy
	Truncated bool
	Heap      Copy // the pages of Frozen
}

// Kind says what caused the sample.
func (s *Stack) Kind() BPFSampleKind { return BPFSampleKind(s.Head.Kind) }

// Stacks yields the samples.
func (b *Batch) Stacks() iter.Seq[*Stack] {
	return func(yield func(*Stack) bool) {
		var s Stack
		for event := range eventsIn(b.stacks) {
			s.decode(event)
			if !yield(&s) {
				return
			}
		}
	}
}

// HasStacks reports whether Stacks would yield any.
func (b *Batch) HasStacks() bool { return len(b.stacks) > 0 }

func (s *Stack) decode(event Event) {
	e := As[BPFStackEvent](event)
	all := unsafe.Slice((*byte)(unsafe.Pointer(e)), 8*len(event.words))
	user, heap := all[8*stackEventWords:][:e.Stack.Pages*pageSize], all[uint64(len(all))-e.Frozen.Pages*pageSize:]
	*s = Stack{
		BPFStackEvent: e, Thread: e.Thread.decode(e.Key), Time: event.Time(), KernelPCs: e.Kernel[:max(e.KernelBytes, 0)/8],
		User: Copy{e.Stack.Start &^ (pageSize - 1), user}, Heap: Copy{e.Frozen.Start &^ (pageSize - 1), heap},
	}
	s.Truncated = s.User.Base+uint64(len(user)) < e.Stack.End
	if r := &e.Registers; runtime.GOARCH == "arm64" {
		s.PC, s.SP, s.FP, s.LR = r[32], r[31], r[29], r[30]
	} else {
		s.PC, s.SP, s.FP = r[16], r[19], r[4]
	}
}

func (k *Kernel) drainStacks() error {
	samples := k.sampler.ring.Load()
	if samples == nil {
		return nil
	}
	return samples.drain(func(raw []byte) {
		event := eventOf(raw)
		head := As[BPFEvent](event)
		switch w := k.watch(head.Serial); {
		case w == nil:
		case BPFSampleKind(head.Kind) == BPFSampleKindSAMPLE_WAIT_END:
			w.enqueueWaitEnd(As[BPFWaitEndEvent](event))
		default:
			e := As[BPFStackEvent](event)
			// The rest of the record was only reserved.
			w.enqueueStack(event.words[:uint64(stackEventWords)+(e.Stack.Pages+e.Frozen.Pages)*pageSize/8])
		}
	})
}

func (w *Watch) enqueueStack(words []uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queued.stacks) >= maxQueuedStackWords {
		atomic.AddUint64(&w.state.LostSamples, 1)
		return
	}
	w.queued.stacks = append(append(w.queued.stacks, uint64(len(words))), words...)
}
