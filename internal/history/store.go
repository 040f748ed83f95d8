package history

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"jvmsight/internal/record"
)

const (
	// MinSize is the least limit in which files can take turns.
	MinSize = 16 * block
	// A file is ended at one part in fileParts of the limit, or at maxFile if that is less.
	fileParts = 2 * fairParts
	maxFile   = 4 << 20
	// maxPending is the text at which a segment is written before its time.
	maxPending = 256 << 10
)

// ErrInUse says that another process writes to the directory.
var ErrInUse = errors.New("another jvmsight serve is writing its history there")

// store writes records to the files of a history, and keeps those within a limit.
type store struct {
	dir        string
	lock       *os.File
	limit      int64
	notice     func(string)
	space      space
	compressor compressor
	header     *record.Header
	jvms       map[int]*storedJVM
	// failing says that the last write failed, and that this has been told.
	failing bool
}

// storedJVM has what each of a JVM's files must begin with.
type storedJVM struct {
	info     *record.JVM
	episodes map[record.FindingKind]record.Episode // that are not over
	sampled  time.Time
	segment  *segment // nil between files
}

func openStore(dir string, limit int64, notice func(string)) (*store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	s := &store{dir: dir, lock: lock, limit: limit, notice: notice, space: newSpace(), jvms: map[int]*storedJVM{}}
	if err := s.takeOver(); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return s, nil
}

// takeOver locks the directory, which the kernel undoes however the process ends, and counts its files.
func (s *store) takeOver() error {
	err := unix.Flock(int(s.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return ErrInUse
	}
	if err := cmp.Or(err, unix.Faccessat(unix.AT_FDCWD, s.dir, unix.W_OK, unix.AT_EACCESS)); err != nil {
		return err
	}
	files, err := listFiles(s.dir)
	if err != nil {
		return err
	}
	for _, f := range files {
		if info, err := os.Lstat(s.path(f)); err == nil {
			s.space.resize(f, max(1, info.Size()))
		}
	}
	return s.makeRoom(file{})
}

func (s *store) path(f file) string { return filepath.Join(s.dir, f.name()) }

func (s *store) add(r record.Record) {
	pid := r.Head().PID
	switch r := r.(type) {
	case *record.Header:
		s.header = r
		return
	case *record.Summary: // It covers more than any file does.
		return
	case *record.JVM:
		if s.jvms[pid] == nil {
			s.jvms[pid] = &storedJVM{info: r, episodes: map[record.FindingKind]record.Episode{}}
		}
	}
	j := s.jvms[pid]
	if j == nil {
		return
	}
	if err := s.append(j, r); err != nil {
		s.report(err)
	}
	s.follow(j, r)
}

// append adds a record to the JVM's file, which it begins if there is none for that time.
func (s *store) append(j *storedJVM, r record.Record) error {
	at := r.Head().Time
	if j.segment != nil {
		if from, to := j.segment.bounds(); at.Before(from) || at.After(to) {
			s.end(j)
		}
	}
	if sample, ok := r.(*record.Sample); ok {
		r = rounded(sample)
	}
	if j.segment != nil {
		return j.segment.add(r)
	}
	start := at
	if at.Sub(j.sampled).Abs() < slack {
		start = j.sampled
	}
	f := file{start.UTC().Truncate(time.Millisecond), r.Head().PID}
	for s.space.sizes[f] > 0 {
		f.start = f.start.Add(time.Millisecond)
	}
	j.segment = newSegment(f)
	first := []record.Record{s.header}
	if r.Head().Type != record.TypeJVM {
		info := *j.info
		info.Time = start
		first = append(first, &info)
	}
	for _, kind := range slices.Sorted(maps.Keys(j.episodes)) {
		first = append(first, &record.FindingChange{Meta: record.Meta{Type: record.TypeFinding, Time: start, PID: f.pid}, Episode: j.episodes[kind]})
	}
	var err error
	for _, r := range append(first, r) {
		err = cmp.Or(err, j.segment.add(r))
	}
	return err
}

// follow does what is due after a record. What a list of incidents shows is written at once.
func (s *store) follow(j *storedJVM, r record.Record) {
	switch r := r.(type) {
	case *record.JVM:
		j.info = r
		s.write(j)
	case *record.FindingChange:
		j.episodes[r.Kind] = r.Episode
		if r.Over() {
			delete(j.episodes, r.Kind)
		}
		s.write(j)
	case *record.ThreadDump:
		s.write(j)
	case *record.Exit:
		s.end(j)
		delete(s.jvms, r.PID)
	case *record.Sample:
		j.sampled = r.Time
		if r.Time.Sub(j.segment.start) >= fileSpan || j.segment.body >= min(s.limit/fileParts, maxFile) {
			s.end(j)
		}
	}
	if j.segment != nil && int64(j.segment.pending.Len()) >= min(s.limit/2, maxPending) {
		s.write(j)
	}
}

// writeAll writes what is pending.
func (s *store) writeAll() {
	for _, j := range s.jvms {
		s.write(j)
	}
}

// write gives a segment up if it fails. The next record begins another.
func (s *store) write(j *storedJVM) {
	segment := j.segment
	if segment == nil || segment.pending.Len() == 0 {
		return
	}
	err := s.writeSegment(segment)
	s.report(err)
	if err == nil {
		return
	}
	s.release(j)
	if segment.body > 0 && !errors.Is(err, errDeleted) {
		s.space.resize(segment.file, segment.body+int64(len(segment.tail)))
		return
	}
	s.space.remove(segment.file)
	if segment.handle != nil {
		_ = os.Remove(s.path(segment.file)) // It is empty, or gone.
	}
}

func (s *store) writeSegment(segment *segment) error {
	u, err := segment.prepare(&s.compressor)
	if err != nil {
		return err
	}
	if segment.sizeAfter(u) > s.limit/2 {
		return errors.New("a record is too large for --history-size")
	}
	s.space.resize(segment.file, segment.sizeAfter(u))
	if err := s.makeRoom(segment.file); err != nil {
		return err
	}
	if segment.handle == nil {
		segment.handle, err = os.OpenFile(s.path(segment.file), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
	}
	return segment.write(u)
}

func (s *store) makeRoom(growing file) error {
	for s.space.used > s.limit {
		f := s.space.next(s.limit, growing)
		if err := os.Remove(s.path(f)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		s.space.remove(f)
		if j := s.jvms[f.pid]; j != nil && j.segment != nil && j.segment.file == f {
			s.release(j)
		}
	}
	return nil
}

// end finishes a JVM's file.
func (s *store) end(j *storedJVM) {
	s.write(j)
	s.release(j)
}

func (s *store) release(j *storedJVM) {
	if j.segment != nil && j.segment.handle != nil {
		if err := j.segment.handle.Close(); err != nil {
			s.report(err)
		}
	}
	j.segment = nil
}

// report tells when writing begins to fail, and when it works again.
func (s *store) report(err error) {
	switch {
	case err != nil && !s.failing:
		s.notice(fmt.Sprintf("history is being lost, but metrics go on: %v", err))
	case err == nil && s.failing:
		s.notice("history is being written again")
	}
	s.failing = err != nil
}

func (s *store) close() error {
	for _, j := range s.jvms {
		s.end(j)
	}
	return s.lock.Close()
}
