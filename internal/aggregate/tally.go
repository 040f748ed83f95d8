package aggregate

import (
	"maps"
	"slices"
)

// tally counts keys in bounded memory, by Manku and Motwani's lossy counting. A count
// may be too low, by at most floor. The zero value is ready to use.
type tally[K comparable] struct {
	counts map[K]count
	floor  int64 // no key that was dropped can have had more
}

type count struct {
	n      int64
	extra  int64 // a second sum, of the caller's choice
	missed int64 // the floor when the key came
}

// add counts key once more, and keeps at most limit keys. It reports whether it dropped some.
func (t *tally[K]) add(key K, extra int64, limit int) (dropped bool) {
	c, known := t.counts[key]
	if !known {
		if t.counts == nil {
			t.counts = map[K]count{}
		}
		dropped = len(t.counts) >= limit
		if dropped {
			t.dropLowerHalf()
		}
		c.missed = t.floor
	}
	c.n++
	c.extra += extra
	t.counts[key] = c
	return dropped
}

func (t *tally[K]) dropLowerHalf() {
	bounds := make([]int64, 0, len(t.counts))
	for _, c := range t.counts {
		bounds = append(bounds, c.n+c.missed)
	}
	slices.Sort(bounds)
	t.floor = bounds[len(bounds)/2]
	maps.DeleteFunc(t.counts, func(_ K, c count) bool { return c.n+c.missed <= t.floor })
}

// most returns the most counted of the keys that accept takes, and 0 if there is none. compare breaks ties.
func (t *tally[K]) most(accept func(K) bool, compare func(a, b K) int) (best K, n int64) {
	for key, c := range t.counts {
		if accept(key) && (c.n > n || c.n == n && compare(key, best) < 0) {
			best, n = key, c.n
		}
	}
	return best, n
}
