package main

import (
	"context"
	"io"

	"github.com/spf13/pflag"

	"jvmsight/internal/record"
	"jvmsight/internal/view/text"
)

const fullUsage = "print whole summaries, not only what fits one screen"

var statCommand = command{
	name:     "stat",
	summary:  "Print a line per JVM per interval, then a summary with findings",
	operands: watchOperands,
	about: `Prints a line per JVM per interval, then a summary that ends with findings.
CPU and WAIT (runnable without a CPU) are in percent of one core. With no
target it watches every JVM, including those that start later.`,
	examples: `  sudo jvmsight stat -p 4242 -d 10
  sudo jvmsight stat --match kafka --threads
  sudo jvmsight stat -- java -jar app.jar`,
	setup: setupStat,
}

func setupStat(flags *pflag.FlagSet) func(*invocation) error {
	w := watchFlags(flags)
	w.stackRateFlag(flags, backgroundStackRate)
	var options text.Options
	flags.BoolVar(&options.Threads, "threads", false, "list the busiest threads under each line")
	return setupText(flags, w, text.NewStat, &options)
}

// setupText defines the flags that stat and trace share, and returns their action.
func setupText(flags *pflag.FlagSet, w *watch, view func(io.Writer, text.Options) *text.View, options *text.Options) func(*invocation) error {
	flags.BoolVar(&options.Full, "full", false, fullUsage)
	asJSON := flags.Bool("json", false, "print records, one a line")
	return func(in *invocation) error {
		return w.run(context.Background(), in, func() (output, error) {
			out := show(in.display(), *asJSON, view, *options)
			if *asJSON && !flags.Changed("stack-rate") {
				return withoutProfiles{out}, nil
			}
			return out, nil
		})
	}
}

// withoutProfiles spares a reader of --json the stacks that it did not ask for, which are most of the bytes.
type withoutProfiles struct{ output }

func (w withoutProfiles) Write(r record.Record) error {
	if r.Head().Type == record.TypeProfile {
		return nil
	}
	return w.output.Write(r)
}
