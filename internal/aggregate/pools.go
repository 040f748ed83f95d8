package aggregate

import (
	"cmp"
	"slices"
	"strings"

	"jvmsight/internal/record"
)

// NamedPool is all of a period's thread pools that have one name. A period has the VM
// thread under two roles, since its work in a collection counts as GC.
type NamedPool struct {
	record.ThreadPool
	// Roles lists them, as in "gc, vm".
	Roles string
}

// PoolsByName returns the busiest first.
func PoolsByName(pools []record.ThreadPool) (merged []NamedPool) {
	index := map[string]int{}
	for _, p := range pools {
		i, known := index[p.Name]
		if !known {
			index[p.Name] = len(merged)
			merged = append(merged, NamedPool{ThreadPool: p, Roles: string(p.Role.Known())})
			continue
		}
		row := &merged[i]
		if role := string(p.Role.Known()); !strings.Contains(row.Roles, role) {
			row.Roles += ", " + role
		}
		row.Threads += p.Threads
		row.Exited += p.Exited
		row.CPU += p.CPU
		row.Wait += p.Wait
		Sum(&row.AllocatedBytes, p.AllocatedBytes)
		if p.States != nil {
			row.States = new(p.States.Plus(record.Value(row.States)))
		}
	}
	slices.SortStableFunc(merged, func(a, b NamedPool) int { return cmp.Compare(b.CPU, a.CPU) })
	return merged
}
