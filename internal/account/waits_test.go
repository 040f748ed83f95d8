package account

import (
	"testing"
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

type fakeWaiters map[uint64]kernel.Waiter

func (f fakeWaiters) Waiter(key uint64) (kernel.Waiter, bool) {
	w, ok := f[key]
	return w, ok
}

func stackOf(method string) []*record.Frame { return []*record.Frame{{Method: method}} }

func sumByLeaf(stacks *Stacks) map[string]int64 {
	sums := map[string]int64{}
	for _, s := range stacks.Take() {
		sums[s.Frames[0].Method] += s.Value
	}
	return sums
}

const traceStart = 10_000 * ms

func newWaits() (*Waits, *Stacks, kernel.Thread) {
	f, stacks, worker := newFixture(Config{}), &Stacks{}, entry(1, "worker", 0)
	f.inMemory[1] = runtimes.Thread{Role: record.RoleApplication}
	f.Threads.SetBaseline([]kernel.Thread{worker})
	return NewWaits(stacks, f.Threads, traceStart), stacks, worker
}

func TestSkippedTimeGoesToTheWaitsThatWereThinned(t *testing.T) {
	waits, stacks, worker := newWaits()
	for i, w := range []struct {
		method string
		odds   uint32
		length time.Duration
	}{{"rare", 1, 20 * ms}, {"short", 11, ms}, {"long", 11, 3 * ms}, {"", 11, 4 * ms}} {
		since, frames := traceStart+time.Duration(i+1)*100*ms, stackOf(w.method)
		if w.method == "" {
			frames = nil
		}
		waits.Begin(worker, since, w.odds, frames)
		waits.End(kernel.WaitEnd{Key: worker.Key, Since: since, Until: since + w.length, Skipped: 5 * ms})
	}
	waits.End(kernel.WaitEnd{Key: worker.Key, Since: 10_500 * ms, Until: 10_560 * ms, Skipped: 10 * ms})
	waits.CountOpen(fakeWaiters{worker.Key: {Skipped: 20 * ms}}, 11_000*ms, true)
	equal(t, "sums", sumByLeaf(stacks), map[string]int64{"rare": int64(20 * ms), "short": int64(11 * ms), "long": int64(33 * ms)})
}

func TestWaitsThatWereNotSampledAreReadIfTheyLast(t *testing.T) {
	waits, stacks, worker := newWaits()
	bpf := fakeWaiters{}
	read := func(method string) func(*runtimes.Thread) ([]*record.Frame, bool) {
		return func(*runtimes.Thread) ([]*record.Frame, bool) { return stackOf(method), true }
	}
	waits.AdoptLong(bpf, traceStart, read("inherited"))
	waits.CountOpen(bpf, 11_000*ms, false)
	waits.End(kernel.WaitEnd{Key: worker.Key, Since: traceStart, Until: 11_200 * ms})

	bpf[worker.Key] = kernel.Waiter{Since: 11_300 * ms}
	waits.AdoptLong(bpf, 11_310*ms, read("young"))
	waits.AdoptLong(bpf, 11_400*ms, func(*runtimes.Thread) ([]*record.Frame, bool) {
		bpf[worker.Key] = kernel.Waiter{Since: 11_401 * ms}
		return stackOf("woke meanwhile"), true
	})
	waits.AdoptLong(bpf, 11_500*ms, read("lasting"))
	waits.Begin(worker, 11_401*ms, 1, stackOf("its late sample"))
	waits.CountOpen(bpf, 12_001*ms, true)
	equal(t, "sums", sumByLeaf(stacks), map[string]int64{"inherited": int64(1200 * ms), "lasting": int64(600 * ms)})
}

func TestAWaitWhoseEndIsLostStopsCounting(t *testing.T) {
	waits, stacks, worker := newWaits()
	waits.Begin(worker, 10_500*ms, 1, stackOf("wait"))
	waits.CountOpen(fakeWaiters{worker.Key: {Since: 10_500 * ms}}, 11_000*ms, false)
	for second := range time.Duration(3) {
		waits.CountOpen(fakeWaiters{worker.Key: {}}, (12+second)*time.Second, second == 2)
	}
	equal(t, "sums", sumByLeaf(stacks), map[string]int64{"wait": int64(500 * ms)})
}

func TestTimeOfAThreadWithNoSampleIsMarked(t *testing.T) {
	waits, stacks, worker := newWaits()
	waits.End(kernel.WaitEnd{Key: worker.Key, Since: traceStart, Until: 10_100 * ms})
	waits.End(kernel.WaitEnd{Key: worker.Key, Until: 10_200 * ms, Skipped: 7 * ms})
	equal(t, "sums", sumByLeaf(stacks), map[string]int64{record.NotSampled.Method: int64(7 * ms)})
}
