package metrics

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	dto "github.com/prometheus/client_model/go"
)

// gather is a prometheus.GathererFunc. The tables already keep series distinct,
// so it needs no registry to check them.
func (s *Store) gather() ([]*dto.MetricFamily, error) {
	snapshots := s.read(scraper)
	families := map[*family]*dto.MetricFamily{}
	for _, r := range snapshots {
		identity := r.identityLabels()
		for i := range r.series {
			one := &r.series[i]
			if families[one.family] == nil {
				families[one.family] = &dto.MetricFamily{Name: &one.prometheus, Help: &one.help, Type: prometheusTypes[one.kind].Enum()}
			}
			f := families[one.family]
			f.Metric = append(f.Metric, one.prometheusMetric(identity))
		}
	}
	s.markRead(scraper, snapshots...)
	return slices.SortedFunc(maps.Values(families), func(a, b *dto.MetricFamily) int {
		return cmp.Compare(a.GetName(), b.GetName())
	}), nil
}

// identityLabels avoids the names "container" and "pod", which in Kubernetes
// Prometheus gives to jvmsight's own.
func (r *snapshot) identityLabels() []*dto.LabelPair {
	if r.info == nil {
		return nil
	}
	pairs := appendLabel(nil, "pid", strconv.Itoa(r.info.PID))
	pairs = appendLabel(pairs, "service_name", r.service())
	pairs = appendLabel(pairs, "container_id", label(r.info.Container))
	return appendLabel(pairs, "pod_uid", label(r.info.Pod))
}

func appendLabel(pairs []*dto.LabelPair, name, value string) []*dto.LabelPair {
	if value == "" {
		return pairs
	}
	return append(pairs, &dto.LabelPair{Name: new(name), Value: new(value)})
}

var prometheusTypes = [...]dto.MetricType{
	counter: dto.MetricType_COUNTER, gauge: dto.MetricType_GAUGE, upDownCounter: dto.MetricType_GAUGE,
	histogram: dto.MetricType_HISTOGRAM, summary: dto.MetricType_SUMMARY,
}

func (s *series) prometheusMetric(identity []*dto.LabelPair) *dto.Metric {
	pairs := append(make([]*dto.LabelPair, 0, len(identity)+len(s.labels)), identity...)
	for i, name := range s.labels {
		pairs = appendLabel(pairs, strings.ReplaceAll(name, ".", "_"), s.values[i])
	}
	slices.SortFunc(pairs, func(a, b *dto.LabelPair) int { return cmp.Compare(a.GetName(), b.GetName()) })

	m, value := &dto.Metric{Label: pairs}, new(s.scaled(s.value))
	switch s.kind {
	case counter:
		m.Counter = &dto.Counter{Value: value}
	case summary:
		m.Summary = &dto.Summary{SampleCount: new(s.count()), SampleSum: value}
	case histogram:
		m.Histogram = &dto.Histogram{SampleCount: new(s.count()), SampleSum: value, Bucket: make([]*dto.Bucket, len(s.bounds))}
		var below uint64
		for i, bound := range s.bounds {
			below += s.buckets[i]
			m.Histogram.Bucket[i] = &dto.Bucket{UpperBound: new(bound.Seconds()), CumulativeCount: new(below)}
		}
	default:
		m.Gauge = &dto.Gauge{Value: value}
	}
	return m
}
