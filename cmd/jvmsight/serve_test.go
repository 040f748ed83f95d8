package main

import (
	"strings"
	"testing"
)

func TestListenAddress(t *testing.T) {
	const refused = "refused"
	for typed, want := range map[string]listenAddress{
		"9100": "127.0.0.1:9100", " :9100 ": ":9100", "[::1]:0": "[::1]:0", "localhost:80": "localhost:80", "OFF": "",
		"": refused, "0.0.0.0": refused, "::1": refused, ":70000": refused, "http://localhost:9100": refused,
	} {
		got := listenAddress(refused)
		if err := got.Set(typed); got != want || (err != nil) != (want == refused) {
			t.Errorf("--listen %q: %q, %v; want %q", typed, got, err, want)
		}
	}
}

func TestServeUsageErrors(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "")
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", "")
	for args, want := range map[string]string{
		"--listen off":                   "add --otlp-endpoint",
		"--otlp-interval 5":              "add --otlp-endpoint",
		"--otlp-endpoint localhost:4318": "http://localhost:4318",
		"--metric-names jmx":             "otel or micrometer",
	} {
		var stderr strings.Builder
		// No process has this pid, so nothing starts if a mistake gets through.
		status := run(strings.Fields("serve -p 2147483647 "+args), &invocation{stdout: &stderr, stderr: &stderr})
		if status != 2 || !strings.Contains(stderr.String(), want) {
			t.Errorf("serve %s: exit %d, %q; want 2 and %q", args, status, &stderr, want)
		}
	}
}
