// Package aggregate turns the records of a JVM into its summary. It is the one
// summariser: live runs and recordings go through it alike, in bounded memory.
package aggregate

import (
	"cmp"
	"slices"
	"time"

	"jvmsight/internal/record"
)

// Summariser accumulates the records of one JVM. The zero value is ready to use.
type Summariser struct {
	meta    record.Meta
	total   record.Period
	threads threadTotals
	pauses  pauseTotals
	stacks  stackTotals
	stalls  stallTotals
	waits   Waits
	memory  memoryTotals
	loads   [3]weightedMean // process, host, system
	// unsampled sums the pauses since the last sample, which a recording that
	// was cut off has no sample for.
	unsampled    record.Pauses
	unsampledGCs []record.Collector
	sampled      time.Time
	episodes     Episodes
}

// Add takes one record. Types that a summary does not depend on are ignored.
func (s *Summariser) Add(r record.Record) {
	switch r := r.(type) {
	case *record.JVM:
		if s.sampled.IsZero() {
			s.sampled = r.Time
		}
	case *record.Sample:
		s.addSample(r)
	case *record.Pause:
		s.pauses.add(r)
		s.memory.addPause(r, s.total.Duration)
		addPauses(&s.unsampled, totalsOf(r))
	case *record.Profile:
		s.stacks.add(r, &s.pauses.samples)
	case *record.GC:
		s.pauses.addGC(r)
		s.unsampledGCs = addCollector(s.unsampledGCs, record.Collector{Name: r.Collector, Kind: r.Kind, Count: 1, Total: record.Value(r.Duration)})
	case *record.Stall:
		s.stalls.add(r)
		return
	case *record.FindingChange:
		s.episodes.Add(r.Episode)
		return
	case *record.Exit:
		if r.Reason != "" {
			s.total.Exit = &r.Ending
		}
		return
	default:
		return
	}
	s.meta.PID = r.Head().PID
	if r.Head().Time.After(s.meta.Time) {
		s.meta.Time = r.Head().Time
	}
}

func (s *Summariser) addSample(r *record.Sample) {
	t := &s.total // sums add up; of other figures, the latest that is known stays
	s.sampled, s.unsampled, s.unsampledGCs = r.Time, record.Pauses{}, nil
	t.Duration += r.Duration
	t.Lost += r.Lost
	t.UntrackedThreads += r.UntrackedThreads
	t.ThreadsStarted += r.ThreadsStarted
	t.ThreadCount = cmp.Or(r.ThreadCount, t.ThreadCount)
	t.Memory = cmp.Or(r.Memory, t.Memory)
	t.SinceStart.CPU = cmp.Or(r.SinceStart.CPU, t.SinceStart.CPU)
	t.SinceStart.Uptime = cmp.Or(r.SinceStart.Uptime, t.SinceStart.Uptime)
	t.SinceStart.ClassesLoaded = cmp.Or(r.SinceStart.ClassesLoaded, t.SinceStart.ClassesLoaded)
	t.SinceStart.ClassesUnloaded = cmp.Or(r.SinceStart.ClassesUnloaded, t.SinceStart.ClassesUnloaded)
	if r.SinceStart.Collectors != nil {
		t.SinceStart.Collectors = r.SinceStart.Collectors
	}
	s.addCPU(&r.CPU, r.Duration)
	s.threads.add(r)
	s.stalls.addSample(r.Stalls)
	s.waits.Add(r.Waits)
	s.memory.addSample(r, t.Duration)
	addTrouble(t, &r.Period)
	for _, c := range r.Collectors {
		t.Collectors = addCollector(t.Collectors, c)
	}
	if r.Pauses != nil {
		t.Pauses = new(record.Value(t.Pauses))
		addPauses(t.Pauses, *r.Pauses)
	} else {
		s.pauses.unobserved += r.Duration
	}
	if r.Heap != nil {
		t.Heap = addHeap(record.Value(t.Heap), r.Heap)
	}
	if r.Classes != nil {
		t.Classes = addClasses(record.Value(t.Classes), r.Classes, r.Duration)
	}
}

func (s *Summariser) addCPU(c *record.CPU, period time.Duration) {
	t := &s.total.CPU
	t.Total += c.Total
	t.User += c.User
	t.System += c.System
	t.Wait += c.Wait
	Sum(&t.Throttled, c.Throttled)
	t.LimitCores = cmp.Or(c.LimitCores, t.LimitCores)
	t.Roles.Application += c.Roles.Application
	t.Roles.GC += c.Roles.GC
	t.Roles.JIT += c.Roles.JIT
	t.Roles.VM += c.Roles.VM
	if t.LoadStatus != record.LoadSupported {
		t.LoadStatus = c.LoadStatus
	}
	t.ProcessLoad = s.loads[0].add(c.ProcessLoad, period)
	t.HostLoad = s.loads[1].add(c.HostLoad, period)
	t.SystemLoad = s.loads[2].add(c.SystemLoad, period)
}

// Summary returns the summary so far, without findings. Later calls of Add do
// not change it.
func (s *Summariser) Summary() *record.Summary {
	sum := &record.Summary{Meta: s.meta, Period: s.total, Findings: []record.Finding{}, Episodes: slices.Clone(s.episodes)}
	sum.Type = record.TypeSummary
	if sum.CPU.LoadStatus == "" {
		sum.CPU.LoadStatus = record.LoadNoHistory
	}
	sum.Threads, sum.ThreadPools = s.threads.lists()
	s.stacks.describe(&sum.Period)
	s.memory.describe(&sum.Period)
	sum.Stalls = s.stalls.summary()
	sum.Waits = s.waits.Sum()
	sum.Collectors = slices.Clone(sum.Collectors)
	for _, c := range s.unsampledGCs {
		sum.Collectors = addCollector(sum.Collectors, c)
	}
	if sum.Pauses != nil || s.unsampled.Count > 0 {
		sum.Pauses = new(record.Value(sum.Pauses))
		if s.unsampled.Count > 0 {
			addPauses(sum.Pauses, s.unsampled)
			if !s.sampled.IsZero() {
				sum.Duration += max(0, s.meta.Time.Sub(s.sampled))
			}
		}
		s.pauses.describe(sum.Pauses)
	}
	return sum
}

// maxCollectors bounds a list whose names come from the target.
const maxCollectors = 16

func addCollector(list []record.Collector, c record.Collector) []record.Collector {
	i := slices.IndexFunc(list, func(have record.Collector) bool { return have.Name == c.Name })
	switch {
	case i >= 0:
		list[i].Count += c.Count
		list[i].Total += c.Total
	case len(list) < maxCollectors:
		list = append(list, c)
	}
	return list
}

func addHeap(t record.Heap, h *record.Heap) *record.Heap {
	t.UsedBytes = cmp.Or(h.UsedBytes, t.UsedBytes)
	t.CommittedBytes = cmp.Or(h.CommittedBytes, t.CommittedBytes)
	t.MaxBytes = cmp.Or(h.MaxBytes, t.MaxBytes)
	t.AfterGCBytes = cmp.Or(h.AfterGCBytes, t.AfterGCBytes)
	t.RetainedBytes = cmp.Or(h.RetainedBytes, t.RetainedBytes)
	Sum(&t.AllocatedBytes, h.AllocatedBytes)
	t.AllocationProbes = t.AllocationProbes || h.AllocationProbes
	if h.Pools != nil {
		t.Pools = h.Pools
	}
	return &t
}

func addClasses(t record.Classes, c *record.Classes, period time.Duration) *record.Classes {
	t.Loaded += c.Loaded
	Sum(&t.Unloaded, c.Unloaded)
	t.Current = cmp.Or(c.Current, t.Current)
	if c.Loaded > record.Value(c.Unloaded) {
		t.Growing += period
	}
	if c.Time != nil {
		was := record.Value(t.Time)
		t.Time = &record.ClassTimes{
			Load:   was.Load + c.Time.Load,
			Define: was.Define + c.Time.Define,
			Link:   was.Link + c.Time.Link,
			Verify: was.Verify + c.Time.Verify,
			Init:   was.Init + c.Time.Init,
		}
	}
	return &t
}

// Sum adds n to *total, where nil is unknown. It replaces the pointer and never
// writes through it, since an emitted record may share it.
func Sum[T ~int64](total **T, n *T) {
	if n != nil {
		*total = new(record.Value(*total) + *n)
	}
}

// weightedMean averages a load over periods of different lengths.
type weightedMean struct{ sum, weight float64 }

func (m *weightedMean) add(v *float64, weight time.Duration) *float64 {
	if v != nil && weight > 0 {
		m.sum += min(max(*v, 0), 1) * weight.Seconds()
		m.weight += weight.Seconds()
	}
	if m.weight <= 0 {
		return nil
	}
	return new(m.sum / m.weight)
}
