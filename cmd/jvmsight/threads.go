package main

import (
	"errors"

	"github.com/spf13/pflag"

	"jvmsight/internal/discover"
	"jvmsight/internal/inspect"
	"jvmsight/internal/observe"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/text"
)

var threadsCommand = command{
	name:     "threads",
	summary:  "Show what each thread waits for, and any deadlock",
	operands: "[PID]",
	about: "Prints one JVM's deadlocks, who blocks whom, and its threads grouped by stack.\n" +
		"The JVM is not paused, so this works on one that is hung or locked down.\n" +
		"Your own JVM needs no root, except for the stacks of running threads.",
	examples: `  jvmsight threads 4242
  sudo jvmsight threads --match tomcat
  sudo jvmsight threads 4242 --jstack > dump.txt`,
	setup: setupThreads,
}

func setupThreads(flags *pflag.FlagSet) func(*invocation) error {
	var chosen discover.Selection
	targetFlags(flags, &chosen)
	flags.Lookup("pid").Usage = "the JVM with this `PID`"
	asJStack := flags.Bool("jstack", false, "list every thread in jstack's layout, for analysers and IDEs")
	asJSON := flags.Bool("json", false, "print a header, a jvm and a thread_dump record, one a line")
	return func(in *invocation) error {
		if *asJStack && *asJSON {
			return usagef("give --jstack or --json, not both")
		}
		pid, err := chooseOne(in, "threads", chosen)
		if err != nil {
			return err
		}
		jvm, dump, err := inspect.Threads(pid, in.notice)
		if err != nil {
			return err
		}
		stdout := explainingWriter{in.stdout}
		switch {
		case *asJSON:
			out := record.NewWriter(stdout)
			return errors.Join(out.Write(observe.Header(version)), out.Write(jvm), out.Write(dump), out.Flush())
		case *asJStack:
			for _, note := range dump.Notes {
				in.notice(units.Text(note))
			}
			return text.JStack(stdout, jvm, dump)
		}
		return text.Threads(stdout, jvm, dump, text.Options{Width: terminalWidth(in.stdout)})
	}
}
