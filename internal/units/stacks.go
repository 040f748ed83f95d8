package units

import "jvmsight/internal/record"

// Sampling says how many stacks were sampled, and how far they can be trusted.
func Sampling(s *record.Stacks) string {
	return Plural(s.Samples, "sample") + ", " + Percent(Share(s.Incomplete, s.Samples)) + " incomplete, " + Percent(Share(s.Lost, s.Samples+s.Lost)) + " lost"
}
