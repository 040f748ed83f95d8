// Package bench measures jvmsight beside other tools. It has only benchmarks,
// which `make bench` runs and docs/performance.md explains.
package bench

import (
	"testing"

	"jvmsight/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
