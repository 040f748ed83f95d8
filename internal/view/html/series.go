package html

import "math"

// series holds values in time order within a limit. Past it, those that fall in
// one slot of time are merged, and slots double in length as often as needed, so
// adding costs constant time on average.
type series[T interface{ Merge(later T) T }] struct {
	// times are in milliseconds, each that of the first value in its slot.
	times  []float64
	values []T
	// slot is 0 while nothing has been merged.
	slot float64
}

func (s *series[T]) add(at float64, v T, limit int) {
	s.push(at, v)
	s.shrink(limit)
}

func (s *series[T]) push(at float64, v T) {
	last := len(s.times) - 1
	if last >= 0 {
		// A clock that was set back must not break the order.
		at = max(at, s.times[last])
		if s.slot > 0 && s.index(at) == s.index(s.times[last]) {
			s.values[last] = s.values[last].Merge(v)
			return
		}
	}
	s.times, s.values = append(s.times, at), append(s.values, v)
}

func (s *series[T]) index(at float64) float64 { return math.Floor((at - s.times[0]) / s.slot) }

func (s *series[T]) shrink(limit int) {
	for len(s.times) > limit {
		span := s.times[len(s.times)-1] - s.times[0]
		wider := series[T]{slot: max(2*s.slot, 2*span/float64(limit), 1e-3)}
		for i, at := range s.times {
			wider.push(at, s.values[i])
		}
		*s = wider
	}
}
