package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"jvmsight/internal/history"
	"jvmsight/internal/record"
	"jvmsight/internal/replay"
	"jvmsight/internal/units"
	"jvmsight/internal/view/text"
)

// slowRead is the size of history from which report says that it will take a while.
const slowRead = 32 << 20

// historyOptions is what --history and --history-size give.
type historyOptions struct {
	dir  string
	size byteSize
}

func (o *historyOptions) flags(flags *pflag.FlagSet) {
	o.size = 256_000_000
	flags.StringVar(&o.dir, "history", "", fmt.Sprintf("keep a rolling recording in `DIR`, with stacks at --stack-rate or else %d Hz", backgroundStackRate))
	flags.Func("history-size", "greatest `SIZE` of the history (default 256MB)", o.size.Set)
}

// configure makes the observation one that a history needs.
func (o *historyOptions) configure(flags *pflag.FlagSet, w *watch) error {
	switch {
	case o.dir == "" && flags.Changed("history-size") && !flags.Changed("history"):
		return usagef("--history-size is for a history: add --history DIR")
	case o.dir == "":
		return nil
	case strings.HasPrefix(o.dir, "-"):
		return usagef("--history needs a directory, as in --history /var/lib/jvmsight")
	case o.size < history.MinSize:
		return usagef("--history-size must be at least %s: give it a unit, as in 256MB", units.Bytes(history.MinSize))
	}
	w.config.KeepDumps = true
	if !flags.Changed("stack-rate") {
		w.config.StackRate = backgroundStackRate
	}
	return nil
}

func (o *historyOptions) open(w *watch) (*history.Writer, error) {
	writer, err := history.Open(o.dir, int64(o.size), w.observer.Notice)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep a history in %s: %w; give --history another directory", o.dir, err)
	}
	if w.config.Interval > time.Second {
		w.observer.Notice(fmt.Sprintf("history has a sample every %v, and can miss a shorter wait; leave out -i for one a second", w.config.Interval))
	}
	return writer, nil
}

// byteSize is the value of --history-size.
type byteSize int64

var sizeSyntax = regexp.MustCompile(`^(\d+\.?\d*) *(?:([kmgt])(i?))?b?$`)

// Set reads 256MB and 256M as millions of bytes, and 256MiB and 256Mi as powers of two, as Kubernetes does.
func (b *byteSize) Set(s string) error {
	match := sizeSyntax.FindStringSubmatch(strings.ToLower(strings.TrimSpace(s)))
	if match == nil {
		return errors.New("want a size such as 256MB, 1.5GB or 512MiB")
	}
	size, err := strconv.ParseFloat(match[1], 64)
	base := 1000.0
	if match[3] != "" {
		base = 1024
	}
	for range strings.Index("bkmgt", cmp.Or(match[2], "b")) {
		size *= base
	}
	if err != nil || size > 1e15 {
		return errors.New("give at most 1000TB")
	}
	*b = byteSize(size)
	return nil
}

// listHistory prints the JVMs and incidents of a history.
func (r *reportSource) listHistory(in *invocation, full bool) error {
	h, err := history.Read(r.path)
	if err != nil {
		return r.explain(err)
	}
	jvms, err := h.JVMs(replay.Cut{})
	if err == nil && len(jvms) == 0 {
		err = history.ErrEmpty
	}
	if err != nil {
		return r.explain(err)
	}
	for _, warning := range damageIn(h) {
		in.notice("warning: " + warning)
	}
	report := text.ReportCommand(r.path, os.Getenv("SUDO_USER") != "")
	return text.History(explainingWriter{in.stdout}, report, jvms, time.Now(), text.Options{Width: terminalWidth(in.stdout), Full: full})
}

func (r *reportSource) playHistory(in *invocation, sink record.Sink) (warnings []string, err error) {
	h, err := history.Read(r.path)
	if err != nil {
		return nil, r.explain(err)
	}
	from, to, err := h.Span()
	if err != nil {
		return nil, r.explain(err)
	}
	cut, err := r.cut(to, time.Now())
	if err != nil {
		return nil, err
	}
	jvms, err := h.JVMs(cut)
	if err != nil {
		return nil, r.explain(err)
	}
	var size int64
	for _, j := range jvms {
		size += j.Bytes
	}
	if size >= slowRead {
		in.notice("reading " + units.Bytes(size) + " of history; --since and -p make that less")
	}
	source := h.Source(jvms, cut)
	defer source.Close()
	if len(jvms) > 0 {
		// A history has no summaries, which is all that these warnings could say.
		_, err = replay.Part(source, cut, sink)
	}
	if len(jvms) == 0 || errors.Is(err, replay.ErrNothingChosen) {
		err = nothingChosen(cut, from, to, h.PIDs())
	}
	if err != nil && !errors.As(err, new(writeError)) {
		return nil, r.explain(err)
	}
	return append(damageIn(h), gapsIn(jvms, cut)...), err
}

// gapsIn tells of the JVM of which most is missing.
func gapsIn(jvms []*history.JVM, cut replay.Cut) (warnings []string) {
	var most time.Duration
	for _, j := range jvms {
		total, first := j.Unrecorded(cut)
		if total > most {
			most = total
			warnings = []string{fmt.Sprintf("the figures leave out %s in which pid %d was not recorded, the first of it at %s",
				units.Duration(total), j.Info.PID, first.Format(time.DateTime))}
		}
	}
	return warnings
}

func damageIn(h *history.History) []string {
	if len(h.Damaged) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s could not be read to the end, the first being %s", units.Plural(len(h.Damaged), "file"), slices.Min(h.Damaged))}
}

// explain adds the fix to an error of reading a history.
func (r *reportSource) explain(err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("cannot read %s: only its owner may read a history; run report with sudo", r.path)
	case errors.Is(err, history.ErrEmpty):
		return fmt.Errorf("%s is a directory with no history in it: give a .jsonl recording, or a directory to which serve --history has written a JVM", r.path)
	}
	return fmt.Errorf("%s: %w", r.path, err)
}
