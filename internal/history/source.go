package history

import (
	"errors"
	"io"
	"iter"

	"jvmsight/internal/record"
	"jvmsight/internal/replay"
)

// Source is the replay.Source of a history. It gives one JVM after another, each as if from one file.
type Source struct {
	history *History
	cut     replay.Cut
	next    func() (record.Record, error, bool)
	stop    func()
	// header is the last one that was given, and unended has the pids since then that had no exit.
	header  *record.Header
	unended map[int]bool
}

// Source returns the records of jvms, which JVMs gave for that cut. Close must follow.
func (h *History) Source(jvms []*JVM, cut replay.Cut) *Source {
	s := &Source{history: h, cut: cut}
	s.next, s.stop = iter.Pull2(func(yield func(record.Record, error) bool) {
		for _, j := range jvms {
			for r, err := range s.recordsOf(j) {
				if !yield(r, err) {
					return
				}
			}
		}
	})
	return s
}

// Next returns io.EOF at the end.
func (s *Source) Next() (record.Record, error) {
	r, err, more := s.next()
	if !more {
		return nil, io.EOF
	}
	return r, err
}

// Damage reports nothing: the History names the files that were damaged.
func (s *Source) Damage() record.Damage { return record.Damage{} }

// Close closes the file that was being read.
func (s *Source) Close() { s.stop() }

// recordsOf takes findings and the exit from the indexes, which know more than the files of the cut do.
func (s *Source) recordsOf(j *JVM) iter.Seq2[record.Record, error] {
	return func(yield func(record.Record, error) bool) {
		pid, began := j.Info.PID, false
		for _, f := range j.files {
			for r, err := range s.recordsIn(f) {
				wanted := true
				switch r := r.(type) {
				case *record.Header:
					wanted = !began && s.needs(r, pid)
					began = true
				case *record.FindingChange, *record.Exit:
					wanted = false
				}
				if wanted && !yield(r, err) {
					return
				}
			}
		}
		if !began {
			return
		}
		for _, incident := range j.Incidents {
			change := &record.FindingChange{Meta: record.Meta{Type: record.TypeFinding, Time: incident.Last, PID: pid}, Episode: incident.Episode}
			if s.cut.Overlaps(incident.Since, incident.Last) && !yield(change, nil) {
				return
			}
		}
		s.unended[pid] = j.Exit == nil
		if j.Exit != nil {
			yield(j.Exit, nil)
		}
	}
}

// needs reports whether a JVM's header must be given. One also ends a JVM whose pid is used again.
func (s *Source) needs(header *record.Header, pid int) bool {
	if s.header != nil && *s.header == *header && !s.unended[pid] {
		return false
	}
	s.header, s.unended = header, map[int]bool{}
	return true
}

// recordsIn gives what can be read of a file, up to the first interval that is past the cut.
func (s *Source) recordsIn(f file) iter.Seq2[record.Record, error] {
	return func(yield func(record.Record, error) bool) {
		snapshot, err := s.history.open(f)
		if err != nil {
			yield(nil, err)
		}
		if snapshot == nil {
			return
		}
		defer snapshot.handle.Close()
		records := snapshot.records()
		for {
			r, err := records.Next()
			if err != nil {
				if !errors.Is(err, io.EOF) || records.Damage() != (record.Damage{}) {
					s.history.passOver(f)
				}
				return
			}
			if !yield(r, nil) {
				return
			}
			if r.Head().Type == record.TypeSample && !s.cut.Until.IsZero() && r.Head().Time.After(s.cut.Until) {
				return
			}
		}
	}
}
