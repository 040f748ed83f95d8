package replay

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"jvmsight/internal/record"
	"jvmsight/internal/record/recordtest"
)

func TestMain(m *testing.M) { recordtest.Main(m) }

type collected []record.Record

func (c *collected) Write(r record.Record) error { *c = append(*c, r); return nil }
func (*collected) Flush() error                  { return nil }

func TestPlay(t *testing.T) {
	const (
		header  = `{"type":"header","format":1}` + "\n"
		jvm     = `{"type":"jvm","pid":7}` + "\n"
		sample  = `{"type":"sample","pid":7,"duration_ns":1000000000,"heap":{"max_bytes":100,"after_gc_bytes":99}}` + "\n"
		summary = `{"type":"summary","pid":7,"duration_ns":9000000000}` + "\n"
		exit    = `{"type":"exit","pid":7}` + "\n"
		missing = "the recording has no summary of pid 7: reporting from its samples and events"
	)
	for name, c := range map[string]struct {
		text, stream string
		warnings     []string
	}{
		"its own summary": {jvm + sample + summary + exit, "jvm sample summary(9s,0) exit", nil},
		"no summary":      {jvm + sample + sample, "jvm sample sample summary(2s,1)", []string{missing}},
		"cut off": {jvm + sample + summary[:20], "jvm sample summary(1s,1)",
			[]string{"the recording is cut off in its last line, which was skipped", missing}},
		"damaged":       {`{"type":"exit","time":"noon"}` + "\n" + jvm + "?\n" + summary, "jvm summary(9s,0)", []string{"skipped 2 damaged lines, the first at line 2: the time \"noon\" is not RFC 3339"}},
		"a reused pid":  {jvm + sample + exit + jvm + summary, "jvm sample summary(1s,1) exit jvm summary(9s,0)", []string{missing}},
		"no jvm record": {sample + summary, "jvm sample summary(9s,0)", nil},
		"two recordings": {jvm + sample + header + jvm + sample, "jvm sample summary(1s,1) header jvm sample summary(1s,1)",
			[]string{"the recording has no summary of 2 JVMs: reporting from its samples and events"}},
		"only a header": {"", "", []string{"the recording holds no JVM"}},
	} {
		var got collected
		warnings, err := Play(strings.NewReader(header+c.text), &got)
		var stream []string
		for _, r := range got[1:] {
			word := string(r.Head().Type)
			if s, ok := r.(*record.Summary); ok {
				word += fmt.Sprintf("(%v,%d)", s.Duration, len(s.Findings))
			}
			stream = append(stream, word)
		}
		if diff := cmp.Diff(c.stream, strings.Join(stream, " ")) + cmp.Diff(c.warnings, warnings); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestEveryJVMStartsWithItsRecordAndHasOneSummary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var got collected
		if _, err := Play(bytes.NewReader(recordtest.Encode(t, recordtest.Stream().Draw(t, "stream"))), &got); err != nil {
			t.Fatal(err)
		}
		open := map[int]bool{}
		for _, r := range got {
			switch head := r.Head(); head.Type {
			case record.TypeHeader, record.TypeMemory, record.TypeThreadDump:
			case record.TypeJVM:
				open[head.PID] = true
			default:
				if open[head.PID] == (head.Type == record.TypeExit) {
					t.Fatalf("%s of pid %d out of place", head.Type, head.PID)
				}
				if head.Type == record.TypeSummary {
					delete(open, head.PID)
				}
			}
		}
		if len(open) > 0 {
			t.Fatalf("no summary of %v", open)
		}
	})
}
