package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"jvmsight/internal/units"
)

// progressInterval is how often progress is drawn. A read that is over sooner shows none.
const progressInterval = 200 * time.Millisecond

// progressReader shows on one line of a terminal how much of a recording has been read.
type progressReader struct {
	io.ReadCloser
	terminal io.Writer
	// size is 0 if it is not known.
	size, read int64
	next       time.Time
	drawn      bool
}

// withProgress returns source with its progress shown on w, if that is a terminal.
func withProgress(source io.ReadCloser, w io.Writer) io.ReadCloser {
	if terminalWidth(w) == 0 {
		return source
	}
	m := &progressReader{ReadCloser: source, terminal: w, next: time.Now().Add(progressInterval)}
	if file, ok := source.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			m.size = info.Size()
		}
	}
	return m
}

func (m *progressReader) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	m.read += int64(n)
	switch now := time.Now(); {
	case err != nil:
		m.erase()
	case now.After(m.next):
		m.next, m.drawn = now.Add(progressInterval), true
		done := units.Bytes(m.read)
		if m.read <= m.size {
			done = units.Percent(units.Share(m.read, m.size)) + " of " + units.Bytes(m.size)
		}
		fmt.Fprint(m.terminal, "\rreading the recording: "+done+"\x1b[K")
	}
	return n, err
}

func (m *progressReader) Close() error {
	m.erase()
	return m.ReadCloser.Close()
}

func (m *progressReader) erase() {
	if m.drawn {
		fmt.Fprint(m.terminal, clearLine)
		m.drawn = false
	}
}
