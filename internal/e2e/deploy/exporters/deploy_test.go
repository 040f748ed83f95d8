package exporters

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/testenv"
)

func freePort(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	_, port, _ := strings.Cut(l.Addr().String(), ":")
	harness.Must(t, l.Close())
	return port
}

// apiServer is a kube-apiserver with its etcd, both on loopback.
type apiServer struct {
	url, token string
	client     *http.Client
}

func startAPIServer(t *testing.T) *apiServer {
	dir, etcd, peer, port := t.TempDir(), "http://127.0.0.1:"+freePort(t), "http://127.0.0.1:"+freePort(t), freePort(t)
	harness.Spawn(t, exec.Command(exporterTool(t, "etcd"), "--data-dir", filepath.Join(dir, "etcd"),
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer,
	)).Stderr.AwaitLine("ready to serve client requests")

	a := &apiServer{url: "https://127.0.0.1:" + port, token: rand.Text()}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	harness.Must(t, err)
	keyFile, tokens := filepath.Join(dir, "accounts.key"), filepath.Join(dir, "tokens.csv")
	harness.Must(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), 0o600))
	harness.Must(t, os.WriteFile(tokens, []byte(a.token+",test,test,system:masters\n"), 0o600))
	harness.Spawn(t, exec.Command(exporterTool(t, "kube-apiserver"), "--etcd-servers", etcd, "--cert-dir", dir,
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", port, "--endpoint-reconciler-type", "none",
		"--service-cluster-ip-range", "10.0.0.0/24", "--token-auth-file", tokens, "--authorization-mode", "RBAC", "--allow-privileged",
		"--service-account-issuer", a.url, "--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile,
	)).Stderr.AwaitLine("Serving securely")

	certificate, err := os.ReadFile(filepath.Join(dir, "apiserver.crt"))
	harness.Must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	a.client = &http.Client{Timeout: harness.Timeout(), Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	harness.Eventually(t, "kube-apiserver", func() bool {
		status, _ := a.do(t, "GET", "/readyz", "")
		return status == http.StatusOK
	})
	return a
}

// do returns a response's status, and its warnings or, if it failed, its body.
func (a *apiServer) do(t *testing.T, method, path, manifest string) (status int, complaint string) {
	request, err := http.NewRequest(method, a.url+path, strings.NewReader(manifest))
	harness.Must(t, err)
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set("Content-Type", "application/yaml")
	response, err := a.client.Do(request)
	harness.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	harness.Must(t, err)
	if response.StatusCode >= http.StatusBadRequest {
		return response.StatusCode, string(body)
	}
	return response.StatusCode, strings.Join(response.Header.Values("Warning"), "\n")
}

func TestExportersDaemonSet(t *testing.T) {
	const strict, daemonSets = "?fieldValidation=Strict", "/apis/apps/v1/namespaces/jvmsight/daemonsets"
	a := startAPIServer(t)
	namespace, daemonSet, _ := strings.Cut(repositoryFile(t, "deploy/daemonset.yaml"), "\n---\n")
	for _, step := range []struct {
		path, manifest string
		want           int
	}{
		{"/api/v1/namespaces", namespace, http.StatusCreated},
		{daemonSets, strings.Replace(daemonSet, "hostPID", "hostPid", 1), http.StatusBadRequest},
		{daemonSets, daemonSet, http.StatusCreated},
	} {
		status, complaint := a.do(t, "POST", step.path+strict, step.manifest)
		if status != step.want || status == http.StatusCreated && complaint != "" {
			t.Errorf("POST %s: %d, want %d: %s", step.path, status, step.want, complaint)
		}
	}
}

func TestExportersUnit(t *testing.T) {
	unit := filepath.Join(t.TempDir(), "jvmsight.service")
	text := strings.ReplaceAll(repositoryFile(t, "deploy/jvmsight.service"), "/usr/bin/jvmsight", harness.Binary(t))
	harness.Must(t, os.WriteFile(unit, []byte(text), 0o644))
	// A setting that systemd does not know is only a warning.
	output, err := exec.Command(testenv.NeedTool(t, "systemd-analyze"), "verify", unit).CombinedOutput()
	if err != nil || strings.Contains(string(output), "jvmsight") {
		t.Errorf("systemd-analyze verify: %v\n%s", err, output)
	}
}
