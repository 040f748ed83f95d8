package harness

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"jvmsight/internal/testenv"

	"golang.org/x/sys/unix"
)

// Namespace is a PID namespace with a mount namespace and /proc of its own. It
// shares the test's files and network. Records from a jvmsight inside it carry
// each JVM's OwnPID.
type Namespace struct {
	init *Process
}

// NewNamespace makes a Namespace. Everything in it is killed when the test ends.
func NewNamespace(t testing.TB) *Namespace {
	t.Helper()
	testenv.NeedRoot(t)
	cmd := exec.Command(testenv.NeedTool(t, "unshare"), "--mount-proc", "sh", "-c", "echo ready; exec cat")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
	n := &Namespace{init: Spawn(t, cmd)}
	n.init.Stdout.AwaitLine("^ready$")
	return n
}

// Spawn starts cmd in the namespace, as a direct child of the test. A nil
// Namespace is the test's own.
func (n *Namespace) Spawn(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	if n == nil {
		return Spawn(t, cmd)
	}
	// A Go program cannot enter a mount namespace, and nsenter would fork to
	// enter a PID namespace: each does the part that it can.
	nsenter := testenv.NeedTool(t, "nsenter")
	cmd.Args = append([]string{nsenter, "--target", strconv.Itoa(n.init.PID), "--mount", "--wd=.", "--", cmd.Path}, cmd.Args[1:]...)
	cmd.Path = nsenter
	return spawn(t, cmd, func() error {
		started := make(chan error)
		go func() {
			runtime.LockOSThread() // The thread ends with this goroutine.
			started <- n.startFromThisThread(cmd)
		}()
		return <-started
	})
}

func (n *Namespace) startFromThisThread(cmd *exec.Cmd) error {
	ns, err := os.Open(fmt.Sprintf("/proc/%d/ns/pid", n.init.PID))
	if err != nil {
		return err
	}
	defer ns.Close()
	if err := unix.Setns(int(ns.Fd()), unix.CLONE_NEWPID); err != nil {
		return fmt.Errorf("enter PID namespace: %w", err)
	}
	return cmd.Start()
}

// Run runs jvmsight in the namespace to its end.
func (n *Namespace) Run(t testing.TB, args ...string) Result {
	t.Helper()
	return n.Spawn(t, Command(t, args...)).Finish()
}

// Watch starts "jvmsight record -o -" in the namespace with more arguments. It
// returns at the header.
func (n *Namespace) Watch(t testing.TB, args ...string) *Session {
	t.Helper()
	return Follow(n.Spawn(t, Command(t, recordArgs(args)...)))
}
