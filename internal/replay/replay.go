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
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// Play writes the records in r to sink, and flushes it. Whatever the recording
// lacks, each JVM in the stream starts with a jvm record and has one summary:
// the recorded one, or else one made from its samples and events. After an exit
// record, the same pid is another JVM.
//
// The warnings say what was wrong with the recording, in a line each, and are
// safe to print.
func Play(r io.Reader, sink record.Sink) (warnings []string, err error) {
	p := player{sink: sink, open: map[int]*aggregate.Summariser{}}
	reader := record.NewReader(r)
	for {
		rec, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = p.play(rec)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := p.finishAll(); err != nil {
		return nil, err
	}
	return p.warnings(reader.Damage()), sink.Flush()
}

type player struct {
	sink record.Sink
	// open holds the JVMs that have not exited: nil once they have a summary.
	open map[int]*aggregate.Summariser
	// rebuilt counts the summaries that the recording lacked.
	jvms, rebuilt int64
	lastRebuilt   int
}

func (p *player) play(rec record.Record) error {
	pid := rec.Head().PID
	var err error
	switch rec.(type) {
	case *record.Header: // a later one starts a recording that was appended
		err = p.finishAll()
	case *record.Exit:
		summariser, known := p.open[pid]
		if !known {
			return nil
		}
		if summariser != nil {
			summariser.Add(rec)
		}
		err = p.finish(pid)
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
	if p.open[head.PID] == nil {
		p.open[head.PID] = &aggregate.Summariser{}
		p.jvms++
		if head.Type != record.TypeJVM {
			head.Type = record.TypeJVM
			unknown := &record.JVM{Meta: head, Sources: map[record.Capability]record.Source{}}
			if err := p.play(unknown); err != nil {
				return err
			}
		}
	}
	if rec.Head().Type == record.TypeSummary {
		p.open[head.PID] = nil
	} else {
		p.open[head.PID].Add(rec)
	}
	return nil
}

func (p *player) finish(pid int) error {
	summariser := p.open[pid]
	delete(p.open, pid)
	if summariser == nil {
		return nil
	}
	p.rebuilt++
	p.lastRebuilt = pid
	summary := summariser.Summary()
	summary.Findings = diagnose.Of(summary)
	return p.sink.Write(summary)
}

func (p *player) finishAll() error {
	for _, pid := range slices.Sorted(maps.Keys(p.open)) {
		if err := p.finish(pid); err != nil {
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
