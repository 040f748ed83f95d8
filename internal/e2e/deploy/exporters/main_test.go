// Package exporters runs serve and the files in deploy/ against real servers.
package exporters

import (
	"testing"

	"jvmsight/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
