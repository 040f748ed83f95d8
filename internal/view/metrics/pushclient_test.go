package metrics

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRefusedPushNamesItsURLAndStatus(t *testing.T) {
	for _, code := range []int{400, 401, 429, 500, 502, 503, 504} {
		p, notices := pusherTo(t, twoJVMs(Config{}), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "slow down", code) }))
		p.report(p.push(t.Context()))
		for _, want := range []string{p.config.URL, fmt.Sprint(code, " ", http.StatusText(code)), "slow down"} {
			if strings.Count(strings.Join(*notices, "\n"), want) != 1 {
				t.Errorf("got %q, want %q once", *notices, want)
			}
		}
	}
}

func TestPushPresentsTheClientCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(new(receiver))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	must(t, err)
	both := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	both = append(both, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	path := filepath.Join(t.TempDir(), "both.pem")
	must(t, os.WriteFile(path, both, 0o600))

	env := []string{"OTEL_EXPORTER_OTLP_CERTIFICATE=" + path, "OTEL_EXPORTER_OTLP_METRICS_CLIENT_CERTIFICATE=" + path, "OTEL_EXPORTER_OTLP_METRICS_CLIENT_KEY=" + path}
	for _, given := range [][]string{nil, env[:1], env} {
		setEnv(t, given...)
		p, err := NewPusher(twoJVMs(Config{}), PushConfig{URL: server.URL + metricsPath}, func(string) {})
		must(t, err)
		if err := p.push(t.Context()); (err == nil) != (len(given) == len(env)) {
			t.Errorf("with %q: %v", given, err)
		}
	}
}

func TestPushTimesOut(t *testing.T) {
	hung := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	p, _ := pusherTo(t, twoJVMs(Config{}), hung, "OTEL_EXPORTER_OTLP_TIMEOUT=20")
	if err := p.push(t.Context()); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}
}
