// Package jfrtool records JFR files with jvmsight, and reads them with the JDK's tools.
package jfrtool

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/testenv"
)

func Count(events []Event, match func(Event) bool) (n int) {
	for _, e := range events {
		if match(e) {
			n++
		}
	}
	return n
}

// Reader runs a JDK's own Flight Recorder tools.
type Reader struct {
	t *testing.T
	harness.JDK
}

// EachReader is EachJDK for those from 17 on.
func EachReader(t *testing.T, test func(*testing.T, Reader)) {
	NewestReader(t) // It skips the test if there is none.
	for _, jdk := range harness.JDKs(t) {
		if jdk.Version >= 17 {
			t.Run("jdk"+strconv.Itoa(jdk.Version), func(t *testing.T) { test(t, Reader{t, jdk}) })
		}
	}
}

func NewestReader(t *testing.T) Reader {
	testenv.NeedRoot(t)
	r := Reader{t: t}
	for _, jdk := range harness.JDKs(t) {
		if jdk.Version > r.Version {
			r.JDK = jdk
		}
	}
	if r.Version < 17 {
		testenv.Skip(t, "needs JDK 17 or later")
	}
	return r
}

// Start starts a recording, and waits for the first chunk of its first file.
func Start(t *testing.T, jvm *harness.JVM, args ...string) (*harness.Process, string) {
	path := filepath.Join(t.TempDir(), "x.jfr")
	p := harness.Spawn(t, harness.Command(t, append([]string{"record", "-o", path, "-p", strconv.Itoa(jvm.PID)}, args...)...))
	Await(t, path, "")
	return p, path
}

// Await waits until a recording has a chunk with text in it.
func Await(t *testing.T, path, text string) {
	harness.Eventually(t, "a chunk in "+path, func() bool {
		raw, _ := os.ReadFile(path)
		at := strings.Index(string(raw), text)
		return at >= 0 && strings.Contains(string(raw[at:]), "gmtOffset") // the last name in a chunk
	})
}

func Stop(t *testing.T, p *harness.Process) {
	if result := p.Interrupt(); result.Code != 0 {
		t.Fatalf("record exited with %d: %s", result.Code, result.Stderr)
	}
}

func (r Reader) Run(args ...string) string {
	r.t.Helper()
	return harness.Exec(r.t, r.Tool("jfr"), append([]string{"-J-XX:TieredStopAtLevel=1"}, args...)...)
}

var jfrCountLine = regexp.MustCompile(`(?m)^ (\w+\.\w+) +([1-9]\d*)`)

func jfrCounts(table string) map[string]int {
	counts := map[string]int{}
	for _, m := range jfrCountLine.FindAllStringSubmatch(table, -1) {
		if !strings.EqualFold(m[1], "jdk.Checkpoint") && m[1] != "jdk.Metadata" {
			counts[m[1]], _ = strconv.Atoi(m[2])
		}
	}
	return counts
}

func (r Reader) Summary(path string) map[string]int { return jfrCounts(r.Run("summary", path)) }

// RecordingFile counts events through the API, opening each file by itself.
func (r Reader) RecordingFile(paths ...string) map[string]int {
	return jfrCounts(harness.Exec(r.t, r.Tool("java"), append([]string{"-XX:TieredStopAtLevel=1", harness.Testdata("jfr/Count.java")}, paths...)...))
}

// Event has the fields of all events that the tests look at.
type Event struct {
	StartTime                   time.Time
	Duration, SumOfPauses       jfrSpan
	GCID, PID                   int
	Name, Cause, When           string
	Operation, JavaArguments    string
	Host                        string
	HeapUsed, Allocated         int64
	User, System                float64
	EventThread, Thread, Caller jfrThread
	RequestedBy                 jfrThread
	LoadedClass, UnloadedClass  jfrClass
	Method                      struct{ Type jfrClass }
}

type jfrThread struct {
	OSName     string
	OSThreadID int
}

type jfrClass struct {
	Name    string
	Package struct{ Module struct{ Name string } }
}

// jfrSpan is a duration as in "PT0.0021S". One that is unknown is negative.
type jfrSpan struct{ time.Duration }

func (s *jfrSpan) UnmarshalText(text []byte) (err error) {
	s.Duration = -1
	if !strings.HasPrefix(string(text), "PT-") {
		s.Duration, err = time.ParseDuration(strings.ToLower(strings.TrimPrefix(string(text), "PT")))
	}
	return err
}

// Print returns the events by type.
func (r Reader) Print(path string) map[string][]Event {
	r.t.Helper()
	var printed struct {
		Recording struct {
			Events []struct {
				Type   string
				Values Event
			}
		}
	}
	harness.Must(r.t, json.Unmarshal([]byte(r.Run("print", "--json", path)), &printed))
	events := map[string][]Event{}
	for _, e := range printed.Recording.Events {
		events[e.Type] = append(events[e.Type], e.Values)
	}
	return events
}

var (
	jfrEventType = regexp.MustCompile(`(?s)@Name\("(jdk\.\w+)"\)[^;]*?extends jdk\.jfr\.Event \{(.*?)\n\}`)
	jfrField     = regexp.MustCompile(`(?m)^  (\w+ \w+);$`)
)

// Fields returns the declarations of each JDK event in a file, or with no file
// in the JDK itself.
func (r Reader) Fields(path ...string) map[string][]string {
	fields := map[string][]string{}
	for _, event := range jfrEventType.FindAllStringSubmatch(r.Run(append([]string{"metadata"}, path...)...), -1) {
		for _, field := range jfrField.FindAllStringSubmatch(event[2], -1) {
			fields[event[1]] = append(fields[event[1]], field[1])
		}
	}
	return fields
}
