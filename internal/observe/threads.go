package observe

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/javatext"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

const (
	commBytes = 15
	// A new thread has its parent's name. It is given this much time, or CPU time, to take its own.
	namingTime, namingCPU = 2 * time.Second, 2 * time.Millisecond
)

// figures are a thread's totals, or what it gained.
type figures struct {
	cpu, system, wait time.Duration
	allocated         int64
}

type thread struct {
	runtimes.Thread
	key     uint64
	counted figures // its totals as already put in a pool
	period  figures
	cut     bool // Comm may be the start of a longer name

	pool, pooledAs string // and the name that pool was derived from
	member         bool   // it is counted in members
	// fresh: it started while we watched, and that has not been reported.
	// changed: it is on the list of that name, and likewise ran.
	// listed: a sample has shown it.
	fresh, changed, ran, listed bool
	inspectedIn                 uint32
}

// threadLedger turns the kernel's totals for each thread into figures for an interval.
type threadLedger struct {
	f                 *follower
	byKey             map[uint64]*thread
	byTID, byLocalTID map[uint32]*thread
	changed           []*thread // since the last settle
	batch             uint32
	allocationKnown   bool
	allocated         int64 // by all threads since the attach

	members   map[string]int // live threads by pool, idle ones included
	pauseWork pauseWork

	ran, exited []*thread
	pools       aggregate.Pools
	cpu         record.CPU
	started     int
}

func (l *threadLedger) start(f *follower, baseline []kernel.BPFBaseline) {
	l.f, l.batch, l.members = f, 1, map[string]int{}
	l.byKey, l.byTID, l.byLocalTID = make(map[uint64]*thread, len(baseline)), make(map[uint32]*thread, len(baseline)), make(map[uint32]*thread, len(baseline))
	for i := range baseline {
		l.get(baseline[i].Key, &baseline[i].Thread).fresh = false
	}
	l.inspectAll()
	for _, t := range l.byKey {
		t.counted = t.totals()
		l.classify(t)
	}
}

// get returns a thread, with its kernel entry brought up to date.
func (l *threadLedger) get(key uint64, entry *kernel.BPFThread) *thread {
	t := l.byKey[key]
	if t == nil {
		t = &thread{key: key, fresh: true}
		l.byKey[key], l.byTID[entry.Tid], l.byLocalTID[entry.LocalTid] = t, t, t
	} else if entry.Cpu < t.Kernel.Cpu || t.Kernel.ExitTime != 0 {
		return t
	}
	if entry.Comm != t.Kernel.Comm {
		comm, _, _ := bytes.Cut(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, entry.Comm[0]), entry.Comm[1]), []byte{0})
		t.Comm, t.cut = javatext.Modified(comm), len(comm) >= commBytes
	}
	t.Kernel = *entry
	return t
}

// update takes the totals of the threads that ran. They are counted by settle,
// after the events that say under which names.
func (l *threadLedger) update(entries map[uint64]kernel.BPFThread) {
	l.batch++
	for key, entry := range entries {
		l.touch(l.get(key, &entry))
	}
}

func (l *threadLedger) touch(t *thread) {
	if !t.changed {
		t.changed, l.changed = true, append(l.changed, t)
	}
}

// named takes a thread's naming of itself. Its time until then goes to its old pool.
func (l *threadLedger) named(e *kernel.BPFNameEvent) {
	t, name := l.get(e.Key, &e.Thread), runtimes.Text(&e.Name, nil)
	if t.Name != "" && name != t.Name {
		at := t.totals()
		if cpu := time.Duration(e.Thread.Cpu); cpu < at.cpu {
			at.cpu, at.system, at.wait = cpu, systemShare(&e.Thread), time.Duration(e.Thread.Wait)
		}
		l.count(t, at)
	}
	t.Name = cmp.Or(name, t.Name)
}

func (l *threadLedger) inspect(threads []*thread) {
	list := make([]*runtimes.Thread, len(threads))
	for i, t := range threads {
		list[i], t.inspectedIn = &t.Thread, l.batch
	}
	l.f.runtime.Inspect(list)
	l.allocationKnown = l.allocationKnown || slices.ContainsFunc(threads, func(t *thread) bool { return t.AllocationKnown })
}

func (l *threadLedger) inspectAll() { l.inspect(slices.Collect(maps.Values(l.byKey))) }

// ref names a thread for an event. Another thread may have renamed it, so it is read first.
func (l *threadLedger) ref(t *thread) *record.ThreadRef {
	if t == nil {
		return nil
	}
	if t.inspectedIn != l.batch && t.Kernel.ExitTime == 0 {
		l.inspect([]*thread{t})
	}
	return new(t.ref())
}

func (t *thread) ref() record.ThreadRef {
	cut := t.Name == "" && t.cut || len(t.Name) > runtimes.MaxThreadName-utf8.UTFMax
	return record.ThreadRef{TID: int(t.Kernel.Tid), Name: cmp.Or(t.Name, t.Comm), NameCut: cut}
}

// settle counts the threads that changed. It returns true if some are left for later.
func (l *threadLedger) settle(last bool) (waiting bool) {
	if len(l.changed) == 0 {
		return false
	}
	l.inspect(l.changed)
	now, changed := kernel.Now(), l.changed
	l.changed = nil
	for _, t := range changed {
		t.changed = false
		young := now-time.Duration(t.Kernel.StartTime) < namingTime && time.Duration(t.Kernel.Cpu) < namingCPU
		if t.fresh && t.Name == "" && t.Kernel.ExitTime == 0 && young && !last {
			l.touch(t)
			continue
		}
		// A name that could be read only now corrects the one that a sample gave.
		if t.listed && t.ref().Name != t.pooledAs {
			l.markRan(t)
		}
		if l.report(t); t.NameMoving && t.Kernel.ExitTime == 0 {
			l.touch(t)
		}
	}
	return len(l.changed) > 0
}

func (l *threadLedger) report(t *thread) {
	if t.fresh {
		t.fresh = false
		if l.started++; l.f.o.cfg.Events.Thread {
			l.f.Emit(&record.ThreadEvent{Meta: l.f.Meta(record.TypeThreadStart, t.Kernel.StartTime), ThreadRef: t.ref()})
		}
	}
	l.count(t, t.totals())
	if t.Kernel.ExitTime == 0 {
		return
	}
	l.emitExit(t, t.Kernel.ExitTime)
	l.poolOf(t).Exited++
	l.leave(t)
	delete(l.byKey, t.key)
	if l.byTID[t.Kernel.Tid] == t {
		delete(l.byTID, t.Kernel.Tid)
	}
	if l.byLocalTID[t.Kernel.LocalTid] == t {
		delete(l.byLocalTID, t.Kernel.LocalTid)
	}
	if l.exited = append(l.exited, t); len(l.exited) > 4*record.MaxExitedThreads {
		l.trimExited()
	}
}

// exitAll reports the end of the threads that lasted as long as their JVM. They do
// not count as exited, which would make every JVM's end look like thread churn.
func (l *threadLedger) exitAll(at time.Duration) {
	for _, t := range l.byKey {
		l.emitExit(t, uint64(at))
	}
}

func (l *threadLedger) emitExit(t *thread, at uint64) {
	if l.f.o.cfg.Events.Thread {
		l.f.Emit(&record.ThreadEvent{Meta: l.f.Meta(record.TypeThreadExit, at), ThreadRef: t.ref(), CPU: new(time.Duration(t.Kernel.Cpu))})
	}
}

// systemShare scales the kernel's sampled ticks to the exact CPU time, as /proc does.
func systemShare(k *kernel.BPFThread) time.Duration {
	if k.SystemTicks == 0 {
		return 0
	}
	return time.Duration(float64(k.Cpu) * (float64(k.SystemTicks) / float64(k.SystemTicks+k.UserTicks)))
}

func (t *thread) totals() figures {
	return figures{time.Duration(t.Kernel.Cpu), systemShare(&t.Kernel), time.Duration(t.Kernel.Wait), t.Allocated}
}

// count puts what a thread gained, up to the given totals, in its present pool.
func (l *threadLedger) count(t *thread, totals figures) {
	cpu := max(0, totals.cpu-t.counted.cpu)
	gained := figures{cpu, min(cpu, max(0, totals.system-t.counted.system)), max(0, totals.wait-t.counted.wait), max(0, totals.allocated-t.counted.allocated)}
	if gained == (figures{}) {
		return
	}
	t.counted.add(gained)
	t.period.add(gained)
	l.markRan(t)
	pool, own := l.poolOf(t), gained.cpu
	if t.RunsPauses {
		if gc := l.pauseWork.takeGC(gained.cpu, t.Collecting); gc > 0 {
			l.pools.Get(t.pool, record.RoleGC).CPU += gc
			l.cpu.Roles.GC, own = l.cpu.Roles.GC+gc, own-gc
		}
	}
	pool.CPU += own
	pool.Wait += gained.wait
	if t.AllocationKnown {
		aggregate.Sum(&pool.AllocatedBytes, &gained.allocated)
	}
	l.allocated += gained.allocated
	l.cpu.Total += gained.cpu
	l.cpu.System += gained.system
	l.cpu.User += gained.cpu - gained.system
	l.cpu.Wait += gained.wait
	l.cpu.Roles.Add(pool.Role, own)
}

func (l *threadLedger) markRan(t *thread) {
	if !t.ran && t.Kernel.ExitTime == 0 {
		t.ran, l.ran = true, append(l.ran, t)
	}
}

func (f *figures) add(g figures) {
	*f = figures{f.cpu + g.cpu, f.system + g.system, f.wait + g.wait, f.allocated + g.allocated}
}

func (l *threadLedger) poolOf(t *thread) *record.ThreadPool {
	l.classify(t)
	return l.pools.Get(t.pool, cmp.Or(t.Role, record.RoleApplication))
}

// classify follows a thread's name to its pool.
func (l *threadLedger) classify(t *thread) {
	if name := t.ref().Name; name != t.pooledAs || t.pool == "" {
		l.leave(t)
		t.pool, t.pooledAs = poolName(name), name
		if t.member = t.Kernel.ExitTime == 0; t.member {
			l.members[t.pool]++
		}
	}
}

func (l *threadLedger) leave(t *thread) {
	if t.member {
		if l.members[t.pool]--; l.members[t.pool] == 0 {
			delete(l.members, t.pool)
		}
	}
	t.member = false
}

// trimExited keeps the busiest, and those that a sample has shown alive: a
// reader would otherwise never learn that they have gone.
func (l *threadLedger) trimExited() {
	slices.SortFunc(l.exited, func(a, b *thread) int { return cmp.Compare(b.period.cpu, a.period.cpu) })
	room := record.MaxExitedThreads
	for _, t := range l.exited {
		if t.listed {
			room--
		}
	}
	l.exited = slices.DeleteFunc(l.exited, func(t *thread) bool {
		if !t.listed {
			room--
		}
		return !t.listed && room < 0
	})
}

// take ends the interval.
func (l *threadLedger) take(p *record.Period) {
	l.trimExited()
	live := slices.DeleteFunc(l.ran, func(t *thread) bool { return t.Kernel.ExitTime != 0 })
	p.Threads = make([]record.Thread, 0, len(live)+len(l.exited))
	for _, t := range slices.Concat(live, l.exited) {
		pool := l.poolOf(t)
		row := record.Thread{
			ThreadRef: t.ref(), Role: pool.Role, Pool: pool.Name, Carrier: t.Carrier, Exited: t.Kernel.ExitTime != 0,
			CPU: t.period.cpu, User: t.period.cpu - t.period.system, System: t.period.system, Wait: t.period.wait,
		}
		if t.AllocationKnown {
			row.AllocatedBytes = new(t.period.allocated)
		}
		if !row.Exited {
			pool.Threads++
		}
		p.Threads = append(p.Threads, row)
		t.period, t.ran, t.listed = figures{}, false, true
	}
	aggregate.SortThreads(p.Threads)
	p.CPU, p.ThreadsStarted, p.ThreadPools = l.cpu, l.started, l.pools.List()
	for i := range p.ThreadPools {
		pool := &p.ThreadPools[i]
		pool.Threads, pool.Live = pool.Threads+pool.Exited, l.members[pool.Name]
	}
	l.ran, l.exited, l.pools, l.cpu, l.started = nil, nil, aggregate.Pools{}, record.CPU{}, 0
}
