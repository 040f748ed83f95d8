// Package launch runs a command as time(1) would, and holds each JVM that the
// command starts until probes are in it.
//
// The command and its forks are traced with ptrace. The java launcher loads the
// JVM's library and then starts a thread to run it, so a thread's creation is
// the moment at which the library is mapped and has done nothing yet. From then
// on the JVM runs untraced. Nothing is ever stopped by a signal: if this process
// dies, the kernel resumes whatever it held.
package launch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Error says why a command cannot be run.
type Error struct {
	Name string
	Err  error
}

func (e *Error) Error() string {
	var errno syscall.Errno
	switch {
	case errors.Is(e.Err, exec.ErrNotFound):
		return fmt.Sprintf("cannot run %q: not found in PATH, which sudo resets; give its full path", e.Name)
	case errors.Is(e.Err, syscall.ENOEXEC):
		return fmt.Sprintf("cannot run %q: not a program; start a script with a #! line, and a jar with java -jar", e.Name)
	case errors.As(e.Err, &errno):
		return fmt.Sprintf("cannot run %q: %v; check its path and that it is executable", e.Name, errno)
	}
	return fmt.Sprintf("cannot run %q: %v", e.Name, e.Err)
}

// Status is the exit status that a shell would give: 127 for a command that
// does not exist and 126 otherwise.
func (e *Error) Status() int {
	if errors.Is(e.Err, exec.ErrNotFound) || errors.Is(e.Err, fs.ErrNotExist) {
		return 127
	}
	return 126
}

// Find returns the file that a command's name stands for, or an *Error.
func Find(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", &Error{name, err}
	}
	return path, nil
}

// Run runs args with this process's standard streams and, under sudo, as the
// user who invoked it. Until the command ends, it gets the signals sent to this
// process. The program must call Trampoline first thing in main.
//
// Whenever the command or a descendant execs or creates a thread, it waits
// while attach is called with its pid. If attach returns true, the process and
// its later children are traced no more. Calls are made one at a time.
//
// Run returns the command's exit status, or 128 plus the number of the signal
// that ended it. Processes that it left behind run on.
func Run(args []string, attach func(pid int) bool) (int, error) {
	path, err := Find(args[0])
	if err != nil {
		return 0, err
	}
	signals := catchSignals()
	defer signal.Stop(signals)
	var pid int
	started, exited := make(chan error), make(chan unix.WaitStatus, 1)
	go func() {
		// A tracer is a thread, and this one ends with the goroutine.
		runtime.LockOSThread()
		var err error
		pid, err = spawn(path, args)
		started <- err
		if err == nil {
			trace(pid, attach, exited)
		}
	}()
	if err := <-started; err != nil {
		return 0, err
	}
	status := forwardSignals(pid, signals, exited)
	if status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return status.ExitStatus(), nil
}

// spawn starts the trampoline, traces it from the calling thread, and lets it
// become the command.
func spawn(path string, args []string) (pid int, err error) {
	// The child inherits its end under its own number, so that it displaces no
	// descriptor that the command was meant to get.
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return 0, fmt.Errorf("start the command: %w", err)
	}
	unix.CloseOnExec(fds[0])
	ours, theirs := os.NewFile(uintptr(fds[0]), "trampoline"), os.NewFile(uintptr(fds[1]), "tracer")
	defer ours.Close()
	argv := append([]string{trampolineName, strconv.Itoa(fds[1]), path}, args...)
	pid, err = syscall.ForkExec("/proc/self/exe", argv, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	theirs.Close()
	if err != nil {
		return 0, fmt.Errorf("start the command: %w", err)
	}
	var tid int32
	if err := binary.Read(ours, binary.NativeEndian, &tid); err != nil {
		return pid, nil // it has ended, and its status says how
	}
	if err := seize(int(tid)); err != nil {
		ours.Close()
		_, _ = unix.Wait4(pid, nil, 0, nil) // it exits on seeing the socket closed
		return 0, fmt.Errorf("cannot hold the command with ptrace: %w; start it yourself and give its pid to -p", err)
	}
	_, _ = ours.Write([]byte{0}) // fails only if it has ended
	return pid, nil
}
