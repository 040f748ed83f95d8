package metrics

import (
	"math"
	"time"

	"jvmsight/internal/record"
)

// jvm holds the series of one JVM.
type jvm struct {
	names *convention
	info  *record.JVM
	// since is when the observation began.
	since time.Time
	// totals lasts as long as the JVM; gauges is refilled by each sample.
	totals, gauges table
	threadPools    threadPoolNames
	operations     map[labels]bool
	longestGC      recentMax
	findings       map[record.FindingKind]record.Severity

	// exited is when the store learned of the exit, and unread says which
	// readers have yet to see the last values.
	exited time.Time
	unread reader
}

func (j *jvm) addSample(s *record.Sample) {
	j.gauges.clear()
	add(&j.totals, &lostEvents, &s.Lost)
	j.addCPU(s)
	j.addThreads(s)
	j.addWaits(s.Waits)
	j.addPauseTotals(s.Pauses)
	j.addCollectors(s)
	j.addHeap(s.Heap)
	j.addBuffers(s.Buffers)
	j.addClasses(s)
	j.addTrouble(s)
	j.longestGC.advance(s.Time)
	if m := s.Memory; m != nil {
		add(&j.gauges, j.names.resident, &m.ResidentBytes)
		add(&j.gauges, j.names.virtual, &m.VirtualBytes)
		add(&j.gauges, &memoryLimit, m.LimitBytes)
		add(&j.gauges, &unreclaimable, m.UnreclaimableBytes)
	}
	if start := j.info.StartTime; !start.IsZero() {
		add(&j.gauges, j.names.startTime, new(start.UnixNano()))
		add(&j.gauges, j.names.uptime, new(s.Time.Sub(start)))
	}
}

func (j *jvm) addCPU(s *record.Sample) {
	setMax(&j.totals, j.names.cpuTime, s.SinceStart.CPU)
	add(&j.totals, &throttled, s.CPU.Throttled)
	add(&j.gauges, j.names.processLoad, s.CPU.ProcessLoad)
	add(&j.gauges, j.names.systemLoad, s.CPU.SystemLoad)
	if cores := s.CPU.LimitCores; cores != nil {
		add(&j.gauges, &cpuLimit, cores)
		add(&j.gauges, j.names.cpuCount, new(math.Ceil(*cores)))
	}
}

func (j *jvm) addHeap(h *record.Heap) {
	if h == nil {
		return
	}
	add(&j.totals, &heapAllocated, h.AllocatedBytes)
	add(&j.totals, j.names.allocated, h.AllocatedBytes)
	add(&j.gauges, &heapMax, h.MaxBytes)
	add(&j.gauges, &heapAfterGC, h.AfterGCBytes)
	for _, p := range h.Pools {
		area, name := j.names.nonHeap, label(p.Name)
		if p.Type == record.PoolHeap {
			area = string(record.PoolHeap)
		}
		add(&j.gauges, j.names.used, &p.UsedBytes, area, name)
		add(&j.gauges, j.names.committed, p.CommittedBytes, area, name)
		add(&j.gauges, j.names.limit, p.MaxBytes, area, name)
	}
}

func (j *jvm) addBuffers(pools []record.BufferPool) {
	for _, p := range pools {
		add(&j.gauges, j.names.bufferCount, &p.Count, label(p.Name))
		add(&j.gauges, j.names.bufferUsed, &p.UsedBytes, label(p.Name))
		add(&j.gauges, j.names.bufferCapacity, &p.CapacityBytes, label(p.Name))
	}
	if direct := record.BufferPoolNamed(pools, record.DirectBuffers); direct.Name != "" {
		add(&j.gauges, &directUsed, &direct.CapacityBytes)
		add(&j.gauges, &directMax, direct.MaxBytes)
	}
}

func (j *jvm) addClasses(s *record.Sample) {
	setMax(&j.totals, j.names.classesLoaded, s.SinceStart.ClassesLoaded)
	setMax(&j.totals, j.names.classesUnloaded, s.SinceStart.ClassesUnloaded)
	if s.Classes == nil {
		return
	}
	add(&j.gauges, j.names.classes, s.Classes.Current)
	if t := s.Classes.Time; t != nil {
		add(&j.totals, &classTime, &t.Load, "load")
		add(&j.totals, &classTime, &t.Define, "define")
		add(&j.totals, &classTime, &t.Link, "link")
		add(&j.totals, &classTime, &t.Verify, "verify")
		add(&j.totals, &classTime, &t.Init, "init")
	}
}

// series returns a copy of every series, in no order.
func (j *jvm) series() []series {
	list := make([]series, 0, len(j.totals.series)+len(j.gauges.series)+1+len(j.info.Unavailable))
	list = j.gauges.appendTo(j.totals.appendTo(list))
	list = j.appendFindings(list)
	about := labels{label(j.info.Runtime), label(j.info.Version), label(j.info.Collector)}
	list = append(list, series{key: key{&jvmInfo, about}, value: 1})
	for _, c := range record.Capabilities {
		if j.info.Unavailable[c] != "" {
			list = append(list, series{key: key{&unavailable, labels{string(c)}}, value: 1})
		}
	}
	if f := j.names.gcPauseMax; f != nil {
		for values, longest := range j.longestGC.values {
			list = append(list, series{key: key{f, values}, value: float64(max(longest[0], longest[1]))})
		}
	}
	return list
}
