// Package targets tests which processes jvmsight observes, and what it reads of them
// under another library, namespace or limit.
package targets

import (
	"testing"

	"jvmsight/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
