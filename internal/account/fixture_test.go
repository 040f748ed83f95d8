package account

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

const ms = time.Millisecond

// fixture is an Account with a clock and a runtime that the test sets.
type fixture struct {
	*Account
	now time.Duration
	// inMemory is what the runtime would read of each thread, by tid.
	inMemory map[uint32]runtimes.Thread
}

func (f *fixture) Now() time.Duration { return f.now }

func (*fixture) Wall(at time.Duration) time.Time { return time.Unix(0, 0).Add(at) }

func (f *fixture) inspect(threads []*runtimes.Thread) {
	for _, t := range threads {
		if read, ok := f.inMemory[t.TID]; ok {
			read.Thread = t.Thread
			*t = read
		}
	}
}

// newFixture attaches at 10 s, with probes, to a JVM that has no totals and no threads.
func newFixture(cfg Config) *fixture {
	f := &fixture{now: 10 * time.Second, inMemory: map[uint32]runtimes.Thread{}}
	cfg.PID, cfg.Clock, cfg.Inspect = 7, f, f.inspect
	f.Account = New(cfg, f.complete(Snapshot{}))
	f.SetBaseline(&runtimes.Totals{}, true)
	return f
}

func (f *fixture) complete(s Snapshot) Snapshot {
	s.At, s.Host.CPUs, s.Limits.Cores = f.now, 4, 2
	return s
}

// sample ends an interval of a second.
func (f *fixture) sample(s Snapshot) *record.Sample {
	f.now += time.Second
	return f.Sample(f.complete(s))
}

func (f *fixture) update(threads ...kernel.Thread) {
	entries := map[uint64]kernel.Thread{}
	for _, t := range threads {
		entries[t.Key] = t
	}
	f.Threads.Update(entries)
}

func (f *fixture) batch(threads ...kernel.Thread) (events []record.Record, waiting bool) {
	f.update(threads...)
	return f.Flush(false)
}

func entry(tid uint32, comm string, cpu time.Duration) kernel.Thread {
	return kernel.Thread{Key: uint64(tid) << 8, TID: tid, LocalTID: tid + 100000, Comm: comm, CPU: cpu}
}

func exited(t kernel.Thread) kernel.Thread {
	t.Exit = 10500 * ms
	return t
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
