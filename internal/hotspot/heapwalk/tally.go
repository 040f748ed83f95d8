package heapwalk

import (
	"cmp"
	"slices"
	"strings"

	"jvmsight/internal/record"
)

type amount struct{ instances, bytes int64 }

func (a amount) plus(b amount) amount { return amount{a.instances + b.instances, a.bytes + b.bytes} }

type classAmount struct {
	class *class // nil if none was found
	amount
}

// chainAmount counts the objects at the end of one chain.
type chainAmount struct {
	bytes   int64
	objects uint32
	// firsts leaves out those that were reached from another of their class, as within a list.
	firsts uint32
}

// tally is what has been counted in one part of the heap.
type tally struct {
	classes []classAmount     // by class.index
	chains  []chainAmount     // by pathID
	native  map[pathID]int64  // the bytes of direct buffers
	held    map[pathID]amount // the instances of Options.Holders
	total   amount
	skipped int64 // references that led to no valid, readable object
}

func (t *tally) add(c *class, size uint64, path pathID, first bool) {
	if c.index >= len(t.classes) {
		t.classes = append(t.classes, make([]classAmount, c.index+1-len(t.classes))...)
	}
	one := amount{1, int64(size)}
	t.classes[c.index] = classAmount{c, t.classes[c.index].plus(one)}
	t.total = t.total.plus(one)
	if int(path) >= len(t.chains) {
		t.chains = append(t.chains, make([]chainAmount, int(path)+1-len(t.chains))...)
	}
	chain := &t.chains[path]
	chain.bytes += int64(size)
	chain.objects++
	if first {
		chain.firsts++
	}
}

func (t *tally) addNative(path pathID, bytes int64) {
	if t.native == nil {
		t.native = map[pathID]int64{}
	}
	t.native[path] += bytes
}

func (t *tally) hold(path pathID, size uint64) {
	if t.held == nil {
		t.held = map[pathID]amount{}
	}
	t.held[path] = t.held[path].plus(amount{1, int64(size)})
}

func (w *walker) total() amount { return w.tallies[young].total.plus(w.tallies[old].total) }

// histogram adds up classes of one name, whatever their loaders.
func histogram(tallies []tally) []record.ClassCount {
	byName := map[string]amount{}
	for _, t := range tallies {
		for _, c := range t.classes {
			if c.class != nil {
				byName[c.class.name] = byName[c.class.name].plus(c.amount)
			}
		}
	}
	var counts []record.ClassCount
	for name, a := range byName {
		counts = append(counts, record.ClassCount{Name: name, Instances: a.instances, Bytes: a.bytes})
	}
	slices.SortFunc(counts, func(a, b record.ClassCount) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), strings.Compare(a.Name, b.Name))
	})
	return counts
}
