package check

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/record"
)

func Chains(t *testing.T, m *record.Memory, want map[string]int64) {
	t.Helper()
	got := map[string]int64{}
	for _, h := range m.Holders {
		got[strings.Join(h.Path, " → ")] = h.Instances
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("chains (-want +got):\n%s", diff)
	}
	if first := strings.Join(m.Holders[0].Path, " → "); first != harness.CartChain {
		t.Errorf("the first holder is %s", first)
	}
}

// CategorySums requires categories, each the sum of its children, that add up to resident.
func CategorySums(t *testing.T, categories []record.MemoryCategory, resident int64) {
	t.Helper()
	if len(categories) == 0 {
		t.Error("there is no category of memory")
	}
	categorySum(t, record.MemoryCategory{ResidentBytes: resident, Children: categories})
}

func categorySum(t *testing.T, node record.MemoryCategory) {
	t.Helper()
	var sum int64
	for _, child := range node.Children {
		sum += child.ResidentBytes
		categorySum(t, child)
	}
	if len(node.Children) > 0 && sum != node.ResidentBytes {
		t.Errorf("%q has %d bytes and its children %d", node.Name, node.ResidentBytes, sum)
	}
}

// Heap compares a period's heap with the MXBeans of a JVM that has been idle
// since. Asking allocates, and may take a buffer or a region, hence the slack.
func Heap(t *testing.T, p *record.Period, oracle harness.Snapshot) {
	t.Helper()
	heap := Known(t, "heap", p.Heap)
	var used int64
	var got, want []string
	for name, pool := range oracle.Pools {
		if pool.Heap {
			used, want = used+pool.Used, append(want, name)
		}
	}
	for _, pool := range heap.Pools {
		if pool.Type == record.PoolHeap {
			got = append(got, pool.Name)
		} else if bean, ok := oracle.Pools[pool.Name]; !ok || bean.Heap {
			t.Errorf("the JVM has no non-heap pool %q", pool.Name)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("heap pools: got %q, want %q", got, want)
	}
	Near(t, "heap maximum", Known(t, "heap.max_bytes", heap.MaxBytes), oracle.MaxMemory, 0, 0)
	Near(t, "heap used", Known(t, "heap.used_bytes", heap.UsedBytes), used, 0, 2<<20)
	Near(t, "heap committed", Known(t, "heap.committed_bytes", heap.CommittedBytes), oracle.HeapCommitted, 0, 2<<20)
}
