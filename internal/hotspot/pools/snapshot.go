package pools

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"jvmsight/internal/remote"
)

// lineSize divides the page size, so a line is readable if any of it is.
const lineSize = 128

type gatherer interface {
	Gather(addrs []uint64, size int, out []byte, ok []bool)
}

// snapshot reads aligned words. Each pass starts by fetching, all at once, the
// lines of memory that the last one used, which are nearly always those that it
// needs. Its error is sticky, and words are zero from then on.
type snapshot struct {
	mem   io.ReaderAt
	lines []uint64
	used  []bool
	data  []byte
	err   error
}

func (s *snapshot) begin() {
	s.err = nil
	s.data = make([]byte, len(s.lines)*lineSize)
	s.used = make([]bool, len(s.lines))
	if mem, ok := s.mem.(gatherer); ok {
		mem.Gather(s.lines, lineSize, s.data, s.used)
	}
	if slices.Contains(s.used, false) {
		s.lines, s.used, s.data = s.lines[:0], nil, nil
	}
	clear(s.used)
}

func (s *snapshot) end() {
	kept := s.lines[:0]
	for i, line := range s.lines {
		if s.used[i] {
			kept = append(kept, line)
		}
	}
	s.lines, s.used, s.data = kept, nil, nil
}

func (s *snapshot) bytes(addr, size uint64) []byte {
	if s.err == nil && addr%size != 0 {
		s.err = fmt.Errorf("misaligned field at %#x", addr)
	}
	if s.err != nil {
		return make([]byte, size)
	}
	line := addr - addr%lineSize
	i := slices.Index(s.lines, line)
	if i < 0 {
		i = len(s.lines)
		s.lines, s.used, s.data = append(s.lines, line), append(s.used, false), append(s.data, make([]byte, lineSize)...)
		if r := remote.New(s.mem); !r.Fill(line, s.data[i*lineSize:]) {
			s.lines, s.used, s.data, s.err = s.lines[:i], s.used[:i], s.data[:i*lineSize], r.Err()
			return make([]byte, size)
		}
	}
	s.used[i] = true
	return s.data[i*lineSize+int(addr-line):]
}

func (s *snapshot) u64(addr uint64) uint64 { return binary.LittleEndian.Uint64(s.bytes(addr, 8)) }
func (s *snapshot) u32(addr uint64) uint32 { return binary.LittleEndian.Uint32(s.bytes(addr, 4)) }

// text reads a C string that never changes, or returns "" without setting err.
func (s *snapshot) text(addr uint64) string { return remote.New(s.mem).CString(addr, 64) }
