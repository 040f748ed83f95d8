package kernel

import (
	"errors"
	"fmt"
	"math/bits"
	"os"
	"sync/atomic"
	"time"

	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

const (
	// LongWait is the length from which the end of a wait is reported even if the wait was not sampled.
	LongWait = 50 * time.Millisecond
	// PageOdds is how many pages each of those that are sampled stands for.
	PageOdds = 64
	// MaxThinning is the most that SetThinning takes.
	MaxThinning = 1 << 24

	// tracingRingSize has room for a burst, such as when every thread wakes at once.
	tracingRingSize   = 16 << 20
	maxQueuedWaitEnds = 1 << 18
)

// The programs that are tracers, beside AllocationProbes.
const (
	WaitTracer  Program = BPFProgOnWaitSwitch
	FaultTracer Program = BPFProgOnFault
)

// WaitEnd is a thread's return to a CPU from a wait that was sampled, was long, or began before the tracing.
type WaitEnd struct {
	Key uint64
	// Since is 0 if it is the thread that has ended.
	Since, Until time.Duration
	// Skipped sums the thread's waits that had no WaitEnd.
	Skipped time.Duration
}

// Waiter is a thread's present state. Since is 0 unless it is in a wait that is traced.
type Waiter struct{ Since, Skipped time.Duration }

// whileOpen calls f with the sampler loaded and locked, unless that is closed.
func (w *Watch) whileOpen(f func(*sampler) error) error {
	s := &w.k.sampler
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	if err := w.k.loadSampler(0); err != nil {
		return err
	}
	return f(s)
}

// PrepareSamples lets probes send samples.
func (w *Watch) PrepareSamples() error { return w.whileOpen(func(*sampler) error { return nil }) }

// PrepareWaits attaches the program that TraceWaits needs.
func (w *Watch) PrepareWaits() error {
	return w.whileOpen(func(s *sampler) error {
		if s.waiters != nil {
			return nil
		}
		loaded, err := w.k.loader.require(nil, BPFProgOnWaitSwitch)
		if err != nil {
			return err
		}
		attached, err := link.AttachTracing(link.TracingOptions{Program: loaded.Programs[BPFProgOnWaitSwitch]})
		if err != nil {
			return fmt.Errorf("attach to the scheduler: %w", err)
		}
		s.switches, s.lockClasses = attached, loaded.Maps[BPFMapLockClasses]
		s.waiters = loaded.Maps[BPFMapWaiters]
		return nil
	})
}

// TraceWaits samples the JVM's waits, or only those for locks, from the time that it returns.
func (w *Watch) TraceWaits(locksOnly bool) time.Duration {
	since := Now()
	atomic.StoreUint32(&w.state.Tracing.LocksOnly, cBool(locksOnly))
	atomic.StoreUint64(&w.state.Tracing.WaitsSince, uint64(since))
	return since
}

// Waiter reports false for a thread that has not been switched since TraceWaits.
func (w *Watch) Waiter(key uint64) (Waiter, bool) {
	s := &w.k.sampler
	s.mu.Lock()
	defer s.mu.Unlock()
	var entry BPFWaiter
	if s.closed || s.waiters.Lookup(&key, &entry) != nil {
		return Waiter{}, false
	}
	return Waiter{time.Duration(entry.Since), time.Duration(entry.Skipped)}, true
}

// SetLockClass tells BPF whether a thread that parks on an object of a class waits for a lock.
func (w *Watch) SetLockClass(klass uint64, isLock bool) {
	// Until it knows, BPF samples such waits as if they were for locks.
	_ = w.whileOpen(func(s *sampler) error {
		return s.lockClasses.Put(BPFClassKey{Serial: uint64(w.serial), Klass: klass}, cBool(isLock))
	})
}

// SetThinning has fewer waits or allocations sampled, the higher it is.
func (w *Watch) SetThinning(thinning uint64) { atomic.StoreUint64(&w.state.Tracing.Thinning, thinning) }

// TraceFaults samples the JVM's page faults.
func (w *Watch) TraceFaults() error {
	err := w.whileOpen(func(s *sampler) error {
		if s.faults != nil {
			return nil
		}
		program, _, err := w.k.loader.program(BPFProgOnFault, "")
		if err != nil {
			return err
		}
		s.faults, err = w.k.openCounters(program, unix.PERF_COUNT_SW_PAGE_FAULTS, 1)
		return errors.Join(err, enableCounters(s.faults))
	})
	if err == nil {
		atomic.StoreUint32(&w.state.Tracing.PageBits, uint32(bits.TrailingZeros(uint(os.Getpagesize()))))
	}
	return err
}

// SetHeap leaves a range of addresses out of the page faults.
func (w *Watch) SetHeap(start, end uint64) {
	atomic.StoreUint64(&w.state.Tracing.HeapStart, start)
	atomic.StoreUint64(&w.state.Tracing.HeapSize, end-start)
}

// StopTracing ends the samples of waits and of page faults.
func (w *Watch) StopTracing() {
	atomic.StoreUint32(&w.state.Tracing.PageBits, 0)
	if atomic.SwapUint64(&w.state.Tracing.WaitsSince, 0) == 0 {
		return
	}
	_ = w.whileOpen(func(s *sampler) error { // The sampler is loaded.
		w.mu.Lock()
		defer w.mu.Unlock()
		for key := range w.keys {
			_ = s.waiters.Delete(&key) // It may have no entry.
		}
		return nil
	})
}

func (w *Watch) enqueueWaitEnd(e *BPFWaitEndEvent) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queued.WaitEnds) >= maxQueuedWaitEnds {
		atomic.AddUint64(&w.state.LostSamples, 1)
		return
	}
	w.queued.WaitEnds = append(w.queued.WaitEnds, WaitEnd{e.Key, time.Duration(e.Since), time.Duration(e.Head.Time), time.Duration(e.Skipped)})
}
