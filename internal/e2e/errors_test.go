package e2e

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
)

// requireRefusal requires an exit status, and one line on stderr that matches a pattern.
func requireRefusal(t *testing.T, result harness.Result, code int, pattern string) {
	t.Helper()
	checkEqual(t, "exit status", result.Code, code)
	checkEqual(t, "stdout", result.Stdout, "")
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
	harness.NeedRoot(t)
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
		requireRefusal(t, runWrapped(t, mounting(t, "-t", "tmpfs", "none", "/sys/kernel/btf"), "stat", "-p", pid, "-d", "1"), 1, `CONFIG_DEBUG_INFO_BTF`)
	})
	t.Run("old_kernel", func(t *testing.T) {
		requireRefusal(t, runWrapped(t, []string{harness.NeedTool(t, "setarch"), "--uname-2.6"}, "stat", "-p", pid, "-d", "1"), 1, `2\.6\..*5\.10|5\.10.*2\.6\.`)
	})
	t.Run("32_bit", func(t *testing.T) {
		var library bytes.Buffer
		header := elf.Header32{Type: uint16(elf.ET_DYN), Machine: uint16(elf.EM_386), Version: 1, Ehsize: 52}
		copy(header.Ident[:], elf.ELFMAG+"\x01\x01\x01")
		harness.Must(t, binary.Write(&library, binary.LittleEndian, header))
		impostor := mapAsLibjvm(t, nil, append(library.Bytes(), make([]byte, 4096)...))
		requireRefusal(t, harness.Run(t, "stat", "-p", strconv.Itoa(impostor), "-d", "1"), 1, `32-bit.*64-bit`)
	})
}

// mapAsLibjvm starts a process that maps the given bytes as its libjvm.so.
func mapAsLibjvm(t *testing.T, ns *harness.Namespace, content []byte) (pid int) {
	t.Helper()
	dir := t.TempDir()
	library, program := filepath.Join(dir, "libjvm.so"), filepath.Join(dir, "impostor")
	harness.Must(t, os.WriteFile(library, content, 0o644))
	harness.Exec(t, harness.NeedTool(t, "gcc"), "-o", program, "testdata/impostor.c")
	return harness.Drive(ns.Spawn(t, exec.Command(program, library))).OwnPID
}

func TestForgedLibraryHarmsNoOtherJVM(t *testing.T) {
	ns, jdk := harness.NewNamespace(t), harness.DefaultJDK(t)
	library := []byte(fileText(t, jdk.Library))
	var impostors []int
	// The whole library is mapped but never relocated or run, so its tables are nonsense.
	for _, content := range [][]byte{library, library[:len(library)/2], bytes.Repeat([]byte("not ELF "), 1024)} {
		impostors = append(impostors, mapAsLibjvm(t, ns, content))
	}
	options := loggedOptions(jdk)
	options.Namespace = ns
	jvm := jdk.Start(t, options)
	watch := ns.Watch(t, "--events", "pause,gc,class", "-i", "100ms")
	exerciseTogether(t, watch, map[int]*harness.JVM{jvm.OwnPID: jvm})[0].checkExercise(t)
	for _, pid := range impostors {
		if own := watch.Records.Of(pid); len(own) == 0 {
			requireText(t, watch.Stderr.All(), fmt.Sprintf("pid %d", pid))
		} else if len(own.JVM(t, pid).Unavailable) == 0 {
			t.Errorf("nothing is unavailable of a forged library: %+v", own.JVM(t, pid))
		}
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	harness.NeedRoot(t)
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
	checkEqual(t, "result", stat.Finish(), harness.Result{})
}

func TestFullDiskLeavesARecording(t *testing.T) {
	ns, dir := harness.NewNamespace(t), t.TempDir()
	checkEqual(t, "mount", ns.Spawn(t, exec.Command("mount", "-t", "tmpfs", "-o", "size=64k", "none", dir)).Finish(), harness.Result{})
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Namespace: ns})
	path := filepath.Join(dir, "full.jsonl")
	requireRefusal(t, ns.Run(t, "record", "-p", fmt.Sprint(jvm.OwnPID), "-i", "10ms", "-o", path), 1, `full\.jsonl.*no space.*free`)
	report := ns.Run(t, "report", path)
	checkEqual(t, "exit status of report", report.Code, 0)
	requireText(t, report.Stdout, "Workload")
	requireText(t, report.Stderr, "warning")
}
