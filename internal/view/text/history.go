package text

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/history"
	"jvmsight/internal/record"
	"jvmsight/internal/replay"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

const (
	// listedJVMs and listedIncidents are how many a list has unless it is full.
	listedJVMs, listedIncidents = 10, 20
	// stillWritten is how old the last record of a JVM that is still being recorded can be.
	stillWritten = 15 * time.Second
	// margin is what the command for an incident shows on each side of it. It shows at most
	// longestOpened, and lead of what came before a death.
	margin, longestOpened, lead = 3 * time.Second, 15 * time.Minute, time.Minute
)

type listedIncident struct {
	history.Incident
	jvm *history.JVM
}

// ReportCommand spells the command that reads the history in dir.
func ReportCommand(dir string, sudo bool) string {
	if sudo {
		return "sudo jvmsight report " + shellWord(dir)
	}
	return "jvmsight report " + shellWord(dir)
}

// History lists the JVMs of a history, of which there is at least one, and their incidents. report is its ReportCommand.
func History(w io.Writer, report string, jvms []*history.JVM, now time.Time, o Options) error {
	jvms = slices.Clone(jvms)
	slices.SortStableFunc(jvms, func(a, b *history.JVM) int {
		return cmp.Or(lastSeen(b, now).Compare(lastSeen(a, now)), b.From.Compare(a.From))
	})
	from, to := jvms[0].From, jvms[0].To
	var incidents []listedIncident
	notes := 0
	for _, j := range jvms {
		from = slices.MinFunc([]time.Time{from, j.From}, time.Time.Compare)
		to = slices.MaxFunc([]time.Time{to, j.To}, time.Time.Compare)
		for _, incident := range j.Incidents {
			if o.Full || isIncident(incident.Episode) {
				incidents = append(incidents, listedIncident{incident, j})
			} else {
				notes++
			}
		}
	}
	slices.SortStableFunc(incidents, func(a, b listedIncident) int {
		return cmp.Or(b.Since.Compare(a.Since), cmp.Compare(b.Severity.Rank(), a.Severity.Rank()))
	})

	v := newView(w, modeReport, o)
	v.section(wrap("", fmt.Sprintf("History of %s, from %s to %s", units.Plural(len(jvms), "JVM"), from.Format(time.DateTime), to.Format(time.DateTime+" MST")), o.Width))
	v.section(jvmTable(jvms, now, o))
	title := "Incidents, newest first:"
	if len(incidents) == 0 {
		title = "No incidents. For the figures of a time, add --since 15m, or --since 14:05 --until 14:10."
	}
	v.section(wrap("", title, o.Width))
	for i, incident := range incidents {
		if i == listedIncidents && !o.Full {
			v.section([]string{fmt.Sprintf("And %s older: --full lists all.", units.Count(len(incidents)-i))})
			break
		}
		v.section(incident.lines(report, now, o))
	}
	if notes > 0 {
		v.section([]string{"--full also lists " + units.Plural(notes, "note") + "."})
	}
	return v.Flush()
}

func running(j *history.JVM, now time.Time) bool {
	return j.Exit == nil && now.Sub(j.To) < stillWritten
}

func lastSeen(j *history.JVM, now time.Time) time.Time {
	if running(j, now) {
		return now
	}
	return j.To
}

func jvmTable(jvms []*history.JVM, now time.Time, o Options) []string {
	const layoutOfTime = "01-02 15:04:05"
	columns := layout.Table{layout.Left("PID", 0), layout.Left("NAME", 0), layout.Left("FROM", 0), layout.Left("TO", 0), layout.Left("END", 0), layout.Left("CONTAINER", 0)}
	const gapColumn = 4
	hasGaps := slices.ContainsFunc(jvms, func(j *history.JVM) bool { return j.Gaps != nil })
	if hasGaps {
		columns = slices.Insert(columns, gapColumn, layout.Left("NOT RECORDED", 0))
	}
	var rows [][]string
	for i, j := range jvms {
		if i >= listedJVMs && !o.Full && !running(j, now) {
			return append(columns.Fitted(rows), fmt.Sprintf("And %s older: --full lists all.", units.Count(len(jvms)-i)))
		}
		row := []string{
			strconv.Itoa(j.Info.PID), o.name(orUnknown(j.Info.Name), 60), j.From.Format(layoutOfTime), j.To.Format(layoutOfTime),
			orUnknown(endOf(j.Exit)), orUnknown(j.Info.ShortContainer()),
		}
		if hasGaps {
			unrecorded, _ := j.Unrecorded(replay.Cut{})
			row = slices.Insert(row, gapColumn, units.Duration(unrecorded))
		}
		rows = append(rows, row)
	}
	return columns.Fitted(rows)
}

// endOf says in a word or two how a JVM ended, or gives "".
func endOf(exit *record.Exit) string {
	e := record.Value(exit)
	switch e.Reason {
	case record.ReasonExit:
		return "exit" + units.Phrase(" ", e.Code, units.Count, "")
	case record.ReasonSignal:
		return e.Signal
	case record.ReasonOOMKill:
		return "OOM kill"
	}
	return string(e.Reason)
}

func (i listedIncident) lines(report string, now time.Time, o Options) []string {
	when, text := span(&i.Episode, time.Time{}), i.Text
	switch {
	case i.Over():
	case i.Last.Equal(i.jvm.To) && running(i.jvm, now):
		when += ", no end yet"
	default:
		when += ", its end not recorded"
		text = diagnose.InHindsight(text)
	}
	heading := fmt.Sprintf("%s: %s (%s) in %s, pid %d", strings.TrimPrefix(strings.TrimPrefix(when, "at "), "from "),
		diagnose.Title(i.Kind), units.Text(string(i.Severity)), orUnknown(i.jvm.Info.Name), i.jvm.Info.PID)
	since, until := i.Since.Add(-margin), i.Last.Add(margin)
	if i.Kind == record.Died {
		since = i.Since.Add(-lead)
	}
	if until.Sub(since) > longestOpened {
		until = since.Add(longestOpened)
	}
	// The command is on one line, however long, so that it can be copied.
	command := fmt.Sprintf("  %s -p %d --since %s --until %s", report, i.jvm.Info.PID, since.Format(time.RFC3339), until.Format(time.RFC3339))
	return slices.Concat(wrap("", heading, o.Width), wrap("  ", units.Text(text), o.Width), []string{command})
}

var plainWord = regexp.MustCompile(`^[\w./:@%+=,-]+$`)

func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(units.Text(s), "'", `'\''`) + "'"
}
