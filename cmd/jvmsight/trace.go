package main

import (
	"context"

	"github.com/spf13/pflag"

	"jvmsight/internal/view/text"
)

func traceCommand() command {
	return command{
		name:     "trace",
		summary:  "Print a line per pause, collection, class, thread or compilation",
		operands: watchOperands,
		about: `Prints a line per event, then a summary that ends with findings. With no target
it watches every JVM, including those that start later.`,
		examples: `  sudo jvmsight trace -p 4242
  sudo jvmsight trace --events class -- java -jar app.jar
  sudo jvmsight trace -p 4242 --json | jq 'select(.type == "pause")'`,
		setup: setupTrace,
	}
}

func setupTrace(flags *pflag.FlagSet) func(*invocation) error {
	w := watchFlags(flags)
	eventsFlag(flags, &w.config.Events)
	full := flags.Bool("full", false, fullUsage)
	asJSON := flags.Bool("json", false, "print records, one a line")
	return func(in *invocation) error {
		return w.run(context.Background(), in, func() (output, error) {
			return show(in.display(), *asJSON, text.NewTrace, text.Options{Full: *full}), nil
		})
	}
}
