// Package packages installs each package outside the checkout and runs it.
package packages

import (
	"testing"

	"jvmsight/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
