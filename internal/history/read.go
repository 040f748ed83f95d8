package history

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"jvmsight/internal/episode"
	"jvmsight/internal/record"
	"jvmsight/internal/replay"
)

const (
	// A reader that meets a write in progress looks again, this often and after this long.
	tailTries = 3
	tailWait  = 2 * time.Millisecond
	// sameStart is how far two readings of one process's start time can differ.
	sameStart = 2 * time.Second
	// leastGap is more than a quick restart of serve leaves out.
	leastGap = 2 * time.Second
)

// ErrEmpty says that a directory has no file of a history.
var ErrEmpty = errors.New("there is no history in it")

// History is a directory that is open for reading. It may be written to meanwhile.
type History struct {
	dir   string
	files []file
	// Damaged names the files that could not be read to their end.
	Damaged []string
}

// JVM is what a history has of one process, across restarts of its writer.
type JVM struct {
	Info     *record.JVM
	From, To time.Time
	// Exit is nil unless its end was seen.
	Exit      *record.Exit
	Incidents []Incident
	Gaps      []Gap
	// Bytes is the size of the files that a cut needs.
	Bytes int64
	files []file
}

// Gap is a time between two files of a JVM, of which there is no record.
type Gap struct{ From, To time.Time }

// Unrecorded sums the gaps that lie in a cut, and gives the start of the first.
func (j *JVM) Unrecorded(cut replay.Cut) (total time.Duration, first time.Time) {
	for _, gap := range j.Gaps {
		if gap.From.Before(cut.Since) {
			gap.From = cut.Since.In(gap.From.Location())
		}
		if !cut.Until.IsZero() && gap.To.After(cut.Until) {
			gap.To = cut.Until
		}
		if total == 0 {
			first = gap.From
		}
		total += max(0, gap.To.Sub(gap.From))
	}
	return total, first
}

// Incident is an episode, and the last time at which it is known not to have been over.
type Incident struct {
	record.Episode
	Last time.Time
}

// Read lists the files of a history.
func Read(dir string) (*History, error) {
	files, err := listFiles(dir)
	if err == nil && len(files) == 0 {
		err = ErrEmpty
	}
	return &History{dir: dir, files: files}, err
}

// Span returns the times of the first and the last record, in the zone of their writer.
func (h *History) Span() (from, to time.Time, err error) {
	from = h.files[0].start
	newest := h.files[len(h.files)-1].start
	jvms, err := h.JVMs(replay.Cut{Since: newest})
	for _, j := range jvms {
		if j.To.After(to) {
			to = j.To
		}
	}
	return from.In(to.Location()), to, err
}

// PIDs returns those of its files, the latest first.
func (h *History) PIDs() (pids []int) {
	seen := map[int]bool{}
	for _, f := range slices.Backward(h.files) {
		if !seen[f.pid] {
			seen[f.pid], pids = true, append(pids, f.pid)
		}
	}
	return pids
}

// JVMs returns those that may have records in a cut, in the order in which they came. It
// opens only files near the cut, so their times and incidents are whole only if it has no bounds.
func (h *History) JVMs(cut replay.Cut) (jvms []*JVM, err error) {
	// The last word on an episode can come long after its end.
	wide := cut
	if !cut.Until.IsZero() {
		wide.Until = cut.Until.Add(episode.MostQuiet)
	}
	latest := map[int]*JVM{}
	for _, f := range h.files {
		if !cut.HasPID(f.pid) || !wide.Overlaps(f.bounds()) {
			continue
		}
		x, size, err := h.readIndex(f)
		if err != nil {
			return nil, err
		}
		if x == nil {
			continue
		}
		j := latest[f.pid]
		if j == nil || j.Exit != nil || j.Info.StartTime.Sub(x.JVM.StartTime).Abs() > sameStart {
			j = &JVM{From: x.From}
			jvms, latest[f.pid] = append(jvms, j), j
		}
		j.add(x)
		if cut.Overlaps(x.From.Add(-slack), x.To) {
			j.files = append(j.files, f)
			j.Bytes += size
		}
	}
	return slices.DeleteFunc(jvms, func(j *JVM) bool { return j.files == nil }), nil
}

func (j *JVM) add(x *index) {
	if j.Info != nil && x.From.Sub(j.To) >= leastGap {
		j.Gaps = append(j.Gaps, Gap{j.To, x.From})
	}
	j.Info, j.To, j.Exit = x.JVM, x.To, x.Exit
	for _, e := range x.Episodes {
		incident := Incident{e, x.To}
		if e.Over() {
			incident.Last = e.Ended
		}
		i := slices.IndexFunc(j.Incidents, func(have Incident) bool { return have.Same(&e) })
		if i < 0 {
			j.Incidents = append(j.Incidents, incident)
		} else {
			j.Incidents[i] = incident
		}
	}
}

// readIndex returns nil for a file that has been deleted since, or has nothing that can be read.
func (h *History) readIndex(f file) (x *index, size int64, err error) {
	s, err := h.open(f)
	if s == nil {
		return nil, 0, err
	}
	defer s.handle.Close()
	x = indexOf(s.tail)
	if x != nil || s.size == 0 {
		return x, s.size, nil
	}
	x = &index{}
	records := s.records()
	for r, err := records.Next(); err == nil; r, err = records.Next() {
		x.add(r)
	}
	if x.JVM == nil {
		h.passOver(f)
		return nil, 0, nil
	}
	return x, s.size, nil
}

func (h *History) passOver(f file) {
	if !slices.Contains(h.Damaged, f.name()) {
		h.Damaged = append(h.Damaged, f.name())
	}
}

// snapshot is a file as it was at one moment. Its writer changes nothing before the tail.
type snapshot struct {
	handle *os.File
	size   int64
	tail   []byte // nil if the file is damaged
}

// open returns nil and no error if the file has been deleted.
func (h *History) open(f file) (*snapshot, error) {
	handle, err := os.Open(filepath.Join(h.dir, f.name()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	s := &snapshot{handle: handle}
	for range tailTries {
		s.size, err = handle.Seek(0, io.SeekEnd)
		if err != nil {
			return nil, errors.Join(err, handle.Close())
		}
		s.tail = readTail(handle, s.size)
		if s.tail != nil {
			break
		}
		time.Sleep(tailWait)
	}
	return s, nil
}

func (s *snapshot) records() *record.Reader {
	return record.NewReader(io.MultiReader(io.NewSectionReader(s.handle, 0, s.size-int64(len(s.tail))), bytes.NewReader(s.tail)))
}
