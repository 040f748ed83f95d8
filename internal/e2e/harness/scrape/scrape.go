// Package scrape runs jvmsight serve and reads its metrics as Prometheus does.
package scrape

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"jvmsight/internal/e2e/harness"
)

// Exporter is a running jvmsight serve.
type Exporter struct {
	*harness.Process
	t       *testing.T
	Address string
}

// Command serves on a free loopback port, and pushes only where args say.
func Command(t *testing.T, args ...string) *exec.Cmd {
	cmd := harness.Command(t, append([]string{"serve", "--listen", "127.0.0.1:0", "-i", "100ms"}, args...)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "OTEL_") })
	return cmd
}

// Start returns once cmd serves. A nil Namespace is the test's own.
func Start(t *testing.T, in *harness.Namespace, cmd *exec.Cmd) *Exporter {
	t.Helper()
	p := in.Spawn(t, cmd)
	return &Exporter{p, t, p.Stderr.AwaitLine(`serving /metrics on (\S+)`)[1]}
}

func Get(t *testing.T, url string) (status int, body string) {
	t.Helper()
	response, err := (&http.Client{Timeout: harness.Timeout()}).Get(url)
	harness.Must(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	harness.Must(t, err)
	return response.StatusCode, string(content)
}

// Response is one response of /metrics, with a JVM to look at.
type Response struct {
	Text     string
	families map[string]*dto.MetricFamily
	pid      string
}

func (e *Exporter) Scrape(pid int) Response {
	e.t.Helper()
	_, text := Get(e.t, "http://"+e.Address+"/metrics")
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	harness.Must(e.t, err)
	return Response{text, families, strconv.Itoa(pid)}
}

// Until scrapes until a response satisfies holds.
func (e *Exporter) Until(pid int, what string, holds func(Response) bool) (s Response) {
	e.t.Helper()
	harness.Eventually(e.t, what, func() bool {
		s = e.Scrape(pid)
		return holds(s)
	})
	return s
}

// Sampled waits until a scrape has a sample of the JVM.
func (e *Exporter) Sampled(pid int) {
	e.t.Helper()
	e.Until(pid, "a sample of the JVM", func(s Response) bool { return len(s.Find("jvmsight_lost_events_total")) > 0 })
}

// Find returns the JVM's series of a family that have the labels, each given as
// name=value.
func (s Response) Find(family string, labels ...string) (found []*dto.Metric) {
	for _, m := range s.families[family].GetMetric() {
		matched := 0
		for _, l := range m.Label {
			if pair := l.GetName() + "=" + l.GetValue(); pair == "pid="+s.pid || slices.Contains(labels, pair) {
				matched++
			}
		}
		if matched == len(labels)+1 {
			found = append(found, m)
		}
	}
	return found
}

// Value sums counters, gauges and the sums of histograms. It is -1 if there is
// no such series, like a size that an MXBean leaves undefined.
func (s Response) Value(family string, labels ...string) (total float64) {
	found := s.Find(family, labels...)
	if found == nil {
		return -1
	}
	for _, m := range found {
		total += m.GetCounter().GetValue() + m.GetGauge().GetValue() + m.GetHistogram().GetSampleSum()
	}
	return total
}

// Count sums the counts of histograms and summaries.
func (s Response) Count(family string, labels ...string) (total int64) {
	for _, m := range s.Find(family, labels...) {
		total += int64(m.GetHistogram().GetSampleCount() + m.GetSummary().GetSampleCount())
	}
	return total
}

func (s Response) SeriesCount() int { return strings.Count(s.Text, `pid="`+s.pid+`"`) }

func (s Response) Duration(family string, labels ...string) time.Duration {
	return time.Duration(s.Value(family, labels...) * float64(time.Second))
}
