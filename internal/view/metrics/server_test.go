package metrics

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
)

func TestHealthWaitsForTheObservation(t *testing.T) {
	s := NewStore(Config{})
	h := s.handler()
	before := request(h, "GET", "/healthz").Code
	write(s, header())
	got := fmt.Sprint(before, request(h, "GET", "/healthz").Code, request(h, "GET", "/debug/vars").Code, request(h, "POST", "/metrics").Code)
	if want := "503 200 404 405"; got != want {
		t.Errorf("statuses %s, want %s", got, want)
	}
}

// secureConfig writes a web config with TLS and one user, and returns it with a
// client that trusts its certificate.
func secureConfig(t *testing.T) (string, *http.Client) {
	lender := httptest.NewTLSServer(http.NotFoundHandler())
	lender.Close()
	pair, dir := lender.TLS.Certificates[0], t.TempDir()
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	must(t, err)
	hash, err := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
	must(t, err)
	for name, content := range map[string][]byte{
		"cert.pem": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}),
		"key.pem":  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		"web.yml":  fmt.Appendf(nil, "tls_server_config: {cert_file: cert.pem, key_file: key.pem}\r\nbasic_auth_users: {prometheus: %q}\r\n", hash),
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return filepath.Join(dir, "web.yml"), lender.Client()
}

func TestTLSAndBasicAuth(t *testing.T) {
	config, client := secureConfig(t)
	server, err := Listen(twoJVMs(Config{}), "127.0.0.1:0", config, func(string) {})
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- server.Run(ctx) }()
	for prefix, want := range map[string]int{
		"https://prometheus:right@": http.StatusOK,
		"https://prometheus:wrong@": http.StatusUnauthorized,
		"https://":                  http.StatusUnauthorized,
		"http://prometheus:right@":  http.StatusBadRequest,
	} {
		response, err := client.Get(prefix + server.Addr().String() + "/metrics")
		must(t, err)
		response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("%s: %s, want %d", prefix, response.Status, want)
		}
	}
	stop()
	must(t, <-result)
}

func TestBadWebConfigIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "web.yml")
	for content, want := range map[string]string{
		"tls_config: {}":                  "field tls_config not found",
		"basic_auth_users: {me: hunter2}": "htpasswd",
		"basic_auth_users: {me: " + strings.Repeat("long", 16) + "}":   "htpasswd",
		"tls_server_config: {cert_file: gone.pem, key_file: gone.pem}": "gone.pem",
	} {
		must(t, os.WriteFile(path, []byte(content), 0o600))
		_, err := Listen(NewStore(Config{}), "127.0.0.1:0", path, nil)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.Contains(got, path) || strings.Contains(got, "\n") {
			t.Errorf("%s: got %s, want one line with the file and %q", content, got, want)
		}
	}
}
