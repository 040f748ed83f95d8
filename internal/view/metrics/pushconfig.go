package metrics

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

// DefaultPushInterval applies if neither a flag nor the environment gives one.
const DefaultPushInterval = 15 * time.Second

const metricsPath = "/v1/metrics"

// PushConfig says where and how often a Pusher pushes.
type PushConfig struct {
	// URL is where requests go, or "" if no push was asked for.
	URL      string
	Interval time.Duration
}

// ResolvePush completes what the flags gave, "" and 0 if nothing, from
// OpenTelemetry's environment variables. An error is the user's mistake.
func ResolvePush(endpoint string, interval time.Duration) (PushConfig, error) {
	address, err := resolveURL(endpoint)
	if address == "" {
		return PushConfig{}, err
	}
	protocol := cmp.Or(getenv("OTEL_EXPORTER_OTLP_METRICS_PROTOCOL"), getenv("OTEL_EXPORTER_OTLP_PROTOCOL"))
	if protocol != "" && !strings.EqualFold(protocol, "http/protobuf") {
		return PushConfig{}, fmt.Errorf("the environment asks for OTLP protocol %q: set OTEL_EXPORTER_OTLP_METRICS_PROTOCOL=http/protobuf and use the receiver's HTTP port, usually 4318", protocol)
	}
	if err := checkExporterEnv(); err != nil {
		return PushConfig{}, err
	}
	if text := getenv("OTEL_METRIC_EXPORT_INTERVAL"); interval == 0 && text != "" {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || n <= 0 {
			return PushConfig{}, fmt.Errorf("OTEL_METRIC_EXPORT_INTERVAL is %q: give a number of milliseconds, such as 15000", text)
		}
		interval = time.Duration(n) * time.Millisecond
	}
	return PushConfig{URL: address, Interval: cmp.Or(interval, DefaultPushInterval)}, nil
}

func resolveURL(flag string) (string, error) {
	const exact = "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT" // the others give a base URL
	source, text := "--otlp-endpoint", strings.TrimSpace(flag)
	for _, variable := range []string{exact, "OTEL_EXPORTER_OTLP_ENDPOINT"} {
		if text == "" {
			source, text = variable, getenv(variable)
		}
	}
	if text == "" {
		return "", nil
	}
	u, err := parseEndpoint(text)
	if err != nil {
		return "", fmt.Errorf("%s %w", source, err)
	}
	if source != exact {
		return strings.TrimSuffix(strings.TrimRight(u.String(), "/"), metricsPath) + metricsPath, nil
	}
	return u.String(), nil
}

// parseEndpoint does not quote text in its errors, since it may hold a password.
func parseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil, u.Scheme != "http" && u.Scheme != "https", u.Hostname() == "":
		return nil, errors.New("is not an http or https URL: give one such as http://localhost:4318")
	case u.User != nil, u.RawQuery != "", u.Fragment != "":
		return nil, errors.New("has a user, query or fragment, which would not be sent: put credentials in OTEL_EXPORTER_OTLP_HEADERS")
	}
	return u, nil
}

func getenv(name string) string { return strings.TrimSpace(os.Getenv(name)) }
