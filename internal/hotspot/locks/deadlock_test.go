package locks

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
)

// scene is a world of platform threads whose tid and address are their id.
type scene struct {
	// owners has the thread that each waits for. runs says how often a thread has run by a time.
	owners map[int64]int64
	kind   record.WaitKind
	timed  int64
	runs   func(id int, now time.Duration) proc.Rest
	// meddle is called at each read, and may change the scene or fail the read.
	meddle func(s *scene) error
	now    time.Duration
}

func who(id int64) identity { return identity{id, vm.JavaThread{Thread: vm.Thread(id)}} }

func (s *scene) thread(id int64) Thread {
	t := Thread{Java: who(id).java, owner: who(s.owners[id])}
	t.ID, t.TID, t.State, t.WaitsFor = id, int(id), record.StateWaiting, &record.Wait{Kind: s.kind}
	if id == s.timed {
		t.State = record.StateTimedWaiting
	}
	return t
}

func (s *scene) find(who identity) (Thread, error) {
	if s.meddle != nil {
		if err := s.meddle(s); err != nil {
			return Thread{}, err
		}
	}
	return s.thread(who.id), nil
}

func (s *scene) rest(tid int) proc.Rest {
	if s.runs == nil {
		return proc.Rest{Asleep: true, Switches: 7}
	}
	return s.runs(tid, s.now)
}

func (s *scene) sleep(d time.Duration) { s.now += d }

func TestDeadlocks(t *testing.T) {
	pair := func() map[int64]int64 { return map[int64]int64{1: 2, 2: 1} }
	every := func(period time.Duration) func(int, time.Duration) proc.Rest {
		return func(tid int, now time.Duration) proc.Rest {
			return proc.Rest{Asleep: true, Switches: uint64((now + time.Duration(tid)*period/2) / period)}
		}
	}
	for _, c := range []struct {
		name  string
		scene scene
		given []int64
		want  string
		// least and most bound the time that the answer takes.
		least, most time.Duration
	}{
		{"a chain", scene{owners: map[int64]int64{1: 2, 2: 3}}, []int64{1, 2, 3}, "[]", 0, 0},
		{"a pair", scene{owners: pair()}, []int64{2, 1}, "[[1 2]]", quiet, 2 * quiet},
		{"a ring, from a thread that waits for it", scene{owners: map[int64]int64{1: 4, 4: 3, 3: 2, 2: 4}}, []int64{1}, "[[2 4 3]]", quiet, 2 * quiet},
		{"two, confirmed together", scene{owners: map[int64]int64{1: 2, 2: 1, 3: 4, 4: 3}}, []int64{4, 1}, "[[1 2] [3 4]]", quiet, 2*quiet - step},
		{"a time limit", scene{owners: pair(), timed: 2}, []int64{1, 2}, "[]", 0, 0},
		{"its own monitor", scene{owners: map[int64]int64{1: 1}, kind: record.WaitMonitor}, []int64{1}, "[]", 0, 0},
		{"its own lock", scene{owners: map[int64]int64{1: 1}, kind: record.WaitLock}, []int64{1}, "[[1]]", quiet, 2 * quiet},
		{"gone at the second read", scene{owners: pair(), meddle: func(s *scene) error {
			delete(s.owners, 2)
			return nil
		}}, []int64{1, 2}, "[]", 0, 0},
		{"the same at each read, but running between", scene{owners: pair(), runs: every(30 * time.Millisecond)}, []int64{1, 2}, "[]", 0, maxSteps * step},
		{"waiting for a CPU", scene{owners: pair(), runs: func(int, time.Duration) proc.Rest { return proc.Rest{} }}, []int64{1, 2}, "[]", 0, maxSteps * step},
		{"waking by turns to look at their monitors", scene{owners: pair(), runs: every(80 * time.Millisecond)}, []int64{1, 2}, "[[1 2]]", quiet, 4 * quiet},
		{"behind a collection", scene{owners: pair(), meddle: func(s *scene) error {
			if s.now < 200*time.Millisecond {
				return errors.New("moved")
			}
			return nil
		}}, []int64{1, 2}, "[[1 2]]", 200 * time.Millisecond, 300 * time.Millisecond},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := &c.scene
			var threads []Thread
			for _, id := range c.given {
				threads = append(threads, s.thread(id))
			}
			var got [][]int64
			for _, cycle := range confirm(s, cycles(s, threads)) {
				var ids []int64
				for _, thread := range cycle {
					ids = append(ids, thread.ID)
				}
				got = append(got, ids)
			}
			if fmt.Sprint(got) != c.want || s.now < c.least || s.now > c.most {
				t.Errorf("got %v after %v, want %s after %v to %v", got, s.now, c.want, c.least, c.most)
			}
		})
	}
}

func TestIdle(t *testing.T) {
	const park, getTask = "jdk.internal.misc.Unsafe.park", "java.util.concurrent.ThreadPoolExecutor.getTask"
	for _, c := range []struct {
		methods []string
		want    bool
	}{
		{[]string{park, "java.util.concurrent.LinkedBlockingQueue.take", getTask}, true},
		{[]string{park, "org.apache.tomcat.util.threads.TaskQueue.take", "org.apache.tomcat.util.threads.ThreadPoolExecutor.getTask"}, true},
		{[]string{park, "java.util.concurrent.LinkedBlockingQueue.take", "shop.Job.run", "java.util.concurrent.ThreadPoolExecutor.runWorker"}, false},
		{[]string{park, "shop.OwnQueue.take", getTask}, false},
		{nil, false},
	} {
		thread := record.DumpedThread{State: record.StateWaiting}
		for _, method := range c.methods {
			thread.Frames = append(thread.Frames, &record.Frame{Method: method, Kind: record.FrameC1})
		}
		ApplyStack(&thread)
		if thread.Idle != c.want {
			t.Errorf("idle is %v for %v", thread.Idle, c.methods)
		}
	}
}

func TestAKnownDeadlockIsConfirmedOnceAndCanBreak(t *testing.T) {
	s := &scene{owners: map[int64]int64{1: 2, 2: 1, 3: 1}, kind: record.WaitLock}
	known := update(s, nil, []Thread{s.thread(3)}, 4)
	confirmedAt := s.now
	known = update(s, known, []Thread{s.thread(2), s.thread(3)}, 4)
	if len(known) != 1 || s.now != confirmedAt {
		t.Errorf("%d deadlocks after %v more, want the one at once", len(known), s.now-confirmedAt)
	}
	delete(s.owners, 2)
	known = update(s, known, nil, 4)
	if len(known) != 0 {
		t.Error("a deadlock outlasted the wait of one of its threads")
	}
}
