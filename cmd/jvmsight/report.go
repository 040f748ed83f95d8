package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"jvmsight/internal/record"
	"jvmsight/internal/replay"
	"jvmsight/internal/view/text"
)

var reportCommand = command{
	name:     "report",
	summary:  "Print the summary of a recording",
	operands: "FILE",
	about:    "Prints the summary and findings of each JVM in a .jsonl recording, or in stdin\nif FILE is -. The recording may be gzipped. It needs no root.",
	examples: `  jvmsight report incident.jsonl
  jvmsight report incident.jsonl --html incident.html
  jvmsight report incident.jsonl --profile flame.html
  jvmsight report --full night.jsonl.gz`,
	setup: setupReport,
}

func setupReport(flags *pflag.FlagSet) func(*invocation) error {
	full := flags.Bool("full", false, fullUsage)
	asJSON := flags.Bool("json", false, "print the header, jvm, summary and exit records, one a line")
	page := flags.String("html", "", "write a page with charts to `OUT`, or to stdout for -")
	var stacks profileTarget
	flags.StringVar(&stacks.path, "profile", "", "write the stacks to `OUT`, whose name ends in "+profileEndings+"; for - print the top methods")
	stacks.flags(flags)
	force := flags.Bool("force", false, "overwrite OUT if it exists")
	return func(in *invocation) error {
		files := slices.Concat(in.args, in.launch)
		if len(files) != 1 {
			return usagef("report takes one recording, as in jvmsight report FILE.jsonl")
		}
		switch {
		case flags.Changed("profile") && (*asJSON || flags.Changed("html")):
			return usagef("--profile writes stacks in place of the summary: leave out --json and --html")
		case flags.Changed("profile"):
			stacks.force, stacks.Full = *force, *full
			return reportProfile(in, files[0], &stacks)
		case flags.Changed("event") || flags.Changed("threads"):
			return usagef("--event and --threads are for a profile: add --profile FILE")
		}
		if flags.Changed("html") {
			if *asJSON || *full {
				return usagef("--html writes a page in place of the summary: leave out --json and --full")
			}
			return reportHTML(in, files[0], *page, *force)
		}
		out := summariesOnly{show(in.stdout, *asJSON, text.NewReport, text.Options{Full: *full})}
		_, err := play(in, files[0], out)
		return cmp.Or(err, out.Close())
	}
}

// checkReportFile refuses, before a long recording is read, a path that a flag must not write to.
func checkReportFile(source, flag, path string, force bool) error {
	info, err := os.Stat(path)
	switch {
	case path == "-" || err != nil || !info.Mode().IsRegular():
		return nil
	case sameFile(source, path):
		return usagef("%s is the recording itself: give %s another name", path, flag)
	case !force:
		return explainWrite(&fs.PathError{Path: path, Err: fs.ErrExist})
	}
	return nil
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// play replays the recording at path, or on stdin for "-", into sink, and prints the warnings.
func play(in *invocation, path string, sink record.Sink) (warnings []string, err error) {
	source, name := io.NopCloser(in.stdin), "stdin"
	if path != "-" {
		source, err = os.Open(path)
		name = path
	}
	if err == nil {
		source = withProgress(source, in.stderr)
		defer source.Close()
		warnings, err = replay.Play(source, sink)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w; give a readable .jsonl file written by jvmsight record", name, failed.Err)
	}
	if err != nil && !errors.As(err, new(writeError)) {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for _, warning := range warnings {
		in.notice("warning: " + warning)
	}
	return warnings, err
}

// summariesOnly drops samples and events.
type summariesOnly struct{ output }

func (s summariesOnly) Write(r record.Record) error {
	switch r.(type) {
	case *record.Header, *record.JVM, *record.Summary, *record.Exit:
		return s.output.Write(r)
	}
	return nil
}
