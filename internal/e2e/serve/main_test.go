// Package serve tests jvmsight serve over HTTP. It also runs against a binary built
// with the race detector.
package serve

import (
	"testing"

	"jvmsight/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
