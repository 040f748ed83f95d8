package record

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"errors"
	"io"
)

const gzipMagic = "\x1f\x8b"

// unzipper passes on a stream, which it decompresses if that is gzip. Where the
// compressed data breaks off it ends, so that what came before can be used.
type unzipper struct {
	source *bufio.Reader
	text   io.Reader // nil until the first Read
	broken bool
}

func (u *unzipper) Read(p []byte) (n int, err error) {
	if u.text == nil {
		err = u.open()
	}
	if err == nil {
		n, err = u.text.Read(p)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum) || errors.As(err, new(flate.CorruptInputError)) {
		u.broken = true
		return n, io.EOF
	}
	return n, err
}

func (u *unzipper) open() error {
	start, err := u.source.Peek(len(gzipMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if string(start) != gzipMagic {
		u.text = u.source
		return nil
	}
	text, err := gzip.NewReader(u.source)
	if err != nil {
		return err
	}
	u.text = text
	return nil
}
