package stacks

import (
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record/recordtest"
)

func TestMain(m *testing.M) {
	recordtest.Seed()
	harness.Main(m)
}
