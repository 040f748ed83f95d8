// Package unusual tests JVMs that jvmsight was not written for. None may get a wrong figure.
package unusual

import (
	"testing"

	"jvmsight/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
