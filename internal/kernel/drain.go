package kernel

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// Bounds on what waits for one JVM's owner, who may be stuck on its target.
const (
	maxQueuedWords   = 16 << 20 / 8
	maxQueuedThreads = 2 * MaxThreads
)

// Batch is what happened in one JVM since the last Take.
type Batch struct {
	// Threads holds the latest totals of those that ran, by key.
	Threads map[uint64]Thread
	// WaitEnds come after the samples of their waits.
	WaitEnds []WaitEnd
	words    []uint64 // each event's length, then the event
	stacks   []uint64 // the same for samples of stacks
}

// Events yields the events in the order in which they happened.
func (b *Batch) Events() iter.Seq[Event] { return eventsIn(b.words) }

func eventsIn(words []uint64) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for rest := words; len(rest) > 0; rest = rest[1+rest[0]:] {
			if !yield(Event{rest[1 : 1+rest[0]]}) {
				return
			}
		}
	}
}

// Take exchanges b, which is emptied and used again, for what has been drained.
func (w *Watch) Take(b *Batch) {
	*b = Batch{words: emptied(b.words), stacks: emptied(b.stacks)}
	w.mu.Lock()
	defer w.mu.Unlock()
	*b, w.queued = w.queued, *b
}

// emptied lets go of a buffer that a burst made large.
func emptied(words []uint64) []uint64 {
	if cap(words) > 64<<10 && cap(words) > 4*len(words) {
		return nil
	}
	return words[:0]
}

// Pending reports whether Take would give anything. Any goroutine may call it.
func (w *Watch) Pending() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.queued.words)+len(w.queued.stacks)+len(w.queued.WaitEnds)+len(w.queued.Threads) > 0
}

// Candidates are the processes that may have become JVMs.
type Candidates struct {
	PIDs []int
	// Incomplete says that some were lost, so that any process may have.
	Incomplete bool
}

// DrainEvents moves the events and the samples of stacks to their watches.
func (k *Kernel) DrainEvents() (Candidates, error) {
	found := Candidates{Incomplete: atomic.SwapUint64(&k.state.LostCandidates, 0) > 0}
	err := k.events.drain(func(raw []byte) {
		event := eventOf(raw)
		if event.Kind() == BPFEventKindEVENT_CANDIDATE {
			found.PIDs = append(found.PIDs, int(As[BPFCandidateEvent](event).Pid))
		} else if w := k.watch(As[BPFEvent](event).Serial); w != nil {
			w.enqueue(event)
		}
	})
	err = errors.Join(err, k.drainStacks())
	// epoll reports no wake-up from a ring that has been emptied since.
	if k.slept.Load() && atomic.LoadUint32(&k.state.Asleep) == 0 {
		k.slept.Store(false)
		Notify(k.wakeups)
	}
	return found, err
}

func eventOf(raw []byte) Event {
	return Event{unsafe.Slice((*uint64)(unsafe.Pointer(&raw[0])), len(raw)/8)}
}

func (w *Watch) enqueue(e Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queued.words) >= maxQueuedWords {
		w.dropped++
		return
	}
	w.queued.words = append(append(w.queued.words, uint64(len(e.words))), e.words...)
}

// FlushRunning brings the totals of the threads that are on a CPU up to date. It interrupts
// only the CPUs that run a watched JVM, unless one is new: its threads may not have switched yet.
func (k *Kernel) FlushRunning() error {
	all := k.newlyWatched.Swap(false) || k.loader.cpus > len(k.state.Cpus)
	for cpu := range k.loader.cpus {
		if !all && atomic.LoadUint64(&k.state.Cpus[cpu].Serial) == 0 {
			continue
		}
		_, err := k.core[BPFProgFlushRunning].Run(&ebpf.RunOptions{Flags: unix.BPF_F_TEST_RUN_ON_CPU, CPU: uint32(cpu)})
		if err != nil && !errors.Is(err, unix.ENXIO) { // Offline.
			return fmt.Errorf("read CPU %d: %w", cpu, err)
		}
	}
	return nil
}

// Drain moves the totals of the threads that ran to their watches, and then the
// events, so that a thread's naming never comes after its exit.
func (k *Kernel) Drain() (Candidates, error) {
	epoch := atomic.AddUint32(&k.state.Epoch, 1)
	keys := k.carried
	k.carried = nil
	var entry BPFRanEntry
	for {
		err := k.ran.LookupAndDelete(nil, &entry)
		if errors.Is(err, ebpf.ErrKeyNotExist) {
			break
		}
		if err != nil {
			return Candidates{}, fmt.Errorf("read the threads that ran: %w", err)
		}
		key := uint64(entry.KeyHigh)<<32 | uint64(entry.KeyLow)
		keys = append(keys, key)
		// BPF queues a thread once an epoch, and this epoch has only begun.
		if entry.Epoch == epoch {
			k.carried = append(k.carried, key)
		}
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	threads := make([]BPFThread, len(keys))
	for i := range keys {
		err := k.threads.Lookup(&keys[i], &threads[i])
		if err != nil && !errors.Is(err, ebpf.ErrKeyNotExist) {
			return Candidates{}, fmt.Errorf("read a thread: %w", err)
		}
	}
	found, err := k.DrainEvents()
	for i := range threads {
		t := &threads[i]
		w := k.watch(t.Serial)
		if w != nil {
			w.enqueueThread(t.decode(keys[i]))
		}
		if w == nil || t.ExitTime != 0 {
			_ = k.threads.Delete(&keys[i]) // Closing a watch may have deleted it.
		}
	}
	return found, err
}

func (w *Watch) enqueueThread(t Thread) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if t.Exit == 0 {
		w.keys[t.Key] = struct{}{}
	} else {
		delete(w.keys, t.Key)
	}
	if _, known := w.queued.Threads[t.Key]; !known && len(w.queued.Threads) >= maxQueuedThreads {
		w.dropped++
		return
	}
	if w.queued.Threads == nil {
		w.queued.Threads = map[uint64]Thread{}
	}
	w.queued.Threads[t.Key] = t
}
