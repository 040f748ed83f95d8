// Package views tests top in a terminal, the HTML report in a browser, and JFR files
// in the JDK's tools.
package views

import (
	"testing"

	"jvmsight/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
