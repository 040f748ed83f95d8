// Package omr tests the probes for OpenJ9 against a stand-in for its collector.
package omr

import (
	"testing"

	"jvmsight/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
