// Package observe follows JVMs from their start to their exit and emits records.
//
// Each JVM has a goroutine of its own, which alone reads that process and so alone
// can get stuck on it. Run's goroutine drains the kernel, and a third writes.
package observe

import (
	"context"
	"errors"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

const (
	// pollPeriod is how late an event may be.
	pollPeriod = 100 * time.Millisecond
	// drainPeriod is how long exited threads may stay in the kernel's map.
	drainPeriod = time.Second
	// patience is how long a JVM that cannot be read may hold up a list or our exit.
	patience = 5 * time.Second
)

// gcPercent trades collections of our own, which are rare once running, for a smaller peak.
const gcPercent = 40

// Events chooses the event records that reach the sink.
type Events struct{ Pause, GC, Class, Thread, Compile bool }

// Config says what to observe. With no PIDs, Match, Container or Launched, that
// is every JVM. Match and Container narrow each other, and add to PIDs.
type Config struct {
	PIDs      []int
	Match     *regexp.Regexp
	Container string // the start of an id
	// Launched observes what is given to Attach, and other JVMs that descend from us.
	Launched bool

	Interval time.Duration
	Events   Events
	NoProbes bool
	Version  string
	// Notice takes one-line messages that are safe to print. It may be nil.
	Notice func(string)
}

// scans reports whether processes other than the named ones are of interest.
func (c *Config) scans() bool {
	return !c.Launched && (len(c.PIDs) == 0 || c.Match != nil || c.Container != "")
}

func (c *Config) everyJVM() bool { return c.scans() && c.Match == nil && c.Container == "" }

func (c *Config) notice(message string) {
	if c.Notice != nil {
		c.Notice(units.Text(message))
	}
}

// Observer is one observation.
type Observer struct {
	cfg    Config
	finder *finder
	named  []*target
	kernel *kernel.Kernel
	clock  clock
	out    *output

	draining sync.Mutex
	stopped  bool // no more draining: Run has returned
	failures chan error
	// ended signals that a JVM's goroutine has finished.
	ended chan struct{}

	mu        sync.Mutex
	closing   bool
	processes map[int]*attempt
}

// Open checks the named targets and loads the BPF programs.
func Open(cfg Config) (*Observer, error) {
	o := &Observer{
		cfg: cfg, finder: newFinder(), out: newOutput(),
		failures: make(chan error, 1), ended: make(chan struct{}, 1), processes: map[int]*attempt{},
	}
	debug.SetGCPercent(gcPercent)
	var loadErr error
	var loading sync.WaitGroup
	loading.Go(func() {
		o.kernel, loadErr = kernel.Load(kernel.Options{ManyEvents: cfg.Events.Class || cfg.Events.Compile, Discover: cfg.scans() || cfg.Launched})
	})
	named, err := o.finder.openNamed(cfg.PIDs)
	o.named = named
	if loading.Wait(); loadErr != nil || err != nil {
		_ = o.Close()
		if loadErr != nil {
			return nil, loadErr
		}
		return nil, err
	}
	o.clock.set()
	debug.FreeOSMemory() // The kernel's type information is large, and not needed again.
	return o, nil
}

// Close detaches everything.
func (o *Observer) Close() error {
	for _, t := range o.named {
		t.close()
	}
	if o.kernel == nil {
		return nil
	}
	return o.kernel.Close()
}

// Run writes the header and then records, until ctx ends or, with only PIDs, the
// last of them does. Every JVM gets a last sample and a summary. The sink is
// called from one goroutine; while it is stalled, events are dropped and counted.
func (o *Observer) Run(ctx context.Context, sink record.Sink) error {
	o.out.prepend(Header(o.cfg.Version))
	written := make(chan error, 1)
	go func() { written <- o.out.writeTo(sink) }()

	o.attachNamed()
	if o.cfg.scans() {
		warnOfNamespace(&o.cfg)
		o.scan()
	}
	err := o.loop(ctx)
	o.finish()
	o.out.close()
	return errors.Join(err, <-written)
}

func (o *Observer) loop(ctx context.Context) error {
	sample, poll := time.NewTicker(o.cfg.Interval), time.NewTimer(pollPeriod)
	defer sample.Stop()
	defer poll.Stop()
	drained := time.Now()
	drain := func(threads bool) {
		if o.drain(threads); threads {
			drained = time.Now()
		}
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-o.out.failed:
			return nil
		case err := <-o.failures:
			return err
		case <-o.ended:
			if !o.cfg.scans() && !o.cfg.Launched && len(o.attempts()) == 0 {
				return nil
			}
		case <-o.kernel.Wakeups():
			drain(o.kernel.Urgent() || o.threadsDue(drained))
			poll.Reset(pollPeriod)
		case <-poll.C:
			// With no event since the last poll, the next one wakes us.
			if quiet := !o.cfg.Events.Thread && o.kernel.Sleep(); !quiet {
				poll.Reset(pollPeriod)
			} else if o.cfg.Interval > drainPeriod {
				poll.Reset(drainPeriod)
			}
			drain(o.cfg.Events.Thread || o.threadsDue(drained))
		case <-sample.C:
			// A sample just before the end would leave a last one of no length.
			if end, ok := ctx.Deadline(); !ok || time.Until(end) > o.cfg.Interval/5 {
				o.broadcast(o.takeReading())
				drained = time.Now()
				continue
			}
		}
		o.wakeFollowers()
	}
}

func (o *Observer) wakeFollowers() {
	for _, f := range o.followers() {
		if f.watch.Pending() || f.watch.Ended() {
			f.wake()
		}
	}
}

// threadsDue reports whether samples are too far apart to keep the kernel's map of threads small.
func (o *Observer) threadsDue(drained time.Time) bool {
	return o.cfg.Interval > drainPeriod && time.Since(drained) >= drainPeriod
}

// reading is the moment of a sample.
type reading struct {
	at      time.Duration
	host    proc.Host
	hostErr error
	last    bool
}

func (o *Observer) takeReading() reading {
	r := reading{at: kernel.Now()}
	r.host, r.hostErr = proc.ReadHost()
	o.drain(true)
	o.clock.set()
	return r
}

func (o *Observer) broadcast(r reading) {
	for _, f := range o.followers() {
		// A follower that missed a reading covers both intervals with the next.
		select {
		case <-f.readings:
		default:
		}
		f.readings <- r
	}
}

// drain moves what the kernel has to the JVMs' mailboxes.
func (o *Observer) drain(threads bool) {
	o.draining.Lock()
	defer o.draining.Unlock()
	if o.stopped {
		return
	}
	var found kernel.Candidates
	var err error
	if !threads {
		found, err = o.kernel.DrainEvents()
	} else if err = o.kernel.FlushRunning(); err == nil {
		found, err = o.kernel.Drain()
	}
	if err != nil {
		select {
		case o.failures <- err:
		default:
		}
	}
	for _, pid := range slices.Compact(found.PIDs) {
		o.consider(pid, nil)
	}
	if found.Incomplete {
		o.scan()
	}
}

// finish asks every JVM for its summary, and gives that of a stuck one as it stands.
func (o *Observer) finish() {
	o.mu.Lock()
	o.closing = true
	o.mu.Unlock()
	last := o.takeReading()
	last.last = true
	o.broadcast(last)
	for waiting := true; waiting && len(o.followers()) > 0; {
		select {
		case <-o.ended:
		case <-time.After(patience):
			waiting = false
		}
	}
	for _, f := range o.followers() {
		f.notice("its memory cannot be read, so its summary ends at its last sample")
		f.stream.end(false, time.Time{})
	}
	o.draining.Lock()
	defer o.draining.Unlock()
	o.stopped = true
}

func warnOfNamespace(cfg *Config) {
	if !proc.InInitialPIDNamespace() {
		cfg.notice("JVMs in other containers and on the host cannot be seen from this PID namespace: use --pid=host (hostPID in Kubernetes)")
	}
}

// Header returns the first record of a stream from this machine.
func Header(version string) *record.Header {
	host, _ := os.Hostname() // Unknown is "".
	cpus := runtime.NumCPU()
	if h, err := proc.ReadHost(); err == nil {
		cpus = h.CPUs
	}
	return &record.Header{Meta: record.Meta{Type: record.TypeHeader}, Format: record.Format, Version: version, Host: host, Kernel: kernel.Release(), CPUs: cpus}
}
