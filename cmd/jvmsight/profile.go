package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
	"jvmsight/internal/view/profile"
)

// Stack rates, in samples a second. The defaults are not round, so that they do not keep step with a program's timers.
const (
	profileStackRate    = 99
	backgroundStackRate = 19
	maxStackRate        = 1000
)

var profileCommand = command{
	name:     "profile",
	summary:  "Show which code uses the CPU, waits or allocates, or write a flame graph",
	operands: watchOperands,
	about: `Samples the stacks of running threads until -d is over or Ctrl-C, then prints
the top methods. With -o it writes a file instead: a flame graph (.html), pprof
(.pprof, .pb.gz), collapsed stacks (.collapsed) or Flight Recorder (.jfr). With
no target it watches every JVM, including those that start later.

-e measures something else: wall is all of a thread's time, by what it waits
for; lock is the time blocked, by lock and owner; alloc is the bytes allocated,
by class; native is the new memory outside the Java heap that stays resident.`,
	examples: `  sudo jvmsight profile 4242 -d 10
  sudo jvmsight profile --match kafka -d 30 -o flame.html
  sudo jvmsight profile -e lock 4242 -d 10
  sudo jvmsight profile -e wall -o start.pprof -- java -jar app.jar`,
	setup: setupProfile,
}

// stackRateFlag defines --stack-rate, with a command's own default.
func (w *watch) stackRateFlag(flags *pflag.FlagSet, rate int) {
	w.config.StackRate = rate
	usage := fmt.Sprintf("sample the stack of each running thread `HZ` times a second, at most %d (default %d)", maxStackRate, rate)
	flags.Func("stack-rate", usage, func(s string) (err error) {
		w.config.StackRate, err = strconv.Atoi(strings.TrimSpace(strings.TrimSuffix(strings.ToLower(s), "hz")))
		if err != nil || w.config.StackRate < 0 || w.config.StackRate > maxStackRate {
			return fmt.Errorf("want a whole number of samples a second, from 0 (none) to %d", maxStackRate)
		}
		return nil
	})
}

func setupProfile(flags *pflag.FlagSet) func(*invocation) error {
	var t profileTarget
	flags.StringVarP(&t.path, "output", "o", "", "write to `FILE`, whose name ends in "+profileEndings)
	flags.BoolVar(&t.force, "force", false, "overwrite the file if it exists")
	w := watchFlags(flags)
	flags.Lookup("interval").Usage = "`TIME` between updates of the progress (default 1s)"
	w.stackRateFlag(flags, profileStackRate)
	t.flags(flags)
	flags.BoolVar(&t.Full, "full", false, "list more methods and threads")
	return func(in *invocation) error {
		if !flags.Changed("output") {
			t.path = "-"
		}
		if w.config.StackRate == 0 {
			return usagef("a profile needs samples: give --stack-rate at least 1, or leave it out")
		}
		if err := t.chooseFormat(in.display()); err != nil {
			return err
		}
		w.config.StackEvent = t.Event.Name
		if t.isJFR() {
			w.config.Events = record.DefaultEvents()
		}
		ctx, abort := context.WithCancel(context.Background())
		defer abort()
		live := &liveProfile{in: in, target: &t, profile: profile.New(t.Options), watch: w, abort: abort, failed: map[int]bool{}}
		w.config.Notice = live.notice
		return w.run(ctx, in, live.open)
	}
}

// liveProfile is the output of profile. On a terminal it shows the progress on one line.
type liveProfile struct {
	output
	in      *invocation
	target  *profileTarget
	profile *profile.Profile
	watch   *watch
	// abort is called once every JVM that was named has failed to be sampled.
	abort  func()
	failed map[int]bool
	start  time.Time

	terminal sync.Mutex
	drawn    bool
}

func (l *liveProfile) open() (_ output, err error) {
	l.start = time.Now()
	l.output, err = l.target.open(l.notice, l.profile, l.in.display(), l.watch.config.PIDs)
	return l, err
}

func (l *liveProfile) Write(r record.Record) error {
	jvm, ok := r.(*record.JVM)
	if ok && jvm.Sources[record.CapStacks] == "" && jvm.Unavailable[record.CapStacks] != "" && !l.failed[jvm.PID] {
		l.failed[jvm.PID] = true
		if c := l.watch.config; c.OnlyPIDs() && len(l.failed) == len(c.PIDs) {
			l.abort()
		} else {
			l.notice(fmt.Sprintf("pid %d: %s", jvm.PID, units.Text(jvm.Unavailable[record.CapStacks])))
		}
	}
	return l.output.Write(r)
}

func (l *liveProfile) Flush() error {
	// A launched command has the terminal.
	if width := terminalWidth(l.in.stderr); width > 0 && l.in.launch == nil {
		elapsed := time.Since(l.start).Round(time.Second).String()
		if l.watch.duration > 0 {
			elapsed += " of " + l.watch.duration.String()
		}
		progress := fmt.Sprintf("profiling: %s, %s", elapsed, units.Plural(l.profile.Samples(), "sample"))
		if !l.profile.HasJVM() {
			progress = "waiting for a JVM"
		}
		l.replaceProgress(layout.Cut(progress+"; Ctrl-C stops", width-1), "")
	}
	return l.output.Flush()
}

func (l *liveProfile) Close() error {
	l.replaceProgress("", "")
	if err := l.output.Close(); err != nil {
		return err
	}
	if l.profile.HasJVM() && !l.profile.Sampled() {
		return errors.New("no profile: " + cmp.Or(l.profile.Unavailable(), "no stack was sampled"))
	}
	l.target.report(l.in, l.profile)
	return nil
}

// notice may be called from any goroutine.
func (l *liveProfile) notice(message string) { l.replaceProgress("", message) }

// replaceProgress erases the line of progress, and prints a notice and a new line unless they are "".
func (l *liveProfile) replaceProgress(progress, notice string) {
	l.terminal.Lock()
	defer l.terminal.Unlock()
	if l.drawn {
		fmt.Fprint(l.in.stderr, clearLine)
	}
	if notice != "" {
		l.in.notice(notice)
	}
	l.drawn = progress != ""
	fmt.Fprint(l.in.stderr, progress)
}
