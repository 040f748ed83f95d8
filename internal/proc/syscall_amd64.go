package proc

import "golang.org/x/sys/unix"

// Newer architectures lack these calls.
func init() {
	operations[unix.SYS_POLL] = opPoll
	operations[unix.SYS_EPOLL_WAIT] = OpSelect
}
