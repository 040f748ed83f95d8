// Command jvmsight tells where a JVM's CPU goes and why it pauses, watching from
// the kernel. docs/usage.md is its manual.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"jvmsight/internal/launch"
	"jvmsight/internal/units"
	"jvmsight/internal/view/top"
)

// commands lists the commands in the order of the help.
var commands = []command{psCommand, statCommand, traceCommand, profileCommand, recordCommand, reportCommand, topCommand, serveCommand, threadsCommand, memoryCommand}

// command is one verb of the program.
type command struct {
	name     string
	summary  string // one line, for the list of commands
	operands string // what follows "[flags]" in the usage line
	about    string
	examples string
	// setup defines the flags and returns what to do once they are parsed.
	setup func(*pflag.FlagSet) func(*invocation) error
}

// invocation is what a command runs with.
type invocation struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// args are the operands before "--", and launch those after it: nil without
	// a "--". A command that has targetFlags gets its args as pids instead.
	args, launch []string
}

// notice prints a one-line message.
func (in *invocation) notice(message string) { fmt.Fprintln(in.stderr, "jvmsight:", message) }

// usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// exitStatus ends the program with a launched command's status, and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func main() {
	launch.Trampoline()
	// A closed pipe is to fail the write, so that a launched command is waited for.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	os.Exit(run(os.Args[1:], &invocation{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}))
}

// run returns the exit status.
func run(args []string, in *invocation) int {
	if len(args) == 0 && top.Check(in.stdin, in.stdout) == nil {
		args = []string{"top"}
	}
	if len(args) == 0 {
		printHelp(in.stderr)
		return 2
	}
	return in.reportError(dispatch(args[0], args[1:], in))
}

// reportError reports err, which may be nil, and returns the exit status for it.
func (in *invocation) reportError(err error) int {
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if err == nil || errors.Is(err, syscall.EPIPE) {
		return 0
	}
	// Only the kernel verifier's log has more than one line.
	for line := range strings.Lines(err.Error()) {
		in.notice(units.Text(strings.TrimSuffix(line, "\n")))
	}
	if failed, ok := errors.AsType[*launch.Error](err); ok {
		return failed.Status()
	}
	if errors.As(err, new(usageError)) {
		return 2
	}
	return 1
}

func dispatch(name string, args []string, in *invocation) error {
	switch name {
	case "--version", "-V", "version":
		_, err := fmt.Fprintln(in.stdout, "jvmsight", version)
		return err
	case "manual":
		return printManual(args, in)
	case "--help", "-h", "help":
		if len(args) == 0 || args[0] == "help" || strings.HasPrefix(args[0], "-") {
			printHelp(in.stdout)
			return nil
		}
		return dispatch(args[0], []string{"--help"}, in)
	}
	var names []string
	for _, c := range commands {
		if c.name == name {
			return c.run(args, in)
		}
		names = append(names, c.name)
	}
	if strings.HasPrefix(name, "-") {
		return usagef("a command must come before %s, as in jvmsight stat -p PID; see jvmsight --help", name)
	}
	return usagef("unknown command %q: use one of %s", name, strings.Join(names, ", "))
}

func (c command) newFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	return flags
}

func (c command) run(args []string, in *invocation) error {
	flags := c.newFlags()
	action := c.setup(flags)
	switch err := flags.Parse(args); {
	case errors.Is(err, pflag.ErrHelp):
		c.printHelp(in.stdout, flags)
		return nil
	case errors.As(err, new(*pflag.InvalidValueError)):
		return usageError{err}
	case err != nil:
		unknown := usagef("%w; see jvmsight %s --help", err, c.name)
		if choosesJVMs(flags) {
			// In "stat java -jar app.jar" the mistake is not the flag.
			return cmp.Or(c.takePIDs(flags, flags.Args()), unknown)
		}
		return unknown
	}
	in.args = flags.Args()
	if dash := flags.ArgsLenAtDash(); dash >= 0 {
		in.args, in.launch = flags.Args()[:dash], append([]string{}, flags.Args()[dash:]...)
	}
	if choosesJVMs(flags) {
		if err := c.takePIDs(flags, in.args); err != nil {
			return err
		}
		in.args = nil
	}
	return action(in)
}
