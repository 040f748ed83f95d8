package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/pflag"

	"jvmsight/internal/observe"
)

// minInterval keeps sampling from becoming a load of its own.
const minInterval = 10 * time.Millisecond

// targetFlags defines the flags that choose JVMs.
func targetFlags(flags *pflag.FlagSet, c *observe.Config) {
	flags.VarP((*pidList)(&c.PIDs), "pid", "p", "the JVM with this `PID`; repeat it or give a comma list")
	flags.Func("match", "JVMs whose name (main class or jar) matches `REGEX`", func(s string) (err error) {
		if s == "" {
			return errors.New("give a regular expression, or leave the flag out for every JVM")
		}
		if c.Match, err = regexp.Compile(s); err != nil {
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

// eventsFlag defines --events, and sets e to its default.
func eventsFlag(flags *pflag.FlagSet, e *observe.Events) {
	*e = observe.Events{Pause: true, GC: true}
	flags.Var(&eventList{events: e}, "events", "`LIST` of pause,gc,class,thread,compile,all")
}

// words splits a list at commas and white space, as pgrep and pidof print it.
func words(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// pidList is the value of -p.
type pidList []int

func (l *pidList) Set(list string) error {
	if len(words(list)) == 0 {
		return errors.New("no pid given; jvmsight ps lists them")
	}
	for _, word := range words(list) {
		pid, err := strconv.ParseInt(word, 10, 32)
		if err != nil || pid <= 0 {
			return errors.New("want a process id such as 4242; to choose by name, use --match")
		}
		if !slices.Contains(*l, int(pid)) {
			*l = append(*l, int(pid))
		}
	}
	return nil
}

func (*pidList) String() string { return "" }
func (*pidList) Type() string   { return "pids" }

// eventList is the value of --events. The first use replaces the default and
// later ones add to it.
type eventList struct {
	events *observe.Events
	given  bool
}

func (l *eventList) Set(list string) error {
	if !l.given {
		*l.events, l.given = observe.Events{}, true
	}
	const choices = "use pause, gc, class, thread, compile or all"
	if len(words(list)) == 0 {
		return errors.New(choices)
	}
	for _, word := range words(list) {
		switch strings.ToLower(word) {
		case "pause", "pauses":
			l.events.Pause = true
		case "gc":
			l.events.GC = true
		case "class", "classes":
			l.events.Class = true
		case "thread", "threads":
			l.events.Thread = true
		case "compile":
			l.events.Compile = true
		case "all":
			*l.events = observe.Events{Pause: true, GC: true, Class: true, Thread: true, Compile: true}
		default:
			return fmt.Errorf("no event is called %q; %s", word, choices)
		}
	}
	return nil
}

func (*eventList) String() string { return "pause,gc" }
func (*eventList) Type() string   { return "events" }

// timeValue is a flag's Go duration, or bare number of seconds.
type timeValue struct {
	value *time.Duration
	least time.Duration
}

func (t timeValue) Set(s string) error {
	s = strings.ToLower(strings.Join(strings.Fields(s), ""))
	if _, err := strconv.ParseFloat(s, 64); err == nil {
		s += "s"
	}
	d, err := time.ParseDuration(s)
	switch {
	case err != nil:
		return errors.New("want a number of seconds, or a duration such as 500ms, 2m or 1h30m")
	case d < t.least:
		return fmt.Errorf("give at least %v", t.least)
	}
	*t.value = d
	return nil
}

func (t timeValue) String() string {
	if *t.value == 0 {
		return ""
	}
	return t.value.String()
}

func (timeValue) Type() string { return "time" }

// unexpected explains operands that a command does not take.
func unexpected(args []string) error {
	if _, err := strconv.Atoi(args[0]); err == nil {
		return usagef("unexpected argument %q: give pids to -p, with commas between them", args[0])
	}
	return usagef("unexpected argument %q: choose JVMs with -p or --match, or put -- before a command to launch", args[0])
}
