// Package kernel loads our BPF programs, attaches them and reads their maps. It
// is the only package that uses cilium/ebpf. The BPF* types are generated from
// headers/, where their fields are explained.
//
// Every attachment is held by a file descriptor, so nothing outlives the process.
package kernel

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"

	"jvmsight/internal/elffile"
)

// Limits of the maps.
const (
	MaxJVMs    = len(BPFSharedState{}.Jvms)
	MaxThreads = 131072
)

// Options chooses what is loaded.
type Options struct {
	// ManyEvents enlarges the ring buffer, for class and compile events.
	ManyEvents bool
	// Discover reports processes that may have become JVMs.
	Discover bool

	threads uint32 // a smaller limit, for tests
}

// Kernel is the loaded programs. Drain and DrainEvents are for one
// goroutine; the rest may be called from any.
type Kernel struct {
	collection *ebpf.Collection
	objects    BPFObjects
	state      *BPFSharedState
	cpus       int
	multiLink  bool
	closers    []io.Closer

	ring    *ringbuf.Reader
	record  ringbuf.Record
	wakeups chan struct{}
	carried []uint64 // threads that ran while the last drain was going on

	mu      sync.Mutex
	watches [MaxJVMs]*Watch
	uses    uint32

	baselines passes
	probes    probeRegistry
}

// Load checks the kernel, loads the programs and attaches the scheduler's.
func Load(opts Options) (*Kernel, error) {
	release, err := checkKernel()
	if err != nil {
		return nil, err
	}
	k := &Kernel{multiLink: release.atLeast(6, 10), wakeups: make(chan struct{}, 1)}
	if err := k.load(opts); err != nil {
		_ = k.Close()
		return nil, explain(err, release)
	}
	return k, nil
}

func (k *Kernel) load(opts Options) (err error) {
	if k.cpus, err = ebpf.PossibleCPU(); err != nil {
		return err
	}
	spec, err := LoadBPF()
	if err != nil {
		return err
	}
	if opts.ManyEvents {
		spec.Maps["events"].MaxEntries = 4 << 20
	}
	if opts.threads != 0 {
		spec.Maps["threads"].MaxEntries = opts.threads
	}
	if k.multiLink {
		spec.Programs["on_probe"].AttachType = ebpf.AttachTraceUprobeMulti
	}
	err = errors.Join(spec.Variables["cpu_count"].Set(uint32(k.cpus)), spec.Variables["pc_offset"].Set(elffile.PC().Reg))
	if err != nil {
		return err
	}
	if k.collection, err = ebpf.NewCollection(spec); err != nil {
		return err
	}
	if err := k.mapState(spec.Variables["state"]); err != nil {
		return err
	}
	if err := errors.Join(k.collection.Assign(&k.objects.BPFPrograms), k.collection.Assign(&k.objects.BPFMaps)); err != nil {
		return err
	}
	if _, err := k.objects.Identify.Run(&ebpf.RunOptions{}); err != nil {
		return fmt.Errorf("find our PID namespace: %w", err)
	}
	k.state.Epoch = 1
	if opts.Discover {
		k.state.Discover = 1
	}
	if err := k.openRing(); err != nil {
		return fmt.Errorf("open ring buffer: %w", err)
	}
	for _, program := range []*ebpf.Program{k.objects.OnSwitch, k.objects.OnFork, k.objects.OnExec} {
		attached, err := link.AttachTracing(link.TracingOptions{Program: program})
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
	section := k.collection.Maps[v.SectionName]
	mapped, err := unix.Mmap(section.FD(), 0, int(section.ValueSize()), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return fmt.Errorf("map shared state: %w", err)
	}
	k.state = (*BPFSharedState)(unsafe.Pointer(&mapped[v.Offset]))
	return nil
}

// openRing also turns the ring's wake-ups into sends on a channel.
func (k *Kernel) openRing() (err error) {
	if k.ring, err = ringbuf.NewReader(k.objects.Events); err != nil {
		return err
	}
	k.ring.SetDeadline(time.Unix(1, 0))
	fd, err := unix.FcntlInt(uintptr(k.objects.Events.FD()), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), "ring")
	k.closers = append(k.closers, k.ring, file)
	conn, err := file.SyscallConn()
	if err != nil {
		return err
	}
	go conn.Read(func(uintptr) bool { //nolint:errcheck // It ends, with an error, when the file is closed.
		select {
		case k.wakeups <- struct{}{}:
		default:
		}
		return false
	})
	return nil
}

// Wakeups signals that the ring should be drained before the next poll.
func (k *Kernel) Wakeups() <-chan struct{} { return k.wakeups }

// Sleep asks for a wake-up at the next event. It returns false if one is waiting.
func (k *Kernel) Sleep() bool {
	if k.ring.AvailableBytes() > 0 {
		return false
	}
	atomic.StoreUint32(&k.state.Asleep, 1)
	return k.ring.AvailableBytes() == 0
}

// Urgent reports, once, that an event has asked for the threads to be read.
func (k *Kernel) Urgent() bool { return atomic.SwapUint32(&k.state.Urgent, 0) != 0 }

// SeesThrottling reports whether the kernel has CPU quotas.
func (k *Kernel) SeesThrottling() bool { return k.state.HasThrottling != 0 }

// Close detaches everything. Each detach waits for a grace period, so they run
// side by side.
func (k *Kernel) Close() error {
	err := closeAll(append(k.closers, k.probes.takeAll()...))
	if k.collection != nil {
		k.collection.Close()
	}
	return errors.Join(err, k.objects.Close())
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
	return time.Duration(ts.Nano())
}
