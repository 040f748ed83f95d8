package account

import (
	"cmp"
	"slices"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/record"
)

// usage is a thread's totals, or what it gained.
type usage struct {
	cpu, system, wait time.Duration
	allocated         int64
}

func (u *usage) add(g usage) {
	*u = usage{u.cpu + g.cpu, u.system + g.system, u.wait + g.wait, u.allocated + g.allocated}
}

func (t *thread) totals() usage { return usage{t.CPU, t.System, t.Wait, t.Allocated} }

// threadSums turns each thread's totals into the figures of an interval.
type threadSums struct {
	members   map[string]int // live threads by thread pool, idle ones included
	allocated int64          // by all threads since the attach
	pauseWork pauseWork

	// The rest covers the current interval.
	ran                          []*thread
	exitedListed, exitedUnlisted []*thread
	threadPools                  aggregate.Pools
	cpu                          record.CPU
	started                      int
}

// count puts what a thread gained, up to the given totals, in its present thread pool.
func (s *threadSums) count(t *thread, totals usage) {
	was := t.counted
	cpu := gain(totals.cpu, was.cpu)
	gained := usage{cpu, min(cpu, gain(totals.system, was.system)), gain(totals.wait, was.wait), gain(totals.allocated, was.allocated)}
	if gained == (usage{}) {
		return
	}
	t.counted.add(gained)
	t.interval.add(gained)
	s.markRan(t)
	threadPool, own := s.threadPoolOf(t), cpu
	if t.RunsPauses {
		own -= s.pauseWork.takeGC(cpu, t.Collecting)
	}
	if own < cpu {
		s.threadPools.Get(t.threadPool, record.RoleGC).CPU += cpu - own
		s.cpu.Roles.GC += cpu - own
	}
	threadPool.CPU += own
	threadPool.Wait += gained.wait
	if t.AllocationKnown {
		aggregate.Sum(&threadPool.AllocatedBytes, &gained.allocated)
	}
	s.allocated += gained.allocated
	s.cpu.Total += cpu
	s.cpu.System += gained.system
	s.cpu.User += cpu - gained.system
	s.cpu.Wait += gained.wait
	s.cpu.Roles.Add(threadPool.Role, own)
}

func (s *threadSums) markRan(t *thread) {
	if !t.ran && t.Exit == 0 {
		t.ran, s.ran = true, append(s.ran, t)
	}
}

func (s *threadSums) threadPoolOf(t *thread) *record.ThreadPool {
	s.regroup(t)
	return s.threadPools.Get(t.threadPool, cmp.Or(t.Role, record.RoleApplication))
}

// regroup follows a thread's name to its thread pool.
func (s *threadSums) regroup(t *thread) {
	name := t.ref().Name
	if name == t.groupedAs && t.threadPool != "" {
		return
	}
	s.removeMember(t)
	t.threadPool, t.groupedAs, t.member = ThreadPoolName(name), name, t.Exit == 0
	if t.member {
		s.members[t.threadPool]++
	}
}

func (s *threadSums) removeMember(t *thread) {
	if !t.member {
		return
	}
	t.member = false
	s.members[t.threadPool]--
	if s.members[t.threadPool] == 0 {
		delete(s.members, t.threadPool)
	}
}

// countExit always keeps a thread that a sample has shown alive: a reader would
// otherwise never learn that it has gone.
func (s *threadSums) countExit(t *thread) {
	s.threadPoolOf(t).Exited++
	s.removeMember(t)
	if t.listed {
		s.exitedListed = append(s.exitedListed, t)
		return
	}
	s.exitedUnlisted = append(s.exitedUnlisted, t)
	if len(s.exitedUnlisted) > 4*record.MaxExitedThreads {
		s.trimExited()
	}
}

// busiestFirst is a variable so that a test can count its calls.
var busiestFirst = func(a, b *thread) int { return cmp.Compare(b.interval.cpu, a.interval.cpu) }

// trimExited gives the room that the listed threads leave to the busiest of the others.
func (s *threadSums) trimExited() {
	room := max(0, record.MaxExitedThreads-len(s.exitedListed))
	if len(s.exitedUnlisted) > room {
		slices.SortFunc(s.exitedUnlisted, busiestFirst)
		s.exitedUnlisted = slices.Delete(s.exitedUnlisted, room, len(s.exitedUnlisted))
	}
}

// OnlyTimersRan reports whether the interval so far has had the wake-ups of the JVM's own threads on their
// timers, and no more. A JVM that lacks even those may have been frozen.
func (a *Account) OnlyTimersRan(now time.Duration) bool {
	const timerShare = 500 // one part in so many of a core
	s, most := &a.Threads.threadSums, max(progressCPU, (now-a.at)/timerShare)
	return len(s.ran) > 0 && s.started+len(s.exitedListed)+len(s.exitedUnlisted)+len(a.Threads.changed) == 0 && !slices.ContainsFunc(s.ran, func(t *thread) bool {
		return cmp.Or(t.Role, record.RoleApplication) == record.RoleApplication || t.interval.cpu > most || t.interval.allocated > 0
	})
}

// fill ends the interval.
func (s *threadSums) fill(p *record.Period) {
	s.trimExited()
	live := slices.DeleteFunc(s.ran, func(t *thread) bool { return t.Exit != 0 })
	threads := slices.Concat(live, s.exitedListed, s.exitedUnlisted)
	p.Threads = make([]record.Thread, len(threads))
	for i, t := range threads {
		threadPool, used := s.threadPoolOf(t), t.interval
		p.Threads[i] = record.Thread{
			ThreadRef: t.ref(), Role: threadPool.Role, Pool: threadPool.Name, Carrier: t.Carrier, Exited: t.Exit != 0,
			CPU: used.cpu, User: used.cpu - used.system, System: used.system, Wait: used.wait,
		}
		if t.AllocationKnown {
			p.Threads[i].AllocatedBytes = new(used.allocated)
		}
		if t.Exit == 0 {
			threadPool.Threads++
		}
		t.interval, t.ran, t.listed = usage{}, false, true
	}
	aggregate.SortThreads(p.Threads)
	p.CPU, p.ThreadsStarted, p.ThreadPools = s.cpu, s.started, s.threadPools.List()
	for i := range p.ThreadPools {
		threadPool := &p.ThreadPools[i]
		threadPool.Threads += threadPool.Exited
		threadPool.Live = s.members[threadPool.Name]
	}
	*s = threadSums{members: s.members, allocated: s.allocated, pauseWork: s.pauseWork}
}
