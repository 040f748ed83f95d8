// Package core holds the few tests that run on every JDK and also, emulated, on
// every kernel: one for each kind of probe.
package core

import (
	"testing"

	"jvmsight/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
