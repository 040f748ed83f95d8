package main

import (
	"fmt"
	"io"
	"strings"

	"jvmsight/internal/view/layout"

	"github.com/spf13/pflag"
)

const about = `jvmsight tells where a JVM's CPU goes and why it pauses. It watches from the
kernel: no agent, no JVM flag, no restart.`

const examples = `  sudo jvmsight ps                           which JVMs are there?
  sudo jvmsight stat -p 4242 -d 10           what is wrong with this one?
  sudo jvmsight profile 4242 -o flame.html   which code uses its CPU?
  sudo jvmsight trace -- java -jar app.jar   launch one and show each pause
  sudo jvmsight record -o night.jsonl        record every JVM until Ctrl-C
  jvmsight report night.jsonl                read that later, without root`

func printHelp(w io.Writer) {
	fmt.Fprintf(w, "%s\n\nUsage: jvmsight COMMAND [flags]\n\nCommands:\n", about)
	for _, c := range commands {
		fmt.Fprintf(w, "  %-8s%s\n", c.name, c.summary)
	}
	fmt.Fprintf(w, `
Examples:
%s

jvmsight COMMAND --help describes a command; jvmsight --version names the build.
jvmsight manual man|bash|zsh|fish prints the man page, or a shell's completions.
`, examples)
}

func (c command) printHelp(w io.Writer, flags *pflag.FlagSet) {
	usage := "jvmsight " + c.name + " [flags]"
	if c.operands != "" {
		usage += " " + c.operands
	}
	fmt.Fprintf(w, "Usage: %s\n\n%s\n\nFlags:\n", usage, c.about)
	printFlags(w, flags)
	fmt.Fprintf(w, "\nExamples:\n%s\n", c.examples)
}

// helpWidth is the width of the terminal that help is laid out for.
const helpWidth = 80

// printFlags lists the flags in two columns, and wraps the second within itself.
func printFlags(w io.Writer, flags *pflag.FlagSet) {
	var names, texts []string
	column := 0
	for _, f := range describeFlags(flags) {
		short := "   "
		if f.Short != "" {
			short = "-" + f.Short + ","
		}
		name := fmt.Sprintf("  %s --%s %s", short, f.Name, f.Value)
		names, texts, column = append(names, name), append(texts, f.Help), max(column, len(name)+2)
	}
	for i, name := range names {
		fmt.Fprintln(w, strings.Join(layout.Hang(layout.Fit(name, column), strings.Fields(texts[i]), helpWidth), "\n"))
	}
}
