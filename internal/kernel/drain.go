package kernel

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// Bounds on what waits for one JVM's owner, who may be stuck on its target.
const (
	maxMailWords   = 16 << 20 / 8
	maxMailThreads = 2 * MaxThreads
)

// Batch is what happened in one JVM since the last Take.
type Batch struct {
	// Threads holds the latest totals of those that ran, by key.
	Threads map[uint64]BPFThread
	words   []uint64 // each event's length, then the event
}

// Event is one record of the ring buffer, valid until the next Take.
type Event struct{ words []uint64 }

// Head returns the fields that all events share.
func (e Event) Head() *BPFEvent { return As[BPFEvent](e) }

// Kind says which type As gives.
func (e Event) Kind() BPFEventKind { return BPFEventKind(e.Head().Kind) }

// As returns the event as the generated type of its kind.
func As[T any](e Event) *T {
	var zero T
	_ = e.words[unsafe.Sizeof(zero)/8-1]
	return (*T)(unsafe.Pointer(&e.words[0]))
}

// Events yields the events in the order in which they happened.
func (b *Batch) Events() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for rest := b.words; len(rest) > 0; rest = rest[1+rest[0]:] {
			if !yield(Event{rest[1 : 1+rest[0]]}) {
				return
			}
		}
	}
}

// Take exchanges b, which is emptied and used again, for what has been drained.
func (w *Watch) Take(b *Batch) {
	b.words, b.Threads = b.words[:0], nil
	if cap(b.words) > 64<<10 {
		b.words = nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	*b, w.mail = w.mail, *b
}

// Pending reports whether Take would give anything. Any goroutine may call it.
func (w *Watch) Pending() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.mail.words)+len(w.mail.Threads) > 0
}

// Candidates are the processes that may have become JVMs.
type Candidates struct {
	PIDs []int
	// Incomplete says that some were lost, so that any process may have.
	Incomplete bool
}

// DrainEvents moves the events in the ring to their watches.
func (k *Kernel) DrainEvents() (Candidates, error) {
	found := Candidates{Incomplete: atomic.SwapUint64(&k.state.LostCandidates, 0) > 0}
	for left := k.ring.AvailableBytes(); left > 0; {
		if err := k.ring.ReadInto(&k.record); errors.Is(err, os.ErrDeadlineExceeded) {
			continue
		} else if err != nil {
			return found, fmt.Errorf("read ring buffer: %w", err)
		}
		raw := k.record.RawSample
		left -= len(raw) + unix.BPF_RINGBUF_HDR_SZ
		event := Event{unsafe.Slice((*uint64)(unsafe.Pointer(&raw[0])), len(raw)/8)}
		if event.Kind() == BPFEventKindEVENT_CANDIDATE {
			found.PIDs = append(found.PIDs, int(As[BPFCandidateEvent](event).Pid))
		} else if w := k.watch(event.Head().Serial); w != nil {
			w.post(event)
		}
	}
	return found, nil
}

func (w *Watch) post(e Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.mail.words) >= maxMailWords {
		w.dropped++
		return
	}
	w.mail.words = append(append(w.mail.words, uint64(len(e.words))), e.words...)
}

// FlushRunning brings the totals of the threads that are on a CPU up to date.
func (k *Kernel) FlushRunning() error {
	for cpu := range k.cpus {
		_, err := k.objects.FlushRunning.Run(&ebpf.RunOptions{Flags: unix.BPF_F_TEST_RUN_ON_CPU, CPU: uint32(cpu)})
		if err != nil && !errors.Is(err, unix.ENXIO) { // Offline.
			return fmt.Errorf("read CPU %d: %w", cpu, err)
		}
	}
	return nil
}

// Drain moves the totals of the threads that ran to their watches, and then the
// events, so that a thread's naming never comes after its exit.
func (k *Kernel) Drain() (Candidates, error) {
	epoch := uint64(atomic.AddUint32(&k.state.Epoch, 1))
	keys := k.carried
	k.carried = nil
	var entry BPFRanEntry
	for {
		if err := k.objects.Ran.LookupAndDelete(nil, &entry); errors.Is(err, ebpf.ErrKeyNotExist) {
			break
		} else if err != nil {
			return Candidates{}, fmt.Errorf("read the threads that ran: %w", err)
		}
		keys = append(keys, entry.Key)
		// BPF queues a thread once an epoch, and this epoch has only begun.
		if entry.Epoch == epoch {
			k.carried = append(k.carried, entry.Key)
		}
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	threads := make([]BPFThread, len(keys))
	for i := range keys {
		if err := k.objects.Threads.Lookup(&keys[i], &threads[i]); err != nil && !errors.Is(err, ebpf.ErrKeyNotExist) {
			return Candidates{}, fmt.Errorf("read a thread: %w", err)
		}
	}
	found, err := k.DrainEvents()
	for i := range threads {
		t := &threads[i]
		w := k.watch(t.Serial)
		if w != nil {
			w.postThread(keys[i], t)
		}
		if w == nil || t.ExitTime != 0 {
			_ = k.objects.Threads.Delete(&keys[i]) // Closing a watch may have deleted it.
		}
	}
	return found, err
}

func (w *Watch) postThread(key uint64, t *BPFThread) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if t.ExitTime == 0 {
		w.keys[key] = struct{}{}
	} else {
		delete(w.keys, key)
	}
	if _, known := w.mail.Threads[key]; !known && len(w.mail.Threads) >= maxMailThreads {
		w.dropped++
		return
	}
	if w.mail.Threads == nil {
		w.mail.Threads = map[uint64]BPFThread{}
	}
	w.mail.Threads[key] = *t
}
