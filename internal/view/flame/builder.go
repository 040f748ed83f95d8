package flame

import "strings"

// builder makes a Graph in which each name, frame, node, thread and stack stands once.
type builder struct {
	Graph
	names, threads map[string]int32
	frames         map[Frame]int32
	nodes          map[node]int32
	stacks         map[[3]int32]int32
}

func newBuilder(g Graph) *builder {
	return &builder{g, map[string]int32{}, map[string]int32{}, map[Frame]int32{}, map[node]int32{}, map[[3]int32]int32{}}
}

// number returns the index of a key, and reports whether it was given one just now.
func number[K comparable](indexes map[K]int32, key K) (index int32, added bool) {
	index, known := indexes[key]
	if !known {
		index = int32(len(indexes))
		indexes[key] = index
	}
	return index, !known
}

func (b *builder) name(name string) int32 {
	i, added := number(b.names, name)
	if added {
		b.Names = append(b.Names, name)
	}
	return i
}

func (b *builder) node(caller int32, name string, f Frame) int32 {
	f.Name = b.name(name)
	frame, added := number(b.frames, f)
	if added {
		b.Frames = append(b.Frames, f)
	}
	i, added := number(b.nodes, node{caller, frame})
	if added {
		b.AddNode(i-1, caller, frame)
	}
	return i
}

func (b *builder) thread(names []string) int32 {
	i, added := number(b.threads, strings.Join(names, "\n"))
	if added {
		var labels []int32
		for _, name := range names {
			labels = append(labels, b.name(name))
		}
		b.Threads = append(b.Threads, labels)
	}
	return i
}

func (b *builder) add(thread, node, slot int32, value int64) {
	i, added := number(b.stacks, [3]int32{thread, node, slot})
	if added {
		b.Stacks, b.Slots = append(b.Stacks, [3]int64{int64(thread), int64(node), 0}), append(b.Slots, slot)
	}
	b.Stacks[i][2] += value
}
