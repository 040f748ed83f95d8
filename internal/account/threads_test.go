package account

import (
	"strings"
	"testing"
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

func TestThreadsCountWhatTheyGainedSinceTheAttach(t *testing.T) {
	f := newFixture(Config{})
	f.inMemory[1] = runtimes.Thread{Name: "worker-1", Allocated: 1000, AllocationKnown: true}
	f.inMemory[3] = runtimes.Thread{Role: record.RoleJIT}
	f.Threads.SetBaseline([]kernel.Thread{entry(1, "", 500*ms), entry(2, "worker-2", 70*ms), entry(3, "C2", 0)})

	f.inMemory[1] = runtimes.Thread{Name: "worker-1", Allocated: 1600, AllocationKnown: true}
	busy := entry(1, "", 800*ms)
	busy.System, busy.Wait = 100*ms, 40*ms
	f.batch(busy, entry(3, "C2", 50*ms))
	f.batch(entry(1, "", 600*ms)) // An older entry changes nothing.
	s := f.sample(Snapshot{})

	equal(t, "threads", s.Threads, []record.Thread{
		{
			ThreadRef: record.ThreadRef{TID: 1, Name: "worker-1"}, Role: record.RoleApplication, Pool: "worker-*",
			CPU: 300 * ms, User: 200 * ms, System: 100 * ms, Wait: 40 * ms, AllocatedBytes: new(int64(600)),
		},
		{ThreadRef: record.ThreadRef{TID: 3, Name: "C2"}, Role: record.RoleJIT, Pool: "C2", CPU: 50 * ms, User: 50 * ms},
	})
	equal(t, "thread pools", s.ThreadPools, []record.ThreadPool{
		{Name: "worker-*", Role: record.RoleApplication, Threads: 1, Live: 2, CPU: 300 * ms, Wait: 40 * ms, AllocatedBytes: new(int64(600))},
		{Name: "C2", Role: record.RoleJIT, Threads: 1, Live: 1, CPU: 50 * ms},
	})
	equal(t, "total, user, system, wait", []time.Duration{s.CPU.Total, s.CPU.User, s.CPU.System, s.CPU.Wait}, []time.Duration{350 * ms, 250 * ms, 100 * ms, 40 * ms})
	equal(t, "roles", s.CPU.Roles, record.Roles{Application: 300 * ms, JIT: 50 * ms})
	equal(t, "heap", s.Heap, &record.Heap{AllocatedBytes: new(int64(600))})
	equal(t, "started", s.ThreadsStarted, 0)
	equal(t, "threads of an idle interval", f.sample(Snapshot{}).Threads, []record.Thread{})
}

func TestRenamedThreadLeavesItsTimeInItsOldThreadPool(t *testing.T) {
	f := newFixture(Config{})
	f.update(entry(1, "java", 100*ms))
	f.Threads.Rename(entry(1, "java", 0), "idle")
	f.Threads.Rename(entry(1, "java", 30*ms), "job-9")
	f.Flush(false)
	equal(t, "thread pools", f.sample(Snapshot{}).ThreadPools, []record.ThreadPool{
		{Name: "job-*", Role: record.RoleApplication, Threads: 1, Live: 1, CPU: 70 * ms},
		{Name: "idle", Role: record.RoleApplication, CPU: 30 * ms},
	})
}

func TestNewThreadIsReportedUnderItsOwnName(t *testing.T) {
	f := newFixture(Config{Events: record.Events{record.TypeThreadStart: true, record.TypeThreadExit: true}})
	young := entry(1, "parent", ms)
	young.Start = f.now
	if events, waiting := f.batch(young); len(events) > 0 || !waiting {
		t.Fatalf("a thread with its parent's name gave %v, waiting %v", events, waiting)
	}
	f.inMemory[1] = runtimes.Thread{Name: "child"}
	events, waiting := f.batch(exited(young))
	child := record.ThreadRef{TID: 1, Name: "child"}
	equal(t, "waiting", waiting, false)
	equal(t, "events", events, []record.Record{
		&record.ThreadEvent{Meta: record.Meta{Type: record.TypeThreadStart, Time: time.Unix(10, 0), PID: 7}, ThreadRef: child},
		&record.ThreadEvent{Meta: record.Meta{Type: record.TypeThreadExit, Time: time.Unix(10, 5e8), PID: 7}, ThreadRef: child, CPU: new(ms)},
	})
	s := f.sample(Snapshot{})
	equal(t, "started", s.ThreadsStarted, 1)
	equal(t, "thread pools", s.ThreadPools, []record.ThreadPool{{Name: "child", Role: record.RoleApplication, Threads: 1, Exited: 1, CPU: ms}})
}

func TestThreadsThatEndWithTheirJVMAreNoChurn(t *testing.T) {
	f := newFixture(Config{Events: record.Events{record.TypeThreadExit: true}})
	f.batch(entry(1, "main", 5*ms))
	f.Threads.ExitAll(11 * time.Second)
	events, _ := f.Flush(true)
	equal(t, "events", events, []record.Record{
		&record.ThreadEvent{Meta: f.Meta(record.TypeThreadExit, 11*time.Second), ThreadRef: record.ThreadRef{TID: 1, Name: "main"}, CPU: new(5 * ms)},
	})
	equal(t, "exited", f.sample(Snapshot{}).ThreadPools[0].Exited, 0)
}

func TestNameThatIsReadLateCorrectsTheSample(t *testing.T) {
	f := newFixture(Config{})
	cut := entry(1, "a-very-long-nam", 5*ms)
	cut.CommCut = true
	f.inMemory[1] = runtimes.Thread{NameMoving: true}
	_, waiting := f.batch(cut)
	equal(t, "waiting", waiting, true)
	equal(t, "first", f.sample(Snapshot{}).Threads[0].ThreadRef, record.ThreadRef{TID: 1, Name: "a-very-long-nam", NameCut: true})
	f.inMemory[1] = runtimes.Thread{Name: "a-very-long-name"}
	f.batch()
	equal(t, "second", f.sample(Snapshot{}).Threads[0].ThreadRef, record.ThreadRef{TID: 1, Name: "a-very-long-name"})
}

func TestEventsNameThreadsAsTheyAreNow(t *testing.T) {
	f := newFixture(Config{})
	f.Threads.SetBaseline([]kernel.Thread{entry(1, "main", 0)})
	long := strings.Repeat("n", runtimes.MaxThreadName)
	f.inMemory[1] = runtimes.Thread{Name: long}
	f.update()
	renamed := &record.ThreadRef{TID: 1, Name: long, NameCut: true}
	equal(t, "by tid", []*record.ThreadRef{f.Thread(1), f.Thread(2), f.Thread(0)}, []*record.ThreadRef{renamed, {TID: 2}, nil})
	equal(t, "by local tid", []*record.ThreadRef{f.LocalThread(100001), f.LocalThread(1)}, []*record.ThreadRef{renamed, nil})
}

func TestThreadThatRunsPausesGivesTheirShareToGC(t *testing.T) {
	f := newFixture(Config{})
	f.inMemory[1] = runtimes.Thread{Name: "VM Thread", Role: record.RoleVM, RunsPauses: true}
	f.AddPause(kernel.Pause{End: 70 * ms, Sync: 10 * ms, Collected: true}, func(*record.Pause) {})
	f.AddPause(kernel.Pause{End: 20 * ms}, func(*record.Pause) {})
	f.batch(entry(1, "", 40*ms))
	equal(t, "three quarters of the pauses", f.sample(Snapshot{}).CPU.Roles, record.Roles{GC: 30 * ms, VM: 10 * ms})
	f.batch(entry(1, "", 45*ms))
	equal(t, "no pause", f.sample(Snapshot{}).CPU.Roles, record.Roles{VM: 5 * ms})
	f.inMemory[1] = runtimes.Thread{Name: "VM Thread", Role: record.RoleVM, RunsPauses: true, Collecting: true}
	f.batch(entry(1, "", 945*ms))
	equal(t, "a collection that is not over", f.sample(Snapshot{}).CPU.Roles, record.Roles{GC: 900 * ms})
}

func manyThreads(count int) (live, gone []kernel.Thread) {
	for i := range count {
		live = append(live, entry(uint32(i+1), "worker", time.Duration(i+2)*ms))
		gone = append(gone, exited(live[i]))
	}
	return live, gone
}

func TestSampleListsTheBusiestOfManyExitedThreads(t *testing.T) {
	f := newFixture(Config{})
	live, gone := manyThreads(9000)
	f.batch(live[:10]...)
	f.sample(Snapshot{})
	f.batch(gone...)
	s := f.sample(Snapshot{})
	equal(t, "listed", len(s.Threads), record.MaxExitedThreads)
	equal(t, "exited", s.ThreadPools[0].Exited, 9000)
	// The ten that a sample has shown stay, although they have not run since.
	equal(t, "tids", []int{s.Threads[0].TID, s.Threads[989].TID, s.Threads[990].TID, s.Threads[999].TID}, []int{9000, 8011, 1, 10})
}

func TestThreadsThatExitTogetherAreNotSortedOverAndOver(t *testing.T) {
	const count = 20000
	compare, comparisons := busiestFirst, 0
	t.Cleanup(func() { busiestFirst = compare })
	busiestFirst = func(a, b *thread) int {
		comparisons++
		return compare(a, b)
	}
	f := newFixture(Config{})
	live, gone := manyThreads(count)
	f.batch(live[:count/2]...)
	f.sample(Snapshot{})
	f.batch(gone...)
	equal(t, "listed", len(f.sample(Snapshot{}).Threads), count/2)
	if comparisons == 0 || comparisons > 30*count {
		t.Errorf("%d comparisons for %d threads, want about those of one sort", comparisons, count)
	}
}
