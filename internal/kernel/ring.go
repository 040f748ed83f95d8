package kernel

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"
)

// ring reads a ring buffer without waiting.
type ring struct {
	*ringbuf.Reader
	record ringbuf.Record
	polled *os.File
}

// openRing also turns the ring's wake-ups into sends on a channel.
func openRing(m *ebpf.Map, wakeups chan<- struct{}) (*ring, error) {
	if err := unix.SetNonblock(m.FD(), true); err != nil {
		return nil, err
	}
	fd, err := unix.FcntlInt(uintptr(m.FD()), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	polled := os.NewFile(uintptr(fd), "ring")
	conn, _ := polled.SyscallConn() // Fails only for a nil file.
	reader, err := ringbuf.NewReader(m)
	if err != nil {
		return nil, errors.Join(err, polled.Close())
	}
	reader.SetDeadline(time.Unix(1, 0))
	go conn.Read(func(uintptr) bool { //nolint:errcheck // It ends, with an error, when the file is closed.
		Notify(wakeups)
		return false
	})
	return &ring{Reader: reader, polled: polled}, nil
}

// drain calls each for the records that are in the ring now. A record is valid during the call.
func (r *ring) drain(each func(record []byte)) error {
	for left := r.AvailableBytes(); left > 0; {
		err := r.ReadInto(&r.record)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			break // The ring is empty: what is left was discarded records, which the reader skips.
		}
		if err != nil {
			return fmt.Errorf("read ring buffer: %w", err)
		}
		left -= len(r.record.RawSample) + unix.BPF_RINGBUF_HDR_SZ
		each(r.record.RawSample)
	}
	return nil
}

func (r *ring) Close() error { return errors.Join(r.Reader.Close(), r.polled.Close()) }

// Notify sends on ch unless that would block.
func Notify(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
