package harness

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"sync"
	"testing"
	"time"
)

// Output keeps all that a process writes to one stream, so the process never
// blocks on it. The Await methods consume it from front to back.
type Output struct {
	t testing.TB

	mu      sync.Mutex
	data    []byte
	ended   bool
	changed chan struct{}

	consumed int
}

func newOutput(t testing.TB) *Output { return &Output{t: t, changed: make(chan struct{}, 1)} }

// collect points a stream that is not yet set at o. The caller calls the result
// once the process has started.
func (o *Output) collect(stream *io.Writer) (release func()) {
	if *stream != nil {
		o.ended = true
		return func() {}
	}
	r, w, err := os.Pipe()
	Must(o.t, err)
	*stream = w
	go o.readAll(r)
	return func() { w.Close() }
}

func (o *Output) readAll(r *os.File) {
	defer r.Close()
	buf := make([]byte, 64<<10)
	for ended := false; !ended; {
		n, err := r.Read(buf)
		ended = err != nil
		o.mu.Lock()
		o.data, o.ended = append(o.data, buf[:n]...), ended
		o.mu.Unlock()
		select {
		case o.changed <- struct{}{}:
		default:
		}
	}
}

func (o *Output) state() (data []byte, ended bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.data, o.ended
}

func (o *Output) open() bool {
	_, ended := o.state()
	return !ended
}

// String returns everything written so far.
func (o *Output) String() string {
	data, _ := o.state()
	return string(data)
}

// All waits for the stream to end and returns all of it.
func (o *Output) All() string {
	o.t.Helper()
	for deadline := time.Now().Add(Timeout()); o.open(); {
		if !o.wait(deadline) {
			o.t.Fatalf("timed out waiting for the end of:\n%s", tail(o.String()))
		}
	}
	return o.String()
}

// AwaitLine consumes lines until one matches a regular expression, and returns
// the match and its groups.
func (o *Output) AwaitLine(pattern string) []string {
	o.t.Helper()
	re := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(Timeout()); ; {
		line, err := o.line(deadline)
		if err != nil {
			o.t.Fatalf("waiting for a line like %q: %v, after:\n%s", pattern, err, tail(o.String()))
		}
		if match := re.FindStringSubmatch(string(bytes.TrimSuffix(line, []byte("\n")))); match != nil {
			return match
		}
	}
}

// line consumes one line, with its newline if it has one.
func (o *Output) line(deadline time.Time) ([]byte, error) {
	for {
		data, ended := o.state()
		rest := data[o.consumed:]
		if i := bytes.IndexByte(rest, '\n'); i >= 0 {
			rest = rest[:i+1]
		} else if !ended {
			if !o.wait(deadline) {
				return nil, os.ErrDeadlineExceeded
			}
			continue
		} else if len(rest) == 0 {
			return nil, io.EOF
		}
		o.consumed += len(rest)
		return rest, nil
	}
}

func (o *Output) wait(deadline time.Time) bool {
	select {
	case <-o.changed:
		return time.Now().Before(deadline)
	case <-time.After(time.Until(deadline)):
		return false
	}
}
