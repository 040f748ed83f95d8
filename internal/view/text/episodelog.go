package text

import (
	"fmt"

	"jvmsight/internal/record"
)

// EpisodeLog is the record.Sink that gives a line for each finding record. It leaves a
// death to diagnose.Obituary.
type EpisodeLog struct {
	print func(string)
	names map[int]string
}

// NewEpisodeLog returns an EpisodeLog that passes its lines to print.
func NewEpisodeLog(print func(string)) *EpisodeLog {
	return &EpisodeLog{print: print, names: map[int]string{}}
}

// Write takes one record. It never fails.
func (l *EpisodeLog) Write(r record.Record) error {
	switch r := r.(type) {
	case *record.JVM:
		l.names[r.PID] = r.Name
	case *record.Exit:
		delete(l.names, r.PID)
	case *record.FindingChange:
		if r.Kind != record.Died {
			l.print(fmt.Sprintf("%s (pid %d): %s", orUnknown(l.names[r.PID]), r.PID, change(&r.Episode)))
		}
	}
	return nil
}

// Flush does nothing.
func (*EpisodeLog) Flush() error { return nil }
