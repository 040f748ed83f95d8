package launch

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// The test binary plays three more parts, chosen by its first argument.
func TestMain(m *testing.M) {
	Trampoline()
	switch args := append(os.Args, ""); args[1] {
	case "launcher":
		os.Exit(launcher(os.Args[2:], false))
	case "stuck-launcher":
		os.Exit(launcher(os.Args[2:], true))
	case "jvm":
		fakeJVM()
	default:
		os.Exit(m.Run())
	}
}

// launcher stands for jvmsight. A JVM is a process whose first argument is "jvm".
func launcher(args []string, stuck bool) int {
	status, err := Run(args, func(pid int) bool {
		if cmdline, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); !strings.Contains(string(cmdline), "\x00jvm\x00") {
			return false
		}
		fmt.Println("held", pid)
		if stuck {
			time.Sleep(time.Hour)
		}
		return true
	})
	if err != nil {
		fmt.Println(err)
		return 1
	}
	return status
}

// fakeJVM says whether it runs traced. With "wait" it then echoes a signal.
func fakeJVM() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGQUIT)
	var started sync.WaitGroup
	for range 8 {
		started.Add(1)
		go func() { runtime.LockOSThread(); started.Done(); select {} }()
	}
	started.Wait()
	tasks, _ := filepath.Glob("/proc/self/task/*/status")
	state := "untraced"
	for _, task := range tasks {
		if status, _ := os.ReadFile(task); !strings.Contains(string(status), "TracerPid:\t0\n") {
			state = "traced"
		}
	}
	fmt.Println(state, os.Getpid())
	if len(os.Args) > 2 {
		fmt.Println(<-signals)
		os.Exit(42)
	}
}

// session is a launcher running a shell script, in which $JVM is the fake JVM.
type session struct {
	*testing.T
	cmd   *exec.Cmd
	stdin io.WriteCloser
	out   *bufio.Reader
}

func start(t *testing.T, part, script string, env ...string) *session {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	s := &session{T: t, cmd: exec.Command(self, part, "sh", "-c", script), out: bufio.NewReader(r)}
	s.cmd.Env = append(os.Environ(), append([]string{"SUDO_UID=", "JVM=" + self + " jvm"}, env...)...)
	s.cmd.Stdout, s.cmd.Stderr = w, w
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	s.stdin, err = s.cmd.StdinPipe()
	if err := errors.Join(err, r.SetReadDeadline(time.Now().Add(time.Minute)), s.cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-s.cmd.Process.Pid, syscall.SIGKILL)
		_ = s.cmd.Wait()
		r.Close()
	})
	return s
}

// expect reads a line that starts with prefix, and returns the rest.
func (s *session) expect(prefix string) string {
	s.Helper()
	line, err := s.out.ReadString('\n')
	rest, ok := strings.CutPrefix(line, prefix)
	if !ok || err != nil {
		s.Fatalf("read %q, %v; want %q", line, err, prefix)
	}
	return strings.TrimSpace(rest)
}

func (s *session) expectStatus(want int) {
	s.Helper()
	if err := s.cmd.Wait(); s.cmd.ProcessState.ExitCode() != want {
		s.Errorf("ended with %v, want status %d", err, want)
	}
}

func TestHoldsThenDetaches(t *testing.T) {
	for script, jvms := range map[string]int{
		"exec $JVM":                     1,
		"$JVM; true":                    1,
		"sh -c '($JVM; true) & wait'":   1,
		"$JVM; $JVM; env A=b $JVM; :":   3,
		"x=$(echo a | cat); exec  $JVM": 1,
	} {
		t.Run(script, func(t *testing.T) {
			s := start(t, "launcher", script)
			for range jvms {
				s.expect("untraced " + s.expect("held "))
			}
			s.expectStatus(0)
		})
	}
}

func TestJVMsAtOnce(t *testing.T) {
	s := start(t, "launcher", "for i in 1 2 3 4 5 6; do $JVM & done; wait")
	seen := map[string]string{}
	for range 12 {
		what, pid, _ := strings.Cut(s.expect(""), " ")
		seen[pid] += what + " "
	}
	for pid, got := range seen {
		if got != "held untraced " {
			t.Errorf("pid %s was %s", pid, got)
		}
	}
	s.expectStatus(0)
}

func TestExitStatus(t *testing.T) {
	for script, want := range map[string]int{"exit 7": 7, "kill -9 $$": 137, "kill -TERM $$": 143, "trap 'exit 9' USR1; kill -USR1 $$": 9} {
		start(t, "launcher", script).expectStatus(want)
	}
}

func TestSignalsReachTheCommand(t *testing.T) {
	s := start(t, "launcher", "exec $JVM wait")
	s.expect("held")
	s.expect("untraced")
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	s.expect("terminated")
	s.expectStatus(42)
}

func TestKilledWhileHolding(t *testing.T) {
	s := start(t, "stuck-launcher", "$JVM; echo wrapper went on")
	pid := s.expect("held ")
	if err := s.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	s.expect("untraced " + pid)
	s.expect("wrapper went on")
}

func TestJobControlOfATracedProcess(t *testing.T) {
	s := start(t, "launcher", "echo $$; kill -STOP $$; echo continued")
	pid, _ := strconv.Atoi(s.expect(""))
	// Seen stopped many times in a row, it is not merely passing through the tracer.
	for stopped := 0; stopped < 20; time.Sleep(time.Millisecond) {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if err != nil {
			t.Fatal("it ran on after SIGSTOP")
		}
		stopped++
		if !strings.Contains(string(stat), ") t ") {
			stopped = 0
		}
	}
	if err := syscall.Kill(pid, syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	s.expect("continued")
	s.expectStatus(0)
}

func TestWhatIsLeftBehindRunsOn(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	s := start(t, "launcher", `(read word < "$FIFO"; echo $word) & read line; echo $line; exit 5`, "FIFO="+fifo)
	fmt.Fprintln(s.stdin, "from stdin")
	s.expect("from stdin")
	s.expectStatus(5)
	if err := os.WriteFile(fifo, []byte("alive\n"), 0); err != nil {
		t.Fatal(err)
	}
	s.expect("alive")
}

func TestSudoUser(t *testing.T) {
	const script = "echo $(id -u) $(id -G) $USER $HOME"
	env := []string{"SUDO_UID=54321", "SUDO_GID=54322", "SUDO_USER=someone", "SUDO_HOME=/home/someone"}
	if os.Geteuid() != 0 {
		start(t, "launcher", script, env...).expect(fmt.Sprint(os.Geteuid(), " "))
		return
	}
	start(t, "launcher", script, env...).expect("54321 54322 someone /home/someone")
	s := start(t, "launcher", script, "SUDO_UID=54321", "SUDO_GID=")
	s.expect("jvmsight: run the command as the user who invoked sudo: SUDO_UID=")
	s.expectStatus(1)
}

func TestCommandsThatCannotRun(t *testing.T) {
	dir := t.TempDir()
	plain, noShebang := filepath.Join(dir, "plain"), filepath.Join(dir, "no-shebang")
	if err := errors.Join(os.WriteFile(plain, nil, 0o644), os.WriteFile(noShebang, []byte("echo\n"), 0o755)); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]int{"no-such-command": 127, dir + "/missing": 127, plain: 126, dir: 126} {
		_, err := Run([]string{name}, nil)
		if failed, ok := errors.AsType[*Error](err); !ok || failed.Status() != want {
			t.Errorf("%s: got %v, want status %d", name, err, want)
		}
	}
	cmd := exec.Command(os.Args[0], "launcher", noShebang)
	cmd.Env = append(os.Environ(), "SUDO_UID=")
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 126 || !strings.Contains(string(out), "#!") {
		t.Errorf("a script without #!: %v, %s", cmd.ProcessState, out)
	}
}
