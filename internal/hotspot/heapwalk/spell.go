package heapwalk

import "strings"

// fieldNamer names a field by its offset in an instance, or for a static one in
// the class's java.lang.Class.
type fieldNamer func(c *class, offset uint32, static bool) string

// speller puts chains into words. It reads each field's name from the JVM once.
type speller struct {
	*paths
	fieldName fieldNamer
	spelled   map[link]string
}

func newSpeller(p *paths, fieldName fieldNamer) *speller {
	return &speller{p, fieldName, map[link]string{}}
}

func (s *speller) spell(l link) string {
	if s.spelled[l] == "" {
		s.spelled[l] = s.words(l)
	}
	return s.spelled[l]
}

func (s *speller) words(l link) string {
	switch l.kind {
	case rootName:
		return s.names[l.offset]
	case staticField:
		return "static " + l.owner.name + "." + s.fieldName(l.owner, l.offset, true)
	case classObject:
		return "class " + l.owner.name
	case field:
		return simpleName(l.owner.name) + "." + s.fieldName(l.owner, l.offset, false)
	case element:
		return simpleName(l.owner.name)
	case threadLocal:
		return "Entry.value"
	}
	return "…"
}

// spellWithThreadLocal is spell, but calls a thread-local value by the field that holds its ThreadLocal.
func (s *speller) spellWithThreadLocal(l link) string {
	if l.kind != threadLocal {
		return s.spell(l)
	}
	for id := s.threadLocals.chains[l.offset]; id != noPath; id = s.steps[id].parent {
		if holder := s.steps[id].link; holder.holds() && (holder.kind == staticField || holder.kind == field) {
			return "ThreadLocal " + strings.TrimPrefix(s.spell(holder), "static ")
		}
	}
	return "a ThreadLocal"
}
