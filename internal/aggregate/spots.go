package aggregate

import (
	"cmp"
	"slices"
	"strings"

	"jvmsight/internal/record"
)

// maxCallers is how many of a stack's application methods, from the top, can be its hot spot.
const maxCallers = 6

// entryPoints are the names of methods that a thread or a framework calls for every task.
var entryPoints = []string{
	"main", "run", "call", "execute", "apply", "accept", "invoke", "intercept", "dispatch", "handle", "handleRequest",
	"service", "_jspService", "doGet", "doPost", "doPut", "doDelete", "doFilter", "doFilterInternal", "filter",
	"channelRead", "channelRead0", "onMessage",
}

// isEntryPoint takes a lambda of Java, Kotlin or Scala for the run, call or apply that it implements.
func isEntryPoint(f *record.Frame) bool {
	name := f.ShortName()
	return slices.Contains(entryPoints, name) || strings.Contains(name, "lambda$") || strings.Contains(name, "$anonfun$")
}

// caller is a method that can be a hot spot. Each line of an entry point counts apart, since
// to be under many samples says nothing of such a method.
type caller struct {
	method    string
	entryLine int
}

func (c caller) compare(other caller) int {
	return cmp.Or(cmp.Compare(c.method, other.method), cmp.Compare(c.entryLine, other.entryLine))
}

type callerLine struct {
	caller
	file string
	line int
}

type callerLeaf struct {
	caller // the nearest, if there is one
	leaf   string
}

// digest is the part of a stack that hot spots are found by.
type digest struct {
	leaf    string
	callers []callerLine // innermost first
}

func digestOf(frames []*record.Frame) (d digest) {
	if i := slices.IndexFunc(frames, func(f *record.Frame) bool { return f.Kind != record.FrameStub }); i >= 0 && frames[i].Kind != record.FrameMarker {
		d.leaf = frames[i].Method
	}
	nearest := record.ApplicationFrame(frames)
	if nearest == nil {
		return d
	}
	first := callerLine{caller{method: nearest.Method}, nearest.File, nearest.Line}
	if isEntryPoint(nearest) {
		first.entryLine = nearest.Line
	}
	d.callers = append(d.callers, first)
	for _, f := range frames[slices.Index(frames, nearest)+1:] {
		if len(d.callers) == maxCallers {
			break
		}
		repeated := slices.ContainsFunc(d.callers, func(c callerLine) bool { return c.method == f.Method })
		if !repeated && f.Origin() == record.OriginApplication && !isEntryPoint(f) {
			d.callers = append(d.callers, callerLine{caller{method: f.Method}, f.File, f.Line})
		}
	}
	return d
}

// spots finds the hot spot of some samples. The zero value is ready to use.
type spots struct {
	samples int64
	under   tally[caller]     // extra sums the caller's index in its digests
	lines   tally[callerLine] // extra counts the digests in which it is first
	leaves  tally[callerLeaf]
}

// add keeps at most limit keys in each tally.
func (s *spots) add(d digest, limit int) {
	s.samples++
	leaf := callerLeaf{leaf: d.leaf}
	for i, c := range d.callers {
		var nearest int64
		if i == 0 {
			nearest, leaf.caller = 1, c.caller
		}
		s.under.add(c.caller, int64(i), limit)
		s.lines.add(c, nearest, limit)
	}
	if leaf != (callerLeaf{}) {
		s.leaves.add(leaf, 0, limit)
	}
}

// hotSpot returns nil if no sample names anything.
func (s *spots) hotSpot() *record.HotSpot {
	if s == nil {
		return nil
	}
	hot, found := s.innermostUnderHalf()
	leaf, n := s.leaves.most(
		func(l callerLeaf) bool { return !found || l.caller == hot },
		func(a, b callerLeaf) int { return cmp.Or(a.compare(b.caller), cmp.Compare(a.leaf, b.leaf)) })
	if !found && n == 0 {
		return nil
	}
	if !found {
		hot = leaf.caller
	}
	spot := &record.HotSpot{Samples: s.samples, Leaf: leaf.leaf, LeafSamples: n}
	if hot.method == "" {
		return spot
	}
	line, _ := s.lines.most(
		func(l callerLine) bool { return l.caller == hot },
		func(a, b callerLine) int { return cmp.Or(cmp.Compare(b.line, a.line), cmp.Compare(a.file, b.file)) })
	spot.Frame = &record.Frame{Method: hot.method, File: line.file, Line: line.line}
	for l, c := range s.lines.counts {
		if l.caller == hot {
			spot.Nearest += c.extra
		}
	}
	// Each of the three is a lower bound, and includes the one before.
	spot.Nearest = max(spot.Nearest, n)
	spot.Under = max(s.under.counts[hot].n, spot.Nearest)
	return spot
}

func (s *spots) innermostUnderHalf() (hot caller, found bool) {
	var least float64
	for key, c := range s.under.counts {
		depth := float64(c.extra) / float64(c.n)
		if 2*c.n >= s.samples && (!found || cmp.Or(cmp.Compare(depth, least), key.compare(hot)) < 0) {
			hot, least, found = key, depth, true
		}
	}
	return hot, found
}
