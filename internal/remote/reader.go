// Package remote reads values from the memory of another process, given as an
// io.ReaderAt whose offsets are addresses. That memory is untrusted: every read
// is bounded, and none returns a value without a way to tell that it failed.
package remote

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// MaxBytes is the most that one call of Bytes or CString returns.
const MaxBytes = 64 << 20

// pageSize divides the page size of every supported kernel, so a read within
// one such page fails or succeeds as a whole.
const pageSize = 4096

var errAddress = errors.New("not a user address")

// Reader reads little-endian values. Its error is sticky: after a failure every
// read returns zero without touching memory, so a caller can follow a chain of
// pointers and check Err once, which it must. It is not safe for concurrent use.
type Reader struct {
	mem     io.ReaderAt
	err     error
	scratch [128]byte
}

// New returns a Reader of mem.
func New(mem io.ReaderAt) *Reader { return &Reader{mem: mem} }

// Err returns the first failure.
func (r *Reader) Err() error { return r.err }

// Fail makes err the failure, unless there has been one.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// Reset forgets the failure.
func (r *Reader) Reset() { r.err = nil }

// Fill reads len(p) bytes into p. On failure it zeroes p and returns false.
func (r *Reader) Fill(addr uint64, p []byte) bool {
	if r.err == nil {
		if err := readFull(r.mem, addr, p); err != nil {
			r.err = fmt.Errorf("read %d bytes at %#x: %w", len(p), addr, err)
		}
	}
	if r.err != nil {
		clear(p)
	}
	return r.err == nil
}

func readFull(mem io.ReaderAt, addr uint64, p []byte) error {
	if len(p) == 0 {
		return nil
	}
	if addr > math.MaxInt64-uint64(len(p)) {
		return errAddress
	}
	n, err := mem.ReadAt(p, int64(addr))
	switch {
	case n == len(p):
		return nil
	case err == nil, errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return err
}

func (r *Reader) small(addr uint64, n int) []byte {
	r.Fill(addr, r.scratch[:n])
	return r.scratch[:n]
}

// U8 reads one byte.
func (r *Reader) U8(addr uint64) uint8 { return r.small(addr, 1)[0] }

// U16 reads two bytes.
func (r *Reader) U16(addr uint64) uint16 { return binary.LittleEndian.Uint16(r.small(addr, 2)) }

// U32 reads four bytes.
func (r *Reader) U32(addr uint64) uint32 { return binary.LittleEndian.Uint32(r.small(addr, 4)) }

// U64 reads eight bytes, such as a pointer.
func (r *Reader) U64(addr uint64) uint64 { return binary.LittleEndian.Uint64(r.small(addr, 8)) }

// Bytes returns a copy of n bytes, or nil on failure. An n below 0 or above
// MaxBytes is a failure.
func (r *Reader) Bytes(addr uint64, n int) []byte {
	if n < 0 || n > MaxBytes {
		r.Fail(fmt.Errorf("read %d bytes at %#x: the limit is %d", n, addr, MaxBytes))
	}
	if r.err != nil {
		return nil
	}
	p := make([]byte, n)
	r.Fill(addr, p)
	if r.err != nil {
		return nil
	}
	return p
}

// Words returns n eight-byte values, or nil on failure.
func (r *Reader) Words(addr uint64, n int) []uint64 {
	raw := r.Bytes(addr, 8*n)
	if raw == nil {
		return nil
	}
	words := make([]uint64, len(raw)/8)
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(raw[8*i:])
	}
	return words
}

// CString returns the NUL-terminated string at addr, cut to limit bytes. It
// reads no page beyond the one in which the string ends.
func (r *Reader) CString(addr uint64, limit int) string {
	var buf [len(r.scratch)]byte
	return string(r.AppendCString(buf[:0], addr, limit))
}

// AppendCString is CString into a buffer. On failure it appends nothing.
func (r *Reader) AppendCString(dst []byte, addr uint64, limit int) []byte {
	start := len(dst)
	for left := min(limit, MaxBytes); left > 0; {
		chunk := r.small(addr, min(left, len(r.scratch), int(pageSize-addr%pageSize)))
		if r.err != nil {
			return dst[:start]
		}
		if end := bytes.IndexByte(chunk, 0); end >= 0 {
			return append(dst, chunk[:end]...)
		}
		dst = append(dst, chunk...)
		addr, left = addr+uint64(len(chunk)), left-len(chunk)
	}
	return dst
}
