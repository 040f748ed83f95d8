package record

import (
	"bufio"
	"encoding/json"
	"io"
)

// Writer is the Sink that writes JSON Lines.
type Writer struct {
	buf      *bufio.Writer
	enc      *json.Encoder
	profiles profileEncoder
}

// NewWriter returns a Writer that buffers until Flush.
func NewWriter(w io.Writer) *Writer {
	buf := bufio.NewWriterSize(w, 64<<10)
	enc := json.NewEncoder(buf)
	enc.SetEscapeHTML(false)
	return &Writer{buf: buf, enc: enc}
}

// Write appends one line, or for a very large Profile several.
func (w *Writer) Write(r Record) error {
	p, ok := r.(*Profile)
	if !ok {
		return w.enc.Encode(r)
	}
	for _, line := range w.profiles.encode(p) {
		if err := w.enc.Encode(line); err != nil {
			return err
		}
	}
	return nil
}

// Flush passes the buffered lines on.
func (w *Writer) Flush() error { return w.buf.Flush() }

// Close flushes. It does not close the underlying writer.
func (w *Writer) Close() error { return w.Flush() }
