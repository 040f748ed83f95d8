package main

import (
	"cmp"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"jvmsight/internal/record"
	"jvmsight/internal/view/text"
)

var reportCommand = command{
	name:     "report",
	summary:  "Print the summary of a recording, or the incidents in a history",
	operands: "FILE | DIR",
	about: `Prints the summary and findings of each JVM in a .jsonl recording, or in stdin
if FILE is -. The recording may be gzipped. It needs no root. For the DIR of
serve --history it lists the incidents, and with a time or a pid it summarises.`,
	examples: `  jvmsight report incident.jsonl
  jvmsight report incident.jsonl --html incident.html
  jvmsight report incident.jsonl --profile flame.html
  jvmsight report --full night.jsonl.gz
  sudo jvmsight report /var/lib/jvmsight
  sudo jvmsight report /var/lib/jvmsight --since 14:05 --until 14:10 -p 4242`,
	setup: setupReport,
}

func setupReport(flags *pflag.FlagSet) func(*invocation) error {
	var source reportSource
	flags.Func("since", "start at `TIME`: 15m ago, 14:05, or RFC 3339", source.since.Set)
	flags.Func("until", "stop at `TIME`", source.until.Set)
	flags.FuncP("pid", "p", "only the JVM with this `PID`; repeat it or give a comma list", parsePIDs(&source.pids, "leave -p out to see the JVMs and their pids"))
	full := flags.Bool("full", false, fullUsage)
	asJSON := flags.Bool("json", false, "print the header, jvm, summary, dump and exit records")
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
		source.path = files[0]
		switch {
		case flags.Changed("profile") && (*asJSON || flags.Changed("html")):
			return usagef("--profile writes stacks in place of the summary: leave out --json and --html")
		case flags.Changed("profile"):
			stacks.force, stacks.Full = *force, *full
			return reportProfile(in, &source, &stacks)
		case flags.Changed("event") || flags.Changed("threads"):
			return usagef("--event and --threads are for a profile: add --profile FILE")
		}
		if flags.Changed("html") {
			if *asJSON || *full {
				return usagef("--html writes a page in place of the summary: leave out --json and --full")
			}
			return reportHTML(in, &source, *page, *force)
		}
		if source.isHistory() && !source.chosen() && !*asJSON {
			return source.listHistory(in, *full)
		}
		out := summariesOnly{show(in.stdout, *asJSON, text.NewReport, text.Options{Full: *full})}
		_, err := source.play(in, out)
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

// summariesOnly drops samples and events.
type summariesOnly struct{ output }

func (s summariesOnly) Write(r record.Record) error {
	switch r.(type) {
	case *record.Header, *record.JVM, *record.Summary, *record.ThreadDump, *record.Exit:
		return s.output.Write(r)
	}
	return nil
}
