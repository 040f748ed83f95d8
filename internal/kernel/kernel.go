// Package kernel loads our BPF programs, attaches them and reads their maps. It
// is the only package that uses cilium/ebpf. The BPF* types are generated from
// bpf/ and headers/, where their fields are explained.
//
// Every attachment is held by a file descriptor, so nothing outlives the process.
package kernel

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"jvmsight/internal/proc"
)

// Limits of the maps.
const (
	MaxJVMs    = len(BPFSharedState{}.Jvms)
	MaxThreads = 131072
)

// Options chooses what is loaded.
type Options struct {
	// ManyEvents makes room for class and compile events.
	ManyEvents bool
	// Tracer, if set, samples waits, allocation or page faults. It is loaded now, with a larger ring for samples.
	Tracer Program
	// Discover reports processes that may have become JVMs.
	Discover bool
	// Programs are loaded now instead of at their first use, which would take longer in all.
	Programs []Program
	// StackRate, unless 0, has the sampler loaded now too, so that it is in time for a JVM's first interval.
	StackRate int

	threads uint32 // a smaller limit, for tests
}

// Kernel is the loaded programs. Drain and DrainEvents are for one
// goroutine; the rest may be called from any.
type Kernel struct {
	loader  loader
	state   *BPFSharedState
	closers []io.Closer
	// What every run needs, to be used without the loader's lock.
	core         map[string]*ebpf.Program
	threads, ran *ebpf.Map

	events  *ring
	wakeups chan struct{}
	carried []uint64 // threads that ran while the last drain was going on
	// newlyWatched says that a Watch has begun since the last FlushRunning.
	newlyWatched atomic.Bool
	// slept says that Sleep has asked for a wake-up, and no drain has yet seen it come.
	slept atomic.Bool

	// closing keeps the maps open for a Watch that is being closed. It guards closed.
	closing sync.RWMutex
	closed  bool

	mu      sync.Mutex
	watches [MaxJVMs]*Watch
	uses    uint32

	tasks   taskIterators
	probes  probeRegistry
	sampler sampler
}

// Load checks the kernel, loads the programs and attaches the scheduler's.
func Load(opts Options) (*Kernel, error) {
	release, err := checkKernel()
	if err != nil {
		return nil, err
	}
	k := &Kernel{
		loader:  loader{release: release, loaded: ebpf.Collection{Programs: map[string]*ebpf.Program{}, Maps: map[string]*ebpf.Map{}}},
		probes:  probeRegistry{tableUsers: map[uint64]int{}, files: map[fileKey]*fileProbes{}, links: map[*probeSet][]io.Closer{}},
		wakeups: make(chan struct{}, 1),
	}
	if err := k.load(opts); err != nil {
		_ = k.Close()
		return nil, proc.WithFix(explain(err, release))
	}
	if opts.StackRate > 0 {
		_ = k.loadSampler(opts.StackRate) // SampleStacks tries again, and tells of a failure.
	}
	return k, nil
}

func (k *Kernel) load(opts Options) error {
	l := &k.loader
	spec, err := LoadBPF()
	if err != nil {
		return err
	}
	l.cpus, err = ebpf.PossibleCPU()
	if err != nil {
		return err
	}
	l.sizes = map[string]uint32{BPFMapThreads: opts.threads}
	if opts.ManyEvents {
		l.sizes[BPFMapEvents] = 4 << 20
	} else {
		l.sizes[BPFMapCompilations] = 1 // Only compile events use it.
	}
	tracers := []string{BPFProgOnSwitch, BPFProgOnFork, BPFProgOnExec, BPFProgOnSignal, BPFProgOnExit}
	others := []string{BPFProgIdentify, BPFProgFindRegisters, BPFProgFlushRunning, BPFProgListProcesses, BPFProgTakeBaselines}
	if opts.Tracer != "" {
		l.sizes[BPFMapSamples] = tracingRingSize
		others = append(others, BPFProgOnTick, string(opts.Tracer))
	}
	for _, name := range opts.Programs {
		others = append(others, string(name))
	}
	if err := l.load(spec, slices.Concat(tracers, others)...); err != nil {
		return err
	}
	k.core, k.threads, k.ran = maps.Clone(l.loaded.Programs), l.loaded.Maps[BPFMapThreads], l.loaded.Maps[BPFMapRan]
	if err := k.mapState(spec.Variables[BPFVarState]); err != nil {
		return err
	}
	if _, err := k.core[BPFProgIdentify].Run(&ebpf.RunOptions{}); err != nil {
		return fmt.Errorf("find our PID namespace: %w", err)
	}
	if _, err := k.core[BPFProgFindRegisters].Run(&ebpf.RunOptions{}); err != nil {
		return fmt.Errorf("find a thread's registers: %w", err)
	}
	k.state.Epoch, k.state.Discover = 1, cBool(opts.Discover)
	k.events, err = openRing(l.loaded.Maps[BPFMapEvents], k.wakeups)
	if err != nil {
		return fmt.Errorf("open ring buffer: %w", err)
	}
	k.closers = append(k.closers, k.events)
	for _, name := range tracers {
		attached, err := link.AttachTracing(link.TracingOptions{Program: k.core[name]})
		if err != nil {
			return fmt.Errorf("attach to the scheduler: %w", err)
		}
		k.closers = append(k.closers, attached)
	}
	return nil
}

// mapState maps the shared state for good: a goroutine that is stuck on its
// target may still hold a pointer into it when we close.
func (k *Kernel) mapState(v *ebpf.VariableSpec) error {
	section := k.loader.loaded.Maps[v.SectionName]
	mapped, err := unix.Mmap(section.FD(), 0, int(section.ValueSize()), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return fmt.Errorf("map shared state: %w", err)
	}
	k.state = (*BPFSharedState)(unsafe.Pointer(&mapped[v.Offset]))
	return nil
}

// Wakeups signals that the ring should be drained before the next poll.
func (k *Kernel) Wakeups() <-chan struct{} { return k.wakeups }

// Sleep asks for a wake-up at the next event. It returns false if one is waiting.
func (k *Kernel) Sleep() bool {
	if k.waiting() {
		return false
	}
	atomic.StoreUint32(&k.state.Asleep, 1)
	k.slept.Store(true)
	return !k.waiting()
}

func (k *Kernel) waiting() bool {
	samples := k.sampler.ring.Load()
	return k.events.AvailableBytes() > 0 || samples != nil && samples.AvailableBytes() > 0
}

// Urgent reports, once, that an event has asked for the threads to be read.
func (k *Kernel) Urgent() bool { return atomic.SwapUint32(&k.state.Urgent, 0) != 0 }

// SeesThrottling reports whether the kernel has CPU quotas.
func (k *Kernel) SeesThrottling() bool { return k.state.HasThrottling != 0 }

// Close detaches everything. Each detach waits for a grace period, so they run
// side by side.
func (k *Kernel) Close() error {
	err := closeAll(append(append(k.closers, &k.sampler), k.probes.takeLinks()...))
	k.closing.Lock()
	defer k.closing.Unlock()
	k.closed = true
	k.loader.close()
	return err
}

func closeAll(closers []io.Closer) error {
	errs := make([]error, len(closers))
	var wg sync.WaitGroup
	for i, c := range closers {
		wg.Go(func() { errs[i] = c.Close() })
	}
	wg.Wait()
	return errors.Join(errs...)
}

// Now reads the clock that BPF stamps events with.
func Now() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // Cannot fail for this clock.
	return time.Duration(ts.Nano()) - clockOffset
}

// clockOffset is what a time namespace adds to our clock, and not to BPF's.
var clockOffset = proc.ClockOffset("self")
