package cli

import (
	"bufio"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/testenv"
)

// requireRefusal requires an exit status, and one line on stderr that matches a pattern.
func requireRefusal(t *testing.T, result harness.Result, code int, pattern string) {
	t.Helper()
	check.Equal(t, "exit status", result.Code, code)
	check.Equal(t, "stdout", result.Stdout, "")
	if strings.Count(result.Stderr, "\n") != 1 || !regexp.MustCompile(pattern).MatchString(result.Stderr) {
		t.Errorf("want one line like %q on stderr, got %q", pattern, result.Stderr)
	}
}

// runAsNobody runs a copy of jvmsight that any user can reach, without privileges.
func runAsNobody(t *testing.T, args ...string) harness.Result {
	t.Helper()
	path := filepath.Join(harness.SharedDir(t), "jvmsight")
	harness.Exec(t, "install", "-m", "755", harness.Binary(t), path)
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	return harness.Spawn(t, cmd).Finish()
}

// runWrapped runs jvmsight under a command that execs the rest of its arguments.
func runWrapped(t *testing.T, wrap []string, args ...string) harness.Result {
	t.Helper()
	return harness.Spawn(t, exec.Command(wrap[0], slices.Concat(wrap[1:], []string{harness.Binary(t)}, args)...)).Finish()
}

func TestErrorsNameCauseAndFix(t *testing.T) {
	testenv.NeedRoot(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{})
	pid := strconv.Itoa(jvm.PID)
	cat := strconv.Itoa(harness.Spawn(t, exec.Command("cat")).PID)
	tid := strconv.Itoa(harness.Ask[int](jvm, "Crew.start", "a-thread"))
	for name, c := range map[string]struct {
		args    []string
		code    int
		pattern string
	}{
		"no_such_pid":    {[]string{"stat", "-p", "4194304"}, 1, `4194304.*jvmsight ps`},
		"not_a_jvm":      {[]string{"stat", "-p", cat}, 1, cat + `.*not a JVM.*jvmsight ps`},
		"a_thread":       {[]string{"stat", "-p", tid}, 1, tid + `.*thread.*` + pid},
		"no_directory":   {[]string{"record", "-p", pid, "-o", filepath.Join(t.TempDir(), "no", "x.jsonl")}, 1, `x\.jsonl.*directory`},
		"bad_pid":        {[]string{"stat", "-p", "shop"}, 2, `shop.*--match`},
		"bad_interval":   {[]string{"stat", "-p", pid, "-i", "soon"}, 2, `soon.*500ms`},
		"bad_events":     {[]string{"trace", "-p", pid, "--events", "jit"}, 2, `jit.*compile`},
		"stdout_in_use":  {[]string{"record", "-o", "-", "--", "true"}, 2, `-o -.*file`},
		"no_such_launch": {[]string{"stat", "--", "no-such-command"}, 127, `no-such-command`},
	} {
		t.Run(name, func(t *testing.T) { requireRefusal(t, harness.Run(t, c.args...), c.code, c.pattern) })
	}
	t.Run("no_root", func(t *testing.T) { requireRefusal(t, runAsNobody(t, "stat", "-p", pid), 1, `root.*sudo`) })
	t.Run("no_btf", func(t *testing.T) {
		requireRefusal(t, runWrapped(t, harness.Mounting(t, "-t", "tmpfs", "none", "/sys/kernel/btf"), "stat", "-p", pid, "-d", "1"), 1, `CONFIG_DEBUG_INFO_BTF`)
	})
	t.Run("32_bit", func(t *testing.T) {
		var library bytes.Buffer
		header := elf.Header32{Type: uint16(elf.ET_DYN), Machine: uint16(elf.EM_386), Version: 1, Ehsize: 52}
		copy(header.Ident[:], elf.ELFMAG+"\x01\x01\x01")
		harness.Must(t, binary.Write(&library, binary.LittleEndian, header))
		impostor := harness.MapAsLibjvm(t, nil, append(library.Bytes(), make([]byte, 4096)...))
		requireRefusal(t, harness.Run(t, "stat", "-p", strconv.Itoa(impostor), "-d", "1"), 1, `32-bit.*64-bit`)
	})
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	testenv.NeedRoot(t)
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{})
	r, w, err := os.Pipe()
	harness.Must(t, err)
	cmd := harness.Command(t, "stat", "-i", "50ms", "-p", strconv.Itoa(jvm.PID))
	cmd.Stdout = w
	stat := harness.Spawn(t, cmd)
	w.Close()
	_, err = bufio.NewReader(r).ReadString('\n')
	harness.Must(t, err)
	r.Close()
	check.Equal(t, "result", stat.Finish(), harness.Result{})
}

func TestFullDiskLeavesARecording(t *testing.T) {
	ns, dir := harness.NewNamespace(t), t.TempDir()
	check.Equal(t, "mount", ns.Spawn(t, exec.Command("mount", "-t", "tmpfs", "-o", "size=64k", "none", dir)).Finish(), harness.Result{})
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Namespace: ns})
	path := filepath.Join(dir, "full.jsonl")
	requireRefusal(t, ns.Run(t, "record", "-p", fmt.Sprint(jvm.OwnPID), "-i", "10ms", "-o", path), 1, `full\.jsonl.*no space.*free`)
	report := ns.Run(t, "report", path)
	check.Equal(t, "exit status of report", report.Code, 0)
	check.Text(t, report.Stdout, "Workload")
	check.Text(t, report.Stderr, "warning")
}
