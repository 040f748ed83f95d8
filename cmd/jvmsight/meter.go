package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"jvmsight/internal/units"
)

// meterStep is how often a meter is drawn. A read that is over sooner shows none.
const meterStep = 200 * time.Millisecond

// meter shows on one line of a terminal how much of a recording has been read.
type meter struct {
	io.ReadCloser
	terminal io.Writer
	// size is 0 if it is not known.
	size, read int64
	next       time.Time
	drawn      bool
}

// metered returns source with a meter on w, if that is a terminal.
func metered(source io.ReadCloser, w io.Writer) io.ReadCloser {
	if terminalWidth(w) == 0 {
		return source
	}
	m := &meter{ReadCloser: source, terminal: w, next: time.Now().Add(meterStep)}
	if file, ok := source.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			m.size = info.Size()
		}
	}
	return m
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	m.read += int64(n)
	switch now := time.Now(); {
	case err != nil:
		m.erase()
	case now.After(m.next):
		m.next, m.drawn = now.Add(meterStep), true
		done := units.Bytes(m.read)
		if m.read <= m.size {
			done = units.Percent(units.Share(m.read, m.size)) + " of " + units.Bytes(m.size)
		}
		fmt.Fprint(m.terminal, "\rreading the recording: "+done+"\x1b[K")
	}
	return n, err
}

func (m *meter) Close() error {
	m.erase()
	return m.ReadCloser.Close()
}

func (m *meter) erase() {
	if m.drawn {
		fmt.Fprint(m.terminal, clearLine)
		m.drawn = false
	}
}
