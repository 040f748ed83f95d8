// Package jvm tests, on every JDK and collector, the figures that depend on them.
package jvm

import (
	"testing"

	"jvmsight/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
