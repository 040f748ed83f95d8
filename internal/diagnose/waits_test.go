package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/record"
)

// waiting gives the findings of ten samples of a second, on two cores that neighbours share.
// Each has 32 workers, and what look makes of it.
func waiting(look func(second int, s *record.Sample)) string {
	var summariser aggregate.Summariser
	for second := range 10 {
		s := &record.Sample{Period: record.Period{
			Duration: sec, Waits: &record.Waits{Observed: sec, Looks: 1},
			CPU:         record.CPU{Total: sec / 2, Wait: sec / 3, LimitCores: new(2.0), ProcessLoad: new(0.25), HostLoad: new(0.25), SystemLoad: new(1.0)},
			ThreadPools: []record.ThreadPool{{Name: "exec-*", Role: record.RoleApplication, States: &record.States{Running: sec, Blocked: 31 * sec}}},
		}}
		look(second, s)
		summariser.Add(s)
	}
	var text strings.Builder
	for _, f := range Findings(&summariser.Summary().Period) {
		fmt.Fprintf(&text, "%s %s: %s\n", f.Severity, f.Kind, f.Text)
	}
	return text.String()
}

var (
	dao     = &record.Frame{Method: "OrderDao.load", File: "OrderDao.java", Line: 88}
	fromDB  = record.Wait{Kind: record.WaitSocket, Operation: "read", Peer: "10.0.0.7:5432"}
	forTill = record.Wait{Kind: record.WaitMonitor, Object: record.Object{Class: "Till"}}
)

func till(waiters int, holder record.LockHolder) []record.ContendedLock {
	holder.Blocked = time.Duration(waiters) * sec
	return []record.ContendedLock{{
		Kind: record.WaitMonitor, Object: forTill.Object, Blocked: holder.Blocked, Contended: sec, Looks: 1, MaxWaiters: waiters, Pool: "exec-*", Holders: []record.LockHolder{holder},
	}}
}

func exhausted(second, stuck int, wait record.Wait) []record.ExhaustedPool {
	age := time.Duration(second+1) * sec
	return []record.ExhaustedPool{{
		Name: "exec-*", ThreadPool: "exec-*", Total: sec, Longest: age, Ongoing: age, Threads: 32, Waiting: 32, Stuck: stuck,
		Waits: []record.WaitGroup{{Threads: 30, WaitsFor: wait, Frame: dao}},
	}}
}

func TestFindingsOnWaiting(t *testing.T) {
	hog := record.LockHolder{Thread: record.ThreadRef{TID: 9, Name: "auditor"}, Pool: "auditor", Frame: &record.Frame{Method: "Audit.run"}}
	cycle := func(behind int) []record.Deadlock {
		return []record.Deadlock{{Size: 2, Behind: behind, Ongoing: true, Threads: []record.WaitingThread{
			{ThreadRef: record.ThreadRef{TID: 1, Name: "a"}, WaitsFor: forTill, Frame: dao}, {ThreadRef: record.ThreadRef{TID: 2, Name: "b"}, WaitsFor: forTill},
		}}}
	}
	pinned := func(s *record.Sample, carriers time.Duration) {
		s.Waits.Carriers = carriers * sec
		s.Waits.Pinned = []record.Pinning{{Frame: dao, Monitor: &forTill.Object, WaitsFor: fromDB, Total: 2 * sec, Looks: 1}}
	}
	pileUp := func(seconds, waiters int) func(int, *record.Sample) {
		return func(second int, s *record.Sample) {
			if second < seconds {
				s.Waits.Locks = till(waiters, hog)
				s.Waits.Locks[0].SlowWaiters = waiters
			}
		}
	}
	const neighbours = "warning cpu_starved"
	for name, c := range map[string]struct {
		look func(second int, s *record.Sample)
		// want starts the only finding.
		want string
	}{
		"nothing waits": {func(int, *record.Sample) {}, neighbours},
		"a hog": {func(_ int, s *record.Sample) { s.Waits.Locks = till(31, hog) },
			"warning lock_contention: Up to 31 threads of exec-* lost 310 s in all waiting for the monitor of a Till. auditor held it in Audit.run, while running."},
		"owners in turn": {func(second int, s *record.Sample) {
			s.Waits.Locks = till(31, record.LockHolder{Thread: record.ThreadRef{TID: second}, Pool: "exec-*", Frame: dao, WaitsFor: &fromDB})
		}, "warning lock_contention: Up to 31 threads of exec-* lost 310 s in all waiting for the monitor of a Till. " +
			"Threads of exec-* held it in turn in OrderDao.load (OrderDao.java:88), while reading from 10.0.0.7:5432. Do not wait"},
		"waiters of several pools": {func(_ int, s *record.Sample) {
			s.Waits.Locks = till(31, hog)
			s.Waits.Locks[0].SeveralPools = true
		}, "warning lock_contention: Up to 31 threads, of exec-* and others, lost 310 s"},
		"readers": {func(_ int, s *record.Sample) {
			s.Waits.Locks = till(31, hog)
			l := &s.Waits.Locks[0]
			l.Kind, l.Class, l.Holders = record.WaitLock, "java.util.concurrent.locks.ReentrantReadWriteLock$FairSync", nil
		}, "warning lock_contention: Up to 31 threads of exec-* lost 310 s in all waiting for a java.util.concurrent.locks.ReentrantReadWriteLock$FairSync. " +
			"No writer was seen to hold it, and it does not record its readers. Look for a thread that keeps the read lock;"},
		"a convoy now and then": {func(second int, s *record.Sample) {
			if second%3 == 0 {
				s.Waits.Locks = till(31, hog)
			}
		}, neighbours},
		"a pile-up of two seconds":           {pileUp(2, 8), "warning lock_contention: Up to 8 threads of exec-* lost 16.0 s in all"},
		"a pile-up that one look saw":        {pileUp(1, 8), neighbours},
		"two threads that wait a while":      {pileUp(2, 2), neighbours},
		"a few of many busy threads blocked": {func(_ int, s *record.Sample) { s.Waits.Locks = till(2, hog) }, neighbours},
		"a pool stuck behind a lock": {func(second int, s *record.Sample) {
			s.Waits.Locks, s.Waits.Exhausted = till(32, hog), exhausted(second, 32, forTill)
		}, "critical lock_contention"},
		"a pool stuck behind a deadlock": {func(second int, s *record.Sample) {
			s.Waits.Deadlocks, s.Waits.Exhausted = cycle(30), exhausted(second, 32, forTill)
		}, "critical deadlock: Deadlock of 2 threads, with 30 more behind them: a is waiting for the monitor of a Till, in OrderDao.load (OrderDao.java:88); b is"},
		"a deadlock that was broken": {func(second int, s *record.Sample) {
			if second < 5 {
				s.Waits.Deadlocks = cycle(0)
			}
		}, "warning deadlock: A deadlock of 2 threads has since been broken: a was waiting"},
		"a silent peer": {func(second int, s *record.Sample) { s.Waits.Exhausted = exhausted(second, 32, fromDB) },
			"critical pool_exhausted: All 32 threads of exec-* have been waiting for 10.0 s: 30 reading from 10.0.0.7:5432 in OrderDao.load (OrderDao.java:88)."},
		"a peer that came back": {func(second int, s *record.Sample) {
			if second < 4 {
				s.Waits.Exhausted = exhausted(second, 32, fromDB)
			}
		}, "warning pool_exhausted: All 32 threads of exec-* were waiting for 4.00 s"},
		"a burst": {func(second int, s *record.Sample) {
			if second < 2 {
				s.Waits.Exhausted = exhausted(second, 0, fromDB)
			}
		}, neighbours},
		"a queue for want of CPU": {func(second int, s *record.Sample) {
			s.CPU.Total, s.CPU.ProcessLoad, s.Waits.Exhausted = 2*sec, new(1.0), exhausted(second, 0, fromDB)
		}, ""},
		"a queue in a stopped process": {func(second int, s *record.Sample) {
			s.CPU, s.Stopped = record.CPU{}, &record.Stop{By: record.StoppedBySignal, Total: sec, Ongoing: true}
			s.Waits.Locks, s.Waits.Exhausted = till(31, hog), exhausted(second, 32, fromDB)
		}, "critical stopped"},
		"pinning": {func(_ int, s *record.Sample) { pinned(s, 2) }, "warning pinned_threads: Virtual threads pinned their carriers for 100% of the carriers' time, " +
			"most of all while reading from 10.0.0.7:5432 in OrderDao.load (OrderDao.java:88), which holds the monitor of a Till;"},
		"pinning with carriers to spare": {func(_ int, s *record.Sample) { pinned(s, 16) }, neighbours},
	} {
		got := waiting(c.look)
		if !strings.HasPrefix(got, c.want) || strings.Count(got, "\n") != min(1, len(c.want)) {
			t.Errorf("%s: got\n%swant %s", name, got, c.want)
		}
	}
}

func TestWhatHoldsAJVMComesBeforeItsQueues(t *testing.T) {
	paused := func(d time.Duration) func(*jvm) {
		return collects("Allocation Failure", func(g *record.PauseGroup) { g.Total = d })
	}
	for name, c := range map[string]struct {
		plant func(*jvm)
		want  []record.FindingKind
	}{
		"paused a little":   {paused(1200 * ms), []record.FindingKind{record.LockContention, record.GCOverhead}},
		"paused a lot":      {paused(4 * sec), []record.FindingKind{record.GCOverhead, record.LockContention}},
		"paused most of it": {paused(7 * sec), []record.FindingKind{record.GCOverhead}},
		"throttled":         {func(j *jvm) { j.CPU.Throttled = new(4 * sec) }, []record.FindingKind{record.Throttled, record.LockContention}},
	} {
		j := idle()
		lock := till(300, record.LockHolder{})[0]
		lock.Contended, lock.Looks = j.Duration, 10
		j.Waits = &record.Waits{Observed: j.Duration, Looks: 10, Locks: []record.ContendedLock{lock}}
		j.ThreadPools = []record.ThreadPool{{Name: lock.Pool, States: &record.States{Running: 10 * sec, Blocked: lock.Blocked}}}
		c.plant(j)
		got := j.findings(0)
		if !slices.EqualFunc(got, c.want, func(f record.Finding, kind record.FindingKind) bool { return f.Kind == kind }) {
			t.Errorf("%s: got %+v, want %v", name, got, c.want)
		}
	}
}
