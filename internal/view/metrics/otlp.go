package metrics

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"
)

// resource describes the JVM, or jvmsight. Of the attributes that the user
// gave, host.name replaces ours; the others yield to ours.
func (r *snapshot) resource(given *resource.Resource) *resource.Resource {
	host := label(r.host)
	if v, ok := given.Set().Value("host.name"); ok {
		host = v.AsString()
	}
	list := appendAttribute(given.Attributes(), "host.name", host)
	if r.info == nil {
		list = appendAttribute(list, "service.name", "jvmsight")
		return resource.NewSchemaless(appendAttribute(list, "service.instance.id", host)...)
	}
	list = appendAttribute(list, "service.name", cmp.Or(r.service(), "unknown_service:java"))
	list = appendAttribute(list, "service.instance.id", host+"/"+strconv.Itoa(r.info.PID))
	list = appendAttribute(list, "process.runtime.name", label(cmp.Or(r.info.RuntimeName, r.info.Runtime)))
	list = appendAttribute(list, "process.runtime.version", label(r.info.Version))
	list = appendAttribute(list, "container.id", label(r.info.Container))
	list = appendAttribute(list, "k8s.pod.uid", label(r.info.Pod))
	return resource.NewSchemaless(append(list, attribute.Int("process.pid", r.info.PID))...)
}

func appendAttribute(list []attribute.KeyValue, name, value string) []attribute.KeyValue {
	if value == "" {
		return list
	}
	return append(list, attribute.String(name, value))
}

// encoding turns a snapshot into OTLP metrics.
type encoding struct {
	snapshot
	// temporality applies to counters and histograms.
	temporality metricdata.Temporality
	// previous is the last snapshot of the same source that was delivered. Only
	// delta temporality has one.
	previous *snapshot
}

func (e *encoding) scope() metricdata.ScopeMetrics {
	scope := metricdata.ScopeMetrics{Scope: instrumentation.Scope{Name: "jvmsight"}}
	for rest := e.series; len(rest) > 0; {
		f, n := rest[0].family, 1
		for n < len(rest) && rest[n].family == f {
			n++
		}
		scope.Metrics = append(scope.Metrics, metricdata.Metrics{Name: f.otlp, Description: f.help, Unit: f.unit, Data: e.data(f, rest[:n])})
		rest = rest[n:]
	}
	return scope
}

func (e *encoding) data(f *family, list []series) metricdata.Aggregation {
	start := e.since
	if f.sinceStart && !e.info.StartTime.IsZero() {
		start = e.info.StartTime
	}
	if e.previous != nil && (f.kind == counter || f.kind == histogram) {
		start, list = e.previous.taken, subtract(list, e.previous.series)
	}
	switch {
	case f.kind == histogram:
		return e.histogram(f, list, start)
	case f.kind == summary:
		return e.summary(list, start)
	case f.whole():
		return numbers[int64](e, f, list, start)
	}
	return numbers[float64](e, f, list, start)
}

// subtract returns what list has gained over the sorted list before.
func subtract(list, before []series) []series {
	list = slices.Clone(list)
	for i := range list {
		if at, found := slices.BinarySearchFunc(before, list[i], compareSeries); found {
			list[i].value -= before[at].value
			for b, n := range before[at].buckets {
				list[i].buckets[b] -= n
			}
		}
	}
	return list
}

func numbers[N int64 | float64](e *encoding, f *family, list []series, start time.Time) metricdata.Aggregation {
	points := make([]metricdata.DataPoint[N], len(list))
	for i, s := range list {
		points[i] = metricdata.DataPoint[N]{Attributes: s.attributes(), StartTime: start, Time: e.taken, Value: N(f.scaled(s.value))}
	}
	switch f.kind {
	case counter:
		return metricdata.Sum[N]{DataPoints: points, Temporality: e.temporality, IsMonotonic: true}
	case upDownCounter:
		return metricdata.Sum[N]{DataPoints: points, Temporality: metricdata.CumulativeTemporality}
	}
	return metricdata.Gauge[N]{DataPoints: points}
}

func (e *encoding) histogram(f *family, list []series, start time.Time) metricdata.Aggregation {
	bounds := make([]float64, len(f.bounds))
	for i, b := range f.bounds {
		bounds[i] = b.Seconds()
	}
	h := metricdata.Histogram[float64]{Temporality: e.temporality}
	for _, s := range list {
		h.DataPoints = append(h.DataPoints, metricdata.HistogramDataPoint[float64]{
			Attributes: s.attributes(), StartTime: start, Time: e.taken,
			Count: s.count(), Sum: f.scaled(s.value), Bounds: bounds, BucketCounts: s.buckets[:len(bounds)+1],
		})
	}
	return h
}

func (e *encoding) summary(list []series, start time.Time) metricdata.Aggregation {
	var sum metricdata.Summary
	for _, s := range list {
		sum.DataPoints = append(sum.DataPoints, metricdata.SummaryDataPoint{
			Attributes: s.attributes(), StartTime: start, Time: e.taken, Count: s.count(), Sum: s.scaled(s.value),
		})
	}
	return sum
}

func (s *series) attributes() attribute.Set {
	var list []attribute.KeyValue
	for i, name := range s.labels {
		list = appendAttribute(list, name, s.values[i])
	}
	return attribute.NewSet(list...)
}
