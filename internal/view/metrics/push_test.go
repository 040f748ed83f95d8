package metrics

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	collector "go.opentelemetry.io/proto/slim/otlp/collector/metrics/v1"
	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	otlp "go.opentelemetry.io/proto/slim/otlp/metrics/v1"
	"google.golang.org/protobuf/proto"

	"jvmsight/internal/record"
)

// receiver is an OTLP receiver that keeps what it accepts.
type receiver struct {
	mu       sync.Mutex
	refusing bool
	header   http.Header
	accepted []*otlp.ResourceMetrics
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refusing || req.URL.Path != metricsPath {
		http.Error(w, "out of \x1b[31morder", http.StatusInternalServerError)
		return
	}
	if req.Header.Get("Content-Encoding") == "gzip" {
		req.Body, _ = gzip.NewReader(req.Body)
	}
	var message collector.ExportMetricsServiceRequest
	body, _ := io.ReadAll(req.Body)
	if err := proto.Unmarshal(body, &message); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
	r.header, r.accepted = req.Header, append(r.accepted, message.ResourceMetrics...)
}

func (r *receiver) refuse(on bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refusing = on
}

// take spells what was accepted since the last call, a line for each point.
func (r *receiver) take() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var b strings.Builder
	for _, rm := range r.accepted {
		fmt.Fprintln(&b, "resource", spell(rm.Resource.Attributes))
		for _, m := range rm.ScopeMetrics[0].Metrics {
			spellMetric(&b, m)
		}
	}
	r.accepted = nil
	return b.String()
}

func spellMetric(w io.Writer, m *otlp.Metric) {
	point := func(attributes []*common.KeyValue, start uint64, rest ...string) {
		from := map[int64]string{epoch.UnixNano(): "attach", shop(1).StartTime.UnixNano(): "jvm-start"}[int64(start)]
		fmt.Fprintf(w, "  %s%s [%s] from=%s %s\n", m.Name, spell(attributes), m.Unit, from, strings.Join(rest, " "))
	}
	for _, p := range m.GetGauge().GetDataPoints() {
		point(p.Attributes, p.StartTimeUnixNano, "gauge", spellNumber(p))
	}
	for _, p := range m.GetSum().GetDataPoints() {
		instrument := map[bool]string{true: "counter", false: "updown"}[m.GetSum().IsMonotonic]
		point(p.Attributes, p.StartTimeUnixNano, instrument, spellTemporality(m.GetSum().AggregationTemporality), spellNumber(p))
	}
	for _, p := range m.GetHistogram().GetDataPoints() {
		point(p.Attributes, p.StartTimeUnixNano, "histogram", spellTemporality(m.GetHistogram().AggregationTemporality),
			fmt.Sprint(p.Count, p.GetSum(), p.ExplicitBounds, p.BucketCounts))
	}
	for _, p := range m.GetSummary().GetDataPoints() {
		point(p.Attributes, p.StartTimeUnixNano, "summary", fmt.Sprint(p.Count, p.Sum))
	}
}

func spellTemporality(t otlp.AggregationTemporality) string {
	return strings.ToLower(strings.TrimPrefix(t.String(), "AGGREGATION_TEMPORALITY_"))
}

func spellNumber(p *otlp.NumberDataPoint) string {
	if _, whole := p.Value.(*otlp.NumberDataPoint_AsInt); whole {
		return fmt.Sprint(p.GetAsInt())
	}
	return fmt.Sprintf("%.3f", p.GetAsDouble())
}

func spell(attributes []*common.KeyValue) string {
	var list []string
	for _, a := range attributes {
		if _, whole := a.Value.Value.(*common.AnyValue_IntValue); whole {
			list = append(list, fmt.Sprintf("%s=%d", a.Key, a.Value.GetIntValue()))
		} else {
			list = append(list, fmt.Sprintf("%s=%q", a.Key, a.Value.GetStringValue()))
		}
	}
	return "{" + strings.Join(list, ",") + "}"
}

// setEnv leaves no OpenTelemetry variable but those given.
func setEnv(t *testing.T, variables ...string) {
	for _, v := range os.Environ() {
		if name, _, _ := strings.Cut(v, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for _, v := range variables {
		name, value, _ := strings.Cut(v, "=")
		t.Setenv(name, value)
	}
}

func pusherTo(t *testing.T, s *Store, h http.Handler, env ...string) (p *Pusher, notices *[]string) {
	setEnv(t, env...)
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	notices = new([]string)
	p, err := NewPusher(s, PushConfig{URL: server.URL + metricsPath, Interval: time.Hour}, func(m string) { *notices = append(*notices, m) })
	must(t, err)
	return p, notices
}

func wantLines(t *testing.T, text string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(text, line+"\n") {
			t.Errorf("no line ends with %q in:\n%s", line, text)
		}
	}
}

func TestGoldenPush(t *testing.T) {
	for _, names := range []Names{OpenTelemetry, Micrometer} {
		r := new(receiver)
		p, _ := pusherTo(t, twoJVMs(Config{Names: names}), r)
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		p.Run(ended) // pushes once
		golden(t, string(names)+".otlp", r.take())
	}
}

func TestPushHonoursEnvironment(t *testing.T) {
	r := new(receiver)
	p, _ := pusherTo(t, twoJVMs(Config{}), r, "OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20abc", "OTEL_EXPORTER_OTLP_COMPRESSION=gzip",
		"OTEL_RESOURCE_ATTRIBUTES=zone=b,host.name=node-3", "OTEL_SERVICE_NAME=not-the-jvm")
	must(t, p.push(t.Context()))
	wantLines(t, r.take(), `{host.name="node-3",process.pid=7,process.runtime.name="hotspot",service.instance.id="node-3/7",service.name="Batch",zone="b"}`)
	if r.header.Get("Authorization") != "Bearer abc" || r.header.Get("Content-Encoding") != "gzip" {
		t.Errorf("headers: %v", r.header)
	}
}

func TestDeltasSurviveAnOutage(t *testing.T) {
	r, s := new(receiver), twoJVMs(Config{})
	p, notices := pusherTo(t, s, r, "OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE=delta")
	p.report(p.push(t.Context()))
	wantLines(t, r.take(), "jvm.cpu.time{} [s] from=jvm-start counter delta 62.000")

	r.refuse(true)
	for second := range int64(3) {
		write(s, youngGC(41, 0, 200*ms), fullSample(41, 3+second))
		p.report(p.push(t.Context()))
	}
	r.refuse(false)
	p.report(p.push(t.Context()))
	wantLines(t, r.take(), "jvm.cpu.time{} [s] from= counter delta 3.000", "histogram delta 3 0.6 [0.01 0.1 1 10] [0 0 3 0 0]",
		"jvm.class.count{} [{class}] from=attach updown cumulative 4993", `{result="failed"} [{request}] from= counter delta 9`)
	if n := *notices; len(n) != 2 || !strings.Contains(n[0], `out of \x1b[31morder`) || !strings.Contains(n[1], "again") {
		t.Errorf("notices: %q, want one for the failure, escaped, and one for the recovery", n)
	}
}

func TestExitedJVMWaitsForEachReader(t *testing.T) {
	r, s := new(receiver), twoJVMs(Config{})
	p, _ := pusherTo(t, s, r)
	s.handler()
	write(s, exit(41))
	r.refuse(true)
	if err := p.push(t.Context()); err == nil || !present(s, 41) || present(s, 41) {
		t.Fatal("want a failed push and one last scrape")
	}
	r.refuse(false)
	var pushed []bool
	for range 2 {
		must(t, p.push(t.Context()))
		pushed = append(pushed, strings.Contains(r.take(), "process.pid=41"))
	}
	if !slices.Equal(pushed, []bool{true, false}) || len(s.exited) != 0 {
		t.Errorf("pushed: %v, still held: %d; want one last push", pushed, len(s.exited))
	}
}

func TestHungReceiverHoldsNothingUp(t *testing.T) {
	s, arrived := twoJVMs(Config{}), make(chan struct{}, 3)
	p, _ := pusherTo(t, s, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		arrived <- struct{}{}
		<-r.Context().Done()
	}), "OTEL_EXPORTER_OTLP_TIMEOUT=3600000")
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- p.push(ctx) }()
	<-arrived
	write(s, fullSample(41, 9))
	if got, _ := sum(values(scrape(s)), "jvm_cpu_time_seconds_total"); got != 69 {
		t.Errorf("during the push a scrape has %v s, want 69", got)
	}
	cancel()
	if err := <-result; err == nil {
		t.Error("the push succeeded")
	}
}

func TestResolvePush(t *testing.T) {
	const base, exact = "OTEL_EXPORTER_OTLP_ENDPOINT=", "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT="
	for _, c := range []struct{ flag, env, want string }{
		{"", "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "{ 0s}"},
		{" http://c:4318/ ", exact + "http://no", "{http://c:4318/v1/metrics 15s}"},
		{"HTTPS://c/api/v1/otlp", "OTEL_METRIC_EXPORT_INTERVAL=500", "{https://c/api/v1/otlp/v1/metrics 500ms}"},
		{"http://c/v1/metrics/", "", "{http://c/v1/metrics 15s}"},
		{"", base + "http://[::1]:4318", "{http://[::1]:4318/v1/metrics 15s}"},
		{"", base + "http://no " + exact + "http://c/in", "{http://c/in 15s}"},
		{"http://c", "OTEL_EXPORTER_OTLP_PROTOCOL=grpc OTEL_EXPORTER_OTLP_METRICS_PROTOCOL=http/protobuf", "{http://c/v1/metrics 15s}"},
		{"c:4318", "", "--otlp-endpoint is not an http or https URL"},
		{"", base + "10.0.0.1:4318", "OTEL_EXPORTER_OTLP_ENDPOINT is not an http"},
		{"https://me:secret@c", "", "put credentials in OTEL_EXPORTER_OTLP_HEADERS"},
		{"http://c", "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", `protocol "grpc"`},
		{"http://c", "OTEL_METRIC_EXPORT_INTERVAL=15s", "number of milliseconds"},
	} {
		setEnv(t, strings.Fields(c.env)...)
		config, err := ResolvePush(c.flag, 0)
		if got := fmt.Sprint(config, err); !strings.Contains(got, c.want) || strings.Contains(got, "secret") {
			t.Errorf("%q with %q: got %s, want %s", c.flag, c.env, got, c.want)
		}
	}
}

func TestResourceHasTheJVMsOwnRuntimeName(t *testing.T) {
	s := snapshot{info: &record.JVM{Runtime: "hotspot", RuntimeName: "OpenJDK Runtime Environment"}}
	if got, _ := s.resource(nil).Set().Value("process.runtime.name"); got.AsString() != s.info.RuntimeName {
		t.Errorf("got %q", got.AsString())
	}
}
