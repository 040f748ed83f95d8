// Package e2e tests the jvmsight binary against real JVMs, whose own logs and
// MXBeans are the oracles. The package harness says how to write a test.
package e2e

import (
	"testing"

	"jvmsight/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
