package proc

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"jvmsight/internal/remote"
)

// Call is what a thread that is off the CPU is doing in the kernel.
type Call struct {
	// Operation is one of those below, or "" for any other call and for none.
	Operation string
	FD        int
	// SP and PC are its registers in user space. They are 0 for a thread that is runnable.
	SP, PC uint64
	// Waits says that the call waits for a child, a signal, a futex or a time.
	Waits bool
}

// The operations on descriptors. OpSelect waits on several, and has no FD.
const (
	OpRead    = "read"
	OpWrite   = "write"
	OpConnect = "connect"
	OpAccept  = "accept"
	OpSync    = "sync"
	OpLock    = "lock"
	OpSelect  = "select"
	opPoll    = "poll"
)

// operations has the calls that every architecture has.
var operations = map[uint64]string{
	unix.SYS_READ: OpRead, unix.SYS_READV: OpRead, unix.SYS_PREAD64: OpRead, unix.SYS_PREADV: OpRead,
	unix.SYS_RECVFROM: OpRead, unix.SYS_RECVMSG: OpRead,
	unix.SYS_WRITE: OpWrite, unix.SYS_WRITEV: OpWrite, unix.SYS_PWRITE64: OpWrite, unix.SYS_PWRITEV: OpWrite,
	unix.SYS_SENDTO: OpWrite, unix.SYS_SENDMSG: OpWrite, unix.SYS_SENDFILE: OpWrite,
	unix.SYS_CONNECT: OpConnect, unix.SYS_ACCEPT: OpAccept, unix.SYS_ACCEPT4: OpAccept,
	unix.SYS_FSYNC: OpSync, unix.SYS_FDATASYNC: OpSync, unix.SYS_FLOCK: OpLock, unix.SYS_FCNTL: OpLock,
	unix.SYS_EPOLL_PWAIT: OpSelect, unix.SYS_EPOLL_PWAIT2: OpSelect,
	unix.SYS_PPOLL: opPoll,
}

var waitingCalls = []uint64{
	unix.SYS_WAIT4, unix.SYS_WAITID, unix.SYS_RT_SIGTIMEDWAIT, unix.SYS_RT_SIGSUSPEND, unix.SYS_FUTEX, unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP,
}

// Call reads what a thread is doing in the kernel, which stops nothing.
func (p *Process) Call(tid int) Call {
	line, _ := os.ReadFile(p.path(fmt.Sprintf("task/%d/syscall", tid))) // Empty for a thread that has gone.
	return parseCall(string(line), remote.New(p.Memory()))
}

// parseCall takes "running", "-1 SP PC", or a call's number, six arguments, SP and PC.
func parseCall(line string, mem *remote.Reader) Call {
	var words []uint64
	for word := range strings.FieldsSeq(line) {
		n, _ := strconv.ParseUint(word, 0, 64) // Only the first can be no number, and is then not used.
		words = append(words, n)
	}
	if len(words) == 3 {
		return Call{SP: words[1], PC: words[2]}
	}
	if len(words) != 9 {
		return Call{}
	}
	call := Call{Operation: operations[words[0]], FD: int(int32(words[1])), SP: words[7], PC: words[8], Waits: slices.Contains(waitingCalls, words[0])}
	if call.Operation == opPoll {
		call.Operation, call.FD = polled(mem, words[1], words[2])
	}
	return call
}

// polled reads poll's array of struct pollfd: a descriptor, and then the events wanted.
func polled(mem *remote.Reader, array, length uint64) (operation string, fd int) {
	if length != 1 {
		return Operation(unix.SYS_PPOLL, length, 0), 0
	}
	fd, events := int(int32(mem.U32(array))), mem.U16(array+4)
	if mem.Err() != nil {
		return "", 0
	}
	return Operation(unix.SYS_PPOLL, length, events), fd
}

// Operation returns that of a system call, or "". A poll's depends on how many descriptors
// it has, and on the events wanted of the first.
func Operation(call, polls uint64, events uint16) string {
	switch operation := operations[call]; {
	case operation != opPoll:
		return operation
	case polls == 0:
		return ""
	case polls > 1:
		return OpSelect
	case events&unix.POLLIN != 0:
		return OpRead
	}
	return OpWrite
}
