package account

import (
	"cmp"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/kernel"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// Moment is the part of a snapshot that all JVMs share.
type Moment struct {
	At      time.Duration
	Host    proc.Host
	HostErr error
	// Cgroups serves the reads of the JVMs' limits.
	Cgroups *proc.ControlFiles
}

// Snapshot is what is known of a JVM at the end of an interval. Zero is unknown.
type Snapshot struct {
	Moment
	Limits       proc.Limits
	Size         proc.Size
	Totals       runtimes.Totals
	Counters     kernel.Counters
	LongestPause time.Duration // since the last snapshot
	// SeesPauses says that the JVM's description has a source for pauses.
	SeesPauses bool
	// SeesStalls says the same of stalls.
	SeesStalls bool
	StoppedBy  record.StopCause
	Gone       bool
}

// Exiting keeps the process's size for the sample that is taken once it has gone.
func (a *Account) Exiting(s Snapshot) { a.exitMemory = s.memory() }

// Start returns when the current interval began.
func (a *Account) Start() time.Duration { return a.at }

// Sample ends the interval.
func (a *Account) Sample(s Snapshot) *record.Sample {
	p := record.Period{Duration: max(0, s.At-a.at), Memory: s.memory()}
	a.at += p.Duration
	if s.Gone { // After an exec the memory is another program's.
		p.Memory = a.exitMemory
	}
	kernelLost := s.Counters.Lost + s.Counters.UntrackedThreads
	p.Lost = a.lost + kernelLost - a.kernelLost
	p.UntrackedThreads = s.Counters.UntrackedThreads - a.untracked
	a.lost, a.kernelLost, a.untracked = 0, kernelLost, s.Counters.UntrackedThreads

	p.Waits = a.Threads.takeWaits(a.at)
	a.Threads.fill(&p)
	a.totals.fill(&p, &s.Totals)
	p.Pauses = a.pauses.take(&s, p.Lost > 0)
	a.fillCPU(&p, &s)
	a.fillHeap(&p, &s.Totals)
	a.trouble.fill(&p, &s)
	if !a.cfg.Started.IsZero() {
		p.SinceStart.Uptime = new(max(0, a.cfg.Clock.Wall(a.at).Sub(a.cfg.Started)))
	}
	return &record.Sample{Meta: a.Meta(record.TypeSample, a.at), Period: p}
}

func (s *Snapshot) memory() *record.ProcessMemory {
	if s.Size.Virtual == 0 {
		return nil
	}
	m := &record.ProcessMemory{VirtualBytes: s.Size.Virtual, ResidentBytes: s.Size.Resident, PrivateBytes: s.Size.Private}
	if s.Limits.MemoryBytes > 0 {
		m.LimitBytes = new(s.Limits.MemoryBytes)
	}
	if s.Limits.UnreclaimableBytes > 0 {
		m.UnreclaimableBytes = new(s.Limits.UnreclaimableBytes)
	}
	if s.HostErr == nil {
		m.HostFreeBytes, m.HostAvailableBytes = new(s.Host.FreeBytes), new(s.Host.AvailableBytes)
	}
	return m
}

func (a *Account) fillCPU(p *record.Period, s *Snapshot) {
	a.cpu += p.CPU.Total
	if a.cfg.CPUBefore != nil {
		p.SinceStart.CPU = new(*a.cfg.CPUBefore + a.cpu)
	}
	if a.cfg.SeesThrottling {
		p.CPU.Throttled = new(min(gain(s.Counters.Throttled, a.throttled), p.Duration))
		a.throttled += *p.CPU.Throttled
	}
	a.loads.fill(&p.CPU, a.cpu, s)
}

func (a *Account) fillHeap(p *record.Period, now *runtimes.Totals) {
	heap := record.Value(now.Heap)
	a.afterGC.fill(&heap, now.LastGC, now.Ongoing.Begin != 0)
	if now.Allocated != nil {
		heap.AllocatedBytes = new(gain(*now.Allocated, a.allocated))
		a.allocated = *now.Allocated
	} else if a.Threads.allocationKnown {
		heap.AllocatedBytes = new(int64(0))
		for _, threadPool := range p.ThreadPools {
			aggregate.Sum(&heap.AllocatedBytes, threadPool.AllocatedBytes)
		}
	}
	if now.Heap != nil || heap.AllocatedBytes != nil || heap.AfterGCBytes != nil {
		p.Heap = &heap
	}
}

// gain is what a total has grown by.
func gain[T ~int64](now, was T) T { return max(0, now-was) }

// totals holds the latest value that the JVM gave for each of its own totals.
type totals struct {
	collectors map[string]record.Collector
	classes    *record.Classes
}

// fill sets what the totals have gained, and keeps them.
func (t *totals) fill(p *record.Period, now *runtimes.Totals) {
	p.SinceStart, p.ThreadCount = now.SinceStart, now.ThreadCount
	for _, c := range now.Collectors {
		was := t.collectors[c.Name]
		t.collectors[c.Name] = c
		c.Count, c.Total = gain(c.Count, was.Count), gain(c.Total, was.Total)
		p.Collectors = append(p.Collectors, c)
	}
	if now.Classes == nil {
		return
	}
	was, classes := t.classes, *now.Classes
	t.classes = &record.Classes{Loaded: classes.Loaded, Unloaded: classes.Unloaded, Time: cmp.Or(classes.Time, record.Value(was).Time)}
	if was == nil {
		return
	}
	p.Classes = &record.Classes{Loaded: gain(classes.Loaded, was.Loaded), Current: classes.Current}
	if classes.Unloaded != nil {
		p.Classes.Unloaded = new(gain(*classes.Unloaded, record.Value(was.Unloaded)))
	}
	if a, b := classes.Time, was.Time; a != nil && b != nil {
		p.Classes.Time = &record.ClassTimes{
			Load: gain(a.Load, b.Load), Define: gain(a.Define, b.Define), Link: gain(a.Link, b.Link), Verify: gain(a.Verify, b.Verify), Init: gain(a.Init, b.Init),
		}
	}
}
