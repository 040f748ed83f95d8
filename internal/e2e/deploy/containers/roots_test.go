package containers

import (
	"crypto/x509"
	"os"
	"path/filepath"
	"testing"

	"jvmsight/internal/e2e/harness"
)

// rootsPath is the first place where crypto/x509 looks on Linux.
const rootsPath = "/etc/ssl/certs/ca-certificates.crt"

func TestImageHasCARoots(t *testing.T) {
	id, attached := runContainer(t, testImage, "--version")
	attached.Finish()
	copied := filepath.Join(t.TempDir(), "roots")
	podman(t, "cp", id+":"+rootsPath, copied)
	roots, err := os.ReadFile(copied)
	harness.Must(t, err)
	if found := x509.NewCertPool().AppendCertsFromPEM(roots); !found {
		t.Errorf("%s has no certificate in its %d bytes", rootsPath, len(roots))
	}
}
