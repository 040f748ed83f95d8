package heapwalk

import (
	"math"
	"slices"
)

const (
	// maxFold is the longest run of links whose repetition is folded.
	maxFold = 8
	// Past maxDepth links a chain loses its middle.
	maxDepth = 64
	// A pathID has pathBits bits.
	pathBits = 19
	maxPaths = 1 << pathBits
)

// quotas says, by its length, how many chains may continue one chain. Each is less
// than the one before, so that a tangled structure leaves room for its neighbours.
var quotas = func() (q [maxDepth + 1]uint32) {
	for depth := range q {
		q[depth] = uint32(0.75 * maxPaths * math.Pow(0.9, float64(depth)))
	}
	return q
}()

// pathID names a chain of links from a root.
type pathID uint32

const (
	noPath pathID = iota
	// lostPath stands for every root that found no room.
	lostPath
)

type linkKind uint8

const (
	noLink      linkKind = iota
	rootName             // offset is an index into paths.names
	staticField          // a root
	classObject          // a root
	field
	element
	threadLocal // the value of an entry; offset is an index into paths.threadLocals
	omitted
)

// link is one step in a chain.
type link struct {
	owner  *class
	offset uint32
	kind   linkKind
}

type step struct {
	link   link
	parent pathID
	// below counts the chains that continue this one.
	below uint32
}

// stepKey is a step's parent and link, in half the space.
type stepKey struct {
	parent               pathID
	ownerAndKind, offset uint32
}

func keyOf(parent pathID, l link) stepKey {
	key := stepKey{parent, uint32(l.kind), l.offset}
	if l.owner != nil {
		key.ownerAndKind |= uint32(l.owner.index) << 8
	}
	return key
}

// paths interns chains, so that an object's chain is a small number. A chain's number is
// greater than those of its prefixes.
type paths struct {
	steps []step // by pathID
	next  map[stepKey]pathID
	// recent has the latest results of extend.
	recent [1 << 12]struct {
		key stepKey
		id  pathID
	}
	names        []string
	threadLocals threadLocals
	scratch      []pathID
}

func newPaths() *paths {
	return &paths{steps: []step{lostPath: {link: link{kind: omitted}}}, next: map[stepKey]pathID{}, threadLocals: newThreadLocals()}
}

// root returns the chain that is only a kind of root.
func (p *paths) root(name string) pathID {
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
	key := keyOf(from, through)
	recent := &p.recent[(uint32(from)*0x9e3779b1+key.ownerAndKind*0x85ebca6b+key.offset*0xc2b2ae35)>>20]
	if recent.key != key {
		recent.key, recent.id = key, p.next[key]
	}
	if recent.id == noPath {
		recent.id = p.grow(from, through)
	}
	return recent.id
}

// grow is extend for a chain that is not there. A chain that has no room keeps its
// root and its last link.
func (p *paths) grow(from pathID, through link) pathID {
	if from == noPath {
		return p.intern(from, through)
	}
	ids := p.lineage(from, p.scratch)
	p.scratch = ids
	if id := p.fold(ids, through); id != noPath {
		return id
	}
	kept := p.crowded(ids)
	if kept == noPath {
		return p.intern(from, through)
	}
	if p.steps[kept].link.kind != omitted {
		kept = p.intern(kept, link{kind: omitted})
	}
	return p.intern(kept, through)
}

// crowded returns the prefix after which a chain must leave links out, or noPath.
func (p *paths) crowded(ids []pathID) pathID {
	if p.steps[noPath].below >= quotas[0] {
		return ids[0]
	}
	for i, id := range ids[:min(len(ids), maxDepth-2)] {
		if p.steps[id].below >= quotas[i+1] {
			return id
		}
	}
	if len(ids) >= maxDepth {
		return ids[maxDepth/4]
	}
	return noPath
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

// intern returns the parent itself once the numbers are used up.
func (p *paths) intern(parent pathID, through link) pathID {
	key := keyOf(parent, through)
	if id, ok := p.next[key]; ok {
		return id
	}
	if len(p.steps) == maxPaths {
		return max(parent, lostPath)
	}
	id := pathID(len(p.steps))
	p.steps, p.next[key] = append(p.steps, step{link: through, parent: parent}), id
	for above := id; above != noPath; {
		above = p.steps[above].parent
		p.steps[above].below++
	}
	return id
}

// lineage lists a chain's prefixes, shortest first, and then itself. It overwrites buffer.
func (p *paths) lineage(id pathID, buffer []pathID) []pathID {
	ids := buffer[:0]
	for ; id != noPath; id = p.steps[id].parent {
		ids = append(ids, id)
	}
	slices.Reverse(ids)
	return ids
}
