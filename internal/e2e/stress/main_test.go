// Package stress tests jvmsight under more events, threads and JVMs than it can keep
// up with, and beside JVMs that are stuck, stopped or killed.
package stress

import (
	"testing"

	"jvmsight/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
