package packages

import (
	"bytes"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
	"jvmsight/internal/testenv"
)

var checkout = harness.InCheckout(".")

// installers unpack what "make dist" built under root, and return the binary's path.
var installers = map[string]func(t *testing.T, file, root string) string{
	"tar.gz": func(t *testing.T, file, root string) string {
		harness.Exec(t, "tar", "--extract", "--strip-components=1", "--file", file, "--directory", root)
		return filepath.Join(root, "jvmsight")
	},
	"deb": func(t *testing.T, file, root string) string {
		harness.Exec(t, "dpkg", "--root", root, "--log=/dev/null", "--force-architecture", "--install", file)
		return filepath.Join(root, "usr/bin/jvmsight")
	},
	"rpm": func(t *testing.T, file, root string) string {
		harness.Exec(t, "rpm", "--root", root, "--ignorearch", "--install", file)
		return filepath.Join(root, "usr/bin/jvmsight")
	},
}

// manuals has where each format puts the man page and the completions, and something that each of them says.
var manuals = map[string]map[string]string{
	"tar.gz": {"jvmsight.1.gz": manText, "jvmsight.bash": bashText, "_jvmsight": zshText, "jvmsight.fish": fishText},
	"deb":    {manPath: manText, bashPath: bashText, "usr/share/zsh/vendor-completions/_jvmsight": zshText, fishPath: fishText},
	"rpm":    {manPath: manText, bashPath: bashText, "usr/share/zsh/site-functions/_jvmsight": zshText, fishPath: fishText},
}

const (
	manPath, manText   = "usr/share/man/man1/jvmsight.1.gz", ".TH JVMSIGHT 1"
	bashPath, bashText = "usr/share/bash-completion/completions/jvmsight", "complete -F _jvmsight"
	fishPath, fishText = "usr/share/fish/vendor_completions.d/jvmsight.fish", "complete -c jvmsight"
	zshText            = "#compdef jvmsight"
)

func needDist(t *testing.T) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(checkout, "dist")); err != nil {
		testenv.Skip(t, "needs the packages: run make test-packages")
	}
}

func TestPackages(t *testing.T) {
	testenv.NeedRoot(t)
	needDist(t)
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		for format, install := range installers {
			t.Run(arch+"."+format, func(t *testing.T) {
				files, err := filepath.Glob(filepath.Join(checkout, "dist", "jvmsight_*_linux_"+arch+"."+format))
				if err != nil || len(files) != 1 {
					t.Fatalf("packages = %q, %v; want one from make dist", files, err)
				}
				root := t.TempDir()
				binary := install(t, files[0], root)
				for path, text := range manuals[format] {
					if got := harness.Exec(t, "gzip", "--decompress", "--stdout", "--force", filepath.Join(root, path)); !strings.Contains(got, text) {
						t.Errorf("%s lacks %q", path, text)
					}
				}
				checkStatic(t, binary, machine)
				if arch == runtime.GOARCH {
					checkInstalled(t, binary)
				}
			})
		}
	}
}

func TestPackageChecksums(t *testing.T) {
	needDist(t)
	out := harness.Exec(t, "env", "-C", filepath.Join(checkout, "dist"), "LC_ALL=C", "sha256sum", "--check", "SHA256SUMS")
	if got, want := strings.Count(out, ": OK\n"), 2*len(installers); got != want {
		t.Errorf("%d files have checksums, want %d:\n%s", got, want, out)
	}
}

func TestPackageMakeInstall(t *testing.T) {
	testenv.NeedRoot(t)
	prefix := t.TempDir()
	harness.Exec(t, "make", "-C", checkout, "install", "PREFIX="+prefix)
	binary := filepath.Join(prefix, "bin/jvmsight")
	checkInstalled(t, binary)
	unit, err := os.ReadFile(filepath.Join(prefix, "lib/systemd/system/jvmsight.service"))
	harness.Must(t, err)
	if !strings.Contains(string(unit), "ExecStart="+binary+" ") {
		t.Errorf("the unit does not start %s:\n%s", binary, unit)
	}
	if page := harness.FileText(t, filepath.Join(prefix, "share/man/man1/jvmsight.1")); !strings.Contains(page, ".TH ") {
		t.Errorf("the man page:\n%s", page)
	}

	harness.Exec(t, "make", "-C", checkout, "uninstall", "PREFIX="+prefix)
	if left := harness.Exec(t, "find", prefix, "-type", "f"); left != "" {
		t.Errorf("uninstall left:\n%s", left)
	}
}

func checkStatic(t *testing.T, binary string, machine elf.Machine) {
	t.Helper()
	content, err := os.ReadFile(binary)
	harness.Must(t, err)
	file, err := elf.NewFile(bytes.NewReader(content))
	harness.Must(t, err)
	if file.Machine != machine {
		t.Errorf("machine = %v, want %v", file.Machine, machine)
	}
	if file.Section(".interp") != nil {
		t.Error("the binary is linked dynamically")
	}
}

// checkInstalled watches a JVM from outside the checkout, with no environment.
func checkInstalled(t *testing.T, binary string) {
	t.Helper()
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: []string{"-XX:+UseSerialGC", "-Xms64m"}})
	cmd := exec.Command(binary, "record", "-o", "-", "-p", strconv.Itoa(jvm.PID))
	cmd.Dir, cmd.Env = t.TempDir(), []string{}
	session := harness.Follow(harness.Spawn(t, cmd))
	session.Ready(jvm.PID)
	before := harness.Ask[int](jvm, "Oracle.collections")
	jvm.Call("Faults.collect", 3, 0)
	want := harness.Ask[int](jvm, "Oracle.collections") - before
	if got := len(harness.All[*record.GC](session.Stop())); got != want {
		t.Errorf("%d gc records, but the MXBeans counted %d", got, want)
	}
}
