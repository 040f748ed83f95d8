package launch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"syscall"
)

// trampolineName is the argv[0] under which Run runs this program again.
const trampolineName = "jvmsight-launch"

// Trampoline returns at once unless this process was made by Run. Then it
// waits to be traced and becomes the command.
//
// The detour is needed because os/exec can only ask for PTRACE_TRACEME, under
// which new threads start with a SIGSTOP that would outlive a killed tracer,
// and a set-user-ID command loses its privilege.
func Trampoline() {
	if len(os.Args) < 4 || os.Args[0] != trampolineName {
		return
	}
	err := execCommand(os.Args[1], os.Args[2], os.Args[3:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "jvmsight:", err)
	}
	if failed, ok := errors.AsType[*Error](err); ok {
		os.Exit(failed.Status())
	}
	os.Exit(1)
}

// execCommand returns only if the command was not run: with nil if the tracer gave up.
func execCommand(socket, path string, args []string) error {
	fd, err := strconv.Atoi(socket)
	if err != nil {
		return err
	}
	if err := dropToSudoUser(); err != nil {
		return fmt.Errorf("run the command as the user who invoked sudo: %w", err)
	}
	runtime.LockOSThread()
	tracer := os.NewFile(uintptr(fd), "tracer")
	if err := binary.Write(tracer, binary.NativeEndian, int32(syscall.Gettid())); err != nil {
		return nil
	}
	if n, _ := tracer.Read(make([]byte, 1)); n == 0 {
		return nil
	}
	tracer.Close()
	return &Error{args[0], syscall.Exec(path, args, os.Environ())}
}
