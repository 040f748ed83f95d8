package heapwalk

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"

	"jvmsight/internal/hotspot/vm"
)

// A fake heap has an old generation and two young halves, in that order.
const (
	fakeStart = 1 << 30
	fakeSpace = 8 * segmentSize
)

var (
	fakeNode  = &class{name: "app.Node", size: 24, refs: []refRun{{12, 2}}, index: 0}
	fakeLeaf  = &class{name: "app.Leaf", size: 16, index: 1}
	fakeArray = &class{name: "java.lang.Object[]", kind: referenceArray, size: 16, elementShift: 2, index: 2}
	fakeTypes = []*class{fakeNode, fakeLeaf, fakeArray}

	fakeShape = shape{
		Range: vm.Range{Start: fakeStart, End: fakeStart + 3*fakeSpace}, alignment: 8, capacity: 3 * fakeSpace,
		Encoding: vm.Encoding{RefSize: 4, RefShift: 3, ClassOffset: 8, ClassSize: 4, LengthOffset: 12},
	}
)

type fakeObject struct {
	class *class
	refs  []int // indexes of objects, or -1
	old   bool
	addr  uint64
}

func (o *fakeObject) size() uint64 {
	if o.class == fakeArray {
		return (16 + 4*uint64(len(o.refs)) + 7) &^ 7
	}
	return o.class.size
}

// fakeHeap is a source with a moving collector, which runs during reads.
type fakeHeap struct {
	objects []fakeObject
	rooted  []int
	memory  []byte
	state   collections
	random  *rand.Rand
	reads   int
	onRead  func(n int)
}

// newFakeHeap makes a random graph, of which some part is garbage.
func newFakeHeap(seed uint64, count int) *fakeHeap {
	h := &fakeHeap{memory: make([]byte, 3*fakeSpace), random: rand.New(rand.NewPCG(seed, 0)), rooted: []int{0, count / 2}}
	for i := range count {
		o := fakeObject{class: fakeTypes[h.random.IntN(3)], old: h.random.IntN(3) > 0}
		switch {
		case i == 0:
			o.class, o.refs = fakeArray, make([]int, segmentSize/3) // crosses segments
		case o.class == fakeArray:
			o.refs = make([]int, h.random.IntN(5))
		case o.class == fakeNode:
			o.refs = make([]int, 2)
		}
		for r := range o.refs {
			o.refs[r] = h.random.IntN(count)
			null := i == 0 && r%500 != 0 || h.random.IntN(5) == 0
			if null {
				o.refs[r] = -1
			}
		}
		h.objects = append(h.objects, o)
	}
	h.collect(true)
	return h
}

// collect moves every young object, promoting some, and if full every old one.
func (h *fakeHeap) collect(full bool) {
	h.state.all++
	next := map[bool]uint64{true: fakeStart, false: fakeStart + fakeSpace*(1+h.state.all%2)}
	if full {
		h.state.full++
	}
	for _, o := range h.objects {
		if o.old && !full {
			next[true] = max(next[true], o.addr+o.size())
		}
	}
	for _, i := range h.random.Perm(len(h.objects)) {
		if o := &h.objects[i]; full || !o.old {
			o.old = o.old || h.random.IntN(4) == 0
			o.addr, next[o.old] = next[o.old], next[o.old]+o.size()
		}
	}
	clear(h.memory)
	for _, o := range h.objects {
		b := h.memory[o.addr-fakeStart:]
		binary.LittleEndian.PutUint32(b[8:], uint32(o.class.index+1))
		b = b[12:]
		if o.class == fakeArray {
			binary.LittleEndian.PutUint32(b, uint32(len(o.refs)))
			b = b[4:]
		}
		for r, to := range o.refs {
			if to >= 0 {
				binary.LittleEndian.PutUint32(b[4*r:], uint32(h.objects[to].addr>>3))
			}
		}
	}
}

// reachable is the answer, from the graph and not from its encoding.
func (h *fakeHeap) reachable() map[string]amount {
	counts, seen := map[string]amount{}, map[int]bool{-1: true}
	var visit func(indexes []int)
	visit = func(indexes []int) {
		for _, i := range indexes {
			if !seen[i] {
				seen[i] = true
				o := h.objects[i]
				counts[o.class.name] = counts[o.class.name].plus(amount{1, int64(o.size())})
				visit(o.refs)
			}
		}
	}
	visit(h.rooted)
	return counts
}

func (h *fakeHeap) ReadAt(p []byte, addr int64) (int, error) {
	h.reads++
	if h.onRead != nil {
		h.onRead(h.reads)
	}
	if addr < fakeStart || addr-fakeStart+int64(len(p)) > int64(len(h.memory)) {
		return 0, errors.New("not mapped")
	}
	return copy(p, h.memory[addr-fakeStart:]), nil
}

func (h *fakeHeap) classAt(k vm.Klass) *class {
	if k-1 < vm.Klass(len(fakeTypes)) {
		return fakeTypes[k-1]
	}
	return nil
}

func (h *fakeHeap) roots() ([]rootGroup, error) {
	group := rootGroup{name: "root"}
	for _, i := range h.rooted {
		group.objects = append(group.objects, vm.Oop(h.objects[i].addr))
	}
	return []rootGroup{group}, nil
}

func (h *fakeHeap) collections() (collections, error) { return h.state, nil }

func (h *fakeHeap) generations() (func(uint64) generation, error) {
	return func(addr uint64) generation {
		if addr < fakeStart+fakeSpace {
			return old
		}
		return young
	}, nil
}
