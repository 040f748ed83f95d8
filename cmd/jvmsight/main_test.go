package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"jvmsight/internal/discover"
	"jvmsight/internal/observe"
	"jvmsight/internal/record"
)

const recording = "../../internal/view/text/testdata/two-jvms.jsonl"

type result struct {
	status         int
	stdout, stderr string
}

func jvmsight(stdin string, args ...string) result {
	var stdout, stderr strings.Builder
	status := run(args, &invocation{stdin: strings.NewReader(stdin), stdout: &stdout, stderr: &stderr})
	return result{status, stdout.String(), stderr.String()}
}

// None of these gets as far as needing root.
func TestErrorsAreOneLineWithTheFix(t *testing.T) {
	for _, c := range []struct {
		line   string
		status int
		want   string
	}{
		{"stats", 2, "use one of ps, stat"},
		{"-p 1 stat", 2, "a command must come before -p"},
		{"stat --thread", 2, "see jvmsight stat --help"},
		{"stat -p", 2, "needs an argument"},
		{"stat -p java", 2, "use --match"},
		{"report a.jsonl -p java", 2, "leave -p out"},
		{"stat -p 0", 2, "process id"},
		{"stat -p 99999999999", 2, "process id"},
		{"stat --pid=", 2, "no pid given"},
		{"stat 1 250ms", 2, "give an interval to -i"},
		{"stat 1 6000000", 2, "write -i 6000000ms"},
		{"stat 1 --thread", 2, "see jvmsight stat --help"},
		{"stat 1 -- java", 2, "leave out -p"},
		{"memory", 2, "reads one JVM"},
		{"memory 1 2", 2, "reads one JVM"},
		{"memory 1 Cart", 2, "see jvmsight memory --help"},
		{"report --html a.jsonl.gz b.jsonl --force", 2, "name of a recording"},
		{"stat java -jar app.jar", 2, "put -- before a command"},
		{"stat --", 2, "no command after --"},
		{"stat -p 1 -- java", 2, "leave out -p"},
		{"stat -i 0", 2, "at least 10ms"},
		{"stat -i NaN", 2, "number of seconds"},
		{"stat -d -5", 2, "at least"},
		{"stat -d 1,5", 2, "number of seconds"},
		{"stat --match *.jar", 2, "regular expression"},
		{"stat --container my-shop", 2, "not its name"},
		{"trace --events pause,alloc", 2, `no event is called "alloc"`},
		{"ps java", 2, "by name with --match"},
		{"record", 2, "add -o"},
		{"record -o - -- java", 2, "give -o a file"},
		{"report a.jsonl --html --force", 2, "needs the name of the page"},
		{"report --html a.jsonl b.jsonl --force", 2, "a.jsonl is the name of a recording"},
		{"record -o a.html", 2, ".jsonl"},
		{"report", 2, "one recording"},
		{"report missing.jsonl", 1, "no such file"},
		{"report .", 1, "is a directory"},
		{"report main.go", 1, "not a jvmsight header"},
		{"report \x1b[2J", 1, `\x1b[2J`},
		{"stat -- no-such-command", 127, "not found in PATH"},
		{"stat -- ./main.go", 126, "executable"},
	} {
		got := jvmsight("", strings.Fields(c.line)...)
		if got.status != c.status || got.stdout != "" || strings.Count(got.stderr, "\n") != 1 || !strings.Contains(got.stderr, c.want) {
			t.Errorf("jvmsight %s: %+v; want status %d and %q", c.line, got, c.status, c.want)
		}
	}
}

func TestHelpAndVersion(t *testing.T) {
	overview := jvmsight("", "--help")
	for _, c := range commands {
		got := jvmsight("", c.name, "--help")
		if got.status != 0 || !strings.Contains(got.stdout, "jvmsight "+c.name) || !strings.Contains(overview.stdout, c.summary) || got != jvmsight("", "help", c.name) {
			t.Errorf("%s: %+v", c.name, got)
		}
	}
	if got := jvmsight(""); got != (result{2, "", overview.stdout}) {
		t.Errorf("no arguments: %+v", got)
	}
	if got := jvmsight("", "--version"); got != (result{0, "jvmsight dev\n", ""}) {
		t.Errorf("--version: %+v", got)
	}
}

func TestBuildVersion(t *testing.T) {
	for stamped, want := range map[string]string{"v1.2.0": "1.2.0", "v0.0.0-20260101000000-d422cb5d422c+dirty": "0.0.0-20260101000000-d422cb5d422c+dirty", "(devel)": "dev", "": "dev"} {
		if got := buildVersion(&debug.BuildInfo{Main: debug.Module{Version: stamped}}); got != want {
			t.Errorf("%q: got %q, want %q", stamped, got, want)
		}
	}
}

func TestFlagHelpKeepsItsColumns(t *testing.T) {
	lead := regexp.MustCompile(`^ +((-\w, )?--\S+( \S+)?  +)?`)
	for _, c := range commands {
		_, flags, _ := strings.Cut(jvmsight("", c.name, "-h").stdout, "Flags:\n")
		flags, _, _ = strings.Cut(flags, "\n\n")
		column := len(lead.FindString(flags))
		for line := range strings.SplitSeq(flags, "\n") {
			if column == 0 || len(lead.FindString(line)) != column || len(line) > 80 {
				t.Errorf("%s: want text from column %d to 80 at most: %q", c.name, column, line)
			}
		}
	}
}

func TestFlagsAsPeopleTypeThem(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	w := watchFlags(flags)
	eventsFlag(flags, &w.config.Events)
	if want := (record.Events{record.TypePause: true, record.TypeGC: true, record.TypeStall: true}); !cmp.Equal(w.config.Events, want) || w.config.Interval != time.Second {
		t.Errorf("defaults: %+v", w.config)
	}
	err := flags.Parse([]string{
		"-p", "1, 2,", "--pid=3\n4 1", "-i", ".5", "-d", "2 M", "--no-probes",
		"--container", "containerd://3F2A", "--events", "Classes, gc", "--events=thread",
	})
	want := observe.Config{
		Config:   discover.Config{Selection: discover.Selection{PIDs: []int{1, 2, 3, 4}, Container: "3f2a"}, NoProbes: true},
		Interval: 500 * time.Millisecond, Version: version,
		Events: record.Events{"class_load": true, "class_unload": true, "gc": true, "thread_start": true, "thread_exit": true},
	}
	if diff := cmp.Diff(want, w.config); diff != "" || w.duration != 2*time.Minute || err != nil {
		t.Errorf("%v, duration %v\n%s", err, w.duration, diff)
	}
}

func TestReport(t *testing.T) {
	data, err := os.ReadFile(recording)
	if err != nil {
		t.Fatal(err)
	}
	want := jvmsight("", "report", recording)
	if want.status != 0 || !strings.Contains(want.stdout, "report-builder in Ledger.sum") || !strings.Contains(want.stderr, "no summary") {
		t.Fatalf("%+v", want)
	}
	if got := jvmsight("\ufeff"+string(bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))), "report", "-"); got != want {
		t.Errorf("with a BOM and CRLF: %+v", got)
	}
	if got := jvmsight(string(data)+`{"type":"pa`, "report", "-"); got.stdout != want.stdout || got.status != 0 || !strings.Contains(got.stderr, "cut off") {
		t.Errorf("cut off: %+v", got)
	}
	summaries := jvmsight("", "report", "--json", recording).stdout
	if got := jvmsight(summaries, "report", "-"); got != (result{0, want.stdout, ""}) || strings.Contains(summaries, `"sample"`) {
		t.Errorf("from its own --json: %+v", got)
	}
	if got := jvmsight(`{"type":"header","format":2}`, "report", "-"); got.status != 1 || !strings.Contains(got.stderr, "format 2") {
		t.Errorf("a newer format: %+v", got)
	}
}

func TestUnwritableStdout(t *testing.T) {
	r, closed, err := os.Pipe()
	full, fullErr := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err := errors.Join(err, fullErr, r.Close()); err != nil {
		t.Fatal(err)
	}
	defer closed.Close()
	defer full.Close()
	summaries := jvmsight("", "report", "--json", recording).stdout
	for stdout, want := range map[io.Writer]result{
		closed: {},
		full:   {status: 1, stderr: "jvmsight: cannot write /dev/full: no space left on device; free some space or write elsewhere\n"},
	} {
		var stderr strings.Builder
		status := run([]string{"report", "-"}, &invocation{stdin: strings.NewReader(summaries), stdout: stdout, stderr: &stderr})
		if got := (result{status, "", stderr.String()}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestCreateFile(t *testing.T) {
	dir := t.TempDir()
	existing := filepath.Join(dir, "old.jsonl")
	if err := os.WriteFile(existing, []byte("kept"), 0o644); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{existing: "--force", dir: "is a directory", dir + "/a/b": "create its directory"} {
		if _, err := createFile(path, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
	if data, _ := os.ReadFile(existing); string(data) != "kept" {
		t.Errorf("a refused file holds %q", data)
	}
	for path, force := range map[string]bool{existing: true, os.DevNull: false, dir + "/new": false} {
		f, err := createFile(path, force)
		if err != nil {
			t.Fatal(err)
		}
		f.Close()
		if data, err := os.ReadFile(path); len(data) > 0 || err != nil {
			t.Errorf("%s holds %q, %v", path, data, err)
		}
	}
}
