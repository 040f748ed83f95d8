// Package text shows records as plain lines: the output of ps, stat, trace and
// report.
package text

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// Options adjusts a View.
type Options struct {
	// Width is the terminal's. With 0, as for a file or a pipe, no sentence is
	// wrapped and no name is shortened.
	Width int
	// Threads makes stat list the busiest threads under each line.
	Threads bool
	// Full lifts the limit of one screen from summaries.
	Full bool
}

type mode int

const (
	modeStat mode = iota
	modeTrace
	modeReport
)

// View is a record.Sink that prints text. Close must follow the last record.
type View struct {
	out     *bufio.Writer
	mode    mode
	options Options
	jvms    map[int]*record.JVM
	// dumps counts the thread dumps of each JVM.
	dumps map[int]int
	// untilTitles counts the lines left before stat's titles are due.
	untilTitles int
	// started says that something was printed, and needBlankLine that it was a section.
	started, needBlankLine bool
	overview               overview
}

// NewStat returns the view that prints a line for each sample, and summaries.
func NewStat(w io.Writer, o Options) *View { return newView(w, modeStat, o) }

// NewTrace returns the view that prints a line for each event, and summaries.
func NewTrace(w io.Writer, o Options) *View { return newView(w, modeTrace, o) }

// NewReport returns the view that prints only summaries.
func NewReport(w io.Writer, o Options) *View { return newView(w, modeReport, o) }

func newView(w io.Writer, m mode, o Options) *View {
	return &View{out: bufio.NewWriterSize(w, 64<<10), mode: m, options: o, jvms: map[int]*record.JVM{}, dumps: map[int]int{}}
}

// Write prints what the view shows of r.
func (v *View) Write(r record.Record) error {
	pid := r.Head().PID
	switch r := r.(type) {
	case *record.JVM:
		if v.mode != modeReport {
			v.printJVM(r)
		}
		v.jvms[pid] = r
	case *record.Sample:
		v.sample(r)
	case *record.Summary:
		v.summary(r)
	case *record.ThreadDump:
		if v.mode == modeReport {
			return v.keptDump(r)
		}
	case *record.Exit:
		delete(v.jvms, pid)
	default:
		if v.mode == modeTrace {
			v.event(r)
		}
	}
	_, err := v.out.Write(nil) // a bufio.Writer keeps its first error
	return err
}

// Flush passes the buffered lines on.
func (v *View) Flush() error { return v.out.Flush() }

// Close ends the output, with an overview if there were several summaries. It
// does not close the writer.
func (v *View) Close() error {
	if v.overview.jvms > 1 {
		v.section(v.overview.lines(v.options))
	}
	return v.Flush()
}

func (v *View) print(lines ...string) {
	if v.needBlankLine {
		fmt.Fprintln(v.out)
	}
	for _, line := range lines {
		fmt.Fprintln(v.out, line)
	}
	v.started, v.needBlankLine = true, false
}

// section prints lines apart from what comes before and after.
func (v *View) section(lines []string) {
	v.needBlankLine = v.started
	v.print(lines...)
	v.needBlankLine, v.untilTitles = true, 0
}

func (v *View) jvm(pid int) *record.JVM {
	if jvm := v.jvms[pid]; jvm != nil {
		return jvm
	}
	return &record.JVM{Meta: record.Meta{PID: pid}}
}

// printJVM announces a new JVM, and each reason why something cannot be seen
// of it that has not been given yet.
func (v *View) printJVM(jvm *record.JVM) {
	before, seen := v.jvms[jvm.PID]
	if !seen {
		v.print(wrap("", "Watching "+identify(jvm), v.options.Width)...)
	}
	for _, gap := range gaps(jvm, before) {
		v.print(wrap("  ", "pid "+strconv.Itoa(jvm.PID)+": "+gap.String(), v.options.Width)...)
	}
}

func (v *View) sample(s *record.Sample) {
	switch v.mode {
	case modeStat:
		v.statLine(s)
		for _, alert := range slices.Concat(alerts(&s.Period), troubles(&s.Period)) {
			v.print("         ! " + alert)
		}
		if stalls := stallFigures(s.Stalls); stalls != nil {
			v.print("         ! stalls, " + stalls.String())
		}
		if v.options.Threads {
			v.statThreads(s)
		}
	case modeTrace:
		for _, alert := range slices.Concat(alerts(&s.Period), troubles(&s.Period)) {
			v.traceLine(s.Meta, "!", alert)
		}
	}
}

func (v *View) summary(s *record.Summary) {
	jvm := v.jvm(s.PID)
	if v.mode == modeReport {
		v.otherDumps(s.PID)
		var lines []string
		if jvm.Caveat != "" {
			lines = wrap("", "pid "+strconv.Itoa(jvm.PID)+": "+units.Text(jvm.Caveat), v.options.Width)
		}
		for _, gap := range gaps(jvm, nil) {
			lines = append(lines, wrap("", "pid "+strconv.Itoa(jvm.PID)+": "+gap.String(), v.options.Width)...)
		}
		if lines != nil {
			v.section(lines)
		}
	}
	if v.mode == modeTrace && s.Exit != nil {
		v.traceLine(s.Meta, string(record.TypeExit), diagnose.Ended(&s.Period))
	}
	v.section(summaryLines(jvm, s, v.options))
	v.overview.add(jvm, s)
}

// notableOngoing keeps quiet about an ordinary pause that a sample happened to
// fall in.
const notableOngoing = 100 * time.Millisecond

// alerts gives what a period's figures leave out.
func alerts(p *record.Period) (alerts []string) {
	if pauses := record.Value(p.Pauses); pauses.Ongoing >= notableOngoing {
		var line phrases
		line.add("pause in progress for", units.Duration(pauses.Ongoing))
		line.add(units.Text(pauses.OngoingOperation))
		alerts = append(alerts, line.String())
	}
	if lost := p.LostEvents(); lost > 0 {
		alerts = append(alerts, units.Plural(lost, "event")+" lost; totals still count them")
	}
	return append(alerts, diagnose.Caveats(p)...)
}
