package heapwalk

import "slices"

const (
	// maxFold is the longest run of links whose repetition is folded.
	maxFold = 8
	// Past maxDepth links a chain loses its middle, and past maxPaths chains a
	// new one keeps only its last link.
	maxDepth = 32
	maxPaths = 1 << 20
)

// pathID names a chain of links from a root.
type pathID uint32

const noPath pathID = 0

type linkKind uint8

const (
	noLink      linkKind = iota
	rootName             // offset is an index into paths.names
	staticField          // a root
	classObject          // a root
	field
	element
	omitted
)

// link is one step in a chain.
type link struct {
	owner  *class
	offset uint32
	kind   linkKind
}

type step struct {
	parent pathID
	link   link
}

// paths interns chains, so that an object's chain costs four bytes.
type paths struct {
	steps []step // by pathID
	next  map[step]pathID
	names []string
}

func newPaths() *paths { return &paths{steps: make([]step, 1), next: map[step]pathID{}} }

// root returns the chain that is only a kind of root. A nil *paths has none.
func (p *paths) root(name string) pathID {
	if p == nil {
		return noPath
	}
	i := slices.Index(p.names, name)
	if i < 0 {
		i, p.names = len(p.names), append(p.names, name)
	}
	return p.intern(noPath, link{kind: rootName, offset: uint32(i)})
}

// extend returns the chain that continues with a link.
func (p *paths) extend(from pathID, through link) pathID {
	if through.kind == noLink {
		return from
	}
	if id, ok := p.next[step{from, through}]; ok {
		return id
	}
	if len(p.next) >= maxPaths && from != noPath {
		return p.intern(p.intern(noPath, link{kind: omitted}), through)
	}
	ids := p.lineage(from)
	id := p.fold(ids, through)
	switch {
	case id != noPath:
	case len(ids) >= maxDepth:
		id = p.intern(p.intern(ids[maxDepth/4], link{kind: omitted}), through)
	default:
		id = p.intern(from, through)
	}
	p.next[step{from, through}] = id
	return id
}

// fold returns the chain without its last run of links if, with one more link,
// that run would repeat the one before it. Otherwise it returns noPath.
func (p *paths) fold(ids []pathID, through link) pathID {
	for n := 1; n <= maxFold && 2*n-1 <= len(ids); n++ {
		earlier, later := ids[len(ids)-2*n+1:len(ids)-n+1], ids[len(ids)-n+1:]
		same := func(a, b pathID) bool { return p.steps[a].link == p.steps[b].link }
		if p.steps[earlier[n-1]].link == through && slices.EqualFunc(earlier[:n-1], later, same) {
			return earlier[n-1]
		}
	}
	return noPath
}

// arrive drops a chain's last link if it led from one instance of c to another,
// as within a list, a tree or a hash bucket.
func (p *paths) arrive(id pathID, c *class) pathID {
	if last := p.steps[id]; last.link.owner == c && (last.link.kind == field || last.link.kind == element) {
		return last.parent
	}
	return id
}

func (p *paths) intern(parent pathID, through link) pathID {
	s := step{parent, through}
	id, ok := p.next[s]
	if !ok {
		id = pathID(len(p.steps))
		p.steps, p.next[s] = append(p.steps, s), id
	}
	return id
}

// lineage lists a chain's prefixes, shortest first, and then itself.
func (p *paths) lineage(id pathID) []pathID {
	var ids []pathID
	for ; id != noPath; id = p.steps[id].parent {
		ids = append(ids, id)
	}
	slices.Reverse(ids)
	return ids
}
