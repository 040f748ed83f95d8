package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// scratch holds what is built once for all tests. Any user can read it.
var scratch string

// Main is the TestMain of a package that uses the harness.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "jvmsight-e2e-")
	if err == nil {
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	scratch = dir
	code := m.Run()
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// Slow reports whether the machine is emulated.
func Slow() bool { return os.Getenv("JVMSIGHT_SLOW") == "1" }

// Timeout is how long any one wait may take.
func Timeout() time.Duration {
	if Slow() {
		return 10 * time.Minute
	}
	return time.Minute
}

// Skip skips a test that lacks something it needs, and fails it in CI.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("cannot run, and CI=true forbids skipping: %s", reason)
	}
	t.Skip(reason)
}

// NeedRoot skips the test unless it runs as root.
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

// Must fails the test at once if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// SharedDir returns a temporary directory that every user can write to.
func SharedDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp(scratch, "shared-")
	Must(t, err)
	Must(t, os.Chmod(dir, 0o777|os.ModeSticky))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Binary returns the path of jvmsight.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	Must(t, err)
	return path
}

// Classes returns the class path of the workloads.
func Classes(t testing.TB) string {
	t.Helper()
	JDKs(t)
	dir, err := classes()
	Must(t, err)
	return dir
}

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("JVMSIGHT_BIN"); path != "" {
		return filepath.Abs(path)
	}
	path := filepath.Join(scratch, "jvmsight")
	_, err := output("env", "CGO_ENABLED=0", "go", "build", "-buildvcs=false", "-o", path, "jvmsight/cmd/jvmsight")
	return path, err
})

var classes = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv("JVMSIGHT_CLASSES"); dir != "" {
		return filepath.Abs(dir)
	}
	all, err := jdks()
	if err != nil {
		return "", err
	}
	module, err := output("go", "env", "GOMOD")
	if err != nil {
		return "", err
	}
	sources, err := filepath.Glob(filepath.Join(filepath.Dir(module), "internal/e2e/testdata/*.java"))
	if err != nil {
		return "", err
	}
	dir := filepath.Join(scratch, "classes")
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	args := []string{"-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8", "-nowarn", "-d", dir}
	if all[0].Version > 8 {
		args = append(args, "--release", "8")
	}
	_, err = output(all[0].Tool("javac"), append(args, sources...)...)
	return dir, err
})

// output runs a program and returns what it printed on either stream.
func output(name string, args ...string) (string, error) {
	out, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", name, strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out)), nil
}
