// Package testenv skips a test that this machine cannot run. With CI=true in
// the environment it fails the test instead, so that CI never passes by skipping.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Skip skips a test that lacks something it needs, and fails it in CI.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("cannot run, and CI=true forbids skipping: %s", reason)
	}
	t.Skip(reason)
}

// NeedRoot skips the test unless it runs as root. The test's package belongs in
// the Makefile's ROOT_PACKAGES.
func NeedRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Skip(t, "needs root")
	}
}

// NeedTool returns the path of a program, and skips the test without it.
func NeedTool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Skip(t, "needs "+name)
	}
	return path
}
