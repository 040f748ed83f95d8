package kernel

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
)

const bucketDepth = 4

// Watch is the kernel's side of one JVM. Only its owner calls its methods.
type Watch struct {
	state  *BPFJvm // shared with BPF, which changes it at any time
	k      *Kernel
	pid    int
	slot   uint32
	serial uint32
	groups []probeGroup
	tables []*siteTable
	memory io.ReaderAt

	mu      sync.Mutex
	queued  Batch
	dropped uint64
	keys    map[uint64]struct{} // of its entries in the thread map
}

// Watch starts accounting for the threads of a process, and returns the totals
// of those that it has now.
func (k *Kernel) Watch(pid int) (*Watch, []Thread, error) {
	tgid, err := k.kernelPID(pid)
	if err != nil {
		return nil, nil, err
	}
	w := &Watch{k: k, pid: pid, keys: map[uint64]struct{}{}}
	if err := k.register(w, tgid); err != nil {
		return nil, nil, err
	}
	threads, err := k.takeBaseline(w)
	if err != nil {
		w.Close()
		return nil, nil, fmt.Errorf("list threads: %w", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range threads {
		w.keys[t.Key] = struct{}{}
	}
	return w, threads, nil
}

func (k *Kernel) register(w *Watch, tgid uint32) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	bucket := &k.state.Buckets[tgid%uint32(len(k.state.Buckets))]
	depth := 0
	for link := uint32(*bucket); link != 0; link = k.state.Jvms[link-1].Next {
		depth++
	}
	if depth >= bucketDepth {
		return fmt.Errorf("%d watched JVMs already have pids with the same low 16 bits", depth)
	}
	// Slots are taken in turn, so that a freed one rests while BPF lets go of it.
	for range MaxJVMs {
		k.uses++
		slot := k.uses % uint32(MaxJVMs)
		if k.watches[slot] != nil {
			continue
		}
		w.slot, w.serial, w.state = slot, k.uses, &k.state.Jvms[slot]
		*w.state = BPFJvm{Next: uint32(*bucket), Serial: w.serial}
		atomic.StoreUint32(&w.state.Tgid, tgid)
		k.watches[slot], *bucket = w, uint16(slot+1)
		k.newlyWatched.Store(true)
		return nil
	}
	return fmt.Errorf("%d JVMs are being watched, which is the limit", MaxJVMs)
}

// Ended reports whether the process has called exec or its pid was used again.
func (w *Watch) Ended() bool { return atomic.LoadUint32(&w.state.Ended) != 0 }

// Close stops accounting and detaches the probes that no other JVM needs. It may run beside or after the Kernel's Close.
func (w *Watch) Close() {
	k := w.k
	k.closing.RLock()
	defer k.closing.RUnlock()
	if k.closed {
		return
	}
	_ = w.SampleStacks(0) // It fails only to start timers, which the next JVM to need them tries again.
	w.StopTracing()
	k.mu.Lock()
	bucket := &k.state.Buckets[w.state.Tgid%uint32(len(k.state.Buckets))]
	if uint32(*bucket) == w.slot+1 {
		*bucket = uint16(w.state.Next)
	}
	for link := uint32(*bucket); link != 0; link = k.state.Jvms[link-1].Next {
		if before := &k.state.Jvms[link-1]; before.Next == w.slot+1 {
			atomic.StoreUint32(&before.Next, w.state.Next)
		}
	}
	atomic.StoreUint32(&w.state.Ended, 1)
	k.watches[w.slot] = nil
	k.mu.Unlock()

	w.mu.Lock()
	for key := range w.keys {
		_ = k.threads.Delete(&key) // A drain may have deleted it already.
	}
	w.mu.Unlock()
	w.closeProbes()
}

// watch returns the Watch that a serial belongs to, or nil if it was closed.
func (k *Kernel) watch(serial uint32) *Watch {
	k.mu.Lock()
	defer k.mu.Unlock()
	if w := k.watches[serial%uint32(MaxJVMs)]; w != nil && w.serial == serial {
		return w
	}
	return nil
}
