package replay

import (
	"maps"
	"slices"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/record"
)

// maxWaiting is how many events may wait for their sample. More are judged by their own times.
const maxWaiting = 32 << 10

// Cut chooses a part of a recording. The zero value chooses all of it.
type Cut struct {
	// Since and Until are zero where the part is not bounded.
	Since, Until time.Time
	PIDs         []int
}

// Timed reports whether the cut has a bound in time.
func (c Cut) Timed() bool { return !c.Since.IsZero() || !c.Until.IsZero() }

// HasPID reports whether a process is chosen.
func (c Cut) HasPID(pid int) bool { return len(c.PIDs) == 0 || slices.Contains(c.PIDs, pid) }

// Overlaps reports whether any of the time between from and to is chosen.
func (c Cut) Overlaps(from, to time.Time) bool {
	return (c.Since.IsZero() || !to.Before(c.Since)) && (c.Until.IsZero() || !from.After(c.Until))
}

// hasSample takes an interval whose middle is chosen, and one that holds the whole cut.
func (c Cut) hasSample(s *record.Sample) bool {
	middle := s.Time.Add(-s.Duration / 2)
	return c.Overlaps(middle, middle) || !c.Until.IsZero() && c.Since.After(s.Time.Add(-s.Duration)) && c.Until.Before(s.Time)
}

// cutter passes on the records of a Cut. It cuts between intervals, and events go with
// the sample that counts them, so that the figures of a part still add up.
type cutter struct {
	Cut
	next func(record.Record) error
	jvms map[int]*cutJVM
}

type cutJVM struct {
	// info is the latest jvm record, until it is passed on.
	info     *record.JVM
	passed   bool
	waiting  []record.Record
	episodes aggregate.Episodes
}

func (c *cutter) add(rec record.Record) error {
	pid := rec.Head().PID
	if _, isHeader := rec.(*record.Header); isHeader {
		if err := c.finishAll(); err != nil {
			return err
		}
		return c.next(rec)
	}
	if !c.HasPID(pid) {
		return nil
	}
	if !c.Timed() {
		return c.next(rec)
	}
	j := c.jvms[pid]
	if j == nil {
		j = &cutJVM{}
		c.jvms[pid] = j
	}
	switch r := rec.(type) {
	case *record.Summary: // It covers more than the cut.
	case *record.JVM:
		j.info = r
	case *record.FindingChange:
		j.episodes.Add(r.Episode)
	case *record.ThreadDump:
		return c.passByTime(j, r)
	case *record.Sample:
		events := j.takeWaiting()
		if c.hasSample(r) {
			return c.pass(j, r.Time.Add(-r.Duration), append(events, r)...)
		}
	case *record.Exit:
		return c.finish(pid, r)
	default:
		j.waiting = append(j.waiting, r)
		if len(j.waiting) > maxWaiting {
			return c.passByTime(j, j.takeWaiting()...)
		}
	}
	return nil
}

func (j *cutJVM) takeWaiting() []record.Record {
	events := j.waiting
	j.waiting = nil
	return events
}

// pass puts a new jvm record before the others, dated at their start.
func (c *cutter) pass(j *cutJVM, start time.Time, records ...record.Record) error {
	if j.info != nil {
		info := *j.info
		info.Time, j.info = start, nil
		records = append([]record.Record{&info}, records...)
	}
	j.passed = true
	for _, r := range records {
		if err := c.next(r); err != nil {
			return err
		}
	}
	return nil
}

func (c *cutter) passByTime(j *cutJVM, records ...record.Record) error {
	records = slices.DeleteFunc(records, func(r record.Record) bool { return !c.Overlaps(r.Head().Time, r.Head().Time) })
	if len(records) == 0 {
		return nil
	}
	return c.pass(j, records[0].Head().Time, records...)
}

// finish passes on what has waited for the end of a JVM's records: an episode's last
// word can come long after the cut. exit may be nil.
func (c *cutter) finish(pid int, exit *record.Exit) error {
	j := c.jvms[pid]
	delete(c.jvms, pid)
	if err := c.passByTime(j, j.waiting...); err != nil {
		return err
	}
	exited := exit != nil && c.Overlaps(exit.Time, exit.Time)
	if !j.passed && !exited {
		return nil
	}
	var last []record.Record
	for _, e := range j.episodes {
		if c.Overlaps(e.Since, e.Ended) || !e.Over() && c.Overlaps(e.Since, c.Since) {
			last = append(last, &record.FindingChange{Meta: record.Meta{Type: record.TypeFinding, PID: pid}, Episode: e})
		}
	}
	if !exited {
		j.info = nil
		return c.pass(j, time.Time{}, last...)
	}
	return c.pass(j, exit.Time, append(last, exit)...)
}

func (c *cutter) finishAll() error {
	for _, pid := range slices.Sorted(maps.Keys(c.jvms)) {
		if err := c.finish(pid, nil); err != nil {
			return err
		}
	}
	return nil
}
