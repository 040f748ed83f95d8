// Package screenshots takes pictures of top and the HTML report, in build/screenshots.
package screenshots

import (
	"testing"

	"jvmsight/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
