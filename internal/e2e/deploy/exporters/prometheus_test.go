package exporters

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/scrape"
	"jvmsight/internal/testenv"
)

// exporterTool finds a program that scripts/fetch-exporters provides.
func exporterTool(t *testing.T, name string) string {
	t.Helper()
	for _, dir := range filepath.SplitList(os.Getenv("JVMSIGHT_EXPORTERS")) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	testenv.Skip(t, "needs "+name+" in JVMSIGHT_EXPORTERS: run make test-exporters")
	return ""
}

func repositoryFile(t *testing.T, path string) string {
	t.Helper()
	return harness.FileText(t, harness.InCheckout(path))
}

// prometheusServer is a server on loopback that answers PromQL.
type prometheusServer struct {
	*harness.Process
	t       *testing.T
	address string
	config  string
}

func startPrometheus(t *testing.T) *prometheusServer {
	t.Helper()
	dir := t.TempDir()
	p := &prometheusServer{t: t, config: filepath.Join(dir, "prometheus.yml")}
	harness.Must(t, os.WriteFile(p.config, nil, 0o600))
	p.Process = harness.Spawn(t, exec.Command(exporterTool(t, "prometheus"), "--config.file", p.config, "--storage.tsdb.path", dir,
		"--web.listen-address", "127.0.0.1:0", "--scrape.discovery-reload-interval", "100ms"))
	harness.Eventually(t, "Prometheus", func() bool {
		log := p.Stderr.String()
		if m := regexp.MustCompile(`"Listening on" address=(\S+)`).FindStringSubmatch(log); m != nil {
			p.address = m[1]
		}
		return p.address != "" && strings.Contains(log, "ready to receive web requests")
	})
	return p
}

// startOTLPReceiver starts VictoriaMetrics, which stores what is pushed to it
// under the names that OpenTelemetry's rules for Prometheus give.
func startOTLPReceiver(t *testing.T) (p *prometheusServer, endpoint string) {
	t.Helper()
	p = &prometheusServer{t: t, address: "127.0.0.1:" + freePort(t)}
	p.Process = harness.Spawn(t, exec.Command(exporterTool(t, "victoria-metrics"), "-httpListenAddr", p.address, "-storageDataPath", t.TempDir(),
		"-opentelemetry.usePrometheusNaming", "-search.latencyOffset", "1ms", "-search.disableCache"))
	p.Stderr.AwaitLine("started VictoriaMetrics")
	harness.Eventually(t, "VictoriaMetrics", func() bool {
		conn, err := net.Dial("tcp", p.address)
		return err == nil && conn.Close() == nil
	})
	return p, "http://" + p.address + "/opentelemetry"
}

// scrape loads the scrape configuration in docs/metrics.md, with or without its
// relabelling.
func (p *prometheusServer) scrape(e *scrape.Exporter, relabel bool) {
	config := regexp.MustCompile("(?s)\nscrape_configs:.*?\n```").FindString(repositoryFile(p.t, "docs/metrics.md"))
	config = strings.NewReplacer("```", "", "127.0.0.1:10779", e.Address).Replace(config)
	if !relabel {
		config, _, _ = strings.Cut(config, "    metric_relabel_configs:")
	}
	harness.Must(p.t, os.WriteFile(p.config, []byte("global: {scrape_interval: 250ms}"+config), 0o600))
	p.Signal(syscall.SIGHUP)
	p.await(`up{job="jvmsight"} == 1`)
}

// query returns the labels of each series that an expression has now. A series
// that is not a number shows nothing, and is left out.
func (p *prometheusServer) query(expr string) (found []map[string]string) {
	p.t.Helper()
	_, body := scrape.Get(p.t, "http://"+p.address+"/api/v1/query?query="+url.QueryEscape(expr))
	var response struct {
		Error string
		Data  struct {
			Result []struct {
				Metric map[string]string
				Value  [2]json.RawMessage
			}
		}
	}
	if err := json.Unmarshal([]byte(body), &response); err != nil || response.Error != "" {
		p.t.Fatalf("%s: %s", expr, body)
	}
	for _, r := range response.Data.Result {
		if string(r.Value[1]) != `"NaN"` {
			found = append(found, r.Metric)
		}
	}
	return found
}

// await waits for an expression to have data.
func (p *prometheusServer) await(expr string) {
	p.t.Helper()
	harness.Eventually(p.t, "data for "+expr, func() bool {
		time.Sleep(50 * time.Millisecond) // Queries take CPU from the workload.
		return p.query(expr) != nil
	})
}

// shapes lists the series that match a selector, without what identifies the JVM.
func (p *prometheusServer) shapes(selector string) (list []string) {
	identity := regexp.MustCompile(`^(job|instance|application|pid|(service|process|host|container|pod|k8s)_.*)$`)
	for _, labels := range p.query(selector) {
		maps.DeleteFunc(labels, func(name, _ string) bool {
			return identity.MatchString(name)
		})
		if le, err := strconv.ParseFloat(labels["le"], 64); err == nil {
			labels["le"] = fmt.Sprint(le)
		}
		list = append(list, fmt.Sprint(labels))
	}
	slices.Sort(list)
	return list
}

func TestExportersPushMatchesScrape(t *testing.T) {
	testenv.NeedRoot(t)
	for names, collections := range map[string]string{"otel": "jvm_gc_duration_seconds_count", "micrometer": "jvm_gc_pause_seconds_count"} {
		t.Run(names, func(t *testing.T) {
			p := startPrometheus(t)
			receiver, endpoint := startOTLPReceiver(t)
			jvm := harness.DefaultJDK(t).Start(t, harness.Options{Env: []string{"OTEL_SERVICE_NAME=checkout"}, Flags: []string{"-XX:+UseSerialGC"}})
			e := scrape.Start(t, nil, scrape.Command(t, "-p", strconv.Itoa(jvm.PID), "--metric-names", names,
				"--otlp-endpoint", endpoint, "--otlp-interval", "250ms"))
			e.Sampled(jvm.PID)
			p.scrape(e, true)
			jvm.Call("Faults.collect", 5, 0)
			oracle := jvm.Snapshot()

			host, err := os.Hostname()
			harness.Must(t, err)
			pushed := fmt.Sprintf(`{service_name="checkout", service_instance_id="%s/%d"}`, host, jvm.PID)
			pulled := fmt.Sprintf(`{job="checkout", application="checkout", instance="%s/%d"}`, e.Address, jvm.PID)
			for server, selector := range map[*prometheusServer]string{receiver: pushed, p: pulled} {
				server.await(fmt.Sprintf("sum(%s%s) == 5", collections, selector))
				server.await(fmt.Sprintf("jvmsight_heap_max_bytes%s == %d", selector, oracle.MaxMemory))
			}
			// The rules for units are not Micrometer's: docs/metrics.md lists these.
			rename := strings.NewReplacer("jvm_gc_pause_max_seconds", "jvm_gc_pause_seconds_max",
				"jvm_threads_live", "jvm_threads_live_threads", "jvm_threads_states", "jvm_threads_states_threads",
				"jvm_classes_loaded", "jvm_classes_loaded_classes", "jvm_classes_unloaded", "jvm_classes_unloaded_classes")
			var diff string
			defer func() { t.Log("-scraped +pushed:", diff) }()
			harness.Eventually(t, "the same series both ways", func() bool {
				got := strings.Split(rename.Replace(strings.Join(receiver.shapes(pushed), "\n")), "\n")
				slices.Sort(got)
				diff = cmp.Diff(p.shapes(pulled), got)
				return diff == ""
			})
			t.Log(len(p.shapes(pulled)), "series")

			checkWithPromtool(t, e.Scrape(jvm.PID).Text)
			if result := e.Interrupt(); result.Code != 0 || strings.Contains(result.Stderr, "OTLP:") {
				t.Errorf("a push failed: %+v", result)
			}
		})
	}
}

func checkWithPromtool(t *testing.T, text string) {
	cmd := exec.Command(exporterTool(t, "promtool"), "check", "metrics")
	cmd.Stdin = strings.NewReader(text)
	output, err := cmd.CombinedOutput()
	// The conventions themselves call these gauges "count".
	known := regexp.MustCompile(`(?m)^(jvm_(buffer|class|cpu|thread)|system_cpu)_count non-histogram and non-summary metrics should not have "_count" suffix\n`)
	const lintStatus = 3
	if rest := known.ReplaceAll(output, nil); len(rest) > 0 || cmd.ProcessState.ExitCode() != lintStatus {
		t.Errorf("promtool check metrics: %v\n%s", err, output)
	}
}
