package history

import (
	"bytes"
	"cmp"
	"compress/flate"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"syscall"

	"jvmsight/internal/record"
)

const (
	gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
	// deflateWindow is how far back compressed data can refer.
	deflateWindow = 32 << 10
)

// segment is a file that is being written.
type segment struct {
	file
	index   index
	records *record.Writer
	// pending is the text that the file does not have yet, and recent the end of what it has.
	pending bytes.Buffer
	recent  []byte

	handle *os.File // nil until the first write
	// body is the length of the file without its tail.
	body        int64
	tail        []byte
	crc, length uint32 // of its text
}

func newSegment(f file) *segment {
	s := &segment{file: f}
	s.records = record.NewWriter(&s.pending)
	return s
}

func (s *segment) add(r record.Record) error {
	s.index.add(r)
	return cmp.Or(s.records.Write(r), s.records.Flush())
}

// compressor serves every segment, since one for each would take a megabyte a JVM.
type compressor struct {
	deflate *flate.Writer
	out     bytes.Buffer
}

// next returns text as the blocks that continue a stream whose text so far ends in recent.
func (c *compressor) next(recent, text []byte) ([]byte, error) {
	if c.deflate == nil {
		c.deflate, _ = flate.NewWriter(io.Discard, flate.DefaultCompression) // Only a bad level fails.
	}
	c.deflate.Reset(&c.out)
	for _, part := range [][]byte{recent, text} {
		c.out.Reset()
		_, err := c.deflate.Write(part)
		if err := cmp.Or(err, c.deflate.Flush()); err != nil {
			return nil, err
		}
	}
	return c.out.Bytes(), nil
}

// update is the pending text of a segment, as it is to be written.
type update struct {
	blocks, tail []byte
	crc, length  uint32
}

func (s *segment) prepare(c *compressor) (update, error) {
	text := s.pending.Bytes()
	blocks, err := c.next(s.recent, text)
	if s.body == 0 {
		blocks = append([]byte(gzipHeader), blocks...)
	}
	u := update{blocks: blocks, crc: crc32.Update(s.crc, crc32.IEEETable, text), length: s.length + uint32(len(text))}
	u.tail = makeTail(u.crc, u.length, &s.index, len(s.tail)-len(blocks))
	return u, err
}

func (s *segment) sizeAfter(u update) int64 { return s.body + int64(len(u.blocks)+len(u.tail)) }

var errDeleted = errors.New("a file was deleted while it was being written")

// write leaves the file as it was if it fails.
func (s *segment) write(u update) error {
	var status syscall.Stat_t
	if err := syscall.Fstat(int(s.handle.Fd()), &status); err == nil && status.Nlink == 0 {
		return errDeleted
	}
	if _, err := s.handle.WriteAt(slices.Concat(u.blocks, u.tail), s.body); err != nil {
		truncateErr := s.handle.Truncate(s.body + int64(len(s.tail)))
		_, tailErr := s.handle.WriteAt(s.tail, s.body)
		return cmp.Or(err, truncateErr, tailErr)
	}
	s.body += int64(len(u.blocks))
	s.tail, s.crc, s.length = u.tail, u.crc, u.length
	text := s.pending.Bytes()
	fromText := min(len(text), deflateWindow)
	s.recent = slices.Delete(s.recent, 0, max(0, len(s.recent)+fromText-deflateWindow))
	s.recent = append(s.recent, text[len(text)-fromText:]...)
	s.pending = bytes.Buffer{}
	return nil
}
