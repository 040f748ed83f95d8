package aggregate

import (
	"maps"
	"math"
	"math/bits"
	"slices"
	"time"

	"jvmsight/internal/record"
)

// Distribution gives percentiles of durations in bounded memory. Each is a
// duration that was added, and is at most 1% above the exact percentile. The
// zero value is empty.
type Distribution struct {
	Count   int64
	Total   time.Duration
	buckets map[time.Duration]bucket
}

type bucket struct {
	count int64
	max   time.Duration
}

// Add counts one duration.
func (d *Distribution) Add(v time.Duration) {
	if d.buckets == nil {
		d.buckets = map[time.Duration]bucket{}
	}
	d.Count++
	d.Total += v
	v = max(v, 0)
	drop := max(bits.Len64(uint64(v))-8, 0)
	key := v >> drop << drop
	b := d.buckets[key]
	d.buckets[key] = bucket{b.count + 1, max(b.max, v)}
}

// Quantile returns the duration at or below which the share q of all lie, or
// nil if there are none.
func (d *Distribution) Quantile(q float64) *time.Duration {
	rank := int64(math.Ceil(q * float64(d.Count)))
	for _, key := range slices.Sorted(maps.Keys(d.buckets)) {
		rank -= d.buckets[key].count
		if rank <= 0 {
			return new(d.buckets[key].max)
		}
	}
	return nil
}

// Describe sets the percentiles of p, and raises its maximum to the one seen.
func (d *Distribution) Describe(p *record.Pauses) {
	if d.Count > 0 {
		p.P50, p.P99 = d.Quantile(0.5), d.Quantile(0.99)
		p.Max = new(max(record.Value(p.Max), *d.Quantile(1)))
	}
}
