package kernel

import (
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jvmsight/internal/testenv"
)

func load(t *testing.T, opts Options) *Kernel {
	t.Helper()
	testenv.NeedRoot(t)
	k, err := Load(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := k.Close(); err != nil {
			t.Error(err)
		}
	})
	return k
}

func threadClock() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &ts)
	return time.Duration(ts.Nano())
}

func TestThreadCPULiesBetweenTwoReadingsOfItsClock(t *testing.T) {
	k := load(t, Options{})
	w, baseline, err := k.Watch(os.Getpid())
	if err != nil || len(baseline) == 0 {
		t.Fatalf("Watch gave %d threads, %v", len(baseline), err)
	}
	defer w.Close()

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for start := threadClock(); threadClock()-start < 20*time.Millisecond; {
	}
	before := threadClock()
	if err := k.FlushRunning(); err != nil {
		t.Fatal(err)
	}
	if _, err := k.Drain(); err != nil {
		t.Fatal(err)
	}
	after := threadClock()

	var batch Batch
	w.Take(&batch)
	for _, thread := range batch.Threads {
		if int(thread.TID) == unix.Gettid() {
			if thread.CPU < before || thread.CPU > after {
				t.Errorf("CPU is %v, want between %v and %v", thread.CPU, before, after)
			}
			return
		}
	}
	t.Errorf("thread %d is not among the %d that ran", unix.Gettid(), len(batch.Threads))
}

func TestLimitsMatchTheMaps(t *testing.T) {
	spec, err := LoadBPF()
	if err != nil {
		t.Fatal(err)
	}
	if got := spec.Maps["threads"].MaxEntries; got != MaxThreads {
		t.Errorf("the thread map holds %d, MaxThreads is %d", got, MaxThreads)
	}
}

func TestPidsThatShareABucket(t *testing.T) {
	k := load(t, Options{})
	const unused = 1 << 23 // Above the greatest pid.
	var watches []*Watch
	for i := range uint32(bucketDepth + 1) {
		w := &Watch{k: k}
		err := k.register(w, unused+i<<16)
		if (err != nil) != (i == bucketDepth) {
			t.Fatalf("registering pid number %d of a bucket: %v", i+1, err)
		} else if err == nil {
			watches = append(watches, w)
		}
	}
	for left, i := range []int{1, 3, 0, 2} {
		watches[i].Close()
		depth := 0
		for link := uint32(k.state.Buckets[0]); link != 0; link = k.state.Jvms[link-1].Next {
			depth++
		}
		if want := bucketDepth - 1 - left; depth != want {
			t.Errorf("the bucket holds %d JVMs, want %d", depth, want)
		}
	}
}

func TestJVMPastTheLimitIsRefusedUntilOneLeaves(t *testing.T) {
	k := load(t, Options{})
	const unused = 1 << 23
	var last *Watch
	for i := range uint32(MaxJVMs) {
		last = &Watch{k: k}
		if err := k.register(last, unused+i); err != nil {
			t.Fatalf("JVM number %d: %v", i+1, err)
		}
	}
	if _, _, err := k.Watch(os.Getpid()); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("past the limit: %v", err)
	}
	last.Close()
	if _, _, err := k.Watch(os.Getpid()); err != nil {
		t.Errorf("after one left: %v", err)
	}
}

func TestThreadsPastTheLimitAreCounted(t *testing.T) {
	w, baseline, err := load(t, Options{threads: 2}).Watch(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	if len(baseline) != 2 || w.Counters(0).UntrackedThreads == 0 {
		t.Errorf("%d threads are followed and %d are not, want 2 and the rest", len(baseline), w.Counters(0).UntrackedThreads)
	}
}

func TestADrainPassesOnAWakeUpThatEpollMissed(t *testing.T) {
	k := load(t, Options{})
	<-k.Wakeups() // A ring sends one as it is opened.
	for _, woken := range []bool{false, true} {
		if !k.Sleep() {
			t.Fatal("an event is waiting")
		}
		if woken {
			k.state.Asleep = 0 // as BPF does at an event
		}
		_, err := k.DrainEvents()
		must(t, err)
		if got := len(k.Wakeups()) > 0; got != woken {
			t.Errorf("a wake-up: got %v, want %v", got, woken)
		}
	}
}
