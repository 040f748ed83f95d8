package kernel

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/bits"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// sampler is the timers that sample stacks, one on each CPU. They run only while some JVM wants samples.
type sampler struct {
	ring atomic.Pointer[ring] // nil until the first JVM does

	mu          sync.Mutex
	closed      bool
	tick        *ebpf.Program
	javaThreads *ebpf.Map
	rates       map[*Watch]int
	rate        int // of the timers
	timers      []int

	// These are attached when a JVM first has its waits or page faults traced.
	switches             io.Closer
	waiters, lockClasses *ebpf.Map
	faults               []int
}

// SampleStacks samples the JVM's running threads rate times a second on each CPU, or with 0 stops.
func (w *Watch) SampleStacks(rate int) error {
	s := &w.k.sampler
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || rate == s.rates[w] {
		return nil
	}
	if err := w.k.loadSampler(rate); err != nil {
		return err
	}
	s.rates[w] = rate
	err := w.k.setTimers(slices.Max(slices.Collect(maps.Values(s.rates))))
	if rate == 0 || err != nil {
		rate = 0
		delete(s.rates, w)
	}
	atomic.StoreUint64(&w.state.SampleRate, uint64(rate))
	return err
}

// sampleRingSize has room for a fifth of a second of typical stacks from every CPU.
func sampleRingSize(cpus, rate int) uint32 {
	const typicalStack, least, most = 24 << 10, 2 << 20, 64 << 20
	return 1 << bits.Len(uint(min(max(cpus*rate*typicalStack/5, least), most)-1))
}

func (k *Kernel) loadSampler(rate int) error {
	s := &k.sampler
	if s.tick != nil {
		return nil
	}
	loaded, err := k.loader.require(map[string]uint32{BPFMapSamples: sampleRingSize(k.loader.cpus, rate)}, BPFProgOnTick)
	if err != nil {
		return err
	}
	if k.state.RegistersOffset == 0 {
		return errors.New("this kernel keeps a thread's registers where jvmsight does not look")
	}
	samples, err := openRing(loaded.Maps[BPFMapSamples], k.wakeups)
	if err != nil {
		return fmt.Errorf("open ring buffer: %w", err)
	}
	s.ring.Store(samples)
	s.tick, s.javaThreads, s.rates = loaded.Programs[BPFProgOnTick], loaded.Maps[BPFMapJavaThreads], map[*Watch]int{}
	return nil
}

// setTimers keeps the old timers if it cannot start new ones. A timer for each CPU costs
// a JVM's context switches nothing, and sees short threads as often as long ones.
func (k *Kernel) setTimers(rate int) error {
	s := &k.sampler
	if rate == s.rate {
		return nil
	}
	var timers []int
	if rate > 0 {
		var err error
		timers, err = k.openCounters(s.tick, unix.PERF_COUNT_SW_CPU_CLOCK, uint64(time.Second)/uint64(rate))
		if err != nil {
			return err
		}
	}
	closeCounters(s.timers)
	s.timers, s.rate = timers, rate
	atomic.StoreUint32(&k.state.TickRate, uint32(rate))
	return enableCounters(timers)
}

// openCounters has a program run after each period of a software event, on every CPU, once they are enabled.
func (k *Kernel) openCounters(program *ebpf.Program, event, period uint64) (counters []int, err error) {
	attr := unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Config: event, Sample: period, Bits: unix.PerfBitDisabled}
	attr.Size = uint32(unsafe.Sizeof(attr))
	for cpu := range k.loader.cpus {
		counter, err := unix.PerfEventOpen(&attr, -1, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
		if errors.Is(err, unix.ENODEV) { // Offline.
			continue
		}
		err = os.NewSyscallError("perf_event_open", err)
		if err == nil {
			counters = append(counters, counter)
			err = unix.IoctlSetInt(counter, unix.PERF_EVENT_IOC_SET_BPF, program.FD())
		}
		if errors.Is(err, os.ErrPermission) {
			err = fmt.Errorf("%w (give jvmsight CAP_SYS_ADMIN, and allow that call in its seccomp and SELinux policies)", err)
		}
		if err != nil {
			closeCounters(counters)
			return nil, fmt.Errorf("start the sampling of CPU %d: %w", cpu, err)
		}
	}
	return counters, nil
}

func enableCounters(counters []int) error {
	var errs []error
	for _, counter := range counters {
		errs = append(errs, unix.IoctlSetInt(counter, unix.PERF_EVENT_IOC_ENABLE, 0))
	}
	return errors.Join(errs...)
}

func closeCounters(counters []int) {
	for _, counter := range counters {
		_ = unix.Close(counter) // Nothing was written to it.
	}
}

func (s *sampler) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	closeCounters(slices.Concat(s.timers, s.faults))
	var closers []io.Closer
	if s.switches != nil {
		closers = append(closers, s.switches)
	}
	if samples := s.ring.Load(); samples != nil {
		closers = append(closers, samples)
	}
	return closeAll(closers)
}

// SetSampling tells BPF what to copy of a HotSpot JVM beside a stack.
func (w *Watch) SetSampling(layout BPFSampling) { w.state.Sampling = layout }

// SetJavaThread has later samples of a thread copy from its JavaThread. It takes the thread of a sample.
func (w *Watch) SetJavaThread(t Thread, addr uint64) {
	s := &w.k.sampler
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		_ = s.javaThreads.Put(t.Key, addr) // Without it, samples do without that.
	}
}

// TakeLostSamples returns how many samples did not fit a buffer since the last call.
func (w *Watch) TakeLostSamples() int64 { return int64(atomic.SwapUint64(&w.state.LostSamples, 0)) }
