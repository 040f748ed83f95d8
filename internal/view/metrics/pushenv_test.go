package metrics

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestExporterVariablesAreChecked(t *testing.T) {
	config, _ := secureConfig(t)
	t.Chdir(filepath.Dir(config))
	const accepted = "<nil>"
	for env, want := range map[string]string{
		"HEADERS=Authorization=Basic secret==, X-Tenant = a%20b": accepted,
		"TIMEOUT=500;COMPRESSION=GZIP;CERTIFICATE=cert.pem":      accepted,
		"CLIENT_CERTIFICATE=cert.pem;CLIENT_KEY=key.pem":         accepted,
		"METRICS_TEMPORALITY_PREFERENCE=Delta":                   accepted,
		"HEADERS=Authorization: Bearer secret":                   "OTLP_HEADERS has an entry (number 1) that is not name=value",
		"METRICS_HEADERS=a=b,Authorization: Basic secret==":      "METRICS_HEADERS has an entry (number 2)",
		"HEADERS=key=secret%":                                    "%25",
		"TIMEOUT=10s":                                            "number of milliseconds",
		"METRICS_TIMEOUT=-1":                                     "METRICS_TIMEOUT",
		"COMPRESSION=zstd":                                       "gzip or none",
		"CERTIFICATE=gone.pem":                                   "gone.pem",
		"CERTIFICATE=key.pem":                                    "no certificate",
		"CLIENT_KEY=key.pem":                                     "set both",
		"CLIENT_CERTIFICATE=key.pem;CLIENT_KEY=cert.pem":         "pair of PEM files",
		"METRICS_TEMPORALITY_PREFERENCE=deltas":                  "cumulative, delta or lowmemory",
	} {
		const prefix = "OTEL_EXPORTER_OTLP_"
		setEnv(t, strings.Split(prefix+strings.ReplaceAll(env, ";", ";"+prefix), ";")...)
		_, err := ResolvePush("https://localhost", 0)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s: got %s, want %s", env, got, want)
		}
		if _, err := ResolvePush("", 0); err != nil {
			t.Errorf("%s with nowhere to push to: %v", env, err)
		}
	}
}
