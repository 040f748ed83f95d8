package launch

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// tracer follows a command's threads and forks. It runs on the thread that
// called seize.
type tracer struct {
	attach func(pid int) bool
	// tracees holds the threads that have reported a stop and are still traced.
	tracees map[int]*process
	// ended says that the command is over, and everything is to be let go.
	ended bool
}

type process struct {
	pid      int
	released bool
}

// trace sends to exited when the command ends, and returns once nothing is traced.
func trace(command int, attach func(pid int) bool, exited chan<- unix.WaitStatus) {
	t := tracer{attach: attach, tracees: map[int]*process{}}
	for {
		var status unix.WaitStatus
		tid, err := unix.Wait4(-1, &status, unix.WALL|unix.WNOTHREAD, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return
		case status.Stopped():
			t.stopped(tid, status)
		case tid == command && !t.ended:
			t.ended = true
			for tid := range t.tracees {
				request(unix.PTRACE_INTERRUPT, tid, 0)
			}
			exited <- status
		default:
			delete(t.tracees, tid)
		}
	}
}

// stopped deals with one ptrace stop and resumes the thread.
func (t *tracer) stopped(tid int, status unix.WaitStatus) {
	event, sig := int(status>>16), status.StopSignal()
	if event == unix.PTRACE_EVENT_EXEC {
		// A thread that calls exec takes over the id of its process.
		if former, err := unix.PtraceGetEventMsg(tid); err == nil {
			delete(t.tracees, int(former))
		}
	}
	p, known := t.tracees[tid]
	if !known {
		p = t.addTracee(tid)
	}
	// The creator and the new thread both stop, and report in either order.
	// Neither may run before attach has answered.
	created := event == unix.PTRACE_EVENT_CLONE || !known && tid != p.pid
	// A program that links its runtime may never create a thread.
	if (created || event == unix.PTRACE_EVENT_EXEC) && !p.released && !t.ended {
		if attached := t.attach(p.pid); attached {
			t.release(p)
		}
	}
	deliver := 0
	if event == 0 {
		deliver = int(sig)
	}
	switch {
	case p.released || t.ended:
		delete(t.tracees, tid)
		request(unix.PTRACE_DETACH, tid, deliver)
	case event == unix.PTRACE_EVENT_STOP && sig != unix.SIGTRAP:
		request(unix.PTRACE_LISTEN, tid, 0) // job control: it stays stopped until SIGCONT
	default:
		request(unix.PTRACE_CONT, tid, deliver)
	}
}

// addTracee starts following a thread on its first stop.
func (t *tracer) addTracee(tid int) *process {
	pid := processOf(tid)
	p := t.tracees[pid]
	if p == nil {
		p = &process{pid: pid}
	}
	t.tracees[tid] = p
	return p
}

// release makes every thread of p stop, since only a stopped one can be detached.
func (t *tracer) release(p *process) {
	p.released = true
	tasks, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.pid)) // none if it has ended
	for _, task := range tasks {
		// One that is not known yet is new, and stops by itself.
		if tid, err := strconv.Atoi(task.Name()); err == nil {
			if t.tracees[tid] != nil {
				request(unix.PTRACE_INTERRUPT, tid, 0)
			}
			t.tracees[tid] = p
		}
	}
}

// processOf returns the pid that a thread belongs to, or tid if it has ended.
func processOf(tid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", tid))
	_, rest, _ := strings.Cut(string(status), "\nTgid:")
	pid := tid
	_, _ = fmt.Sscan(rest, &pid)
	return pid
}

func seize(tid int) error {
	const options = unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACEEXEC
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SEIZE, uintptr(tid), 0, options, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// request makes a ptrace request that fails only for a thread that was killed,
// whose end wait4 reports next.
func request(op, tid, sig int) {
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, uintptr(op), uintptr(tid), 0, uintptr(sig), 0, 0)
}
