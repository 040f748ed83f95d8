// Package containers runs the image with podman against JVMs in other containers.
package containers

import (
	"testing"

	"jvmsight/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
