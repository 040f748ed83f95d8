// Package proc reads what Linux knows about a process: its identity, mappings,
// memory and cgroup. Nothing here stops, signals or writes to the process, and
// every read of what the process controls is bounded.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// ErrNotFound means that a process does not exist, or has exited.
var ErrNotFound = errors.New("no such process")

const (
	// tick is the unit of times in /proc: USER_HZ is 100 on amd64 and arm64.
	tick = 10 * time.Millisecond
	// maxStringsBytes bounds a read of the arguments or the environment. The
	// kernel accepts at most 6 MiB of both at exec.
	maxStringsBytes = 6 << 20
	maxAncestors    = 1024
)

// Process is a handle on one process. Its methods may be called concurrently.
// Exited and Wait follow the process itself; the others go by its pid, so a
// caller stops using them once it has exited.
type Process struct {
	PID       int
	StartTime time.Time

	pidfd *os.File
	proc  procfs.Proc
}

// Open returns a handle on the live process pid, or ErrNotFound. For the id of
// a thread, the error names the thread's process.
func Open(pid int) (*Process, error) {
	if pid <= 0 || pid > math.MaxInt32 {
		return nil, notFound(pid)
	}
	entry, err := procfs.NewProc(pid)
	if err != nil {
		return nil, wrap(pid, "open", err)
	}
	fd, err := openPidfd(pid)
	if err != nil {
		if status, statusErr := entry.NewStatus(); statusErr == nil && status.TGID != pid {
			return nil, fmt.Errorf("%d is a thread of process %d: use that pid", pid, status.TGID)
		}
		return nil, wrap(pid, "open", err)
	}
	p := &Process{PID: pid, proc: entry, pidfd: os.NewFile(uintptr(fd), "pidfd")}
	p.StartTime, err = p.startTime()
	if p.Exited() {
		err = ErrNotFound
	}
	if err != nil {
		p.Close()
		return nil, wrap(pid, "read start time of", err)
	}
	return p, nil
}

// openPidfd returns a descriptor for the runtime's poller. It does without PIDFD_NONBLOCK,
// which vendors' kernels before 5.10 may lack.
func openPidfd(pid int) (int, error) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0, err
	}
	err = unix.SetNonblock(fd, true)
	if err != nil {
		return 0, errors.Join(err, unix.Close(fd))
	}
	return fd, nil
}

// startTime counts back from now on the boot clock, because the boot time in
// /proc/stat has whole seconds only.
func (p *Process) startTime() (time.Time, error) {
	stat, err := leaderStat(p.proc)
	if err != nil {
		return time.Time{}, err
	}
	var uptime unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime); err != nil {
		return time.Time{}, err
	}
	age := time.Duration(uptime.Nano()) - time.Duration(stat.Starttime)*tick
	return time.Now().Add(-age).Round(time.Millisecond), nil
}

// exiting reports whether the first thread has begun to exit, or is gone.
func (p *Process) exiting() bool {
	const pfExiting = 0x4 // include/linux/sched.h
	stat, err := leaderStat(p.proc)
	return err != nil || stat.Flags&pfExiting != 0
}

// leaderStat reads the first thread's stat: the process's own sums over every
// thread.
func leaderStat(p procfs.Proc) (procfs.ProcStat, error) {
	leader, err := p.Thread(p.PID)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return leader.Stat()
}

// Close releases the handle. A Wait in progress is not affected.
func (p *Process) Close() { p.pidfd.Close() }

// Exited reports whether the process has ended, reaped or not. It is true after
// Close.
func (p *Process) Exited() bool {
	exited := true
	_ = p.control(func(fd uintptr) { exited = readable(fd) }) // fails only after Close
	return exited
}

// Wait returns nil when the process has ended, or the context's error. It
// waits in the runtime's poller and takes no thread.
func (p *Process) Wait(ctx context.Context) error {
	// A descriptor of its own gives each waiter a deadline of its own.
	var dup int
	var dupErr error
	err := p.control(func(fd uintptr) { dup, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err := errors.Join(err, dupErr); err != nil {
		return wrap(p.PID, "wait for", err)
	}
	f := os.NewFile(uintptr(dup), "pidfd")
	defer f.Close()
	conn, err := f.SyscallConn()
	if err != nil {
		return wrap(p.PID, "wait for", err)
	}
	defer context.AfterFunc(ctx, func() { _ = f.SetReadDeadline(time.Now()) })()
	err = conn.Read(readable)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return ctx.Err()
	}
	return wrap(p.PID, "wait for", err)
}

func (p *Process) control(use func(fd uintptr)) error {
	conn, err := p.pidfd.SyscallConn()
	if err != nil {
		return err
	}
	return conn.Control(use)
}

func readable(fd uintptr) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		if !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}

// Comm is the kernel's name for the process, or "" if it is gone.
func (p *Process) Comm() string {
	comm, _ := p.proc.Comm()
	return comm
}

// DescendsFrom reports whether pid is a parent, grandparent or earlier ancestor
// of the process.
func (p *Process) DescendsFrom(pid int) bool {
	current := p.proc
	for range maxAncestors {
		stat, err := leaderStat(current)
		if err != nil || stat.PPID == 0 {
			return false
		}
		if stat.PPID == pid {
			return true
		}
		current, err = procfs.NewProc(stat.PPID)
		if err != nil {
			return false
		}
	}
	return false
}

// Args returns the command line. It may hold secrets.
func (p *Process) Args() ([]string, error) {
	args, err := p.strings("cmdline")
	return args, wrap(p.PID, "read arguments of", err)
}

// Getenv returns a variable of the environment that the process started with,
// or "" if it is unset or cannot be read.
func (p *Process) Getenv(key string) string {
	entries, _ := p.strings("environ")
	for _, entry := range entries {
		if name, value, ok := strings.Cut(entry, "="); ok && name == key {
			return value
		}
	}
	return ""
}

// strings reads a file of NUL-terminated strings.
func (p *Process) strings(name string) ([]string, error) {
	f, err := os.Open(p.path(name))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxStringsBytes))
	if err != nil || len(data) == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00"), nil
}

// CPUTime reads the process's CPU clock: the time of all its threads, past and
// present, since it started.
func (p *Process) CPUTime() (time.Duration, error) {
	const schedClock = 2 // CPUCLOCK_SCHED, in the encoding of clock_getcpuclockid(3)
	var ts unix.Timespec
	err := unix.ClockGettime(^int32(p.PID)<<3|schedClock, &ts)
	if errors.Is(err, unix.EINVAL) {
		err = ErrNotFound
	}
	return time.Duration(ts.Nano()), wrap(p.PID, "read CPU clock of", err)
}

// Size is a process's memory in bytes. Private is anonymous resident memory.
type Size struct{ Virtual, Resident, Private int64 }

// Size takes the same time whatever the number of threads or mappings.
func (p *Process) Size() (Size, error) {
	statm, err := readKernelFile(p.path("statm"))
	var sizes [3]int64 // virtual, resident, and the part of that which is files or shared
	for i := range sizes {
		var field string
		field, statm, _ = strings.Cut(statm, " ")
		pages, _ := strconv.ParseInt(field, 10, 64)
		sizes[i] = pages * int64(os.Getpagesize())
	}
	if err == nil && sizes[0] == 0 {
		err = ErrNotFound // it has released its memory on the way out
	}
	return Size{Virtual: sizes[0], Resident: sizes[1], Private: sizes[1] - sizes[2]}, wrap(p.PID, "read size of", err)
}

func (p *Process) path(name string) string { return "/proc/" + strconv.Itoa(p.PID) + "/" + name }

func notFound(pid int) error { return fmt.Errorf("pid %d: %w", pid, ErrNotFound) }

// wrap names the process in err, and turns the kernel's ways of saying that it
// is gone into ErrNotFound. It returns nil for nil.
func wrap(pid int, action string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrNotFound), errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ESRCH):
		return notFound(pid)
	}
	return fmt.Errorf("%s pid %d: %w", action, pid, err)
}
