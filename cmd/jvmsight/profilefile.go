package main

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"jvmsight/internal/record"
	"jvmsight/internal/view/profile"
)

const profileEndings = ".html, .pprof, .pb.gz, .collapsed or .jfr"

// profileTarget says what a profile holds, and where it goes.
type profileTarget struct {
	profile.Options
	// path is "-" for the top methods as text.
	path  string
	force bool
}

func (t *profileTarget) flags(flags *pflag.FlagSet) {
	t.Event = profile.CPU
	flags.FuncP("event", "e", "the profile's `EVENT`: "+profile.EventNames()+" (default cpu)", t.Event.Set)
	offerChoices(flags, "event", strings.Split(profile.EventNames(), ", ")...)
	flags.BoolVar(&t.Threads, "threads", false, "keep threads apart in the profile")
}

func (t *profileTarget) isJFR() bool { return strings.EqualFold(filepath.Ext(t.path), ".jfr") }

// chooseFormat goes by the ending of the path. Text is laid out for display.
func (t *profileTarget) chooseFormat(display io.Writer) error {
	format, known := profile.FormatOf(t.path)
	switch {
	case known:
		t.Format = format
	case t.path == "-", t.isJFR(): // A .jfr file is written apart, and the profile only counts.
		t.Format, t.Width = profile.Text, terminalWidth(display)
	default:
		return usagef("cannot tell the format of %q: end the file's name in %s", t.path, profileEndings)
	}
	return nil
}

// open returns the output that takes the records of p, and writes the profile when it is closed.
func (t *profileTarget) open(notice func(string), p *profile.Profile, display io.Writer, pids []int) (output, error) {
	switch {
	case t.path == "-":
		return profileOutput{p, func() error { return p.Render(explainingWriter{display}) }}, nil
	case t.isJFR():
		f, err := createFile(t.path, t.force)
		if err != nil {
			return nil, err
		}
		return teeOutput{newJFROutput(f, pids, t.force, notice), p}, nil
	}
	return profileOutput{p, func() error { return writeWhole(t.path, t.force, p.Render) }}, t.tryPath()
}

// tryPath finds out early that the file cannot be written, and changes nothing.
func (t *profileTarget) tryPath() error {
	if info, err := os.Stat(t.path); err == nil && !info.IsDir() && (t.force || !info.Mode().IsRegular()) {
		return nil
	}
	f, err := createFile(t.path, false)
	if err != nil {
		return err
	}
	return cmp.Or(f.Close(), removeIfEmpty(t.path))
}

// report tells of a profile that went to a file what its text would have begun with.
func (t *profileTarget) report(in *invocation, p *profile.Profile) {
	if t.path == "-" || !p.Sampled() {
		return
	}
	for _, note := range p.Notes() {
		in.notice(note)
	}
	in.notice("wrote " + t.path)
}

// profileOutput writes a profile at its end, unless no stacks could be taken.
type profileOutput struct {
	*profile.Profile
	write func() error
}

func (o profileOutput) Close() error {
	if !o.Sampled() {
		return nil
	}
	return o.write()
}

// teeOutput gives each record to a second sink as well.
type teeOutput struct {
	output
	second record.Sink
}

func (t teeOutput) Write(r record.Record) error { return cmp.Or(t.output.Write(r), t.second.Write(r)) }

func (t teeOutput) Flush() error { return cmp.Or(t.output.Flush(), t.second.Flush()) }

// reportProfile writes the stacks of a recording.
func reportProfile(in *invocation, source *reportSource, t *profileTarget) error {
	if err := cmp.Or(t.chooseFormat(in.stdout), checkReportFile(source.path, "--profile", t.path, t.force)); err != nil {
		return err
	}
	if t.Event.Name != record.ProfileCPU {
		return usagef("a recording holds stacks of the CPU alone: run jvmsight profile -e %s on the JVM", t.Event.Name)
	}
	p := profile.New(t.Options)
	out := &deferredOutput{open: func() (output, error) { return t.open(in.notice, p, in.stdout, nil) }}
	_, err := source.play(in, out)
	// A .jfr file keeps what was read before an error. Any other is written only of a whole recording.
	if out.output != nil && (err == nil && p.Samples() > 0 || t.isJFR()) {
		err = cmp.Or(err, out.Close())
	}
	if err == nil && p.Samples() == 0 {
		return errors.New("the recording holds no stacks: " + cmp.Or(p.Unavailable(), "record a JVM that is at work, with a --stack-rate above 0"))
	}
	if err == nil {
		t.report(in, p)
	}
	return err
}

// deferredOutput opens an output at the first record, so that input that is no recording replaces no file.
type deferredOutput struct {
	output
	open func() (output, error)
}

func (d *deferredOutput) Write(r record.Record) error {
	if d.output == nil {
		opened, err := d.open()
		if err != nil {
			return writeError{err}
		}
		d.output = opened
	}
	return d.output.Write(r)
}
