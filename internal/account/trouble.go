package account

import (
	"slices"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
)

// trouble holds the totals of what harms a JVM outside its pauses, as of the last sample.
type trouble struct {
	stalls          [len(record.StallKinds)]kernel.StallTotals
	missedStalls    bool // they could not be seen then
	shortages       map[record.ShortageKind]int64
	codeCacheFull   int64
	directLimitHits int64
}

// fill needs the period's CPU time.
func (t *trouble) fill(p *record.Period, s *Snapshot) {
	p.Stalls = t.takeStalls(s)
	for _, shortage := range s.Totals.Shortages {
		was := t.shortages[shortage.Kind]
		t.shortages[shortage.Kind] = shortage.Count
		shortage.Count = gain(shortage.Count, was)
		if shortage.Count > 0 {
			p.OutOfMemory = append(p.OutOfMemory, shortage)
		}
	}
	if now := s.Totals.CodeCache; now != nil {
		p.CodeCache = &record.CodeCache{FullCount: gain(now.FullCount, t.codeCacheFull), CompilerStopped: now.CompilerStopped}
		t.codeCacheFull = now.FullCount
	}
	p.Buffers = slices.Clone(s.Totals.Buffers)
	for i, pool := range p.Buffers {
		if hits := s.Totals.DirectLimitHits; hits != nil && pool.Name == record.DirectBuffers {
			p.Buffers[i].LimitHits, t.directLimitHits = new(gain(*hits, t.directLimitHits)), *hits
		}
	}
	switch {
	case s.StoppedBy == "":
	case p.CPU.Total == 0:
		p.Stopped = &record.Stop{By: s.StoppedBy, Total: p.Duration, Ongoing: true}
	case s.StoppedBy != record.StoppedByDebugger: // A tracer such as strace stops a process all the time, for moments.
		p.Stopped = &record.Stop{By: s.StoppedBy, Ongoing: true}
	}
}

func (t *trouble) takeStalls(s *Snapshot) *record.Stalls {
	stalls := &record.Stalls{Partial: t.missedStalls || !s.SeesStalls}
	for i, now := range s.Counters.Stalls {
		sum := record.StallSum{Count: gain(now.Count, t.stalls[i].Count), Total: gain(now.Total, t.stalls[i].Total)}
		if sum.Count > 0 {
			t.stalls[i] = now
			stalls.Add(sum)
			stalls.Kinds = append(stalls.Kinds, record.StallsOfKind{Kind: record.StallKinds[i], StallSum: sum})
		}
	}
	t.missedStalls = !s.SeesStalls
	if stalls.Count == 0 && !s.SeesStalls {
		return nil
	}
	return stalls
}
