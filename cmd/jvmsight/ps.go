package main

import (
	"github.com/spf13/pflag"

	"jvmsight/internal/discover"
	"jvmsight/internal/record"
	"jvmsight/internal/view/text"
)

var psCommand = command{
	name:     "ps",
	summary:  "List JVMs, and what can be seen of each",
	operands: "[PID...]",
	about:    "Lists the running JVMs, what can be seen of each, and why the rest cannot.\nIt attaches nothing. Without root it lists your own JVMs.",
	examples: `  sudo jvmsight ps
  sudo jvmsight ps --match kafka --json`,
	setup: setupPS,
}

func setupPS(flags *pflag.FlagSet) func(*invocation) error {
	var config discover.Config
	targetFlags(flags, &config.Selection)
	flags.BoolVar(&config.NoProbes, "no-probes", false, "show what can be seen without probes")
	asJSON := flags.Bool("json", false, "print a jvm record for each, one a line")
	return func(in *invocation) error {
		if in.launch != nil {
			return usagef("ps launches nothing: choose JVMs by pid, --match or --container")
		}
		config.Notice = in.notice
		jvms, err := discover.List(config)
		if err != nil {
			return err
		}
		if len(jvms) == 0 {
			in.notice("found no JVM")
		}
		if !*asJSON {
			return text.PS(explainingWriter{in.stdout}, jvms, text.Options{Width: terminalWidth(in.stdout)})
		}
		out := record.NewWriter(explainingWriter{in.stdout})
		for _, jvm := range jvms {
			if err := out.Write(jvm); err != nil {
				return err
			}
		}
		return out.Flush()
	}
}
