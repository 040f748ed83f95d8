package e2e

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

// exporter is a running jvmsight serve.
type exporter struct {
	*harness.Process
	t       *testing.T
	address string
}

// serveCommand serves on a free loopback port, and pushes only where args say.
func serveCommand(t *testing.T, args ...string) *exec.Cmd {
	cmd := harness.Command(t, append([]string{"serve", "--listen", "127.0.0.1:0", "-i", "100ms"}, args...)...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "OTEL_") })
	return cmd
}

// startExporter returns once cmd serves. A nil Namespace is the test's own.
func startExporter(t *testing.T, in *harness.Namespace, cmd *exec.Cmd) *exporter {
	t.Helper()
	p := in.Spawn(t, cmd)
	return &exporter{p, t, p.Stderr.AwaitLine(`serving /metrics on (\S+)`)[1]}
}

func httpGet(t *testing.T, url string) (status int, body string) {
	t.Helper()
	response, err := (&http.Client{Timeout: harness.Timeout()}).Get(url)
	harness.Must(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	harness.Must(t, err)
	return response.StatusCode, string(content)
}

// scraped is one response of /metrics, with a JVM to look at.
type scraped struct {
	text     string
	families map[string]*dto.MetricFamily
	pid      string
}

func (e *exporter) scrape(pid int) scraped {
	e.t.Helper()
	_, text := httpGet(e.t, "http://"+e.address+"/metrics")
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	harness.Must(e.t, err)
	return scraped{text, families, strconv.Itoa(pid)}
}

// until scrapes until a response satisfies holds.
func (e *exporter) until(pid int, what string, holds func(scraped) bool) (s scraped) {
	e.t.Helper()
	harness.Eventually(e.t, what, func() bool {
		s = e.scrape(pid)
		return holds(s)
	})
	return s
}

// sampled waits until a scrape has a sample of the JVM.
func (e *exporter) sampled(pid int) {
	e.t.Helper()
	e.until(pid, "a sample of the JVM", func(s scraped) bool { return len(s.find("jvmsight_lost_events_total")) > 0 })
}

// find returns the JVM's series of a family that have the labels, each given as
// name=value.
func (s scraped) find(family string, labels ...string) (found []*dto.Metric) {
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

// value sums counters, gauges and the sums of histograms. It is -1 if there is
// no such series, like a size that an MXBean leaves undefined.
func (s scraped) value(family string, labels ...string) (total float64) {
	found := s.find(family, labels...)
	if found == nil {
		return -1
	}
	for _, m := range found {
		total += m.GetCounter().GetValue() + m.GetGauge().GetValue() + m.GetHistogram().GetSampleSum()
	}
	return total
}

// count sums the counts of histograms and summaries.
func (s scraped) count(family string, labels ...string) (total int64) {
	for _, m := range s.find(family, labels...) {
		total += int64(m.GetHistogram().GetSampleCount() + m.GetSummary().GetSampleCount())
	}
	return total
}

func (s scraped) seriesCount() int { return strings.Count(s.text, `pid="`+s.pid+`"`) }

func (s scraped) duration(family string, labels ...string) time.Duration {
	return time.Duration(s.value(family, labels...) * float64(time.Second))
}
