package profile

import (
	"iter"
	"slices"

	"jvmsight/internal/record"
)

// numbering gives each distinct value its index in a list.
type numbering[T comparable] struct {
	list    []T
	indexes map[T]int32
}

func (n *numbering[T]) index(value T) int32 {
	i, known := n.indexes[value]
	if !known {
		if n.indexes == nil {
			n.indexes = map[T]int32{}
		}
		i = int32(len(n.list))
		n.list, n.indexes[value] = append(n.list, value), i
	}
	return i
}

// indexWithin is index, except that it adds no value to a list of limit values.
func (n *numbering[T]) indexWithin(value T, limit int) (int32, bool) {
	if len(n.list) < limit {
		return n.index(value), true
	}
	i, known := n.indexes[value]
	return i, known
}

// node is a stack: a frame on top of the node of its callers, which is earlier or noCallers.
type node struct{ callers, frame int32 }

const noCallers = -1

// tree holds stacks as a prefix tree.
type tree struct {
	frames numbering[record.Frame]
	nodes  numbering[node]
}

// add returns the node of a stack, and false if that would take more than limit frames or nodes.
// The frame at the index place keeps its line as a leaf does.
func (t *tree) add(frames []*record.Frame, place int, reduce func(record.Frame, bool) record.Frame, limit limits) (int32, bool) {
	at := int32(noCallers)
	for i, f := range slices.Backward(frames) {
		frame, fits := t.frames.indexWithin(reduce(*f, i == 0 || i == place || frames[i-1].IsLabel()), limit.frames)
		if !fits {
			return 0, false
		}
		at, fits = t.nodes.indexWithin(node{at, frame}, limit.nodes)
		if !fits {
			return 0, false
		}
	}
	return at, true
}

// walk yields the indexes of a stack's frames, leaf first.
func (t *tree) walk(at int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for n := at; n != noCallers; n = t.nodes.list[n].callers {
			if !yield(t.nodes.list[n].frame) {
				return
			}
		}
	}
}
