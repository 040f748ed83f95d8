package text

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jvmsight/internal/record"
)

func TestMemory(t *testing.T) {
	m := &record.Memory{
		Meta: record.Meta{PID: 7}, ResidentBytes: 512 << 20, LimitBytes: new(int64(1 << 30)),
		Categories: []record.MemoryCategory{
			{Name: "Java heap", ResidentBytes: 384 << 20},
			{Name: "libraries", ResidentBytes: 128 << 20, Children: []record.MemoryCategory{{Name: "lib\x1b[2J.so", ResidentBytes: 128 << 20}}},
		},
		Histogram:      []record.ClassCount{{Name: "Cart\n", Instances: 3000, Bytes: 3 << 20}, {Name: "A", Instances: 2, Bytes: 1 << 19}, {Name: "B", Instances: 1, Bytes: 1 << 19}},
		UncoveredRoots: []string{"stacks"},
		HeldClass:      "Cart\n",
		Holders: []record.Holder{
			{Path: []string{"static Shop.CARTS", "HashMap.table", "Node[]", "Node.value", "Cart\n"}, Instances: 2990, Bytes: 2 << 20},
			{Path: []string{"thread", "Cart\n"}, Instances: 10, Bytes: 1 << 20},
		},
		ReachableNativeBytes: 4 << 20,
		Suspects: []record.Suspect{
			{Path: []string{"thread", "Shop.carts\n"}, Bytes: 6 << 20, NativeBytes: 4 << 20, Objects: 2000, Through: []string{"Cart[]", "Cart.page"}, ThroughBytes: 5 << 20},
			{Path: []string{"static Shop.OTHERS"}, Bytes: 1 << 20, Objects: 1},
		},
		Estimate: "the walk was interrupted",
	}
	const want = `pid 7: 512 MiB resident, 50% of its cgroup's limit of 1.00 GiB
RESIDENT  SHARE WHERE
 384 MiB    75% Java heap
 128 MiB    25% libraries
 128 MiB    25%   lib\x1b[2J.so

Estimate: the walk was interrupted.
Reachable: 3,003 objects, 4.00 MiB
   BYTES  SHARE  INSTANCES CLASS
3.00 MiB    75%      3,000 Cart\n
1.00 MiB    25%          3 (2 other classes)

What holds Cart\n:
  static Shop.CARTS → HashMap.table → Node[] → Node.value →
    Cart\n: 2,990 (2.00 MiB)
  1 other chain: 10 (1.00 MiB)

Not counted: objects held only by weak, soft or phantom
             references, or only by these roots: stacks.

Suspects, by their share of what is reachable (with 4.00 MiB in
direct buffers):
  Shop.carts\n holds 6.00 MiB (75%) in 2,000 objects; 4.00 MiB
    of that is in direct buffers
    reached by: thread → Shop.carts\n
    most of it: Cart[] → Cart.page (5.00 MiB)
  and 1 smaller suspect
`
	var got strings.Builder
	if err := Memory(&got, m, 1, Options{Width: 64}); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
