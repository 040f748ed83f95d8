package observe

import (
	"fmt"
	"slices"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/kernel"
	"jvmsight/internal/load"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// minSystemLoadPeriod is a few of the 10 ms steps in which the host's busy time is counted.
const minSystemLoadPeriod = 40 * time.Millisecond

// sampler holds the readings at the end of the last interval.
type sampler struct {
	at       time.Duration
	position uint64 // of the last sample in the output
	totals   runtimes.Totals
	// fromZero says that the JVM was attached before it had any totals.
	fromZero bool
	// final stands in for what cannot be read once the JVM has gone.
	final       runtimes.Totals
	finalMemory *record.ProcessMemory

	cpuBefore *time.Duration // the process's CPU time at the attach
	cpu       time.Duration  // since then
	cores     float64        // used in the last interval
	throttled time.Duration
	lost      int64
	untracked uint64
	limits    proc.Limits
	warned    bool // that they cannot be read

	processLoad, hostLoad, systemLoad load.Tracker
	systemAt                          time.Duration
}

func (s *sampler) start(f *follower) {
	if cpu, err := f.process.CPUTime(); err == nil {
		s.cpuBefore = &cpu
	}
	r := reading{at: kernel.Now()}
	r.host, r.hostErr = proc.ReadHost()
	s.at = r.at
	s.readLimits(f)
	s.loads(&record.CPU{}, r)
}

// offer takes a sample unless the interval is still short, or the sink has yet
// to take the last one. The next sample then covers the longer time.
func (s *sampler) offer(f *follower, r reading) {
	if r.at-s.at >= f.o.cfg.Interval/2 && f.o.out.done(s.position) {
		s.position = f.stream.put(s.take(f, r, false))
	}
}

// keepForLast reads the JVM for its last sample. Unless it is about to exit, only
// the heap's maximum will still be true by then.
func (s *sampler) keepForLast(f *follower, exiting bool) {
	totals := f.runtime.Totals()
	switch {
	case totals.Heap == nil:
	case exiting:
		var r reading
		r.host, r.hostErr = proc.ReadHost()
		s.final, s.finalMemory = totals, s.memory(f, r)
	default:
		s.final.Heap = &record.Heap{MaxBytes: totals.Heap.MaxBytes}
	}
}

func (s *sampler) take(f *follower, r reading, gone bool) *record.Sample {
	sample := &record.Sample{Meta: f.Meta(record.TypeSample, uint64(max(r.at, s.at)))}
	p, totals := &sample.Period, f.runtime.Totals()
	if totals.HeapFromEvents {
		s.final.Heap = totals.Heap
	}
	if gone { // After an exec the memory is another program's.
		totals.Heap, totals.ThreadCount, totals.ClassTimes, p.Memory = s.final.Heap, s.final.ThreadCount, s.final.ClassTimes, s.finalMemory
	}
	s.final.ClassTimes = nil // This sample has counted them.
	p.Duration, p.Lost, p.ThreadCount = max(0, r.at-s.at), s.countLost(f), totals.ThreadCount
	s.at += p.Duration
	f.threads.take(p)
	p.Pauses = f.pauses.take(f, totals, r.at, p.Lost > 0, gone)
	if !gone {
		s.readLimits(f)
		p.Memory = s.memory(f, r)
	}
	s.addCPU(f, p, r)
	s.addCollectors(p, totals)
	s.addClasses(p, totals)

	heap := record.Value(totals.Heap)
	heap.AfterGCBytes = f.collections.afterGC()
	if f.threads.allocationKnown {
		heap.AllocatedBytes = new(int64(0))
		for _, pool := range p.ThreadPools {
			aggregate.Sum(&heap.AllocatedBytes, pool.AllocatedBytes)
		}
	}
	if totals.AllocatedSinceAttach != nil {
		heap.AllocatedBytes = advance(&s.totals.AllocatedSinceAttach, totals.AllocatedSinceAttach)
	}
	if totals.Heap != nil || heap.AllocatedBytes != nil || heap.AfterGCBytes != nil {
		p.Heap = &heap
	}
	return sample
}

// advance replaces a total since the attach, and returns what it gained.
func advance(was **int64, now *int64) *int64 {
	gained := *now - record.Value(*was)
	*was = now
	return &gained
}

func (s *sampler) countLost(f *follower) int64 {
	untracked := f.watch.State.UntrackedThreads
	if untracked > 0 && s.untracked == 0 {
		f.notice(fmt.Sprintf("the JVMs have more than the limit of %d threads; the rest are counted as lost", kernel.MaxThreads))
	}
	was := s.lost
	s.untracked, s.lost = untracked, f.lost+int64(f.watch.Lost()+untracked)
	return s.lost - was
}

func (s *sampler) readLimits(f *follower) {
	if f.cgroup == nil {
		return
	}
	limits, err := f.cgroup.Limits()
	if err == nil {
		s.limits = limits
	} else if s.limits.Cores == 0 && !s.warned && !f.gone() {
		s.warned = true
		f.notice(fmt.Sprintf("its limits and load are unknown (%v): in a container, add --cgroupns=host --volume /sys/fs/cgroup:/sys/fs/cgroup:ro", err))
	}
}

func (s *sampler) memory(f *follower, r reading) *record.ProcessMemory {
	size, err := f.process.Size()
	if err != nil || size.Virtual == 0 {
		return nil
	}
	m := &record.ProcessMemory{VirtualBytes: size.Virtual, ResidentBytes: size.Resident, PrivateBytes: size.Private}
	if s.limits.MemoryBytes > 0 {
		m.LimitBytes = new(s.limits.MemoryBytes)
	}
	if r.hostErr == nil {
		m.HostFreeBytes, m.HostAvailableBytes = new(r.host.FreeBytes), new(r.host.AvailableBytes)
	}
	return m
}

func (s *sampler) addCPU(f *follower, p *record.Period, r reading) {
	s.cpu += p.CPU.Total
	if p.Duration > 0 {
		s.cores = float64(p.CPU.Total) / float64(p.Duration)
	}
	if s.cpuBefore != nil {
		p.SinceStart.CPU = new(*s.cpuBefore + s.cpu)
	}
	if f.o.kernel.SeesThrottling() {
		state := f.watch.State
		total := time.Duration(state.ThrottledTotal)
		if since := time.Duration(state.ThrottledSince); since != 0 {
			total = time.Duration(state.ThrottledBefore) + max(0, r.at-since)
		}
		gained := min(max(0, total-s.throttled), p.Duration)
		p.CPU.Throttled, s.throttled = &gained, s.throttled+gained
	}
	s.loads(&p.CPU, r)
}

// loads sets the ratios. The status is the first that is not "supported".
func (s *sampler) loads(c *record.CPU, r reading) {
	c.LoadStatus = record.LoadSupported
	ratio := func(tracker *load.Tracker, busy time.Duration, cpus float64) *float64 {
		value, status := tracker.Ratio(r.at, busy, cpus)
		if status == record.LoadSupported {
			return &value
		}
		if c.LoadStatus == record.LoadSupported {
			c.LoadStatus = status
		}
		return nil
	}
	if s.limits.Cores > 0 {
		c.LimitCores = new(s.limits.Cores)
	}
	c.ProcessLoad = ratio(&s.processLoad, s.cpu, s.limits.Cores)
	if r.hostErr != nil {
		c.LoadStatus = load.StatusOf(r.hostErr)
		return
	}
	c.HostLoad = ratio(&s.hostLoad, s.cpu, float64(r.host.CPUs))
	if r.at-s.systemAt >= minSystemLoadPeriod {
		c.SystemLoad, s.systemAt = ratio(&s.systemLoad, r.host.Busy, float64(r.host.CPUs)), r.at
	}
}

func (s *sampler) addCollectors(p *record.Period, totals runtimes.Totals) {
	p.SinceStart.Collectors = totals.Collectors
	gained := func(now []record.Collector, before *[]record.Collector) {
		for _, c := range now {
			if i := slices.IndexFunc(*before, func(b record.Collector) bool { return b.Name == c.Name }); i >= 0 {
				c.Count, c.Total = max(0, c.Count-(*before)[i].Count), max(0, c.Total-(*before)[i].Total)
			}
			p.Collectors = append(p.Collectors, c)
		}
		if now != nil {
			*before = now
		}
	}
	gained(totals.Collectors, &s.totals.Collectors)
	gained(totals.CollectorsSinceAttach, &s.totals.CollectorsSinceAttach)
}

func (s *sampler) addClasses(p *record.Period, now runtimes.Totals) {
	was := &s.totals
	p.SinceStart.ClassesLoaded, p.SinceStart.ClassesUnloaded = now.ClassesLoaded, now.ClassesUnloaded
	if now.ClassesSinceAttach != nil {
		p.Classes = &record.Classes{Loaded: *advance(&was.ClassesSinceAttach, now.ClassesSinceAttach)}
	}
	if now.ClassesLoaded == nil {
		return
	}
	if was.ClassesLoaded != nil || s.fromZero {
		p.Classes = &record.Classes{Loaded: *now.ClassesLoaded - record.Value(was.ClassesLoaded)}
		if now.ClassesUnloaded != nil {
			p.Classes.Unloaded = new(*now.ClassesUnloaded - record.Value(was.ClassesUnloaded))
			p.Classes.Current = new(*now.ClassesLoaded - *now.ClassesUnloaded)
		}
		if a, b := now.ClassTimes, record.Value(was.ClassTimes); a != nil && (was.ClassTimes != nil || s.fromZero) {
			p.Classes.Time = &record.ClassTimes{Load: a.Load - b.Load, Define: a.Define - b.Define, Link: a.Link - b.Link, Verify: a.Verify - b.Verify, Init: a.Init - b.Init}
		}
	}
	was.ClassesLoaded, was.ClassesUnloaded = now.ClassesLoaded, now.ClassesUnloaded
	if now.ClassTimes != nil {
		was.ClassTimes = now.ClassTimes
	}
}
