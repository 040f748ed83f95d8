package main

import (
	"github.com/spf13/pflag"

	"jvmsight/internal/view/text"
)

var traceCommand = command{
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

func setupTrace(flags *pflag.FlagSet) func(*invocation) error {
	w := watchFlags(flags)
	w.stackRateFlag(flags, 0)
	eventsFlag(flags, &w.config.Events)
	return setupText(flags, w, text.NewTrace, &text.Options{})
}
