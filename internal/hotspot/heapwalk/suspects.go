package heapwalk

import (
	"cmp"
	"slices"
	"strings"

	"jvmsight/internal/record"
)

// suspects returns the chains at whose ends the heap accumulates, largest first, and the
// bytes of all direct buffers. No object counts for two of them.
func suspects(tallies []tally, names *speller) (found []record.Suspect, nativeBytes int64) {
	s := suspectSearch{chainTree: newChainTree(tallies, names)}
	for _, root := range s.newHolder([]pathID{noPath}).below {
		s.search(root, 0)
	}
	slices.SortStableFunc(s.found, func(a, b record.Suspect) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return s.found, s.all.native
}

type suspectSearch struct {
	*chainTree
	found []record.Suspect
}

// holder is a root or a field with much below it. It has all the chains that lead to it
// from the holder above, as a linked map has several to its values.
type holder struct {
	ids []pathID
	// firsts counts the objects that it refers to, and widest the most at the end of a chain from it down.
	firsts, widest int64
	below          []*holder
}

func (s *suspectSearch) newHolder(ids []pathID) *holder {
	h := &holder{ids: ids}
	h.widest, h.firsts = s.ends(ids...)
	var next []pathID
	for level := s.children(ids...); len(level) > 0; {
		var inner []pathID
		for _, id := range level {
			objects, _ := s.ends(id)
			h.widest = max(h.widest, objects)
			if s.steps[id].link.holds() {
				next = append(next, id)
			} else {
				inner = append(inner, id)
			}
		}
		level = s.children(inner...)
	}
	for _, group := range s.heavyGroups(next) {
		below := s.newHolder(group)
		h.below, h.widest = append(h.below, below), max(h.widest, below.widest)
	}
	return h
}

// search finds the suspects from h down, the deepest first. above counts the objects
// that the nearest candidate above refers to, and is 0 at a root.
func (s *suspectSearch) search(h *holder, above int64) {
	candidate := above == 0 || s.accumulates(h, above)
	if candidate {
		above = max(1, h.firsts)
	}
	for _, below := range h.below {
		s.search(below, above)
	}
	if candidate && s.heavy(s.weigh(h.ids)) {
		s.found = append(s.found, s.describe(h.ids))
		s.take(h.ids)
	}
}

// accumulates reports whether a holder explains its bytes better than the candidate above.
// It does if objects multiply at least as much below it as they did on the way to it: a
// field that has a list does, and a field of each of the list's elements does not.
func (s *suspectSearch) accumulates(h *holder, above int64) bool {
	if s.steps[h.ids[0]].link.kind == threadLocal {
		return true
	}
	firsts := float64(h.firsts)
	return firsts*firsts <= float64(above)*float64(h.widest) && !s.recurs(h)
}

// recurs reports whether a field is one of many alike within a tree or a graph.
func (s *suspectSearch) recurs(h *holder) bool {
	var again int64
	for _, id := range h.ids {
		again += s.bytesBelow(id, s.steps[id].link.owner)
	}
	return 10*again >= s.weigh(h.ids).bytes()
}

func (s *suspectSearch) describe(ids []pathID) record.Suspect {
	w := s.weigh(ids)
	suspect := record.Suspect{Bytes: w.bytes(), NativeBytes: w.native, Objects: w.objects}
	for _, prefix := range s.lineage(ids[0], nil) {
		suspect.Path = append(suspect.Path, s.lastWords(prefix))
	}
	for {
		groups := s.heavyGroups(s.children(ids...))
		most := slices.IndexFunc(groups, func(group []pathID) bool { return 2*s.weigh(group).bytes() > suspect.Bytes })
		if most < 0 {
			return suspect
		}
		ids = groups[most]
		suspect.Through, suspect.ThroughBytes = append(suspect.Through, s.lastWords(ids[0])), s.weigh(ids).bytes()
	}
}

// holds reports whether a link can be a suspect: it is no part of a container.
func (l link) holds() bool {
	return l.kind != element && l.kind != omitted && (l.kind != field || !isContainer(l.owner.name))
}

// containerPackages have collections, caches, buffers and wrappers.
var containerPackages = []string{
	"java.lang.", "java.util.", "java.io.", "java.nio.", "scala.collection.", "kotlin.", "clojure.lang.",
	"com.google.common.", "com.github.benmanes.caffeine.", "org.apache.commons.collections", "org.eclipse.collections.",
	"it.unimi.dsi.fastutil.", "org.jctools.",
}

// isContainer reports whether a class only holds what it is given, so that the field
// that refers to it says more than its own. An executor's queue says more than either.
func isContainer(class string) bool {
	if strings.HasSuffix(class, "PoolExecutor") || class == "java.util.TimerThread" {
		return false
	}
	return slices.ContainsFunc(containerPackages, func(prefix string) bool { return strings.HasPrefix(class, prefix) })
}
