package account

import (
	"maps"
	"regexp"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

const (
	// A thread that has made no progress for slowAfter is slow, and for stuckAfter is stuck.
	slowAfter, stuckAfter = 900 * time.Millisecond, 2900 * time.Millisecond
	// progressCPU is more than a thread uses to wake and find that it must go on waiting.
	progressCPU = time.Millisecond
	// maxReadFailures is how many looks in a row may fail to read a thread that does not run.
	maxReadFailures = 20
)

// looked is what is kept of a thread between looks.
type looked struct {
	cohort *cohort // nil until it has been read
	// ranSince says that it has run since it was read. The rest is as of then.
	ranSince      bool
	cpu           time.Duration
	allocated     int64
	progressed    time.Duration // when it was last seen to have done something
	failures      uint8
	name, ownPool string
}

// cohort is the threads of one pool that are in one state. A look works on cohorts, so that
// threads which do not run cost it nothing.
type cohort struct {
	cohortKey
	members map[*thread]struct{}
	// moving counts the members that are not slow, and unstuck those that are not stuck.
	moving, unstuck int
}

type cohortKey struct {
	runtimes.State
	role record.Role
	// ownPool tells apart the executors that share a thread pool's name.
	threadPool, ownPool string
	carrier             bool
}

// anyMember returns one at random.
func (c *cohort) anyMember() *runtimes.Thread {
	for t := range c.members {
		return &t.Thread
	}
	return nil
}

// looks follows the states of a JVM's threads.
type looks struct {
	runtime runtimes.Looking // nil if states cannot be read
	cohorts map[cohortKey]*cohort
	// unread has the threads to read at the next look, and recent those that are not stuck.
	unread, recent map[*thread]struct{}

	seen   bool
	latest picture
	// counted is how far the time has been put in the sums, which cover the current interval.
	counted time.Duration
	waits   aggregate.Waits
}

func newLooks(runtime runtimes.Looking, start time.Duration) looks {
	return looks{runtime: runtime, cohorts: map[cohortKey]*cohort{}, unread: map[*thread]struct{}{}, recent: map[*thread]struct{}{}, counted: start}
}

// ran takes a thread that has been inspected after it ran or exited.
func (l *looks) ran(t *thread) {
	if l.runtime == nil {
		return
	}
	if t.Exit == 0 && l.runtime.Reads(&t.Thread) {
		t.looked.ranSince, t.looked.failures, l.unread[t] = true, 0, struct{}{}
		return
	}
	l.leave(t)
	delete(l.unread, t)
	delete(l.recent, t)
}

func (l *looks) leave(t *thread) {
	c := t.looked.cohort
	if c == nil {
		return
	}
	t.looked.cohort = nil
	delete(c.members, t)
	if len(c.members) == 0 {
		delete(l.cohorts, c.cohortKey)
	}
}

// Look reads the threads that have run since the last look. What it finds stands for the time since then.
func (a *Account) Look(now time.Duration) {
	l := &a.Threads.looks
	if l.runtime == nil {
		return
	}
	round := round{runtime: l.runtime}
	for t := range l.unread {
		look := round.look()
		if look == nil {
			return
		}
		a.Threads.regroup(t)
		l.read(look, t, now)
	}
	if len(l.cohorts) == 0 {
		return
	}
	l.countProgress(now)
	l.seen, l.latest = true, l.latest.next(l.cohorts, &round, now, now-l.counted)
	a.Threads.countStates(now, 1)
}

// NeedsLook reports whether a look is worth taking even if no thread has run.
func (a *Account) NeedsLook() bool {
	l := &a.Threads.looks
	return len(l.unread)+len(l.latest.Locks)+len(l.latest.Pinned) > 0
}

// round starts the runtime's look only if something has to be read.
type round struct {
	runtime runtimes.Looking
	started bool
	current runtimes.Look
}

// look returns nil if threads cannot be read.
func (r *round) look() runtimes.Look {
	if !r.started {
		r.started = true
		r.current, _ = r.runtime.Look() // The JVM's description gives the reason.
	}
	return r.current
}

func (l *looks) read(look runtimes.Look, t *thread, now time.Duration) {
	was := &t.looked
	state, err := look.Read(&t.Thread, !was.ranSince)
	if err != nil {
		was.failures++
		if was.failures >= maxReadFailures {
			delete(l.unread, t)
		}
		return
	}
	if !state.Unsure {
		delete(l.unread, t)
	}
	state.Unsure = false
	if name := t.ref().Name; name != was.name {
		was.name, was.ownPool = name, ownPoolName(name)
	}
	if was.cohort == nil {
		was.progressed, l.recent[t] = max(was.progressed, t.Start), struct{}{}
	}
	if state.Activity == record.Running || t.Allocated != was.allocated || t.CPU-was.cpu > progressCPU {
		was.progressed, l.recent[t] = now, struct{}{}
	}
	was.ranSince, was.cpu, was.allocated = false, t.CPU, t.Allocated
	key := cohortKey{state, t.Role, t.threadPool, was.ownPool, t.Carrier}
	if was.cohort != nil && was.cohort.cohortKey == key {
		return
	}
	l.leave(t)
	if l.cohorts[key] == nil {
		l.cohorts[key] = &cohort{cohortKey: key, members: map[*thread]struct{}{}}
	}
	was.cohort = l.cohorts[key]
	was.cohort.members[t] = struct{}{}
}

// numberedExecutor matches the default names of the JDK's and Netty's workers. Its group is the executor's part.
var numberedExecutor = regexp.MustCompile(`^(pool-\d+-thread-|ForkJoinPool-\d+-worker-|[A-Za-z]+Group-\d+-)\d+$`)

// ownPoolName is ThreadPoolName, except that default names keep their executor's number.
func ownPoolName(name string) string {
	if match := numberedExecutor.FindStringSubmatch(name); match != nil {
		return match[1] + "*"
	}
	return ThreadPoolName(name)
}

func (l *looks) countProgress(now time.Duration) {
	for _, c := range l.cohorts {
		c.moving, c.unstuck = 0, 0
	}
	maps.DeleteFunc(l.recent, func(t *thread, _ struct{}) bool { return now-t.looked.progressed >= stuckAfter })
	for t := range l.recent {
		t.looked.cohort.unstuck++
		if now-t.looked.progressed < slowAfter {
			t.looked.cohort.moving++
		}
	}
}

// countStates puts the time until now in the sums, as the latest look found the threads.
func (ts *Threads) countStates(now time.Duration, looks int64) {
	l := &ts.looks
	elapsed := gain(now, l.counted)
	if !l.seen {
		return
	}
	l.counted += elapsed
	for _, c := range l.cohorts {
		if c.role != record.RoleApplication {
			continue
		}
		threadPool := ts.threadPools.Get(c.threadPool, c.role)
		if threadPool.States == nil {
			threadPool.States = &record.States{}
		}
		*threadPool.States.Of(c.Activity) += elapsed * time.Duration(len(c.members))
	}
	l.waits.Add(l.latest.over(elapsed, now, looks))
}

// takeWaits ends the interval. It comes before the thread pools are taken.
func (ts *Threads) takeWaits(now time.Duration) *record.Waits {
	ts.countStates(now, 0)
	waits := ts.looks.waits.Sum()
	ts.looks.waits, ts.looks.counted = aggregate.Waits{}, max(now, ts.looks.counted)
	return waits
}
