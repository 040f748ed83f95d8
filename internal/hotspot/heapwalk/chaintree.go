package heapwalk

import (
	"cmp"
	"maps"
	"slices"
)

// weight is what hangs below a chain, with the objects at its end.
type weight struct{ objects, heap, native int64 }

func (w weight) plus(v weight) weight {
	return weight{w.objects + v.objects, w.heap + v.heap, w.native + v.native}
}

func (w weight) minus(v weight) weight { return w.plus(weight{-v.objects, -v.heap, -v.native}) }
func (w weight) bytes() int64          { return w.heap + w.native }

// chainTree has all chains as one tree, whose root is noPath. Each object is at one place in it.
type chainTree struct {
	*speller
	tallies []tally
	all     weight
	// These are by pathID.
	weights             []weight
	firstChild, sibling []pathID
}

func newChainTree(tallies []tally, names *speller) *chainTree {
	count := len(names.steps)
	t := &chainTree{names, tallies, weight{}, make([]weight, count), make([]pathID, count), make([]pathID, count)}
	for _, tally := range tallies {
		for id, chain := range tally.chains {
			t.weights[id] = t.weights[id].plus(weight{objects: int64(chain.objects), heap: chain.bytes})
		}
		for id, bytes := range tally.native {
			t.weights[id].native += bytes
		}
	}
	for id := pathID(count - 1); id > noPath; id-- {
		parent := t.steps[id].parent
		t.weights[parent] = t.weights[parent].plus(t.weights[id])
		t.sibling[id], t.firstChild[parent] = t.firstChild[parent], id
	}
	t.all = t.weights[noPath]
	return t
}

// heavy reports whether a weight is 5% of the heap's or of the direct buffers', and 1% of both.
func (t *chainTree) heavy(w weight) bool {
	all := t.all
	return w.bytes() > 0 && 100*w.bytes() >= all.bytes() && (20*w.heap >= all.heap || w.native > 0 && 20*w.native >= all.native)
}

func (t *chainTree) weigh(ids []pathID) (sum weight) {
	for _, id := range ids {
		sum = sum.plus(t.weights[id])
	}
	return sum
}

// take removes the weight of some chains from the tree.
func (t *chainTree) take(ids []pathID) {
	for _, id := range ids {
		for taken := t.weights[id]; id != noPath; id = t.steps[id].parent {
			t.weights[id] = t.weights[id].minus(taken)
		}
	}
}

// ends counts the objects at the end of some chains, and firsts those that their last links refer to.
func (t *chainTree) ends(ids ...pathID) (objects, firsts int64) {
	for _, tally := range t.tallies {
		for _, id := range ids {
			if int(id) < len(tally.chains) {
				objects += int64(tally.chains[id].objects)
				firsts += int64(tally.chains[id].firsts)
			}
		}
	}
	return objects, firsts
}

func (t *chainTree) children(parents ...pathID) (ids []pathID) {
	for _, parent := range parents {
		for id := t.firstChild[parent]; id != noPath; id = t.sibling[id] {
			ids = append(ids, id)
		}
	}
	return ids
}

// heavyGroups groups chains by the words of their last links, which several loaders' copies
// of a class share. It returns the heavy groups, each with its heaviest chain first.
func (t *chainTree) heavyGroups(ids []pathID) (groups [][]pathID) {
	byOwner, byName := map[string][]pathID{}, map[string][]pathID{}
	for _, id := range ids {
		owner := t.steps[id].link.ownerName()
		byOwner[owner] = append(byOwner[owner], id)
	}
	// A field's name takes many reads, so the light classes are dropped first.
	for _, owned := range byOwner {
		if !t.heavy(t.weigh(owned)) {
			continue
		}
		for _, id := range owned {
			name := t.lastWords(id)
			byName[name] = append(byName[name], id)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if group := byName[name]; t.heavy(t.weigh(group)) {
			slices.SortFunc(group, func(a, b pathID) int {
				return cmp.Or(cmp.Compare(t.weights[b].bytes(), t.weights[a].bytes()), cmp.Compare(a, b))
			})
			groups = append(groups, group)
		}
	}
	return groups
}

func (t *chainTree) lastWords(id pathID) string { return t.spellWithThreadLocal(t.steps[id].link) }

// bytesBelow returns what hangs below the fields of a class, in the chains that continue one.
func (t *chainTree) bytesBelow(parent pathID, owner *class) (bytes int64) {
	for id := t.firstChild[parent]; id != noPath; id = t.sibling[id] {
		if t.steps[id].link.owner == owner {
			bytes += t.weights[id].bytes()
		} else {
			bytes += t.bytesBelow(id, owner)
		}
	}
	return bytes
}

func (l link) ownerName() string {
	if l.owner == nil {
		return ""
	}
	return l.owner.name
}
