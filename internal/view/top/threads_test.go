package top

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/view/viewtest"
)

func (s *screen) write(r record.Record) {
	s.t.Helper()
	if err := s.board.Write(r); err != nil {
		s.t.Fatal(err)
	}
}

// jam is a dump in which order-1 waits for a lock of restocker, which reads a socket. Neither has run.
func jam(pid int, name string) *record.ThreadDump {
	till := record.Object{Class: "Till", Address: 8}
	thread := func(tid int, name string, wait *record.Wait, frames ...*record.Frame) record.DumpedThread {
		return record.DumpedThread{ThreadRef: record.ThreadRef{TID: tid, Name: name}, Role: record.RoleApplication, Pool: "pool-of-" + name, WaitsFor: wait, Frames: frames}
	}
	owner := thread(20, "restocker", &record.Wait{Kind: record.WaitSocket, Operation: "read", Peer: "10.0.0.7:5432"},
		&record.Frame{Method: strings.Repeat("com.example.", 8) + "Stock.count", File: "Stock.java", Line: 31}, &record.Frame{Method: name})
	owner.Locked = []record.Locked{{Object: till}}
	waiter := thread(21, "order-1", &record.Wait{Kind: record.WaitMonitor, Object: till, Owner: &owner.ThreadRef}, &record.Frame{Method: "Shop.reserve", File: "Shop.java", Line: 38})
	runner := thread(1007, viewtest.WorkerPrefix+"7", nil)
	runner.NoStack = record.NoStackRunning
	return &record.ThreadDump{Meta: record.Meta{Type: record.TypeThreadDump, Time: viewtest.Start, PID: pid}, Threads: []record.DumpedThread{owner, waiter, runner}}
}

func TestThreadsThatWaitAreListedAndOpened(t *testing.T) {
	s := newScreen(t, 80, 24)
	j := viewtest.NewJVM(s.board, 1, "shop")
	j.Workers = 8
	j.Sample()
	s.keys("2")
	s.write(jam(1, "Shop.main"))
	s.shows(`901 GC Thread#0 +- +14%`, `worker-7 +running`, `21 order-1 by restocker +blocked +0%`, `20 restocker 10.0.0.7:5432 +io +0%`)
	s.keys("/", "blocked", "enter", "enter")
	s.shows(`order-1 \(tid 21\) at 09:30:00`, `blocked: waiting for the monitor of a Till, held by restocker`, `at Shop.reserve\(Shop.java:38\)`,
		`The owner, restocker \(tid 20\)`, `io: reading from 10.0.0.7:5432`, `at ….*Stock.count\(Stock.java:31\) │`, `holds the monitor of a Till`)
	s.keys("esc")
	s.shows(`Threads 1 of 12`)
}

func TestRunningThreadShowsItsLatestSample(t *testing.T) {
	s := newScreen(t, 80, 24)
	s.faulty(1, "shop")
	earlier, later := viewtest.Stack(1, "", "Shop.main", "Shop.sort"), viewtest.Stack(1, "", "Shop.main", "Shop.price|c2|42")
	earlier.Thread.TID, later.Thread.TID, later.Time = 1007, 1007, later.Time.Add(time.Second)
	s.write(viewtest.Profile(1, later, earlier))
	s.keys("enter")
	s.write(jam(1, ""))
	s.shows(`worker-7 \(tid 1007\)`, `running`, `latest CPU sample, at 09:30:01`, `at Shop.price\(Shop.java:42\)`, `at Shop.main`)
	s.keys("esc", "down", "enter")
	s.shows(`GC Thread#0`, `No stack`)
}

func TestCarrierShowsItsVirtualThread(t *testing.T) {
	s := newScreen(t, 80, 24)
	s.faulty(1, "shop")
	s.keys("enter")
	dump := jam(1, "")
	dump.Threads[0].TID, dump.Threads[0].Virtual, dump.Threads[0].Carrier = -20, true, 1007
	s.write(dump)
	s.shows(`worker-7 \(tid 1007\)`, `io: reading`, `It carries restocker \(virtual\)`, `Stock.java:31`)
}

func TestPoolShowsItsStateAndOpensItsThreads(t *testing.T) {
	s := newScreen(t, 80, 24)
	s.faulty(1, "shop")
	s.keys("g", "enter")
	s.shows(`Threads 16 of 18`)
	if activity, n := poolActivity(&record.States{Running: 9e8, Blocked: 2e8, Idle: 15e9}, time.Second); activity != record.Running || n != 1 {
		t.Errorf("a pool that was blocked for a moment has %d %s", n, activity)
	}
}

func TestOnlyThreadsOnScreenAreDumpedAndAtABoundedCost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScreen(t, 80, 24)
		shown, other := s.faulty(1, "shop"), viewtest.NewJVM(s.board, 2, "other")
		// dumpsIn lets seconds pass, in which each dump takes cost.
		dumpsIn := func(seconds int, cost time.Duration) []int {
			s.dumps = nil
			for range seconds {
				before := len(s.dumps)
				time.Sleep(time.Second)
				shown.Sample()
				other.Sample()
				if len(s.dumps) > before {
					time.Sleep(cost)
					s.write(jam(1, ""))
				}
			}
			return s.dumps
		}
		s.text()
		if got := dumpsIn(3, 0); got != nil {
			t.Errorf("on the list: %v", got)
		}
		s.keys("enter")
		s.write(jam(1, ""))
		if got := dumpsIn(3, time.Millisecond); !slices.Equal(got, []int{1, 1, 1}) {
			t.Errorf("cheap dumps: %v", got)
		}
		if got := dumpsIn(30, 500*time.Millisecond); len(got) != 3 {
			t.Errorf("dumps of half a second, in 30 s: %v", got)
		}
		s.keys("3")
		if got := dumpsIn(30, 0); got != nil {
			t.Errorf("on the page of pauses: %v", got)
		}
	})
}

func TestHottestMethods(t *testing.T) {
	s := newScreen(t, 80, 24)
	j := viewtest.NewJVM(s.board, 1, "shop")
	j.Sample()
	s.keys("6")
	s.shows(`No CPU sample`)
	s.write(viewtest.Profile(1, viewtest.ShopStacks()...))
	j.Sample()
	s.shows(`Hottest methods over 2s`, `7 samples`, `43% +43% \S+ Shop.price`, `29% +43% \S+ Shop.sort`)
	s.keys("s")
	s.shows(`TOTAL▼.*\n│ +0% +71% \S+ Shop.main`)
}

func TestFindingsAreColouredBySeverity(t *testing.T) {
	for severity, look := range map[record.Severity]style{record.Critical: badge, record.Warning: caution, record.Note: remark} {
		if got := finding(record.Finding{Kind: record.Throttled, Severity: severity, Text: "Held back."}, 80, 1)[0]; !strings.HasPrefix(got, look.on(" THROTTLED ")) {
			t.Errorf("%s: %q", severity, got)
		}
	}
}
