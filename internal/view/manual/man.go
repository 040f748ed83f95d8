package manual

import (
	"fmt"
	"strings"
)

// Man gives the page jvmsight(1) in roff.
func Man(p Program) string {
	var b strings.Builder
	fmt.Fprintf(&b, manHead, roff(p.Version), roff(p.About))
	for _, c := range p.Commands {
		fmt.Fprintf(&b, ".TP\n.B %s\n%s.\n", c.Name, roff(c.Summary))
	}
	b.WriteString(".SH COMMANDS\n")
	for _, c := range p.Commands {
		fmt.Fprintf(&b, ".SS %s\n%s\n", roff(strings.TrimSpace("jvmsight "+c.Name+" [flags] "+c.Operands)), roff(c.About))
		for _, f := range c.Flags {
			value := ""
			if f.Value != "" {
				value = ` \fI` + f.Value + `\fR`
			}
			fmt.Fprintf(&b, ".TP\n\\fB%s\\fR%s\n%s\n", roff(strings.Join(f.spellings(), ", ")), value, roff(f.Help))
		}
		b.WriteString(".PP\n" + example(c.Examples))
	}
	return b.String() + ".SH EXAMPLES\n" + example(p.Examples) + manFoot
}

const manHead = `.TH JVMSIGHT 1 "" "jvmsight %s" "User Commands"
.nh
.ad l
.SH NAME
jvmsight \- tell what is wrong with a JVM, watching from the kernel
.SH SYNOPSIS
.B jvmsight
.I COMMAND
.RI [ flags ]
.SH DESCRIPTION
%s
`

const manFoot = `.SH EXIT STATUS
.TP
.B 0
Success, with or without findings.
.TP
.B 1
A failure; the message gives the cause and the fix.
.TP
.B 2
A mistake in the command line.
.PP
When jvmsight launches a command, it exits with that command's status.
`

func example(lines string) string { return ".EX\n" + roff(lines) + "\n.EE\n" }

// roffEscapes also keeps dashes and quotes as they must be typed.
var roffEscapes = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "…", "...")

// roff makes text plain. An empty line begins a paragraph.
func roff(text string) string {
	lines := strings.Split(roffEscapes.Replace(text), "\n")
	for i, line := range lines {
		switch {
		case line == "":
			lines[i] = ".PP"
		case line[0] == '.':
			lines[i] = `\&` + line
		}
	}
	return strings.Join(lines, "\n")
}
