package observe

import (
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"jvmsight/internal/discover"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes/runtimetest"
)

// fakeKernel reports its candidates at every drain, and nothing else.
type fakeKernel struct {
	options    kernel.Options
	candidates []int
	drainErr   error
	watches    map[int]*fakeWatch
	// refusals is how many calls of watch fail for want of file descriptors.
	refusals atomic.Int64
	closed   chan struct{}
}

func (k *fakeKernel) watch(pid int) (watch, []kernel.Thread, error) {
	if k.refusals.Add(-1) >= 0 {
		return nil, nil, syscall.EMFILE
	}
	return k.watches[pid], nil, nil
}

func (k *fakeKernel) Close() error {
	close(k.closed)
	return nil
}

func (k *fakeKernel) Drain() (kernel.Candidates, error) {
	return kernel.Candidates{PIDs: slices.Clone(k.candidates)}, k.drainErr
}

func (k *fakeKernel) DrainEvents() (kernel.Candidates, error) { return k.Drain() }
func (*fakeKernel) Wakeups() <-chan struct{}                  { return nil }
func (*fakeKernel) Sleep() bool                               { return true }
func (*fakeKernel) Urgent() bool                              { return false }
func (*fakeKernel) SeesThrottling() bool                      { return false }
func (*fakeKernel) FlushRunning() error                       { return nil }

type fakeWatch struct {
	enabled   []string
	hits      map[string]uint64
	abandoned bool
	closed    chan struct{}
	stackRate atomic.Int64
	// samplingErr is what SampleStacks fails with.
	samplingErr error
}

func (w *fakeWatch) SampleStacks(rate int) error {
	w.stackRate.Store(int64(rate))
	return w.samplingErr
}

// TakeLostSamples loses one at each call, so that there is always a profile record.
func (*fakeWatch) TakeLostSamples() int64 { return 1 }

func (w *fakeWatch) Enable(names []string) error {
	w.enabled = names
	return nil
}

func (w *fakeWatch) Enabled(name string) bool                             { return slices.Contains(w.enabled, name) }
func (w *fakeWatch) Disable()                                             { w.enabled = nil }
func (w *fakeWatch) Hits(name string) uint64                              { return w.hits[name] }
func (w *fakeWatch) AbandonPause()                                        { w.abandoned = true }
func (w *fakeWatch) Close()                                               { close(w.closed) }
func (*fakeWatch) Take(*kernel.Batch)                                     {}
func (*fakeWatch) Pending() bool                                          { return false }
func (*fakeWatch) InPause() bool                                          { return false }
func (*fakeWatch) Ended() bool                                            { return false }
func (*fakeWatch) Evicted(string) bool                                    { return false }
func (*fakeWatch) Death() kernel.Death                                    { return kernel.Death{} }
func (*fakeWatch) Intact() bool                                           { return true }
func (*fakeWatch) Counters(time.Duration) kernel.Counters                 { return kernel.Counters{} }
func (*fakeWatch) TakeLongestPause() time.Duration                        { return 0 }
func (*fakeWatch) SetProbes([]kernel.ProbeGroup, io.ReaderAt, bool) error { return nil }

// observation is an Observer of fake JVMs, and its sink.
type observation struct {
	cfg      Config
	kernel   fakeKernel
	notices  runtimetest.Notices
	observer *Observer
	stop     context.CancelFunc
	result   chan error
	written  chan struct{}

	mu      sync.Mutex
	records []record.Record
}

func newObservation(selection discover.Selection, jvms ...*runtimetest.JVM) *observation {
	o := &observation{kernel: fakeKernel{watches: map[int]*fakeWatch{}, closed: make(chan struct{})}, result: make(chan error, 1), written: make(chan struct{}, 1)}
	o.cfg = Config{
		Config:   discover.Config{Selection: selection, Notice: o.notices.Add, Dropped: new(atomic.Int64), Openers: runtimetest.Openers(jvms...)},
		Interval: 10 * time.Millisecond,
	}
	for _, j := range jvms {
		o.kernel.watches[j.PID] = &fakeWatch{closed: make(chan struct{})}
	}
	return o
}

func (o *observation) load(options kernel.Options) (source, error) {
	o.kernel.options = options
	return &o.kernel, nil
}

// start sends the error of Open or Run to result.
func (o *observation) start(t *testing.T) {
	var ctx context.Context
	ctx, o.stop = context.WithCancel(t.Context())
	observer, err := open(o.cfg, o.load)
	if err != nil {
		o.result <- err
		return
	}
	o.observer = observer
	go func() { o.result <- observer.Run(ctx, o) }()
}

// finish ends the run, which must succeed.
func (o *observation) finish(t *testing.T) {
	t.Helper()
	o.stop()
	if err := <-o.result; err != nil {
		t.Error(err)
	}
}

func (o *observation) Write(r record.Record) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.records = append(o.records, r)
	kernel.Notify(o.written)
	return nil
}

func (*observation) Flush() error { return nil }

func (o *observation) of(j *runtimetest.JVM, typ record.Type) []record.Record {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(o.records), func(r record.Record) bool { return r.Head().PID != j.PID || r.Head().Type != typ })
}

// await returns the records of a type once there are count of them.
func (o *observation) await(t *testing.T, j *runtimetest.JVM, typ record.Type, count int) []record.Record {
	t.Helper()
	for deadline := time.After(time.Minute); len(o.of(j, typ)) < count; {
		select {
		case <-o.written:
		case <-deadline:
			t.Fatalf("%s has %d %s records, want %d", j.Name, len(o.of(j, typ)), typ, count)
		}
	}
	return o.of(j, typ)
}
