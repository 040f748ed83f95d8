package metrics

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// labels holds values in the order of a family's labels. An empty value is a
// label that the series does not have.
type labels [3]string

// other stands for the label values that are past a limit.
const other = record.OtherPool

// maxLabel is the longest label value, in bytes.
const maxLabel = 128

// label makes text from the target a label value: printable UTF-8 of bounded length.
func label(s string) string { return printable(s, maxLabel) }

func printable(s string, limit int) string {
	s = units.Text(s)
	if len(s) > limit {
		return strings.ToValidUTF8(s[:limit-len("…")], "") + "…"
	}
	return s
}

type key struct {
	*family
	values labels
}

// series is one value, or one distribution whose sum is value. It holds no
// reference to what changes, so a copy is a snapshot.
type series struct {
	key
	value float64
	// buckets are not cumulative. The one after the family's bounds takes the rest.
	buckets [len(pauseBounds) + 1]uint64
}

func (s *series) count() (n uint64) {
	for _, b := range s.buckets {
		n += b
	}
	return n
}

func (s *series) observe(d time.Duration) {
	i, _ := slices.BinarySearch(s.bounds, d)
	s.buckets[i]++
	s.value += float64(max(d, 0))
}

func compareSeries(a, b series) int {
	return cmp.Or(cmp.Compare(a.prometheus, b.prometheus), slices.Compare(a.values[:], b.values[:]))
}

// table holds series and keeps each family within its limit. The zero value is
// ready to use.
type table struct {
	series map[key]*series
	sizes  map[*family]int
}

// get returns a series, which starts at zero. Values past the family's labels
// are ignored.
func (t *table) get(f *family, values ...string) *series {
	k := key{family: f}
	copy(k.values[:len(f.labels)], values)
	if t.series[k] == nil && f.limit > 0 && t.sizes[f] >= f.limit {
		for i := range f.labels {
			k.values[i] = other
		}
	}
	s := t.series[k]
	if s == nil {
		if t.series == nil {
			t.series, t.sizes = map[key]*series{}, map[*family]int{}
		}
		s = &series{key: k}
		t.series[k] = s
		t.sizes[f]++
	}
	return s
}

func (t *table) appendTo(list []series) []series {
	for _, s := range t.series {
		list = append(list, *s)
	}
	return list
}

type number interface{ ~int | ~int64 | ~float64 }

// add adds *v to a series, which never falls. Like setMax, it does nothing if
// the figure is unknown or the convention has no family for it.
func add[T number](t *table, f *family, v *T, values ...string) {
	if f != nil && v != nil {
		t.get(f, values...).value += float64(max(*v, 0))
	}
}

// setMax raises a series to *v.
func setMax[T number](t *table, f *family, v *T, values ...string) {
	if f != nil && v != nil {
		s := t.get(f, values...)
		s.value = max(s.value, float64(*v))
	}
}
