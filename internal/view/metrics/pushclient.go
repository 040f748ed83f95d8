package metrics

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// statusTransport keeps the status of the latest answer, which the SDK leaves out of
// the errors that it could retry (429, 502, 503 and 504). It is for one request at a time.
type statusTransport struct {
	*http.Transport
	status string // "" if there was no answer
}

// exporterEnv reads a variable of OpenTelemetry's, in its form for metrics or its general one.
// The SDK applies those for TLS and the timeout only to a client of its own.
func exporterEnv(name string) string {
	return cmp.Or(getenv("OTEL_EXPORTER_OTLP_METRICS_"+name), getenv("OTEL_EXPORTER_OTLP_"+name))
}

// client returns an HTTP client that uses the transport.
func (t *statusTransport) client() *http.Client {
	milliseconds, _ := strconv.Atoi(cmp.Or(exporterEnv("TIMEOUT"), "10000")) // checkExporterEnv has checked it.
	return &http.Client{Transport: t, Timeout: time.Duration(milliseconds) * time.Millisecond}
}

func newStatusTransport() (*statusTransport, error) {
	secure := &tls.Config{}
	if path := exporterEnv("CERTIFICATE"); path != "" {
		authorities, err := readAuthorities(path)
		if err != nil {
			return nil, fmt.Errorf("%s %w", path, err)
		}
		secure.RootCAs = authorities
	}
	if path := exporterEnv("CLIENT_CERTIFICATE"); path != "" {
		pair, err := tls.LoadX509KeyPair(path, exporterEnv("CLIENT_KEY"))
		if err != nil {
			return nil, err
		}
		secure.Certificates = []tls.Certificate{pair}
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = secure
	return &statusTransport{Transport: transport}, nil
}

func (t *statusTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	t.status = ""
	response, err := t.Transport.RoundTrip(request)
	if err == nil {
		t.status = response.Status
	}
	return response, err
}

// explain adds the URL and the status to the error of the latest request, unless it has them.
func (t *statusTransport) explain(url string, err error) error {
	if strings.Contains(err.Error(), t.status) {
		return err
	}
	return fmt.Errorf("%s answered %s: %w", url, t.status, err)
}
