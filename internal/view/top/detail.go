package top

import (
	"slices"
	"strings"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

// page is one of the screens of an opened JVM.
type page int

const (
	pageOverview page = iota
	pageThreads
	pagePauses
	pageMemory
	pageFindings
	pageMethods
)

var pageNames = [...]string{"Overview", "Threads", "Pauses", "Memory", "Findings", "Methods"}

// memoryPoolsFrom is the narrowest screen whose overview has room for the heap pools.
const memoryPoolsFrom = 120

func (m *model) drawJVM(j *jvm, w, h int) []string {
	var banner []string
	switch {
	case m.exited:
		banner = []string{inverse.on(layout.Fit(" This JVM has exited. These are its last figures; Esc goes to the list.", w))}
	case j.ongoing >= visiblePause:
		operation := units.Text(record.Value(j.last.Pauses).OngoingOperation)
		banner = []string{badge.on(layout.Fit(join(w, ": ", " PAUSED for "+units.Duration(j.ongoing)+" and counting", operation), w))}
	}
	h -= len(banner)
	if m.thread != nil {
		return slices.Concat(banner, m.stackBox(j, w, h))
	}
	switch m.page {
	case pageMethods:
		return slices.Concat(banner, m.methodsBox(j, w, h))
	case pageThreads:
		return slices.Concat(banner, m.threadsBox(j, w, h))
	case pagePauses:
		return slices.Concat(banner, m.pausesPage(j, w, h))
	case pageMemory:
		return slices.Concat(banner, m.scrolled(bold.on("Memory"), m.memoryPage(j, w-4), w, h))
	case pageFindings:
		return slices.Concat(banner, m.scrolled(bold.on("Findings")+" over "+windowLength(j), findingsPage(j, w-4), w, h))
	}
	return slices.Concat(banner, m.overview(j, w, h))
}

// overview stacks findings, gauges, threads and pauses. On a low screen the
// pauses give way first, then the gauges.
func (m *model) overview(j *jvm, w, h int) []string {
	lines := findingLines(j, w, max(min(5, h/3), h/5))
	if h >= 15 {
		lines = append(lines, m.gauges(j, w, max(5, min(h/4, 12)))...)
	}
	rest, pauses := h-len(lines), 0
	if rest >= 10 {
		pauses = max(4, rest*3/8)
	}
	threads := rest - pauses
	if w < memoryPoolsFrom {
		lines = append(lines, m.threadsBox(j, w, threads)...)
	} else {
		side := w / 3
		lines = append(lines, beside(m.threadsBox(j, w-side, threads), box(bold.on("Memory pools"), "", m.memoryPools(j, side-4), side, threads))...)
	}
	return append(lines, m.recentPauses(j, w, pauses)...)
}

// gauges draws CPU, pauses and heap side by side, each a graph over a line of figures.
func (m *model) gauges(j *jvm, w, h int) []string {
	third := w / 3
	return beside(m.cpuGauge(j, w-2*third, h), m.pauseGauge(j, third, h), m.heapGauge(j, third, h))
}

func (m *model) cpuGauge(j *jvm, w, h int) []string {
	var legend []string
	for i, d := range byRole(j.last.CPU.Roles) {
		figure := m.painter.swatch(roleColours, i, 1) + roleLabels[i]
		if w >= 40 && j.last.CPU.Total > 0 {
			figure += " " + units.Count(steps(units.Share(d, j.last.CPU.Total), 100)) + "%"
		}
		legend = append(legend, figure)
	}
	footer := []string{join(w-4, " ", legend...)}
	if record.Value(j.throttled()) > 0 {
		footer = slices.Insert(footer, 0, "throttled "+units.Maybe(j.throttled(), formatThrottled))
	}
	title, note, layers := bold.on("CPU")+" "+cpuOfLimit(j), "", cpuLayers(j)
	// A graph that stops short of the limit must have room to say so.
	if j.load() != nil && layout.Width(title) <= w-13 {
		layers, note = magnified(j.history, w-4, layers)
	}
	if j.load() != nil && w >= 36 {
		title += dim.on(" cores")
	}
	return box(title, note, append(m.painter.graph(j.history, w-4, h-2-len(footer), roleColours, layers), footer...), w, h)
}

func (m *model) pauseGauge(j *jvm, w, h int) []string {
	title := bold.on("Paused") + " " + units.Maybe(j.paused(), formatPaused)
	if j.recent.Pauses == nil {
		return box(title, "", dim.wrap(unavailable(j, record.CapPauses, ""), w-4), w, h)
	}
	layers, note := magnified(j.history, w-4, func(p point) []float64 { return []float64{p.sync, p.paused - p.sync - p.open, p.open} })
	graph := m.painter.graph(j.history, w-4, h-3, pauseColours, layers)
	footer := join(w-4, ", ", "longest "+bold.on(units.Maybe(j.longest(), units.Duration)), units.Plural(j.recent.Pauses.Count, "pause")+" in "+windowLength(j))
	return box(title, note, append(graph, footer), w, h)
}

func (m *model) heapGauge(j *jvm, w, h int) []string {
	heap := j.heap()
	title := bold.on("Heap") + " " + heapOfMax(heap, w-11)
	if heap.UsedBytes == nil {
		return box(title, "", dim.wrap(unavailable(j, record.CapHeap, ""), w-4), w, h)
	}
	full := record.Value(heap.MaxBytes)
	for _, p := range j.history {
		full = max(full, p.heap)
	}
	graph := m.painter.graph(j.history, w-4, h-3, []style{cyan}, func(p point) []float64 { return []float64{units.Share(p.heap, full)} })
	after := units.Phrase("", heap.AfterGCBytes, units.Bytes, " after GC")
	footer := join(w-4, ", ", "alloc "+bold.on(units.Maybe(j.rate(heap.AllocatedBytes), perSecond)), after)
	return box(title, "", append(graph, footer), w, h)
}

func (m *model) threadsBox(j *jvm, w, h int) []string {
	t, title := m.threads, "Threads"
	if m.grouped {
		t, title = m.threadPools, "Thread pools"
	}
	title = bold.on(title) + " " + t.rowCount() + dim.on(" with the JVM's own")
	note := javaThreads(j, w-layout.Width(title)-9)
	return box(title, note, t.draw(w-4, h-2, m.page == pageThreads || t.index > 0, "No thread has run yet."), w, h)
}

// javaThreads counts them, and as many of their states as fit in w cells.
func javaThreads(j *jvm, w int) string {
	parts := []string{units.Phrase("", j.last.ThreadCount, units.Count, " Java threads")}
	counts := record.Value(j.last.Waits).Threads
	for _, activity := range byInterest {
		if n := *counts.Of(activity); n > 0 {
			parts = append(parts, activityLooks[activity].on(units.Count(n)+" "+string(activity)))
		}
	}
	for len(parts) > 1 && layout.Width(strings.Join(parts, ", ")) > w {
		parts = parts[:len(parts)-1]
	}
	return strings.Join(parts, ", ")
}

// scrolled frames text that may be taller than h.
func (m *model) scrolled(title string, lines []string, w, h int) []string {
	m.scroll = max(0, min(m.scroll, len(lines)-(h-2)))
	note := ""
	if m.scroll+h-2 < len(lines) {
		note = dim.on("↓ more")
	}
	return box(title, note, lines[min(m.scroll, len(lines)):], w, h)
}
