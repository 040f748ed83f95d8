package main

import (
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"jvmsight/internal/view/manual"
)

// printManual writes the man page, or the completions for a shell.
func printManual(args []string, in *invocation) error {
	if slices.Contains(args, "--help") || slices.Contains(args, "-h") {
		_, err := io.WriteString(in.stdout, "Usage: jvmsight manual man|bash|zsh|fish\n\nPrints the man page, or the completions for a shell.\n")
		return err
	}
	if len(args) != 1 || manual.Formats[strings.ToLower(args[0])] == nil {
		return usagef("manual takes one of man, bash, zsh or fish, as in jvmsight manual man | man -l -")
	}
	_, err := io.WriteString(explainingWriter{in.stdout}, manual.Formats[strings.ToLower(args[0])](describeProgram()))
	return err
}

func describeProgram() manual.Program {
	p := manual.Program{Version: version, About: about, Examples: examples}
	for _, c := range commands {
		flags := c.newFlags()
		c.setup(flags)
		p.Commands = append(p.Commands, manual.Command{
			Name: c.name, Summary: c.summary, About: c.about, Examples: c.examples, Operands: c.operands, Flags: describeFlags(flags),
		})
	}
	return p
}

const choicesKey = "choices"

// offerChoices gives the words that a shell offers for the value of a flag.
func offerChoices(flags *pflag.FlagSet, name string, choices ...string) {
	flags.Lookup(name).Annotations = map[string][]string{choicesKey: choices}
}

func describeFlags(flags *pflag.FlagSet) (described []manual.Flag) {
	flags.VisitAll(func(f *pflag.Flag) {
		value, help := pflag.UnquoteUsage(f)
		if f.NoOptDefVal != "" {
			value = ""
		} else if f.DefValue != "" && f.DefValue != "0" {
			help += " (default " + f.DefValue + ")"
		}
		described = append(described, manual.Flag{Name: f.Name, Short: f.Shorthand, Value: value, Help: help, Choices: f.Annotations[choicesKey]})
	})
	return described
}
