// Package cli tests the commands: their output, errors, signals and exit status.
package cli

import (
	"testing"

	"jvmsight/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
