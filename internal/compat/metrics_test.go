package compat

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	collector "go.opentelemetry.io/proto/slim/otlp/collector/metrics/v1"
	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	otlp "go.opentelemetry.io/proto/slim/otlp/metrics/v1"
	"google.golang.org/protobuf/proto"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
	"jvmsight/internal/view/metrics"
)

// exports holds the labels of each metric, by its protocol, name and type.
type exports map[string]map[string]bool

func (e exports) add(metric string, labels ...string) {
	if e[metric] == nil {
		e[metric] = map[string]bool{}
	}
	for _, label := range labels {
		e[metric][label] = true
	}
}

func (e exports) addAttributes(metric string, attributes []*common.KeyValue) {
	e.add(metric)
	for _, attribute := range attributes {
		e.add(metric, attribute.Key)
	}
}

// A line is like "prometheus jvm_class_count GAUGE: pid service_name".
func TestMetricsKeepTheirNamesAndLabels(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		for _, names := range []string{"otel", "micrometer"} {
			now := listExports(t, r, names)
			for _, line := range r.lines(t, names+".txt") {
				metric, labels, _ := strings.Cut(line, ":")
				if now[metric] == nil {
					t.Errorf("%s: %s is gone", names, metric)
					continue
				}
				for label := range strings.FieldsSeq(labels) {
					if !now[metric][label] {
						t.Errorf("%s: %s has lost %s, and has %q", names, metric, label, slices.Sorted(maps.Keys(now[metric])))
					}
				}
			}
		}
	})
}

func TestRoutesAnswer(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		url := serve(t, fillStore(t, r, "otel"))
		for _, line := range r.lines(t, "routes.txt") {
			method, path, _ := strings.Cut(line, " ")
			fetch(t, method, url+path)
		}
	})
}

// listExports pushes and scrapes the metrics of a release's recording.
func listExports(t *testing.T, r release, names string) exports {
	store, found := fillStore(t, r, names), exports{}
	for _, request := range push(t, store) {
		for _, resource := range request.ResourceMetrics {
			found.addAttributes("otlp resource", resource.Resource.Attributes)
			for _, scope := range resource.ScopeMetrics {
				for _, metric := range scope.Metrics {
					found.addOTLP(metric)
				}
			}
		}
	}
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(fetch(t, "GET", serve(t, store)+"/metrics")))
	harness.Must(t, err)
	for name, family := range families {
		metric := fmt.Sprint("prometheus ", name, " ", family.GetType())
		found.add(metric)
		for _, series := range family.Metric {
			for _, label := range series.Label {
				found.add(metric, label.GetName())
			}
		}
	}
	return found
}

func (e exports) addOTLP(m *otlp.Metric) {
	name := func(kind string) string { return fmt.Sprintf("otlp %s %s (%s)", m.Name, kind, m.Unit) }
	for _, point := range m.GetGauge().GetDataPoints() {
		e.addAttributes(name("gauge"), point.Attributes)
	}
	for _, point := range m.GetSum().GetDataPoints() {
		e.addAttributes(name("sum"), point.Attributes)
	}
	for _, point := range m.GetHistogram().GetDataPoints() {
		e.addAttributes(name("histogram"), point.Attributes)
	}
	for _, point := range m.GetSummary().GetDataPoints() {
		e.addAttributes(name("summary"), point.Attributes)
	}
}

// fillStore plays a recording up to the JVM's exit. It adds what some metrics and
// labels need, and the recorded JVM lacked.
func fillStore(t *testing.T, r release, names string) *metrics.Store {
	config := metrics.Config{Cost: func() (time.Duration, int64, error) { return time.Second, 1 << 20, nil }}
	harness.Must(t, config.Names.Set(names))
	store := metrics.NewStore(config)
	for _, rec := range harness.Parse(t, r.text(t, "recording.jsonl")) {
		switch rec := rec.(type) {
		case *record.JVM:
			rec.Container, rec.Pod = "4f1c0de", "9d2c-77"
			rec.Unavailable = map[record.Capability]string{record.CapCompile: "stripped"}
		case *record.Sample:
			rec.Memory.LimitBytes = new(int64(1 << 30))
		case *record.Summary:
			return store
		}
		harness.Must(t, store.Write(rec))
	}
	return store
}

// serve returns the URL of a server on loopback.
func serve(t *testing.T, store *metrics.Store) string {
	server, err := metrics.Listen(store, "127.0.0.1:0", "", func(notice string) { t.Error(notice) })
	harness.Must(t, err)
	ended := make(chan error)
	go func() { ended <- server.Run(t.Context()) }()
	t.Cleanup(func() { harness.Must(t, <-ended) })
	return "http://" + server.Addr().String()
}

func fetch(t *testing.T, method, url string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	harness.Must(t, err)
	response, err := http.DefaultClient.Do(request)
	harness.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	harness.Must(t, err)
	if response.StatusCode != http.StatusOK {
		t.Errorf("%s %s: %s", method, url, response.Status)
	}
	return string(body)
}

// push returns the requests of one push.
func push(t *testing.T, store *metrics.Store) (requests []*collector.ExportMetricsServiceRequest) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		request := &collector.ExportMetricsServiceRequest{}
		body, err := io.ReadAll(r.Body)
		if err == nil {
			err = proto.Unmarshal(body, request)
		}
		if err != nil {
			t.Error(err)
		}
		requests = append(requests, request)
	}))
	pusher, err := metrics.NewPusher(store, metrics.PushConfig{URL: receiver.URL, Interval: time.Hour}, func(notice string) { t.Error(notice) })
	harness.Must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	stop()
	pusher.Run(ctx) // It pushes a last time when it is stopped.
	receiver.Close()
	return requests
}
