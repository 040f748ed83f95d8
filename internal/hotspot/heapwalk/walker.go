package heapwalk

import (
	"cmp"
	"context"
	"slices"
	"time"

	"jvmsight/internal/hotspot/vm"
)

// maxYoungTraces is how many times one attempt traces the young generation.
const maxYoungTraces = 8

// walker is one attempt to visit every reachable object.
//
// It marks objects in bitmaps and sweeps the marked segments in order of
// address, so its reads are large and its memory is a fixed share of the heap
// whatever the shape of the graph. What it finds in the young generation is
// kept apart: a young collection discards that, and the rest of the work stands.
type walker struct {
	shape
	source  source
	ctx     context.Context
	options *Options
	budget  *waitBudget

	segments segmentTable
	found    []*segment // all that are in the table
	queue    []*segment // those with gray objects
	level    int        // the gray set that is being filled
	free     freeBitmaps

	// What is being visited.
	window      *window
	demand      int // objects and reads in this segment, as a sign of how dense they are
	refersYoung bool
	tally       *tally

	windows  [windowCount]window
	overflow [segmentSize]byte
	pathAt   [granules]pathID // of a set that is being swept; noPath where it has the set's own
	recent   [256]recentClass

	tallies [2]tally // young, then all else
	paths   *paths

	queues []placedQueue
	// overtaken says that a node had left its queue by the time it was visited.
	overtaken bool

	seen         collections
	generationOf func(uint64) generation
	// stale says that a collection has discarded the young tally: young objects
	// are not followed until the roots have been read again.
	stale    bool
	discards int
	// ignoreCollections says that they are only noted, in disturbed.
	ignoreCollections, disturbed bool
	stop                         error
	nextProgress                 time.Time
}

// run walks until it is done or w.stop says why not.
func (w *walker) run() {
	w.segments = newSegmentTable(w.Size())
	w.awaitIdleCollector()
	for traces := 1; w.stop == nil; traces++ {
		w.ignoreCollections = w.ignoreCollections || traces == maxYoungTraces
		w.stale = false
		groups, err := w.source.roots()
		collected := w.checkCollections()
		switch {
		case collected:
		case err != nil:
			w.stop = err
		default:
			w.trace(groups)
		}
		if !w.stale {
			return
		}
	}
}

// trace follows local variables last, since a field that holds the same object explains more.
func (w *walker) trace(groups []rootGroup) {
	waiting := w.markRoots(groups)
	w.rescan()
	waiting = w.follow(waiting)
	if w.stale || w.stop != nil || w.options.Locals == nil {
		return
	}
	locals := localRoots(w.options.Locals())
	collected := w.checkCollections()
	if !collected {
		w.forgetWindows() // The objects may be newer than those copies.
		w.follow(w.markRoots(append(locals, waiting...)))
	}
}

// follow visits all that is marked, and the waiting groups that prove to be alive. It returns the rest.
func (w *walker) follow(waiting []rootGroup) []rootGroup {
	for before := -1; len(waiting) != before; {
		w.drain()
		if w.stale || w.stop != nil {
			return nil
		}
		before, waiting = len(waiting), w.markRoots(waiting)
	}
	w.revisitQueues()
	return waiting
}

// markRoots marks the groups that are known to be alive and returns the rest.
func (w *walker) markRoots(groups []rootGroup) (waiting []rootGroup) {
	inUse := map[vm.LoaderData]bool{}
	for i := range w.tallies {
		for _, c := range w.tallies[i].classes {
			if c.class != nil {
				inUse[c.class.loader] = true
			}
		}
	}
	for _, group := range groups {
		if group.loader != 0 && !inUse[group.loaderData] && !w.isMarked(w.inView(group.loader)) {
			waiting = append(waiting, group)
			continue
		}
		root := w.paths.root(group.name)
		for _, object := range group.objects {
			// A free slot among handles may hold anything but an object.
			if addr := w.inView(object); w.inHeap(addr) {
				w.mark(addr, root, link{})
			}
		}
	}
	return waiting
}

func (w *walker) inHeap(addr uint64) bool {
	return addr-w.Start < w.Size() && addr&(w.alignment-1) == 0
}

func (w *walker) isMarked(addr uint64) bool {
	if !w.inHeap(addr) {
		return false
	}
	s, granule := *w.segments.at(addr - w.Start), (addr-w.Start)%segmentSize/granuleSize
	return s != nil && s.marked[granule/64]>>(granule%64)&1 != 0
}

// mark makes the object at addr gray if it is new. It was reached from the end
// of a path, through a link.
func (w *walker) mark(addr uint64, from pathID, through link) {
	offset := addr - w.Start
	slot := w.segments.at(offset)
	s := *slot
	if s == nil {
		start := addr - offset%segmentSize
		gen := w.generationOf(start)
		if gen == young && w.stale {
			w.refersYoung = true
			return
		}
		s = &segment{start: start, generation: gen, marked: w.free.get()}
		*slot, w.found = s, append(w.found, s)
	}
	w.refersYoung = w.refersYoung || s.generation == young
	granule := offset % segmentSize / granuleSize
	word, bit := &s.marked[granule/64], uint64(1)<<(granule%64)
	if *word&bit != 0 {
		return
	}
	*word |= bit
	gray := &s.gray[w.level]
	if gray.bits == nil {
		w.queue = append(w.queue, s)
	}
	gray.add(granule, w.paths.extend(from, through), &w.free)
}

// drain visits gray objects until there are none. It goes level by level, so that
// each object gets a shortest chain.
func (w *walker) drain() {
	var round []*segment
	for len(w.queue) > 0 && w.stop == nil {
		round, w.queue = w.queue, round[:0]
		slices.SortFunc(round, func(a, b *segment) int { return cmp.Compare(a.start, b.start) })
		level := w.level
		w.level = 1 - level
		for _, s := range round {
			w.sweep(s, &s.gray[level], true)
		}
	}
}

// rescan finds what old objects refer to now that it has moved.
func (w *walker) rescan() {
	for _, s := range slices.Clone(w.found) {
		if remembered := s.remembered; remembered.count > 0 {
			s.remembered = objectSet{}
			w.sweep(s, &remembered, false)
		}
	}
}

// sweep visits the objects of a set.
func (w *walker) sweep(s *segment, set *objectSet, count bool) {
	w.enter(s, int(set.count))
	w.tally = &w.tallies[min(s.generation, old)]
	for _, placed := range set.others {
		granule, path := placed.split()
		w.pathAt[granule] = path
	}
	for set.count > 0 && !w.abandoned(s) {
		granule := set.pop()
		path := cmp.Or(w.pathAt[granule], set.path)
		w.refersYoung = false
		valid := w.visit(s.start+granule*granuleSize, path, count)
		if !valid && count && !w.abandoned(s) {
			w.tally.skipped++
		}
		if w.refersYoung && s.generation != young && !s.remembered.has(granule) {
			s.remembered.add(granule, path, &w.free)
		}
	}
	for _, placed := range set.others {
		granule, _ := placed.split()
		w.pathAt[granule] = noPath
	}
	set.release(&w.free)
}
