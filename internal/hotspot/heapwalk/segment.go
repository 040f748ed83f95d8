package heapwalk

import "math/bits"

const (
	// The walk's unit of work. No collector divides its heap more finely.
	segmentShift = 16
	segmentSize  = 1 << segmentShift
	// An object starts at a multiple of the granule.
	granuleSize = 8
	granules    = segmentSize / granuleSize
)

// bitmap has a bit for each granule of a segment: 1/64 of its size.
type bitmap [granules / 64]uint64

// segment is the walk's state for a part of the heap in which it found objects.
type segment struct {
	start      uint64
	generation generation
	dropped    bool // a collection has emptied it
	marked     *bitmap
	// gray holds the objects that are marked and not yet visited. The walk
	// fills one set while it empties the other.
	gray [2]objectSet
	// remembered holds the objects that refer to young ones. They are scanned
	// again after a collection.
	remembered objectSet
}

// segmentTable finds a segment by its offset in the heap. It has two levels, since
// ZGC spreads a heap of any size over terabytes of addresses.
type segmentTable []*[tableSegments]*segment

const tableSegments = 1 << 14

func newSegmentTable(heapSize uint64) segmentTable {
	return make(segmentTable, heapSize/segmentSize/tableSegments+1)
}

// at returns a segment's place, which has nil where nothing has been found.
func (t segmentTable) at(offset uint64) **segment {
	index := offset / segmentSize
	if t[index/tableSegments] == nil {
		t[index/tableSegments] = new([tableSegments]*segment)
	}
	return &t[index/tableSegments][index%tableSegments]
}

// objectSet is a set of objects in one segment. It has a bitmap only while it
// is not empty.
type objectSet struct {
	bits *bitmap
	// path is the chain of each object that is not in others.
	path   pathID
	others []placedPath
	count  int32
	low    int32 // no earlier word has a bit set
}

// placedPath is a granule, above the pathBits of its object's chain.
type placedPath uint32

const _ placedPath = granules<<pathBits - 1 // It fits.

func (p placedPath) split() (granule uint32, path pathID) {
	return uint32(p >> pathBits), pathID(p % maxPaths)
}

// freeBitmaps holds empty bitmaps for use again.
type freeBitmaps []*bitmap

func (p *freeBitmaps) get() *bitmap {
	last := len(*p) - 1
	if last < 0 {
		return new(bitmap)
	}
	b := (*p)[last]
	*p = (*p)[:last]
	return b
}

// add takes an object that is not in the set.
func (s *objectSet) add(granule uint64, path pathID, free *freeBitmaps) {
	word := int32(granule / 64)
	if s.bits == nil {
		s.bits, s.low, s.path = free.get(), word, path
	}
	s.bits[word] |= 1 << (granule % 64)
	s.low = min(s.low, word)
	s.count++
	if path != s.path {
		s.others = append(s.others, placedPath(granule<<pathBits)|placedPath(path))
	}
}

func (s *objectSet) has(granule uint64) bool {
	return s.bits != nil && s.bits[granule/64]>>(granule%64)&1 != 0
}

// pop removes the lowest object from a set that is not empty.
func (s *objectSet) pop() uint64 {
	for s.bits[s.low] == 0 {
		s.low++
	}
	word := s.bits[s.low]
	s.bits[s.low] = word & (word - 1)
	s.count--
	return uint64(s.low)*64 + uint64(bits.TrailingZeros64(word))
}

// release empties the set.
func (s *objectSet) release(free *freeBitmaps) {
	if s.bits != nil && s.count == 0 {
		*free = append(*free, s.bits)
	}
	*s = objectSet{}
}
