package heapwalk

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func counted(o outcome) map[string]amount {
	counts := map[string]amount{}
	for _, c := range histogram(o.tallies[:]) {
		counts[c.Name] = amount{c.Instances, c.Bytes}
	}
	return counts
}

func offsetName(_ *class, offset uint32, _ bool) string { return string(rune('a' + offset/4 - 3)) }

func TestWalkIsExactDespiteCollections(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := newFakeHeap(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 4000).Draw(t, "objects"))
		young := rapid.SliceOfN(rapid.IntRange(1, 60), 0, maxYoungTraces-2).Draw(t, "reads with a young collection")
		full := rapid.SliceOfN(rapid.IntRange(1, 60), 0, maxAttempts-2).Draw(t, "reads with a full one")
		youngLast := false // a full collection starts the walk afresh
		h.onRead = func(n int) {
			if slices.Contains(young, n) || slices.Contains(full, n) {
				youngLast = !slices.Contains(full, n)
				h.collect(!youngLast)
			}
		}
		o := Options{Holders: rapid.SampledFrom([]string{"", fakeLeaf.name}).Draw(t, "holders")}
		got, err := walk(context.Background(), h, fakeShape, o, time.Hour)
		want := h.reachable()
		if err != nil || (got.estimate != "") != youngLast || strings.Contains(got.estimate, "reference") || !maps.Equal(counted(got), want) {
			t.Fatalf("got %v, %q, %v; want %v", counted(got), got.estimate, err, want)
		}
		var held amount
		for _, chain := range holders(got.tallies[:], newSpeller(got.paths, offsetName), o.Holders) {
			held = held.plus(amount{chain.Instances, chain.Bytes})
			if chain.Path[0] != "root" || len(chain.Path) > maxDepth+1 {
				t.Fatalf("chain %q", chain.Path)
			}
		}
		var suspected int64
		found, _ := suspects(got.tallies[:], newSpeller(got.paths, offsetName))
		for _, s := range found {
			suspected += s.Bytes
		}
		if suspected > got.bytes || 100*suspected < 95*got.bytes {
			t.Fatalf("the suspects of the one root hold %d of %d", suspected, got.bytes)
		}
		if held != want[o.Holders] {
			t.Fatalf("the chains hold %v of %v", held, want[o.Holders])
		}
	})
}

// Half the objects have a new copy, as while Shenandoah evacuates. All references are to the old ones.
func TestWalkFollowsForwardingPointers(t *testing.T) {
	h := newFakeHeap(1, 3000)
	free := uint64(fakeStart + fakeSpace) // the young half that is not in use
	for _, o := range h.objects[:len(h.objects)/2] {
		old := h.memory[o.addr-fakeStart:][:o.size()]
		copy(h.memory[free-fakeStart:], old)
		clear(old)
		binary.LittleEndian.PutUint64(old, free|3)
		free += o.size()
	}
	s := fakeShape
	s.forwards = true
	got, err := walk(t.Context(), h, s, Options{}, time.Hour)
	if want := h.reachable(); err != nil || !maps.Equal(counted(got), want) {
		t.Errorf("got %v, %v; want %v", counted(got), err, want)
	}
}

func TestWalkEndsWithAnEstimate(t *testing.T) {
	for name, c := range map[string]struct {
		disturb func(h *fakeHeap, interrupt func())
		want    string
	}{
		"endless full collections": {func(h *fakeHeap, _ func()) { h.collect(true) }, "collections"},
		"endless young ones":       {func(h *fakeHeap, _ func()) { h.state.all++ }, "collections"},
		"one that never ends":      {func(h *fakeHeap, _ func()) { h.state.active = true }, "collections"},
		"interrupted":              {func(_ *fakeHeap, interrupt func()) { interrupt() }, "interrupted"},
		"torn headers":             {func(h *fakeHeap, _ func()) { clear(h.memory[fakeSpace:]) }, "swapped out or changing"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			h := newFakeHeap(1, 3000)
			h.onRead = func(n int) {
				if n > 3 {
					c.disturb(h, interrupt)
				}
			}
			got, err := walk(ctx, h, fakeShape, Options{}, 20*time.Millisecond)
			if err != nil || !strings.Contains(got.estimate, c.want) || got.bytes == 0 {
				t.Errorf("%d bytes, estimate %q, error %v", got.bytes, got.estimate, err)
			}
		})
	}
}

func TestChainsFold(t *testing.T) {
	p := newPaths()
	owners := map[rune]*class{}
	for _, c := range []struct{ links, want string }{
		{"AAAAB", "AB"},
		{"ABCABCABCD", "ABCD"},
		{"ABCXABCD", "ABCXABCD"},
		{"XABABA", "XABA"},
		{"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-*/", "abcdefghijklmnop…-*/"},
	} {
		id := p.root("")
		for _, r := range c.links {
			if owners[r] == nil {
				owners[r] = &class{name: string(r), index: len(owners)}
			}
			id = p.extend(id, link{kind: element, owner: owners[r]})
		}
		var got string
		for _, prefix := range p.lineage(id, nil) {
			got += newSpeller(p, nil).spell(p.steps[prefix].link)
		}
		if got != c.want {
			t.Errorf("%s folds to %s, want %s", c.links, got, c.want)
		}
	}
}

// A tangle of more chains than there are numbers keeps its root, and leaves room beside it.
func TestATangleLeavesRoomForOtherChains(t *testing.T) {
	p := newPaths()
	root := p.root("root")
	level := []pathID{p.extend(root, link{kind: field, owner: fakeLeaf})}
	for offset := uint32(0); len(level) <= maxPaths; offset += 100 {
		var next []pathID
		for _, id := range level {
			for i := range uint32(100) {
				next = append(next, p.extend(id, link{kind: field, owner: fakeNode, offset: offset + i}))
			}
		}
		level = next
	}
	last := p.lineage(level[len(level)-1], nil)
	if len(last) != 4 || last[0] != root || p.steps[last[2]].link.kind != omitted || p.steps[last[3]].link.offset != 299 {
		t.Errorf("the last chain of the tangle is %v", last)
	}
	beside := root
	for offset := range uint32(20) {
		beside = p.extend(beside, link{kind: field, owner: fakeArray, offset: offset})
	}
	if links := len(p.lineage(beside, nil)); links != 21 {
		t.Errorf("the chain beside it has %d links", links)
	}
}

func TestResolve(t *testing.T) {
	loaded := []string{"Cart", "shop.Cart", "shop.Order", "shop.Order", "shop.Reorder", "byte[]", "java.lang.String[][]", "java.util.HashMap$Node", "java.util.LinkedList$Node"}
	for typed, want := range map[string]string{
		"Cart": "Cart", " shop/Cart ": "shop.Cart", "Order": "shop.Order", "order": "shop.Order", "Order.class": "shop.Order", "class shop.Order": "shop.Order",
		"[B": "byte[]", "[[Ljava.lang.String;": "java.lang.String[][]", "HashMap.Node": "java.util.HashMap$Node",
		"[B (java.base@17.0.2)": "byte[]", "HashMap.Node<K, V>": "java.util.HashMap$Node",
		"Node": "error: java.util.HashMap$Node, java.util.LinkedList$Node", "rder": "error: no loaded class", "[": "error: no loaded class",
	} {
		got, err := resolve(typed, loaded)
		if message, fails := strings.CutPrefix(want, "error: "); fails != (err != nil) || fails && !strings.Contains(err.Error(), message) || !fails && got != want {
			t.Errorf("%q: got %q, %v; want %s", typed, got, err, want)
		}
	}
}

func TestSimpleName(t *testing.T) {
	for name, want := range map[string]string{
		"java.util.HashMap$Node[]": "Node[]", "a.B$1": "B$1", "a.B$$Lambda/0x01": "B$$Lambda/0x01", "a.Module$": "Module$", "a.Module$[]": "Module$[]", "a.$Proxy1": "$Proxy1", "": "",
	} {
		if got := simpleName(name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

// FuzzWalk overwrites a part of a heap. The walk must end, with a total that the
// heap could hold or with an error.
func FuzzWalk(f *testing.F) {
	f.Add(uint32(0), []byte{0, 0, 0, 0, 0, 0, 0, 0, 3, 0, 0, 0, 255, 255, 255, 127}, true)
	f.Add(uint32(fakeSpace), []byte("no object at all"), false)
	h := newFakeHeap(1, 300)
	clean := slices.Clone(h.memory)
	f.Fuzz(func(t *testing.T, offset uint32, damage []byte, chains bool) {
		copy(h.memory, clean)
		copy(h.memory[int(offset)%len(clean):], damage)
		var o Options
		if chains {
			o.Holders = fakeNode.name
		}
		got, err := walk(t.Context(), h, fakeShape, o, time.Hour)
		if err != nil {
			return
		}
		names := newSpeller(got.paths, offsetName)
		holders(got.tallies[:], names, o.Holders)
		suspects(got.tallies[:], names)
		if got.bytes > 2*int64(len(clean)) {
			t.Errorf("counted %d bytes", got.bytes)
		}
	})
}
