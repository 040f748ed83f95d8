package proc

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// maxRanges is IOV_MAX, the most ranges that one system call takes.
const maxRanges = 1024

// Memory reads a process's address space while it runs. Reading a page that is
// swapped out, or a page of a file that is not mapped in, makes it resident.
type Memory struct{ pid int }

// Memory returns a reader of the process's address space.
func (p *Process) Memory() *Memory { return &Memory{pid: p.PID} }

// ReadAt implements io.ReaderAt with addresses as offsets. A read that runs into
// unreadable memory returns the bytes before it and an error.
func (m *Memory) ReadAt(b []byte, addr int64) (int, error) {
	if len(b) == 0 {
		return 0, nil
	}
	n, err := m.read(b, []unix.RemoteIovec{{Base: uintptr(addr), Len: len(b)}})
	switch {
	case errors.Is(err, unix.ESRCH):
		return 0, notFound(m.pid)
	case err == nil && n < len(b):
		err = unix.EFAULT
	}
	if err != nil {
		return n, fmt.Errorf("read %d bytes at %#x: %w", len(b), uint64(addr), err)
	}
	return n, nil
}

// Gather reads size bytes at each of addrs into consecutive parts of out, with
// one system call for many, and sets ok[i] if all of part i was read. A bad
// address fails alone, and its part is zeroed.
func (m *Memory) Gather(addrs []uint64, size int, out []byte, ok []bool) {
	clear(ok[:len(addrs)])
	if size <= 0 {
		return
	}
	ranges := make([]unix.RemoteIovec, len(addrs))
	for i, addr := range addrs {
		ranges[i] = unix.RemoteIovec{Base: uintptr(addr), Len: size}
	}
	for i := 0; i < len(addrs); {
		end := min(i+maxRanges, len(addrs))
		n, err := m.read(out[i*size:end*size], ranges[i:end])
		if err != nil && !errors.Is(err, unix.EFAULT) {
			clear(out[i*size : len(addrs)*size])
			return
		}
		for done := i + n/size; i < done; i++ {
			ok[i] = true
		}
		if i < end {
			clear(out[i*size : (i+1)*size])
			i++
		}
	}
}

func (m *Memory) read(b []byte, from []unix.RemoteIovec) (int, error) {
	local := []unix.Iovec{{Base: &b[0], Len: uint64(len(b))}}
	n, err := unix.ProcessVMReadv(m.pid, local, from, 0)
	return max(n, 0), err
}
