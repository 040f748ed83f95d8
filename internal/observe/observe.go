// Package observe follows JVMs from their start to their exit and emits records.
//
// Each JVM has a goroutine of its own, which alone reads that process and so alone
// can get stuck on it. Run's goroutine drains the kernel, and a third writes.
package observe

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"jvmsight/internal/discover"
	"jvmsight/internal/kernel"
	"jvmsight/internal/native"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
)

const (
	// gcPercent trades collections of our own, which are rare once running, for a smaller peak.
	gcPercent = 40
	// maxProcs keeps Go's caches and idle threads, which it has for each CPU, from growing with the host.
	maxProcs = 4
)

// Config says what to observe. With Launched, that includes what is given to Attach.
type Config struct {
	discover.Config
	Interval time.Duration
	// Events chooses the event records that reach the sink.
	Events  record.Events
	Version string
	// StackRate is how many times a second a running thread's stack is sampled, or 0.
	StackRate int
	// KeepDumps adds a thread dump when threads begin to wait, at a bounded rate.
	KeepDumps bool
	// StackEvent is what the stacks are samples of. The default is the CPU.
	StackEvent record.ProfileEvent
}

// Observer is one observation.
type Observer struct {
	cfg      Config
	detector *discover.Detector
	named    []*discover.JVM
	kernel   source
	clock    clock
	out      *output
	files    native.Files
	notices  *notices
	// detach removes all that is in the kernel, once. A later call waits for the first.
	detach func() error
	// suspended says that this process is about to be stopped.
	suspended atomic.Bool

	draining sync.Mutex
	stopped  bool // no more draining: Run has returned
	// failed ends with the first error of a drain, or of attaching to a named JVM.
	failed context.Context
	fail   context.CancelCauseFunc
	// ended signals that a task has finished.
	ended chan struct{}

	mu          sync.Mutex
	closing     bool
	tasks       map[int]*task
	failures    map[int]*failure
	observedAny bool
}

// Open checks the named targets and loads the BPF programs.
func Open(cfg Config) (*Observer, error) { return open(cfg, loadKernel) }

func open(cfg Config, load func(kernel.Options) (source, error)) (*Observer, error) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) > maxProcs {
		runtime.GOMAXPROCS(maxProcs)
	}
	cfg.StackEvent = cmp.Or(cfg.StackEvent, record.ProfileCPU)
	messages := newNotices(cfg.Notice)
	cfg.Notice = messages.add
	o := &Observer{cfg: cfg, detector: discover.New(cfg.Config), out: newOutput(), ended: make(chan struct{}, 1), tasks: map[int]*task{}}
	o.notices, o.failures, o.detach = messages, map[int]*failure{}, sync.OnceValue(o.closeKernel)
	o.failed, o.fail = context.WithCancelCause(context.Background())
	var loadErr, namedErr error
	var loading sync.WaitGroup
	loading.Go(func() {
		o.kernel, loadErr = load(kernel.Options{
			ManyEvents: cfg.Events.Frequent(), Tracer: tracers[cfg.StackEvent],
			Discover: !cfg.OnlyPIDs(), Programs: cfg.Programs(), StackRate: cfg.StackRate,
		})
	})
	o.named, namedErr = o.detector.OpenNamed()
	loading.Wait()
	if err := cmp.Or(loadErr, namedErr); err != nil {
		_ = o.Close()
		return nil, err
	}
	o.clock.set()
	debug.FreeOSMemory() // The kernel's type information is large, and not needed again.
	return o, nil
}

// Notice passes a message on as the Observer does its own, without waiting for it to be printed.
func (o *Observer) Notice(message string) { o.notices.add(message) }

// Close returns once everything is detached.
func (o *Observer) Close() error {
	for _, jvm := range o.named {
		jvm.Close()
	}
	defer o.notices.flush()
	return o.detach()
}

func (o *Observer) closeKernel() error {
	if o.kernel == nil {
		return nil
	}
	return o.kernel.Close()
}

// Run writes the header and then records, until ctx ends or, with only PIDs, the
// last of them does. Every JVM gets a last sample and a summary. The sink is
// called from one goroutine; while it is stalled, events are dropped and counted.
// Detaching begins as the observation ends, and waits for no sink.
func (o *Observer) Run(ctx context.Context, sink record.Sink) error {
	written := make(chan error, 1)
	go func() { written <- o.out.writeTo(sink, Header(o.cfg.Version)) }()

	o.attachNamed()
	if o.cfg.Scans() {
		o.detector.WarnOfNamespace()
		o.scan()
	}
	o.loop(ctx)
	o.finish()
	go o.detach() //nolint:errcheck // Close returns its error.
	o.out.close()
	o.notices.flush()
	return errors.Join(context.Cause(o.failed), o.detector.Err(), o.errIfAllMissed(), <-written)
}

// Header returns the first record of a stream from this machine.
func Header(version string) *record.Header {
	host, _ := os.Hostname() // Unknown is "".
	cpus := runtime.NumCPU()
	if h, err := proc.ReadHost(); err == nil {
		cpus = h.CPUs
	}
	return &record.Header{Meta: record.Meta{Type: record.TypeHeader}, Format: record.Format, Version: version, Host: host, Kernel: kernel.Release(), CPUs: cpus, Episodes: true}
}
