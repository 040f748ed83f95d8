package account

import (
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
)

// Stacks collects samples of stacks. It names their threads only when they are taken,
// since a thread is often sampled before its name is known.
type Stacks struct {
	samples []record.StackSample
	threads []*thread
}

// Add keeps a sample of a thread, which the account may not have met yet.
func (s *Stacks) Add(ts *Threads, entry kernel.Thread, sample record.StackSample) {
	s.add(ts.meet(entry), sample)
}

// meet returns the thread of a sample.
func (ts *Threads) meet(entry kernel.Thread) *thread {
	t := ts.byKey[entry.Key]
	if t == nil {
		t = ts.upsert(entry)
		ts.markChanged(t)
	}
	return t
}

func (s *Stacks) add(t *thread, sample record.StackSample) {
	s.samples, s.threads = append(s.samples, sample), append(s.threads, t)
}

// Len returns how many samples Take would give.
func (s *Stacks) Len() int { return len(s.samples) }

// Take returns the samples since the last call.
func (s *Stacks) Take() []record.StackSample {
	samples := s.samples
	for i, t := range s.threads {
		samples[i].Thread, samples[i].Role = t.ref(), t.Role.Known()
	}
	*s = Stacks{}
	return samples
}
