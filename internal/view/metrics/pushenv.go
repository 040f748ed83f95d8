package metrics

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// checkExporterEnv refuses the values that the SDK would drop, to push without
// the credentials or settings that were meant.
func checkExporterEnv() error {
	for _, prefix := range []string{"OTEL_EXPORTER_OTLP_", "OTEL_EXPORTER_OTLP_METRICS_"} {
		for _, v := range []struct {
			name  string
			check func(value string) error
		}{
			{"HEADERS", checkHeaders},
			{"TIMEOUT", checkTimeout},
			{"CERTIFICATE", checkAuthorities},
			{"COMPRESSION", checkCompression},
		} {
			if value := getenv(prefix + v.name); value != "" {
				if err := v.check(value); err != nil {
					return fmt.Errorf("%s%s %w", prefix, v.name, err)
				}
			}
		}
		if err := checkClientPair(prefix+"CLIENT_CERTIFICATE", prefix+"CLIENT_KEY"); err != nil {
			return err
		}
	}
	const temporality = "OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE"
	if value := getenv(temporality); !slices.Contains([]string{"", "cumulative", "delta", "lowmemory"}, strings.ToLower(value)) {
		return fmt.Errorf("%s is %q: give cumulative, delta or lowmemory", temporality, value)
	}
	return nil
}

// checkHeaders does not quote the list in its errors, since it may hold a password.
func checkHeaders(list string) error {
	token := regexp.MustCompile("^[-0-9A-Za-z!#$%&'*+.^_`|~]+$")
	for i, entry := range strings.Split(list, ",") {
		name, value, found := strings.Cut(entry, "=")
		if !found || !token.MatchString(strings.TrimSpace(name)) {
			return fmt.Errorf("has an entry (number %d) that is not name=value: write it as in Authorization=Bearer TOKEN,X-Tenant=a", i+1)
		}
		if _, err := url.PathUnescape(value); err != nil {
			return fmt.Errorf("has an entry (number %d) with a bad escape: write a percent sign as %%25", i+1)
		}
	}
	return nil
}

func checkTimeout(text string) error {
	if _, err := strconv.ParseUint(text, 10, 32); err != nil {
		return fmt.Errorf("is %q: give a number of milliseconds, such as 10000", text)
	}
	return nil
}

func checkCompression(text string) error {
	if !strings.EqualFold(text, "gzip") && !strings.EqualFold(text, "none") {
		return fmt.Errorf("is %q: give gzip or none", text)
	}
	return nil
}

func checkAuthorities(path string) error {
	_, err := readAuthorities(path)
	return err
}

func readAuthorities(path string) (*x509.CertPool, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	authorities := x509.NewCertPool()
	if found := authorities.AppendCertsFromPEM(content); !found {
		return nil, errors.New("names a file with no certificate: give one in PEM format")
	}
	return authorities, nil
}

// certificateAdvice is the end of a message about a push, or "" if trust was not the cause.
func certificateAdvice(err error) string {
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return "; name a PEM file with the receiver's authority in OTEL_EXPORTER_OTLP_CERTIFICATE"
	}
	return ""
}

// checkClientPair takes the names of the two variables.
func checkClientPair(certificate, key string) error {
	certificateFile, keyFile := getenv(certificate), getenv(key)
	switch {
	case certificateFile == "" && keyFile == "":
		return nil
	case certificateFile == "" || keyFile == "":
		return fmt.Errorf("%s and %s go together: set both", certificate, key)
	}
	if _, err := tls.LoadX509KeyPair(certificateFile, keyFile); err != nil {
		return fmt.Errorf("%s and %s must name a pair of PEM files: %w", certificate, key, err)
	}
	return nil
}
