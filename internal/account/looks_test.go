package account

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// stage is a runtime whose threads are in the states that the test sets.
type stage struct {
	*fixture
	states       map[uint32]runtimes.State
	owner        *runtimes.Owner
	queued       *int
	deadlocks    [][]record.WaitingThread
	err          error
	rounds, read int
}

func (*stage) Reads(*runtimes.Thread) bool { return true }

func (s *stage) Look() (runtimes.Look, error) {
	s.rounds++
	return s, nil
}

func (s *stage) Read(t *runtimes.Thread, _ bool) (runtimes.State, error) {
	s.read++
	return s.states[t.TID], s.err
}

func (s *stage) Owner(*runtimes.Thread) (runtimes.Owner, bool) {
	return record.Value(s.owner), s.owner != nil
}

func (s *stage) Queued(*runtimes.Thread) *int { return s.queued }

func (s *stage) Deadlocks() [][]record.WaitingThread { return s.deadlocks }

// newStage has a thread for each state, whose tid is its place from 1 on.
func newStage(name string, states ...runtimes.State) *stage {
	s := &stage{states: map[uint32]runtimes.State{}}
	s.fixture = newFixture(Config{Looking: s})
	var baseline []kernel.Thread
	for i, state := range states {
		tid := uint32(i + 1)
		s.states[tid], s.inMemory[tid] = state, runtimes.Thread{Name: fmt.Sprintf(name, tid), Role: record.RoleApplication}
		baseline = append(baseline, entry(tid, "", 0))
	}
	s.Threads.SetBaseline(baseline)
	return s
}

// second takes a look and a sample, a second on.
func (s *stage) second() *record.Sample {
	s.Account.Look(s.now + time.Second)
	return s.sample(Snapshot{})
}

// work has every thread use some CPU.
func (s *stage) work() {
	for tid := range s.states {
		s.batch(entry(tid, "", s.now/100))
	}
}

func times(n int, state runtimes.State) (states []runtimes.State) {
	for range n {
		states = append(states, state)
	}
	return states
}

var (
	idleState    = runtimes.State{Activity: record.Idle}
	runningState = runtimes.State{Activity: record.Running}
	reading      = runtimes.State{Activity: record.InIO, Wait: record.Wait{Kind: record.WaitSocket, Operation: "read", Peer: "10.0.0.7:5432"}}
	blocked      = runtimes.State{Activity: record.Blocked, Wait: record.Wait{Kind: record.WaitMonitor, Object: record.Object{Class: "Till", Address: 8}}}
)

func TestLooksReadOnlyThreadsThatRan(t *testing.T) {
	s := newStage("worker-%d", times(1000, idleState)...)
	s.second()
	equal(t, "first reads", s.read, 1000)
	s.rounds, s.read = 0, 0
	equal(t, "states", *s.second().ThreadPools[0].States, record.States{Idle: 1000 * time.Second})
	equal(t, "rounds with no thread running", s.rounds, 0)

	s.states[1], s.states[2] = runningState, reading
	s.batch(entry(1, "", ms), entry(2, "", ms), exited(entry(3, "", ms)))
	s.err = errors.New("a collection is in the way")
	equal(t, "threads after failed reads", s.second().Waits.Threads.ByActivity, record.ByActivity[int]{Idle: 999})
	s.err, s.read = nil, 0
	equal(t, "states", *s.second().ThreadPools[0].States, record.States{Running: time.Second, IO: time.Second, Idle: 997 * time.Second})
	equal(t, "reads", s.read, 2)

	unlooked := s.sample(Snapshot{})
	equal(t, "a sample without a look", fmt.Sprint(unlooked.Waits.Looks, unlooked.Waits.Observed, unlooked.ThreadPools[0].States.Total()), "0 1s 16m39s")
}

func TestExhaustion(t *testing.T) {
	serving, borrowing := reading, runtimes.State{Activity: record.Waiting, Wait: record.Wait{Kind: record.WaitCondition}, Awaits: record.AwaitsConnection}
	serving.Serving = true
	accepting := runtimes.State{Activity: record.InIO, Wait: record.Wait{Kind: record.WaitSocket, Operation: "accept"}}
	selecting := runtimes.State{Activity: record.InIO, Wait: record.Wait{Kind: record.WaitSelector}}
	asking := selecting
	asking.Serving = true
	for name, c := range map[string]struct {
		states    []runtimes.State
		queued    int
		quick     bool
		exhausted bool
	}{
		"requests on a silent peer":           {states: times(8, serving), exhausted: true},
		"the same beside an acceptor":         {states: append(times(2, serving), times(3, accepting)...), exhausted: true},
		"half of the workers stuck":           {states: append(times(4, serving), times(4, idleState)...), exhausted: true},
		"a few requests stuck":                {states: append(times(2, serving), times(6, idleState)...)},
		"quick answers and no queue":          {states: times(8, serving), quick: true},
		"quick answers and a queue":           {states: times(8, serving), quick: true, queued: 3, exhausted: true},
		"a queue behind workers that run":     {states: append(times(4, serving), times(4, runningState)...), quick: true, queued: 3},
		"event loops":                         {states: times(8, selecting), queued: 1},
		"requests that wait in a selector":    {states: times(8, asking), exhausted: true},
		"subscriptions":                       {states: times(8, reading)},
		"readers that keep tasks waiting":     {states: times(8, reading), queued: 1, exhausted: true},
		"a lone worker":                       {states: times(1, serving), queued: 5},
		"most busy workers lack a connection": {states: append(times(3, borrowing), runningState, idleState, idleState, idleState), quick: true, exhausted: true},
	} {
		s := newStage("exec-%d", c.states...)
		s.queued = &c.queued
		var waits *record.Waits
		for range 5 {
			if c.quick {
				s.work()
			}
			waits = s.second().Waits
		}
		equal(t, name, len(waits.Exhausted) == 1, c.exhausted)
	}
}

func TestExecutorsWithDefaultNamesAreJudgedApart(t *testing.T) {
	s := newStage("pool-1-thread-%d", append(times(2, reading), times(6, idleState)...)...)
	for tid := uint32(3); tid <= 8; tid++ {
		s.inMemory[tid] = runtimes.Thread{Name: fmt.Sprint("pool-2-thread-", tid), Role: record.RoleApplication}
	}
	s.work()
	s.queued = new(1)
	s.second()
	pool := s.second().Waits.Exhausted[0]
	equal(t, "the pool", fmt.Sprint(pool.Name, " ", pool.Threads, pool.Total, pool.Ongoing), "pool-1-thread-* 2 1s 1.9s")
}

func TestOwnPoolName(t *testing.T) {
	for name, want := range map[string]string{
		"pool-3-thread-12": "pool-3-thread-*", "ForkJoinPool-2-worker-1": "ForkJoinPool-2-worker-*", "nioEventLoopGroup-3-14": "nioEventLoopGroup-3-*",
		"Group-7": "Group-*", "shard-3-14": "shard-*-*",
	} {
		equal(t, name, ownPoolName(name), want)
	}
}

func TestLocksAndDeadlocks(t *testing.T) {
	s := newStage("exec-%d", times(5, blocked)...)
	s.owner = &runtimes.Owner{LockHolder: record.LockHolder{Thread: record.ThreadRef{TID: 9, Name: "hog-1"}}, Chain: []int{9, 1}}
	lock := s.second().Waits.Locks[0]
	equal(t, "the lock", fmt.Sprint(lock.Class, " ", lock.Blocked, lock.Contended, lock.Holders[0].Blocked, " ", lock.Holders[0].Pool), "Till 5s 1s 5s hog-*")
	equal(t, "slow waiters", s.second().Waits.Locks[0].SlowWaiters, 5)
	s.work()
	equal(t, "slow waiters after all had a turn", s.second().Waits.Locks[0].SlowWaiters, 0)

	equal(t, "waiters of several pools", s.second().Waits.Locks[0].SeveralPools, false)
	s.inMemory[5] = runtimes.Thread{Name: "writer", Role: record.RoleApplication}
	s.work()
	equal(t, "waiters of several pools", s.second().Waits.Locks[0].SeveralPools, true)

	s.owner.Leading = true
	equal(t, "locks that a leader holds", len(s.second().Waits.Locks), 0)

	s.deadlocks = [][]record.WaitingThread{{{ThreadRef: record.ThreadRef{TID: 1}}, {ThreadRef: record.ThreadRef{TID: 2}}}}
	waits := s.second().Waits
	equal(t, "locks, deadlocked threads and those behind", []int{len(waits.Locks), waits.Threads.Deadlocked, waits.Deadlocks[0].Behind}, []int{0, 2, 3})
}
