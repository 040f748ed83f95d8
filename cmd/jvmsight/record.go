package main

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"jvmsight/internal/record"
	"jvmsight/internal/view/profile"

	"github.com/spf13/pflag"
)

var recordCommand = command{
	name:     "record",
	summary:  "Write samples and events to a file",
	operands: "-o FILE " + watchOperands,
	about: `Writes samples, events and summaries to a file as JSON Lines, flushed every
interval. With no target it watches every JVM, including those that start later.
A name that ends in .jfr gives a Flight Recorder file, one for each JVM.`,
	examples: `  sudo jvmsight record -p 4242 -d 5m -o incident.jsonl
  sudo jvmsight record --events all -o start.jsonl -- java -jar app.jar
  sudo jvmsight record -p 4242 -o incident.jfr
  sudo jvmsight record -o - | gzip > night.jsonl.gz`,
	setup: setupRecord,
}

func setupRecord(flags *pflag.FlagSet) func(*invocation) error {
	path := flags.StringP("output", "o", "", "write to `FILE`, or to stdout if it is -")
	force := flags.Bool("force", false, "overwrite the file if it exists")
	w := watchFlags(flags)
	w.stackRateFlag(flags, backgroundStackRate)
	w.config.KeepDumps = true
	eventsFlag(flags, &w.config.Events)
	return func(in *invocation) error {
		ext := strings.ToLower(filepath.Ext(*path))
		_, isProfile := profile.FormatOf(*path)
		switch {
		case *path == "":
			return usagef("record needs a file: add -o FILE.jsonl, or -o - for stdout")
		case *path == "-" && in.launch != nil:
			return usagef("-o - would mix records with the command's own output: give -o a file")
		case *path == "-":
			return w.run(context.Background(), in, func() (output, error) { return record.NewWriter(explainingWriter{in.stdout}), nil })
		case isProfile && ext != ".html":
			return usagef("record does not write profiles: use jvmsight profile -o %s", *path)
		case slices.Contains(otherFormats, ext):
			return usagef("record does not write %s files: name the file .jsonl or .jfr", ext)
		}
		return w.run(context.Background(), in, func() (output, error) {
			f, err := createFile(*path, *force)
			if err != nil {
				return nil, err
			}
			if in.launch == nil && terminalWidth(in.stderr) > 0 {
				in.notice("recording to " + *path + "; Ctrl-C stops")
			}
			if ext == ".jfr" {
				return newJFROutput(f, w.config.PIDs, *force, in.notice), nil
			}
			return fileOutput{record.NewWriter(explainingWriter{f}), f}, nil
		})
	}
}

// otherFormats are refused as the ending of a recording's name. Any other but
// .jfr gives JSON Lines.
var otherFormats = []string{".html", ".csv", ".gz", ".zst", ".zip"}
