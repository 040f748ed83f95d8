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

// tally is what has been counted in one part of the heap.
type tally struct {
	classes []classAmount // by class.index
	held    map[pathID]amount
	total   amount
	skipped int64 // references that led to no valid, readable object
}

func (t *tally) add(c *class, size uint64) {
	if c.index >= len(t.classes) {
		t.classes = append(t.classes, make([]classAmount, c.index+1-len(t.classes))...)
	}
	one := amount{1, int64(size)}
	t.classes[c.index] = classAmount{c, t.classes[c.index].plus(one)}
	t.total = t.total.plus(one)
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

// fieldNamer names a field by its offset in an instance, or for a static one in
// the class's java.lang.Class.
type fieldNamer func(c *class, offset uint32, static bool) string

// holders spells out the chains that end at target, commonest first.
func holders(tallies []tally, p *paths, target string, fieldName fieldNamer) []record.Holder {
	var all []record.Holder
	byText := map[string]int{}
	spelled := map[link]string{}
	for _, t := range tallies {
		for id, a := range t.held {
			var path []string
			for _, prefix := range p.lineage(id) {
				l := p.steps[prefix].link
				if spelled[l] == "" {
					spelled[l] = p.spell(l, fieldName)
				}
				path = append(path, spelled[l])
			}
			path = append(path, simpleName(target))
			key := strings.Join(path, "\x00")
			i, ok := byText[key]
			if !ok {
				i, byText[key], all = len(all), len(all), append(all, record.Holder{Path: path})
			}
			all[i].Instances += a.instances
			all[i].Bytes += a.bytes
		}
	}
	slices.SortFunc(all, func(a, b record.Holder) int {
		return cmp.Or(cmp.Compare(b.Instances, a.Instances), cmp.Compare(b.Bytes, a.Bytes), slices.Compare(a.Path, b.Path))
	})
	return all
}

func (p *paths) spell(l link, fieldName fieldNamer) string {
	switch l.kind {
	case rootName:
		return p.names[l.offset]
	case staticField:
		return "static " + l.owner.name + "." + fieldName(l.owner, l.offset, true)
	case classObject:
		return "class " + l.owner.name
	case field:
		return simpleName(l.owner.name) + "." + fieldName(l.owner, l.offset, false)
	case element:
		return simpleName(l.owner.name)
	}
	return "…"
}
