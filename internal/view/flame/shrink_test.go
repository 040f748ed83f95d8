package flame

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"jvmsight/internal/record/recordtest"
)

func TestMain(m *testing.M) { recordtest.Main(m) }

// boxes gives the value of each path from the root, in each span of time. A span must be whole slots.
func boxes(g *Graph, spanMillis int64) map[string]int64 {
	nodes, values := g.nodes(), map[string]int64{}
	var path func(n int32) string
	path = func(n int32) string {
		if n < 0 {
			return ""
		}
		return path(nodes[n].caller) + ";" + g.Names[g.Frames[nodes[n].frame].Name]
	}
	for i, s := range g.Stacks {
		span := fmt.Sprint(int64(g.Slots[i]) * g.SlotMillis / spanMillis)
		values[span] += s[2]
		for n := int32(s[1]); n >= 0; n = nodes[n].caller {
			values[span+path(n)] += s[2]
		}
	}
	return values
}

func TestBoxesThatStayKeepTheirValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := newBuilder(Graph{SlotMillis: 10})
		for range rapid.IntRange(1, 300).Draw(t, "stacks") {
			at := int32(-1)
			for _, method := range rapid.SliceOfN(rapid.IntRange(0, 3), 1, 6).Draw(t, "frames") {
				at = b.node(at, fmt.Sprint("method", method), Frame{})
			}
			thread := b.thread([]string{fmt.Sprint("thread", rapid.IntRange(0, 20).Draw(t, "thread"))})
			b.add(thread, at, rapid.Int32Range(0, 1000).Draw(t, "slot"), rapid.Int64Range(1, 9).Draw(t, "value"))
		}
		small, size := b.Graph, rapid.IntRange(0, 8000).Draw(t, "size")
		small.Shrink(size)
		if small.Size() > size && small.SlotMillis < 10<<10 && small.Slots[0] > 0 {
			t.Fatalf("the graph has %d bytes, and could have lost more", small.Size())
		}
		kept, all := boxes(&small, small.SlotMillis), boxes(&b.Graph, small.SlotMillis)
		maps.DeleteFunc(kept, func(path string, _ int64) bool { return strings.HasSuffix(path, RareCalls) })
		for path, value := range all {
			if got, stayed := kept[path]; got != value && (stayed || !strings.Contains(path, ";")) {
				t.Fatalf("%s had the value %d, and has %d", path, value, got)
			}
		}
	})
}
