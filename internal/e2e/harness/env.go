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

// InCheckout returns the absolute path of a file of the repository. A test runs in
// the directory of its package, so the root is the nearest above with a go.mod.
func InCheckout(path string) string {
	dir, _ := os.Getwd() // Without one, opening the path fails and names it.
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return filepath.Join(dir, path)
}

// Testdata returns the absolute path of a file that the tests' packages share.
func Testdata(name string) string { return InCheckout("internal/e2e/testdata/" + name) }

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
	sources, err := filepath.Glob(Testdata("*.java"))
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
