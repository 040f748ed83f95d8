// Package replay plays a recording back as the stream that a live run would
// have given, so that any view can show it.
package replay

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/diagnose"
	"jvmsight/internal/episode"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// Source gives the records of a recording, as a record.Reader does.
type Source interface {
	Next() (record.Record, error)
	Damage() record.Damage
}

// Play plays the whole recording in r, as Part does.
func Play(r io.Reader, sink record.Sink) (warnings []string, err error) {
	return Part(record.NewReader(r), Cut{}, sink)
}

// Part writes the records of source that are in cut to sink, and flushes it. Whatever
// the recording lacks, each JVM in the stream starts with a jvm record and has one
// summary: the recorded one, or else one made from its samples and events. The summary
// stands for the finding records. After an exit record, the same pid is another JVM.
//
// The warnings say what was wrong with the recording, in a line each, and are
// safe to print.
func Part(source Source, cut Cut, sink record.Sink) (warnings []string, err error) {
	p := player{sink: sink, open: map[int]*openJVM{}}
	c := cutter{Cut: cut, next: p.play, jvms: map[int]*cutJVM{}}
	for {
		rec, err := source.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = c.add(rec)
		}
		if err == nil {
			err = p.afterCut(rec)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := c.finishAll(); err != nil {
		return nil, err
	}
	if err := p.finishAll(); err != nil {
		return nil, err
	}
	if p.jvms == 0 && (cut.Timed() || len(cut.PIDs) > 0) {
		return nil, ErrNothingChosen
	}
	if cut.Timed() {
		p.rebuilt = 0 // A part has no summary of its own.
	}
	return p.warnings(source.Damage()), sink.Flush()
}

// ErrNothingChosen says that a Cut left no JVM.
var ErrNothingChosen = errors.New("nothing was recorded of that time or pid")

type player struct {
	sink record.Sink
	// hasEpisodes is false for a recording that is older than finding records.
	hasEpisodes bool
	// open holds the JVMs that have not exited: nil once they have a summary.
	open map[int]*openJVM
	// rebuilt counts the summaries that the recording lacked.
	jvms, rebuilt int64
	lastRebuilt   int
}

type openJVM struct {
	aggregate.Summariser
	// tracker is nil if the recording has the episodes.
	tracker *episode.Tracker
}

func (j *openJVM) add(rec record.Record) {
	j.Add(rec)
	if j.tracker != nil {
		j.addChanges(j.tracker.Add(rec))
	}
}

func (j *openJVM) addChanges(changes []*record.FindingChange) {
	for _, change := range changes {
		j.Add(change)
	}
}

// end returns the summary of the records so far. exit may be nil.
func (j *openJVM) end(exit *record.Exit) *record.Summary {
	if j.tracker != nil {
		j.addChanges(j.tracker.End(exit))
	}
	if exit != nil {
		j.Add(exit)
	}
	return j.Summary()
}

// afterCut ends a JVM whose exit was cut away, since its pid may be used again.
func (p *player) afterCut(rec record.Record) error {
	if rec.Head().Type != record.TypeExit {
		return nil
	}
	return p.finish(rec.Head().PID, nil)
}

func (p *player) play(rec record.Record) error {
	pid := rec.Head().PID
	var err error
	switch r := rec.(type) {
	case *record.Header: // a later one starts a recording that was appended
		err = p.finishAll()
		p.hasEpisodes = r.Episodes
	case *record.Exit:
		if _, known := p.open[pid]; !known {
			return nil
		}
		err = p.finish(pid, r)
	case *record.FindingChange:
		return p.add(rec)
	case *record.Memory, *record.ThreadDump: // stands alone
	default:
		err = p.add(rec)
	}
	if err != nil {
		return err
	}
	return p.sink.Write(rec)
}

// add counts a record towards its JVM, which it may be the first of.
func (p *player) add(rec record.Record) error {
	head := rec.Head()
	j := p.open[head.PID]
	if j == nil {
		j = &openJVM{}
		if !p.hasEpisodes {
			j.tracker = episode.NewTracker(head.PID)
		}
		p.open[head.PID] = j
		p.jvms++
		if head.Type != record.TypeJVM {
			head.Type = record.TypeJVM
			unknown := &record.JVM{Meta: head, Sources: map[record.Capability]record.Source{}}
			if err := p.play(unknown); err != nil {
				return err
			}
		}
	}
	summary, isSummary := rec.(*record.Summary)
	if !isSummary {
		j.add(rec)
		return nil
	}
	p.open[head.PID] = nil
	if j.tracker != nil && summary.Episodes == nil {
		summary.Episodes = j.end(nil).Episodes
	}
	return nil
}

func (p *player) finish(pid int, exit *record.Exit) error {
	j := p.open[pid]
	delete(p.open, pid)
	if j == nil {
		return nil
	}
	p.rebuilt++
	p.lastRebuilt = pid
	summary := j.end(exit)
	summary.Findings = diagnose.Of(summary)
	return p.sink.Write(summary)
}

func (p *player) finishAll() error {
	for _, pid := range slices.Sorted(maps.Keys(p.open)) {
		if err := p.finish(pid, nil); err != nil {
			return err
		}
	}
	return nil
}

func (p *player) warnings(damage record.Damage) (warnings []string) {
	if damage.CutOff {
		damage.Lines--
	}
	if damage.BrokenGzip {
		warnings = append(warnings, "the recording's gzip data is cut off or damaged: reporting what comes before that")
	} else if damage.CutOff {
		warnings = append(warnings, "the recording is cut off in its last line, which was skipped")
	}
	if damage.Lines > 0 {
		warnings = append(warnings, fmt.Sprintf("skipped %s, the first at line %d: %s",
			units.Plural(damage.Lines, "damaged line"), damage.FirstLine, units.Text(damage.FirstCause)))
	}
	const rebuilt = "the recording has no summary of %s: reporting from its samples and events"
	switch {
	case p.jvms == 0:
		warnings = append(warnings, "the recording holds no JVM")
	case p.rebuilt == 1:
		warnings = append(warnings, fmt.Sprintf(rebuilt, fmt.Sprint("pid ", p.lastRebuilt)))
	case p.rebuilt > 1:
		warnings = append(warnings, fmt.Sprintf(rebuilt, units.Plural(p.rebuilt, "JVM")))
	}
	return warnings
}
