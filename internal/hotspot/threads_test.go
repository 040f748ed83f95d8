package hotspot

import (
	"fmt"
	"strings"
	"testing"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/hotspot/vm/vmtest"
	"jvmsight/internal/kernel"
	"jvmsight/internal/runtimes"
)

func openThreads(t *testing.T, m *vmtest.Threads) *threadReader {
	t.Helper()
	jvm, err := m.Open()
	if err != nil {
		t.Fatal(err)
	}
	return newThreadReader(jvm)
}

func withTID(tid uint32) *runtimes.Thread {
	return &runtimes.Thread{Thread: kernel.Thread{LocalTID: tid}}
}

func TestThreadsAreReadAsTheyStartAndChange(t *testing.T) {
	for _, linked := range []bool{false, true} {
		m := vmtest.NewThreads(linked)
		tr := openThreads(t, m)
		var java []vm.JavaThread
		var threads []*runtimes.Thread
		for round, more := range []int{1, threadsAtOnce + 3, 0} {
			for range more {
				tid := uint32(100 + len(java))
				java, threads = append(java, m.Start(tid, "")), append(threads, withTID(tid))
			}
			for i, thread := range java {
				m.Rename(thread, fmt.Sprint("worker-", i, "-", round))
				m.Allocate(thread, uint64(1000*round), uint64(i))
			}
			tr.inspect(threads)
			for i, got := range threads {
				if got.Name != fmt.Sprint("worker-", i, "-", round) || got.Allocated != int64(1000*round+i) || !got.AllocationKnown {
					t.Fatalf("thread %d in round %d: %+v", i, round, got)
				}
			}
		}
	}
}

func TestThreadThatTookAnothersAddressDoesNotLendItsName(t *testing.T) {
	m := vmtest.NewThreads(false)
	tr, java, thread := openThreads(t, m), m.Start(100, "first"), withTID(100)
	tr.inspect([]*runtimes.Thread{thread})
	r := tr.vm.Reader()
	m.Set(r.Get(uint64(java.Thread), vm.ThreadOSThread), 101<<32)
	m.Rename(java, "second")
	m.Allocate(java, 5000, 0)
	tr.inspect([]*runtimes.Thread{thread})
	if thread.Name != "first" || thread.Allocated != 0 {
		t.Errorf("%+v", thread)
	}
}

func TestCircularThreadListIsWalkedOnce(t *testing.T) {
	m := vmtest.NewThreads(true)
	first, _, last := m.Start(100, ""), m.Start(101, ""), m.Start(102, "")
	tr := openThreads(t, m)
	m.Set(uint64(first.Thread)+tr.vm.Reader().Offset(vm.ThreadNext), uint64(last.Thread))
	counted := &countingMemory{Threads: m}
	tr.addNewest(tr.vm.ReaderOf(counted))
	if len(tr.known) != 3 || counted.reads > 20 {
		t.Errorf("found %d threads in %d reads, want 3 in at most 20", len(tr.known), counted.reads)
	}
}

type countingMemory struct {
	*vmtest.Threads
	reads int
}

func (c *countingMemory) ReadAt(p []byte, at int64) (int, error) {
	c.reads++
	return c.Threads.ReadAt(p, at)
}

func TestMissingFieldIsNamedAndNothingIsGuessed(t *testing.T) {
	for field, allocationKnown := range map[string]bool{
		"Thread::_allocated_bytes": false, "ThreadsList::_threads": false, "OSThread::_thread_id": false,
		"UseCompressedOops": true, "CollectedHeap::_total_collections": true,
	} {
		m := vmtest.NewThreads(false)
		m.Start(100, "main")
		m.Remove(field)
		tr, thread := openThreads(t, m), withTID(100)
		tr.inspect([]*runtimes.Thread{thread})
		if !strings.Contains(fmt.Sprint(tr.namesErr), field) || (tr.err == nil) != allocationKnown || thread.Name != "" || thread.AllocationKnown != allocationKnown {
			t.Errorf("without %s: %v, %v, %+v", field, tr.err, tr.namesErr, thread)
		}
	}
}
