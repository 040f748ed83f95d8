package episode

import (
	"slices"
	"time"

	"jvmsight/internal/record"
)

// calm is a run of samples that show nothing which could begin an episode.
type calm struct {
	length time.Duration
	// waiting has the latest of them, which have yet to be summed, and waited is their length.
	waiting []*record.Sample
	waited  time.Duration
}

// note takes each sample, and nil for any other record.
func (c *calm) note(s *record.Sample) {
	if s != nil && isCalm(s) {
		c.length += s.Duration
	} else {
		c.length = 0
	}
}

func (c *calm) putOff(s *record.Sample) {
	c.waiting, c.waited = append(c.waiting, s), c.waited+s.Duration
}

// canPutOff reports whether a sample can wait to be summed and judged: the windows that findings look back
// over hold only calm, and no episode is under way. An idle JVM is so judged once in each Window.
func (t *Tracker) canPutOff(s *record.Sample) bool {
	stirring := func(c *course) bool { return c.open != nil || c.signed }
	return t.calm.length > 2*Window && t.recent.age+t.calm.waited+s.Duration < Window && !slices.ContainsFunc(t.courses, stirring)
}

func isCalm(s *record.Sample) bool {
	const timersShare = 50 // one part in so many of a core
	waits, pauses, memory := record.Value(s.Waits), record.Value(s.Pauses), record.Value(s.Memory)
	idle := s.CPU.Roles.Application == 0 && s.CPU.Total+s.CPU.Wait+record.Value(s.CPU.Throttled) < s.Duration/timersShare
	return idle && pauses.Count == 0 && pauses.Ongoing == 0 && s.Stopped == nil &&
		len(waits.Deadlocks)+len(waits.Locks)+len(waits.Exhausted)+len(waits.Pinned)+len(s.OutOfMemory) == 0 &&
		record.Value(s.Stalls).Count == 0 && record.Value(s.CodeCache) == record.CodeCache{} &&
		record.Value(memory.UnreclaimableBytes) <= record.Value(memory.LimitBytes)/2
}

// catchUp sums the samples that were put off.
func (t *Tracker) catchUp() {
	for _, s := range t.calm.waiting {
		t.sum(s)
		// The short window will have dropped the earlier ones.
		if t.calm.waited -= s.Duration; t.calm.waited < (suddenSteps+1)*max(step, s.Duration) {
			t.short.add(s)
		} else {
			t.short.age += s.Duration
		}
		if t.short.due() {
			t.turn()
		}
	}
	t.calm.waiting = nil
}
