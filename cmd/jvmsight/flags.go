package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/pflag"

	"jvmsight/internal/discover"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// minInterval keeps sampling from becoming a load of its own.
const minInterval = 10 * time.Millisecond

// targetFlags defines the flags that choose JVMs. The command's operands are then pids too.
func targetFlags(flags *pflag.FlagSet, c *discover.Selection) {
	flags.FuncP("pid", "p", "the JVM with this `PID`; repeat it or give a comma list", parsePIDs(&c.PIDs, "to choose by name, use --match"))
	flags.Func("match", "JVMs whose name (main class or jar) matches `REGEX`", func(s string) (err error) {
		if s == "" {
			return errors.New("give a regular expression, or leave the flag out for every JVM")
		}
		c.Match, err = regexp.Compile(s)
		if err != nil {
			return fmt.Errorf("%w; write a regular expression such as 'shop.*jar'", err)
		}
		return nil
	})
	flags.Func("container", "JVMs in the container whose id starts with `ID`", func(s string) error {
		// Kubernetes shows ids as containerd://ID.
		if _, id, ok := strings.Cut(s, "://"); ok {
			s = id
		}
		c.Container = strings.ToLower(strings.TrimSpace(s))
		if c.Container == "" || strings.Trim(c.Container, "0123456789abcdef") != "" {
			return errors.New("give the container's hexadecimal id, not its name; jvmsight ps lists the ids")
		}
		return nil
	})
}

// eventsFlag defines --events, and sets e to its default. The first use of the
// flag replaces the default, and later ones add to it.
func eventsFlag(flags *pflag.FlagSet, e *record.Events) {
	*e = record.DefaultEvents()
	var names, defaults []string
	for _, g := range record.EventGroups {
		names = append(names, g.Name)
		if g.Default {
			defaults = append(defaults, g.Name)
		}
	}
	given, choices := record.Events{}, "use "+strings.Join(names, ", ")+" or all"
	flags.Func("events", fmt.Sprintf("`LIST` of %s,all (default %s)", strings.Join(names, ","), strings.Join(defaults, ",")), func(list string) error {
		if len(words(list)) == 0 {
			return errors.New(choices)
		}
		for _, word := range words(list) {
			called := func(g record.EventGroup) bool {
				return slices.Contains([]string{g.Name, g.Plural, "all"}, strings.ToLower(word))
			}
			if !slices.ContainsFunc(record.EventGroups, called) {
				return fmt.Errorf("no event is called %q; %s", word, choices)
			}
			given.Add(called)
		}
		*e = given
		return nil
	})
	offerChoices(flags, "events", append(names, "all")...)
}

// words splits a list at commas and white space, as pgrep and pidof print it.
func words(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// parsePIDs returns a flag's function that adds a list of pids to pids. advice is for a word that is no pid.
func parsePIDs(pids *[]int, advice string) func(string) error {
	return func(list string) error {
		if len(words(list)) == 0 {
			return errors.New("no pid given; jvmsight ps lists them")
		}
		for _, word := range words(list) {
			pid, err := strconv.ParseInt(word, 10, 32)
			if err != nil || pid <= 0 {
				return errors.New("want a process id such as 4242; " + advice)
			}
			if !slices.Contains(*pids, int(pid)) {
				*pids = append(*pids, int(pid))
			}
		}
		return nil
	}
}

// parseTime returns a flag's function that sets value to a Go duration, or a
// bare number of seconds.
func parseTime(value *time.Duration, least time.Duration) func(string) error {
	return func(s string) error {
		s = strings.ToLower(strings.Join(strings.Fields(s), ""))
		if _, err := strconv.ParseFloat(s, 64); err == nil {
			s += "s"
		}
		d, err := time.ParseDuration(s)
		switch {
		case err != nil:
			return errors.New("want a number of seconds, or a duration such as 500ms, 2m or 1h30m")
		case d < least:
			return fmt.Errorf("give at least %v", least)
		}
		*value = d
		return nil
	}
}

// choosesJVMs reports whether a command has targetFlags.
func choosesJVMs(flags *pflag.FlagSet) bool { return flags.Lookup("container") != nil }

// takePIDs gives operands to -p, as jstat and jstack take them.
func (c command) takePIDs(flags *pflag.FlagSet, operands []string) error {
	for i, operand := range operands {
		err := flags.Set("pid", operand)
		_, notTime := time.ParseDuration(operand)
		switch {
		case i == 1 && flags.Lookup("interval") != nil && isJstatInterval(operand):
			return usagef("no process has pid %s: for an interval, write -i %[1]sms", operand)
		case err == nil:
		case notTime == nil && operand != "0" && flags.Lookup("interval") != nil:
			return usagef("%q is not a pid: give an interval to -i, and a duration to -d", operand)
		case strings.Contains(c.operands, "COMMAND"):
			return usagef("%q is not a pid: choose JVMs by name with --match, or put -- before a command to launch", operand)
		default:
			return usagef("%q is not a pid: choose JVMs by name with --match, or see jvmsight %s --help", operand, c.name)
		}
	}
	return nil
}

// isJstatInterval reports whether an operand is a round number of milliseconds, as in
// "jstat -gc 4242 1000", and no process has that pid.
func isJstatInterval(operand string) bool {
	n, err := strconv.Atoi(operand)
	if err != nil || n <= 0 || n%50 != 0 {
		return false
	}
	_, err = os.Stat("/proc/" + strconv.Itoa(n))
	return errors.Is(err, os.ErrNotExist)
}

// chooseOne returns the pid of the one JVM that targetFlags chose. It needs no root.
func chooseOne(in *invocation, command string, chosen discover.Selection) (pid int, err error) {
	switch {
	case in.launch != nil:
		return 0, usagef("%s launches nothing: give it the pid of a JVM that is running", command)
	case chosen.All(), len(chosen.PIDs) > 1:
		return 0, usagef("%s reads one JVM: give its pid, --match or --container; jvmsight ps lists them", command)
	case chosen.OnlyPIDs():
		return chosen.PIDs[0], nil
	}
	jvms, err := discover.List(discover.Config{Selection: chosen, Notice: in.notice})
	switch {
	case err != nil:
		return 0, err
	case len(jvms) == 0:
		return 0, errors.New("no JVM matches; jvmsight ps lists their pids, names and containers")
	case len(jvms) == 1:
		return jvms[0].PID, nil
	}
	var names []string
	for _, jvm := range jvms {
		names = append(names, fmt.Sprintf("%d (%s)", jvm.PID, units.Text(jvm.Name)))
	}
	return 0, fmt.Errorf("%s reads one JVM, and %d match: give one of the pids %s", command, len(jvms), strings.Join(names, ", "))
}
