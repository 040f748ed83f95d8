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
  jvmsight report --full night.jsonl.gz`,
	setup: setupReport,
}

func setupReport(flags *pflag.FlagSet) func(*invocation) error {
	full := flags.Bool("full", false, fullUsage)
	asJSON := flags.Bool("json", false, "print the header, jvm, summary and exit records, one a line")
	page := flags.String("html", "", "write a page with charts to `OUT`, or to stdout for -")
	force := flags.Bool("force", false, "overwrite OUT if it exists")
	return func(in *invocation) error {
		files := slices.Concat(in.args, in.launch)
		if len(files) != 1 {
			return usagef("report takes one recording, as in jvmsight report FILE.jsonl")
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
