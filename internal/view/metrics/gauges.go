package metrics

import (
	"math"

	"jvmsight/internal/record"
)

// gauges makes the series that the latest sample alone gives. Most samples are never read, so they are made for each reader.
func (j *jvm) gauges() *table {
	g, s := &table{}, j.last
	if s == nil {
		return g
	}
	add(g, j.names.processLoad, s.CPU.ProcessLoad)
	add(g, j.names.systemLoad, s.CPU.SystemLoad)
	if cores := s.CPU.LimitCores; cores != nil {
		add(g, &cpuLimit, cores)
		add(g, j.names.cpuCount, new(math.Ceil(*cores)))
	}
	// The safepoint at which a JVM exits never ends.
	if s.Pauses != nil && j.exited.IsZero() {
		add(g, &pauseOngoing, &s.Pauses.Ongoing)
	}
	add(g, j.names.classes, record.Value(s.Classes).Current)
	if m := s.Memory; m != nil {
		add(g, j.names.resident, &m.ResidentBytes)
		add(g, j.names.virtual, &m.VirtualBytes)
		add(g, &memoryLimit, m.LimitBytes)
		add(g, &unreclaimable, m.UnreclaimableBytes)
	}
	if start := j.info.StartTime; !start.IsZero() {
		add(g, j.names.startTime, new(start.UnixNano()))
		add(g, j.names.uptime, new(s.Time.Sub(start)))
	}
	j.heapGauges(g, record.Value(s.Heap))
	j.bufferGauges(g, s.Buffers)
	j.threadGauges(g, s)
	j.waitGauges(g, s.Waits)
	troubleGauges(g, s)
	return g
}

func (j *jvm) heapGauges(g *table, h record.Heap) {
	add(g, &heapMax, h.MaxBytes)
	add(g, &heapAfterGC, h.AfterGCBytes)
	for _, p := range h.Pools {
		area, name := j.names.nonHeap, label(p.Name)
		if p.Type == record.PoolHeap {
			area = string(record.PoolHeap)
		}
		add(g, j.names.used, &p.UsedBytes, area, name)
		add(g, j.names.committed, p.CommittedBytes, area, name)
		add(g, j.names.limit, p.MaxBytes, area, name)
	}
}

func (j *jvm) bufferGauges(g *table, pools []record.BufferPool) {
	for _, p := range pools {
		add(g, j.names.bufferCount, &p.Count, label(p.Name))
		add(g, j.names.bufferUsed, &p.UsedBytes, label(p.Name))
		add(g, j.names.bufferCapacity, &p.CapacityBytes, label(p.Name))
	}
	if direct := record.BufferPoolNamed(pools, record.DirectBuffers); direct.Name != "" {
		add(g, &directUsed, &direct.CapacityBytes)
		add(g, &directMax, direct.MaxBytes)
	}
}
