package serve

import (
	"bytes"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/scrape"
	"jvmsight/internal/testenv"
)

func TestServePushesOverTLSOnlyToAReceiverThatItTrusts(t *testing.T) {
	testenv.NeedRoot(t)
	var pushes atomic.Int64
	receiver := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bytes.Contains(body, []byte("Workload")) {
			pushes.Add(1)
		}
	}))
	receiver.Config.ErrorLog = log.New(io.Discard, "", 0)
	receiver.StartTLS()
	t.Cleanup(receiver.Close)
	authority := filepath.Join(t.TempDir(), "ca.pem")
	harness.Must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: receiver.Certificate().Raw}), 0o600))
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{})

	// SSL_CERT_FILE stands for the system's roots.
	for variable, trusted := range map[string]bool{"SSL_CERT_FILE": true, "OTEL_EXPORTER_OTLP_CERTIFICATE": true, "UNRELATED": false} {
		t.Run(variable, func(t *testing.T) {
			pushes.Store(0)
			cmd := scrape.Command(t, "-p", strconv.Itoa(jvm.PID), "--otlp-endpoint", receiver.URL)
			cmd.Env = append(cmd.Env, variable+"="+authority)
			e := scrape.Start(t, nil, cmd)
			e.Sampled(jvm.PID)
			result := e.Interrupt() // It pushes as it ends.
			advised := strings.Contains(result.Stderr, "OTEL_EXPORTER_OTLP_CERTIFICATE")
			if (pushes.Load() > 0) != trusted || advised == trusted {
				t.Errorf("%d pushes, and %+v", pushes.Load(), result)
			}
		})
	}
}
