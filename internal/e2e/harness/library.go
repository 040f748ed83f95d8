package harness

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"jvmsight/internal/testenv"
)

// MapAsLibjvm starts a process that maps the given bytes as its libjvm.so.
func MapAsLibjvm(t *testing.T, ns *Namespace, content []byte) (pid int) {
	t.Helper()
	dir := t.TempDir()
	library, program := filepath.Join(dir, "libjvm.so"), filepath.Join(dir, "impostor")
	Must(t, os.WriteFile(library, content, 0o644))
	Exec(t, testenv.NeedTool(t, "gcc"), "-o", program, Testdata("impostor.c"))
	return Drive(ns.Spawn(t, exec.Command(program, library))).OwnPID
}

// Arguments of objcopy.
const (
	NoSymbols = "--strip-all"
	NoUSDT    = "--remove-section=.note.stapsdt"
)

func LibraryOf(t *testing.T, jdk JDK) *elf.File {
	t.Helper()
	library, err := elf.NewFile(strings.NewReader(FileText(t, jdk.Library)))
	Must(t, err)
	return library
}

// AlteredLibrary returns a directory that holds a copy of a JDK's libjvm.so, passed
// through objcopy.
func AlteredLibrary(t *testing.T, jdk JDK, objcopy ...string) string {
	t.Helper()
	dir := t.TempDir()
	Exec(t, testenv.NeedTool(t, "objcopy"), append(objcopy, jdk.Library, filepath.Join(dir, "libjvm.so"))...)
	return dir
}

// Mounting returns a wrapper that first mounts something in a mount namespace of its own.
func Mounting(t *testing.T, mount ...string) []string {
	t.Helper()
	testenv.NeedRoot(t)
	script := fmt.Sprintf(`mount '%s' && exec "$@"`, strings.Join(mount, "' '"))
	return []string{testenv.NeedTool(t, "unshare"), "--mount", "sh", "-c", script, "sh"}
}

// WithLibrary describes a JVM that finds dir in the place of its library's directory.
func WithLibrary(t *testing.T, jdk JDK, dir string, flags ...string) Options {
	t.Helper()
	options := LoggedOptions(jdk, append(flags, "-XX:+UseSerialGC")...)
	options.Wrap = Mounting(t, "--bind", dir, filepath.Dir(jdk.Library))
	return options
}

// PrivateLibrary describes a JVM with a copy of its library, which nothing else on
// the machine probes.
func PrivateLibrary(t *testing.T, jdk JDK, flags ...string) Options {
	t.Helper()
	return WithLibrary(t, jdk, AlteredLibrary(t, jdk), flags...)
}

// PatchedBytes counts the bytes of libjvm's code in which a JVM's memory differs from the file.
func PatchedBytes(t *testing.T, pid int, jdk JDK) (count int) {
	t.Helper()
	text := LibraryOf(t, jdk).Section(".text")
	want, err := text.Data()
	Must(t, err)

	first := regexp.MustCompile(`(?m)^([0-9a-f]+)-.*/libjvm\.so$`).FindStringSubmatch(FileText(t, fmt.Sprintf("/proc/%d/maps", pid)))
	base, err := strconv.ParseInt(first[1], 16, 64)
	Must(t, err)
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	Must(t, err)
	defer memory.Close()
	got := make([]byte, len(want))
	_, err = memory.ReadAt(got, base+int64(text.Addr))
	Must(t, err)
	for i := range got {
		if got[i] != want[i] {
			count++
		}
	}
	return count
}
