package html

import (
	"math"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// gauge is one figure that is charted over time.
type gauge struct {
	// name is its key in the script's data.
	name string
	// peak gauges keep their highest value when intervals merge; the others, their mean.
	peak bool
	// read gives NaN if the sample does not tell.
	read func(s *record.Sample, stopped *time.Duration) float64
}

var gauges = [...]gauge{
	{"application", false, func(s *record.Sample, _ *time.Duration) float64 { return over(&s.CPU.Roles.Application, s) }},
	{"gc", false, func(s *record.Sample, _ *time.Duration) float64 { return over(&s.CPU.Roles.GC, s) }},
	{"jit", false, func(s *record.Sample, _ *time.Duration) float64 { return over(&s.CPU.Roles.JIT, s) }},
	{"vm", false, func(s *record.Sample, _ *time.Duration) float64 { return over(&s.CPU.Roles.VM, s) }},
	{"limit", true, func(s *record.Sample, _ *time.Duration) float64 { return known(s.CPU.LimitCores) }},
	{"wait", false, func(s *record.Sample, _ *time.Duration) float64 { return over(&s.CPU.Wait, s) }},
	{"throttled", false, func(s *record.Sample, _ *time.Duration) float64 { return min(1, over(s.CPU.Throttled, s)) }},
	{"paused", false, func(s *record.Sample, stopped *time.Duration) float64 { return over(stopped, s) }},
	{"heapUsed", true, func(s *record.Sample, _ *time.Duration) float64 { return known(record.Value(s.Heap).UsedBytes) }},
	{"heapCommitted", true, func(s *record.Sample, _ *time.Duration) float64 { return known(record.Value(s.Heap).CommittedBytes) }},
	{"heapMax", true, func(s *record.Sample, _ *time.Duration) float64 { return known(record.Value(s.Heap).MaxBytes) }},
	{"resident", true, func(s *record.Sample, _ *time.Duration) float64 {
		if s.Memory == nil {
			return math.NaN()
		}
		return float64(s.Memory.ResidentBytes)
	}},
	{"cgroup", true, func(s *record.Sample, _ *time.Duration) float64 {
		return known(record.Value(s.Memory).UnreclaimableBytes)
	}},
	{"memoryLimit", true, func(s *record.Sample, _ *time.Duration) float64 { return known(record.Value(s.Memory).LimitBytes) }},
	{"direct", true, func(s *record.Sample, _ *time.Duration) float64 { return known(directBytes(&s.Period)) }},
	{"directMax", true, func(s *record.Sample, _ *time.Duration) float64 {
		return known(record.BufferPoolNamed(s.Buffers, record.DirectBuffers).MaxBytes)
	}},
	{"stalled", false, func(s *record.Sample, _ *time.Duration) float64 {
		if s.Stalls == nil {
			return math.NaN()
		}
		return over(&s.Stalls.Total, s)
	}},
	{"allocation", false, func(s *record.Sample, _ *time.Duration) float64 {
		return known(record.Value(s.Heap).AllocatedBytes) / s.Duration.Seconds()
	}},
	{"classes", true, func(s *record.Sample, _ *time.Duration) float64 { return known(record.Value(s.Classes).Current) }},
	{"started", false, func(s *record.Sample, _ *time.Duration) float64 {
		return float64(s.ThreadsStarted) / s.Duration.Seconds()
	}},
	{"lost", true, func(s *record.Sample, _ *time.Duration) float64 { return float64(min(s.Lost, 1)) }},
}

func directBytes(p *record.Period) *int64 {
	if pool := record.BufferPoolNamed(p.Buffers, record.DirectBuffers); pool.Name != "" {
		return &pool.UsedBytes
	}
	return nil
}

func known[T ~int64 | ~float64](v *T) float64 {
	if v == nil {
		return math.NaN()
	}
	return float64(*v)
}

func over(d *time.Duration, s *record.Sample) float64 { return known(d) / float64(s.Duration) }

// point is one sample, or several in a row.
type point struct {
	// end is in milliseconds from the section's start.
	end    float64
	span   time.Duration
	values [len(gauges)]float64
}

func newPoint(end float64, s *record.Sample, stopped *time.Duration) point {
	p := point{end: end, span: s.Duration}
	for i, g := range gauges {
		p.values[i] = g.read(s, stopped)
	}
	return p
}

func (p point) Merge(later point) point {
	weight := units.Share(later.span, p.span+later.span)
	for i, v := range later.values {
		switch was := p.values[i]; {
		case math.IsNaN(v):
		case math.IsNaN(was):
			p.values[i] = v
		case gauges[i].peak:
			p.values[i] = max(was, v)
		default:
			p.values[i] = was + (v-was)*weight
		}
	}
	p.end, p.span = max(p.end, later.end), p.span+later.span
	return p
}

func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }
