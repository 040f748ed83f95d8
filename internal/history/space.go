package history

import (
	"slices"
	"time"
)

const (
	// block is the unit in which files are counted, as most file systems store them.
	block = 4 << 10
	// A JVM that holds more than one part in fairParts of the space makes room before the others do.
	fairParts = 8
	// stale is the age from which a file goes first, whoever it belongs to.
	stale = 7 * 24 * time.Hour
)

// space accounts for the files of a history, and says which is to go next.
type space struct {
	files []file // oldest first
	sizes map[file]int64
	byPID map[int]int64
	used  int64
}

func newSpace() space { return space{sizes: map[file]int64{}, byPID: map[int]int64{}} }

func onDisk(size int64) int64 { return (size + block - 1) / block * block }

// resize notes a file's size, which is not 0.
func (s *space) resize(f file, size int64) {
	was, known := s.sizes[f]
	if !known {
		s.files = append(s.files, f)
	}
	s.sizes[f] = onDisk(size)
	s.byPID[f.pid] += onDisk(size) - was
	s.used += onDisk(size) - was
}

func (s *space) remove(f file) {
	s.used -= s.sizes[f]
	s.byPID[f.pid] -= s.sizes[f]
	if s.byPID[f.pid] == 0 {
		delete(s.byPID, f.pid)
	}
	delete(s.sizes, f)
	s.files = slices.DeleteFunc(s.files, func(have file) bool { return have == f })
}

// next returns the file to delete in favour of the one that is growing. There must be another.
func (s *space) next(limit int64, growing file) file {
	oldest := s.files[slices.IndexFunc(s.files, func(f file) bool { return f != growing })]
	largest := oldest.pid
	for pid, size := range s.byPID {
		if size > s.byPID[largest] {
			largest = pid
		}
	}
	i := slices.IndexFunc(s.files, func(f file) bool { return f.pid == largest && f != growing })
	if i < 0 || s.byPID[largest] <= limit/fairParts || growing.start.Sub(oldest.start) > stale {
		return oldest
	}
	return s.files[i]
}
