package flame

import (
	"slices"

	"jvmsight/internal/record"
)

// What stands in a shrunken graph for the calls and the threads that it has no room for.
const (
	RareCalls   = "[rare calls]"
	rareThreads = "[rare threads]"
)

// fewSlots is the number of slots down to which a graph gives up time rather than calls.
const fewSlots = 64

// Size is roughly how many bytes the graph takes in a page.
func (g *Graph) Size() int {
	size := 16*len(g.Stacks) + 8*len(g.Threads)
	for _, name := range g.Names {
		size += len(name) + 3
	}
	for _, f := range g.Frames {
		size += len(f.File) + 48
	}
	for _, branch := range g.Branches {
		size += 6 * len(branch)
	}
	return size
}

// Shrink brings a graph with Slots to about a Size. It lengthens the slots, and then puts
// RareCalls in place of the narrowest boxes. Every box that stays keeps its value.
func (g *Graph) Shrink(size int) {
	var total int64
	for _, s := range g.Stacks {
		total += s[2]
	}
	for least := int64(2); g.Size() > size && len(g.Slots) > 0; {
		slots := slices.Max(g.Slots) + 1
		switch {
		case slots > 2*fewSlots:
			*g = g.reduced(0, 2)
		case least <= total/fewSlots:
			*g = g.reduced(least, 1)
			least *= 2
		case slots > 1:
			*g = g.reduced(0, 2)
		default:
			*g = g.reduced(least, 1)
			return
		}
	}
}

type node struct{ caller, frame int32 }

func (g *Graph) nodes() (nodes []node) {
	for _, branch := range g.Branches {
		caller := branch[0]
		for _, frame := range branch[1:] {
			nodes = append(nodes, node{caller, frame})
			caller = int32(len(nodes) - 1)
		}
	}
	return nodes
}

// reduced returns the graph without the nodes and threads whose value is under least, and with slots that are some times as long.
func (g *Graph) reduced(least int64, longer int32) Graph {
	nodes := g.nodes()
	nodeValues, threadValues := make([]int64, len(nodes)), make([]int64, len(g.Threads))
	for _, s := range g.Stacks {
		threadValues[s[0]] += s[2]
		nodeValues[s[1]] += s[2]
	}
	for i, n := range slices.Backward(nodes) {
		if n.caller >= 0 {
			nodeValues[n.caller] += nodeValues[i]
		}
	}
	b := newBuilder(Graph{Unit: g.Unit, ByThread: g.ByThread, SlotMillis: g.SlotMillis * int64(longer)})
	newNodes := make([]int32, len(nodes))
	for i, n := range nodes {
		caller := int32(-1)
		if n.caller >= 0 {
			caller = newNodes[n.caller]
		}
		switch {
		case nodeValues[i] >= least:
			newNodes[i] = b.node(caller, g.Names[g.Frames[n.frame].Name], g.Frames[n.frame])
		case n.caller >= 0 && nodeValues[n.caller] < least:
			newNodes[i] = caller
		default:
			newNodes[i] = b.node(caller, RareCalls, Frame{Kind: record.FrameMarker})
		}
	}
	newThreads := make([]int32, len(g.Threads))
	for i, labels := range g.Threads {
		names := make([]string, len(labels))
		for row, label := range labels {
			names[row] = g.Names[label]
		}
		if threadValues[i] < least {
			names[len(names)-1] = rareThreads
		}
		newThreads[i] = b.thread(names)
	}
	for i, s := range g.Stacks {
		b.add(newThreads[s[0]], newNodes[s[1]], g.Slots[i]/longer, s[2])
	}
	return b.Graph
}
