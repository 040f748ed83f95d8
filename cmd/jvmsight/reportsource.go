package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/replay"
)

// reportSource is what report reads: a part of a file, of a history's directory, or of stdin for "-".
type reportSource struct {
	path string
	part
}

func (r *reportSource) isHistory() bool {
	info, err := os.Stat(r.path)
	return r.path != "-" && err == nil && info.IsDir()
}

// play replays the recording into sink, and prints the warnings.
func (r *reportSource) play(in *invocation, sink record.Sink) (warnings []string, err error) {
	if r.isHistory() {
		warnings, err = r.playHistory(in, sink)
	} else {
		warnings, err = r.playFile(in, sink)
	}
	for _, warning := range warnings {
		in.notice("warning: " + warning)
	}
	return warnings, err
}

func (r *reportSource) playFile(in *invocation, sink record.Sink) (warnings []string, err error) {
	source, name := io.NopCloser(in.stdin), "stdin"
	if r.path != "-" {
		source, err = os.Open(r.path)
		name = r.path
	}
	if err == nil {
		source = withProgress(source, in.stderr)
		defer source.Close()
		warnings, err = r.playRecords(&spanReader{Reader: record.NewReader(source)}, sink)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w; give a readable .jsonl file written by jvmsight record", name, failed.Err)
	}
	if err != nil && !errors.As(err, new(writeError)) {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return warnings, err
}

func (r *reportSource) playRecords(records *spanReader, sink record.Sink) (warnings []string, err error) {
	records.readAhead()
	cut, err := r.cut(records.from, time.Now())
	if err != nil {
		return nil, err
	}
	warnings, err = replay.Part(records, cut, sink)
	if errors.Is(err, replay.ErrNothingChosen) && records.pids != nil {
		err = nothingChosen(cut, records.from, records.to, records.pids)
	}
	return warnings, err
}

// maxNamedPIDs is how many pids a message lists.
const maxNamedPIDs = 10

// nothingChosen says what was asked for, and what there is.
func nothingChosen(cut replay.Cut, from, to time.Time, pids []int) error {
	list := func(pids []int) string {
		var words []string
		for _, pid := range pids[:min(len(pids), maxNamedPIDs)] {
			words = append(words, strconv.Itoa(pid))
		}
		if len(pids) > maxNamedPIDs {
			words = append(words, "and more")
		}
		return strings.Join(words, ", ")
	}
	asked := "nothing was recorded"
	if len(cut.PIDs) > 0 {
		asked += " of pid " + list(cut.PIDs)
	}
	if !cut.Since.IsZero() {
		asked += " since " + stamp(cut.Since, to)
	}
	if !cut.Until.IsZero() {
		asked += " until " + stamp(cut.Until, to)
	}
	return fmt.Errorf("%s; it covers %s to %s, with pid %s", asked, stamp(from, to), stamp(to, to), list(pids))
}

// spanReader notes which times and JVMs a recording has.
type spanReader struct {
	*record.Reader
	from, to time.Time
	pids     []int
	// ahead and aheadErr are what readAhead has read, and Next has yet to return.
	ahead    []record.Record
	aheadErr error
}

// readAhead finds from, which is in the record after the header.
func (s *spanReader) readAhead() {
	for len(s.ahead) < 2 && s.aheadErr == nil {
		var r record.Record
		r, s.aheadErr = s.Reader.Next()
		if s.aheadErr == nil {
			s.ahead, s.from = append(s.ahead, r), r.Head().Time
		}
	}
}

func (s *spanReader) Next() (r record.Record, err error) {
	switch {
	case len(s.ahead) > 0:
		r, s.ahead = s.ahead[0], s.ahead[1:]
	case s.aheadErr != nil:
		return nil, s.aheadErr
	default:
		r, err = s.Reader.Next()
	}
	if err != nil {
		return nil, err
	}
	head := r.Head()
	if head.Time.After(s.to) {
		s.to = head.Time
	}
	if head.Type == record.TypeJVM && len(s.pids) <= maxNamedPIDs && !slices.Contains(s.pids, head.PID) {
		s.pids = append(s.pids, head.PID)
	}
	return r, nil
}
