package heapwalk

const (
	blockSize = segmentSize / 64
	// wholeAfter is how many reads of single blocks cost as much as one of a
	// whole segment.
	wholeAfter  = 8
	windowCount = 61
	// maxRereads is how many collections in a row may invalidate one read.
	maxRereads = 8
)

// window is a copy of some blocks of one segment.
type window struct {
	segment *segment
	valid   uint64 // a bit for each block
	data    [segmentSize]byte
}

// enter makes s the segment whose objects are being visited, of which there
// are so many to begin with.
func (w *walker) enter(s *segment, objects int) {
	window := &w.windows[s.start>>segmentShift%windowCount]
	// The application allocates in young segments, so an earlier copy of one may
	// lack an object that has been found since.
	if window.segment != s || s.generation == young && window != w.window {
		window.segment, window.valid = s, 0
	}
	w.window, w.demand = window, objects
}

func (w *walker) forgetWindows() {
	for i := range w.windows {
		w.windows[i].valid = 0
	}
}

// view returns the n bytes at addr, at most a segment's worth, of the object
// being visited. They are good until the next call. It returns nil if they
// cannot be read or the object has moved.
func (w *walker) view(addr, n uint64) []byte {
	window := w.window
	offset := addr - window.segment.start
	if offset+n > segmentSize {
		ok := w.read(w.overflow[:n], addr)
		if !ok {
			return nil
		}
		return w.overflow[:n]
	}
	first, end := offset/blockSize, (offset+n+blockSize-1)/blockSize
	if need := blocks(first, end); window.valid&need != need {
		w.demand++
		if w.demand >= wholeAfter {
			w.load(0, segmentSize/blockSize)
		}
		if window.valid&need != need {
			w.load(first, end)
		}
		if window.valid&need != need {
			return nil
		}
	}
	return window.data[offset : offset+n]
}

func blocks(first, end uint64) uint64 { return (1<<(end-first) - 1) << first }

// load reads blocks into the window. If it cannot, no block is valid.
func (w *walker) load(first, end uint64) {
	window := w.window
	ok := w.read(window.data[first*blockSize:end*blockSize], window.segment.start+first*blockSize)
	if !ok {
		window.valid, w.demand = 0, 0
		return
	}
	window.valid |= blocks(first, end)
}

// read returns only bytes that no collection was changing, unless the walk has
// given up on that. A collection that left the current segment alone costs one
// more read.
func (w *walker) read(p []byte, addr uint64) bool {
	for tries := 0; !w.abandoned(w.window.segment); tries++ {
		if tries == maxRereads {
			w.stop = errStarved
			break
		}
		_, err := w.source.ReadAt(p, int64(addr))
		collected := w.checkCollections()
		if !collected {
			return err == nil
		}
	}
	return false
}

func (w *walker) abandoned(s *segment) bool { return s.dropped || w.stop != nil }
