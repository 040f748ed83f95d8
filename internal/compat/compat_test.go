// Package compat tests that what a release offered still works. It needs no root.
//
// Each directory in testdata was made by one release, and is never made again:
//
//	recording.jsonl     its recording of a real JVM, with --events all
//	report.jsonl        what its report --json printed for that, with or without its summary
//	every-field.jsonl   a record of each type, with every field of its Go type set
//	flags.txt           its commands, and each flag of their help with a value
//	otel.txt            what listExports gives on its source, for --metric-names otel
//	micrometer.txt      the same for micrometer
//	routes.txt          the requests that serve answered with 200
package compat

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// release is a directory in testdata.
type release string

func eachRelease(t *testing.T, test func(*testing.T, release)) {
	dirs, err := filepath.Glob("testdata/*")
	if err != nil || len(dirs) == 0 {
		t.Fatalf("no release in testdata: %v", err)
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) { test(t, release(dir)) })
	}
}

func (r release) text(t *testing.T, name string) string {
	t.Helper()
	text := harness.FileText(t, filepath.Join(string(r), name))
	if strings.TrimSpace(text) == "" {
		t.Fatalf("%s is empty", name)
	}
	return text
}

func (r release) lines(t *testing.T, name string) []string {
	t.Helper()
	return strings.Split(strings.TrimSpace(r.text(t, name)), "\n")
}

// A line of flags.txt is like "stat -p,--pid 1". The flags are parsed in order,
// so an unknown one is refused before --help ends the command.
func TestCommandsTakeTheirFlags(t *testing.T) {
	if result := harness.Run(t, "report", "--no-such-flag", "--help"); result.Code == 0 {
		t.Fatal("--help hides an unknown flag, so this test could not fail")
	}
	eachRelease(t, func(t *testing.T, r release) {
		for _, line := range r.lines(t, "flags.txt") {
			words := strings.Fields(line)
			command := words[0]
			if len(words) == 1 {
				checkSucceeds(t, command, "--help")
				continue
			}
			for flag := range strings.SplitSeq(words[1], ",") {
				args := append([]string{command, flag}, words[2:]...)
				// A switch that has come to take a value swallows the first.
				checkSucceeds(t, append(args, "--help", "--help")...)
			}
			// The help shows that the two forms are one flag, and whether it takes a value.
			entry := strings.ReplaceAll(words[1], ",", ", ") + "  "
			if len(words) > 2 {
				entry = strings.TrimSpace(entry) + ` \S`
			}
			if help := harness.Run(t, command, "--help").Stdout; !regexp.MustCompile(`(?m)^ +(-\w, )?` + entry).MatchString(help) {
				t.Errorf("the help of %s has no entry like %q", command, entry)
			}
		}
	})
}

func checkSucceeds(t *testing.T, args ...string) {
	t.Helper()
	if result := harness.Run(t, args...); result.Code != 0 || result.Stdout == "" {
		t.Errorf("jvmsight %s: %+v", strings.Join(args, " "), result)
	}
}
