package harness

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Process is a running program. It leads a process group, which is killed when
// the test ends.
type Process struct {
	// PID is as the test sees it.
	PID   int
	Stdin io.WriteCloser
	// Stdout and Stderr stay empty if the command had its own.
	Stdout, Stderr *Output

	t    testing.TB
	cmd  *exec.Cmd
	done chan struct{}
}

// Result is what a program left when it ended.
type Result struct {
	Stdout, Stderr string
	// Code is the exit status, or 128 plus the signal that ended it.
	Code int
}

// Command returns a command that runs jvmsight.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	return exec.Command(Binary(t), args...)
}

// Run runs jvmsight to its end.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Spawn(t, Command(t, args...)).Finish()
}

// Exec runs any program to its end, requires success, and returns its stdout.
func Exec(t testing.TB, name string, args ...string) string {
	t.Helper()
	result := Spawn(t, exec.Command(name, args...)).Finish()
	if result.Code != 0 {
		t.Fatalf("%s %q: exit %d\n%s", name, args, result.Code, result.Stderr)
	}
	return result.Stdout
}

// Spawn starts cmd. If the test fails, the end of its stderr is logged.
func Spawn(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	return spawn(t, cmd, cmd.Start)
}

func spawn(t testing.TB, cmd *exec.Cmd, start func() error) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, done: make(chan struct{}), Stdout: newOutput(t), Stderr: newOutput(t)}
	if cmd.Stdin == nil {
		var err error
		p.Stdin, err = cmd.StdinPipe()
		Must(t, err)
	}
	defer p.Stdout.collect(&cmd.Stdout)()
	defer p.Stderr.collect(&cmd.Stderr)()
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = !cmd.SysProcAttr.Setsid
	Must(t, start())
	p.PID = cmd.Process.Pid
	go func() {
		_ = cmd.Wait() // Wait reports the status.
		close(p.done)
	}()
	t.Cleanup(p.cleanUp)
	return p
}

func (p *Process) cleanUp() {
	// Once the group is empty its id may be someone else's. An open stream shows
	// that a child is left.
	if !p.Exited() || p.Stdout.open() || p.Stderr.open() {
		_ = syscall.Kill(-p.PID, syscall.SIGKILL)
	}
	select {
	case <-p.done:
	case <-time.After(Timeout()):
		p.t.Errorf("%s survived SIGKILL", p.cmd)
	}
	if text := strings.TrimSpace(p.Stderr.String()); p.t.Failed() && text != "" {
		p.t.Logf("stderr of %s:\n%s", p.cmd, tail(text))
	}
}

// Signal signals the process, and not its group. It may have ended already.
func (p *Process) Signal(sig syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(sig); !errors.Is(err, os.ErrProcessDone) {
		Must(p.t, err)
	}
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait waits for the process to end and returns its status, as in Result.Code.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(Timeout()):
		p.t.Fatalf("%s did not end in %s", p.cmd, Timeout())
	}
	status := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// Finish closes stdin and waits for the process and its output to end.
func (p *Process) Finish() Result {
	p.t.Helper()
	if p.Stdin != nil {
		p.Stdin.Close()
	}
	return Result{Code: p.Wait(), Stdout: p.Stdout.All(), Stderr: p.Stderr.All()}
}

// Interrupt sends SIGINT and waits for the process and its output to end.
func (p *Process) Interrupt() Result {
	p.t.Helper()
	p.Signal(syscall.SIGINT)
	return p.Finish()
}

// Eventually waits for a state of the system that nothing signals, such as a
// file's existence. what completes the sentence "timed out waiting for".
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Timeout()); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

func tail(text string) string { return text[max(0, len(text)-1500):] }

func CommandOf(argv []string) *exec.Cmd { return exec.Command(argv[0], argv[1:]...) }
