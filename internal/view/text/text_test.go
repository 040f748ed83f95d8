package text

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"jvmsight/internal/record"
	"jvmsight/internal/record/recordtest"
	"jvmsight/internal/replay"
	"jvmsight/internal/view/layout"
)

func TestMain(m *testing.M) { recordtest.Main(m) }

var update = flag.Bool("update", false, "rewrite the golden files")

type newFunc func(io.Writer, Options) *View

func play(t rapid.TB, view newFunc, o Options, recording []byte) string {
	t.Helper()
	var out strings.Builder
	v := view(&out, o)
	_, err := replay.Play(bytes.NewReader(recording), v)
	if err := errors.Join(err, v.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func fixture(t testing.TB) []byte {
	t.Helper()
	recording, err := os.ReadFile("testdata/two-jvms.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return recording
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := "testdata/" + name + ".txt"
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got); diff != "" || err != nil {
		t.Errorf("%s (go test -update rewrites it): %v\n%s", path, err, diff)
	}
}

func TestGolden(t *testing.T) {
	recording := fixture(t)
	golden(t, "stat", play(t, NewStat, Options{Width: 80, Threads: true}, recording))
	golden(t, "stat-piped", play(t, NewStat, Options{}, recording))
	golden(t, "trace", play(t, NewTrace, Options{}, recording))
	golden(t, "report-full", play(t, NewReport, Options{Width: 80, Full: true}, recording))

	var jvms []*record.JVM
	for r := record.NewReader(bytes.NewReader(recording)); len(jvms) < 2; {
		rec, err := r.Next()
		if err != nil {
			t.Fatal(err)
		}
		if jvm, ok := rec.(*record.JVM); ok {
			jvms = append(jvms, jvm)
		}
	}
	twin := *jvms[1]
	twin.PID++
	var out strings.Builder
	if err := PS(&out, append(jvms, &twin), Options{Width: 80}); err != nil {
		t.Fatal(err)
	}
	golden(t, "ps", out.String())
}

func TestReasonsAreStatedOnce(t *testing.T) {
	for _, view := range []newFunc{NewStat, NewTrace, NewReport} {
		if out := play(t, view, Options{}, fixture(t)); strings.Count(out, "is stripped") != 1 {
			t.Error(out)
		}
	}
}

func TestSummaryFitsAScreenAndEndsWithFindings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringOfN(rapid.SampledFrom([]rune("a-结")), 1, 35, -1)
		s := &record.Summary{Period: record.Period{Duration: time.Second, Lost: rapid.Int64Range(0, 1).Draw(t, "lost"), Pauses: &record.Pauses{}}}
		for range rapid.IntRange(0, 9).Draw(t, "rows") {
			s.Threads = append(s.Threads, record.Thread{ThreadRef: record.ThreadRef{Name: name.Draw(t, "thread")}})
			s.ThreadPools = append(s.ThreadPools, record.ThreadPool{Name: name.Draw(t, "pool")})
			s.Pauses.Groups = append(s.Pauses.Groups, record.PauseGroup{Operation: name.Draw(t, "operation")})
		}
		for i := range rapid.IntRange(0, 30).Draw(t, "findings") {
			s.Findings = append(s.Findings, record.Finding{Kind: record.HotThread, Text: fmt.Sprint("F", i, strings.Repeat(" word", rapid.IntRange(0, 60).Draw(t, "words")), " end.")})
		}
		width := rapid.SampledFrom([]int{0, 80, 200}).Draw(t, "width")
		lines := summaryLines(&record.JVM{Name: name.Draw(t, "name")}, s, Options{Width: width})
		all := strings.Join(lines, "\n")
		ends := strings.HasSuffix(all, "end.") || strings.HasSuffix(all, "all.")
		rows := len(lines) // a terminal must not have to wrap any
		if width == 0 {
			rows = height(lines)
		} else if slices.ContainsFunc(lines, func(line string) bool { return layout.Width(line) > width }) {
			t.Fatalf("wider than %d:\n%s", width, all)
		}
		if rows > screenRows || len(s.Findings) > 0 && (!ends || !strings.Contains(all, "1. F0")) {
			t.Fatalf("%d rows:\n%s", rows, all)
		}
	})
}

func TestSummarySaysPlainly(t *testing.T) {
	vmThread := []record.ThreadPool{{Name: "VM Thread", Role: record.RoleGC, CPU: time.Second}, {Name: "VM Thread", Role: record.RoleVM, Threads: 1}}
	for want, period := range map[string]record.Period{
		"No findings, but most need 500 ms": {Duration: 200 * time.Millisecond},
		"No findings.":                      {Duration: time.Second},
		"VM Thread (gc, vm)":                {Duration: time.Second, ThreadPools: vmThread},
	} {
		if got := strings.Join(summaryLines(&record.JVM{}, &record.Summary{Period: period}, Options{Full: true}), "\n"); !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestShortenKeepsBothEnds(t *testing.T) {
	if got := shorten("checkout-service-worker-12", 16); got != "checkou…orker-12" {
		t.Error(got)
	}
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(12, 40).Draw(t, "width")
		if got := shorten(rapid.StringOf(rapid.SampledFrom([]rune("a结é🙂🏿\u0301"))).Draw(t, "name"), width); layout.Width(got) > width {
			t.Fatal(got)
		}
	})
}

func TestWriteErrorsAreReported(t *testing.T) {
	r, w := io.Pipe()
	_ = r.Close()
	if _, err := replay.Play(bytes.NewReader(fixture(t)), NewStat(w, Options{})); !errors.Is(err, io.ErrClosedPipe) {
		t.Error(err)
	}
}

// checkViews fails if a recording makes a view panic or print what is not text.
func checkViews(t rapid.TB, recording []byte) {
	var out strings.Builder
	for _, v := range []*View{NewStat(&out, Options{Width: 5, Threads: true}), NewTrace(&out, Options{}), NewReport(&out, Options{Full: true})} {
		_, _ = replay.Play(bytes.NewReader(recording), v) // it may be refused
		if err := v.Close(); err != nil {
			t.Fatal(err)
		}
	}
	unsafe := func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
	if !utf8.ValidString(out.String()) || strings.ContainsFunc(out.String(), unsafe) {
		t.Fatalf("%q", out.String())
	}
}

func TestAnyRecordingStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkViews(t, recordtest.Encode(t, recordtest.Stream().Draw(t, "stream"))) })
}

func FuzzViews(f *testing.F) {
	f.Add(fixture(f))
	f.Fuzz(func(t *testing.T, recording []byte) { checkViews(t, recording) })
}
