package runtimes

import (
	"io"

	"jvmsight/internal/javatext"
	"jvmsight/internal/kernel"
)

// maxText is how many bytes of a class's or method's name are kept.
const maxText = 1024

// Text returns the text in an event. What BPF could not copy, because it was long
// or its page was not resident, is read from mem. The result is "" if that fails.
func Text(t *kernel.BPFText, mem io.ReaderAt) string {
	if t.Copied < t.Length {
		whole := make([]byte, min(t.Length, maxText))
		if _, err := mem.ReadAt(whole, int64(t.Address)); err == nil {
			return javatext.Modified(whole)
		}
	}
	return javatext.Modified(t.Bytes[:min(int(t.Copied), len(t.Bytes))])
}
