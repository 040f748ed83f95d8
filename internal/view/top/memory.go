package top

import (
	"cmp"
	"slices"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

// memoryPools gives a line of w cells to each pool, those of the heap first. A
// meter is against the pool's maximum or, if it has none, what is committed to it.
func (m *model) memoryPools(j *jvm, w int) []string {
	memoryPools := slices.Clone(j.heap().Pools)
	if len(memoryPools) == 0 {
		return dim.wrap(unavailable(j, record.CapHeap, "No figures yet."), w)
	}
	slices.SortStableFunc(memoryPools, func(a, b record.HeapPool) int { return cmp.Compare(a.Type, b.Type) })
	columns := layout.Table{
		layout.Left("POOL", min(32, w-18)), {Width: 1, Grow: 1}, layout.Right("USED", 8),
		{Title: "COMMITTED", Width: 10, Right: true, From: 70}, {Title: "MAX", Width: 10, Right: true, From: 70},
	}
	columns.Stretch(w)
	lines := []string{bold.on(columns.Clipped(columns.Titles()...))}
	for _, p := range memoryPools {
		name, colour := layout.Fit(units.Text(p.Name), columns[0].Width), cyan
		if p.Type != record.PoolHeap {
			name, colour = dim.on(name), blue
		}
		ratio := units.Share(p.UsedBytes, record.Value(cmp.Or(p.MaxBytes, p.CommittedBytes)))
		lines = append(lines, columns.Clipped(name, m.painter.meter(columns[1].Width, []style{colour}, ratio),
			units.Bytes(p.UsedBytes), units.Maybe(p.CommittedBytes, units.Bytes), units.Maybe(p.MaxBytes, units.Bytes)))
	}
	return lines
}

// memoryPage gives the pools, the collectors, the process's size and the classes.
func (m *model) memoryPage(j *jvm, w int) []string {
	lines := append(m.memoryPools(j, w), "")
	row := func(label, text string) { lines = append(lines, bold.on(layout.Fit(label, 11))+text) }
	heap := j.heap()
	row("Heap", heapOfMax(heap, w)+", "+units.Maybe(heap.CommittedBytes, units.Bytes)+" committed, "+
		units.Maybe(heap.AfterGCBytes, units.Bytes)+" after GC")
	for _, c := range j.recent.Collectors {
		row("Collector", units.Text(c.Name)+": "+units.Plural(c.Count, "collection")+" in "+windowLength(j)+", taking "+units.Duration(c.Total))
	}
	if mem := j.last.Memory; mem != nil {
		limit := units.Phrase(", limit ", mem.LimitBytes, units.Bytes, "")
		row("Process", units.Bytes(mem.ResidentBytes)+" resident, "+units.Bytes(mem.PrivateBytes)+" private"+limit)
	}
	if c := j.recent.Classes; c != nil {
		row("Classes", units.Maybe(c.Current, units.Count)+" now; "+units.Count(c.Loaded)+" loaded and "+
			units.Maybe(c.Unloaded, units.Count)+" unloaded in "+windowLength(j))
	}
	return lines
}
