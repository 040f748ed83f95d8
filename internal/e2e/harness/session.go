package harness

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"syscall"
	"testing"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/testenv"
)

// Session is a running jvmsight that prints records. They are decoded only
// while the test waits for one, so that decoding disturbs no measurement.
type Session struct {
	*Process
	// Records holds those consumed so far.
	Records Records

	source *lineSource
	reader *record.Reader
}

// Watch starts "jvmsight record -o -" with more arguments, which name the
// targets by -p or --container. It returns at the header.
func Watch(t testing.TB, args ...string) *Session {
	t.Helper()
	testenv.NeedRoot(t)
	if !slices.Contains(args, "-p") && !slices.Contains(args, "--container") {
		t.Fatal("this would watch JVMs that are not the test's: use -p or a Namespace")
	}
	return Follow(Spawn(t, Command(t, recordArgs(args)...)))
}

func recordArgs(args []string) []string { return append([]string{"record", "-o", "-"}, args...) }

// Follow reads records from the stdout of p. It returns at the header.
func Follow(p *Process) *Session {
	p.t.Helper()
	s := &Session{Process: p, source: &lineSource{output: p.Stdout}}
	s.reader = record.NewReader(s.source)
	Await(s, "the header", func(*record.Header) bool { return true })
	return s
}

// Await consumes records until one of type R satisfies match, and returns it.
// what completes the sentence "waiting for".
func Await[R record.Record](s *Session, what string, match func(R) bool) R {
	s.t.Helper()
	s.source.deadline = time.Now().Add(Timeout())
	for {
		next, err := s.reader.Next()
		if err != nil {
			s.t.Fatalf("waiting for %s: %v, after:\n%s", what, err, tail(s.Stdout.String()))
		}
		s.Records = append(s.Records, next)
		if r, ok := next.(R); ok && match(r) {
			return r
		}
	}
}

// Ready waits until each process has had a jvm record.
func (s *Session) Ready(pids ...int) {
	s.t.Helper()
	for _, pid := range pids {
		if len(All[*record.JVM](s.Records.Of(pid))) == 0 {
			Await(s, "a jvm record", func(r *record.JVM) bool { return r.PID == pid })
		}
	}
}

// NextSample returns the first sample of a process that was taken after this call.
func (s *Session) NextSample(pid int) *record.Sample {
	s.t.Helper()
	now := time.Now()
	return Await(s, "a sample", func(r *record.Sample) bool { return r.PID == pid && r.Time.After(now) })
}

// WholeSample returns the first sample of a process whose interval began after
// this call.
func (s *Session) WholeSample(pid int) *record.Sample {
	s.t.Helper()
	now := time.Now()
	return Await(s, "a whole sample", func(r *record.Sample) bool { return r.PID == pid && r.Time.Add(-r.Duration).After(now) })
}

// Stop interrupts jvmsight, and then does as End.
func (s *Session) Stop() Records {
	s.t.Helper()
	s.Signal(syscall.SIGINT)
	return s.End()
}

// End waits for jvmsight to exit, requires success, and returns all its records.
func (s *Session) End() Records {
	s.t.Helper()
	if code := s.Wait(); code != 0 {
		s.t.Fatalf("jvmsight exited with %d", code)
	}
	s.source.deadline = time.Now().Add(Timeout())
	for {
		next, err := s.reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		Must(s.t, err)
		s.Records = append(s.Records, next)
	}
	if damage := s.reader.Damage(); damage.Lines > 0 {
		s.t.Fatalf("damaged lines in the records: %+v", damage)
	}
	return s.Records
}

// lineSource reads an Output up to a deadline.
type lineSource struct {
	output   *Output
	deadline time.Time
	line     bytes.Reader
}

func (l *lineSource) Read(p []byte) (int, error) {
	if l.line.Len() == 0 {
		line, err := l.output.line(l.deadline)
		if err != nil {
			return 0, err
		}
		l.line.Reset(line)
	}
	return l.line.Read(p)
}

func AwaitOngoing(watch *Session, least time.Duration) {
	Await(watch, "a pause in progress", func(s *record.Sample) bool { return record.Value(s.Pauses).Ongoing >= least })
}

// AwaitSamples lets a session run for some more intervals.
func AwaitSamples(watch *Session, pid, count int) {
	for range count {
		watch.NextSample(pid)
	}
}
