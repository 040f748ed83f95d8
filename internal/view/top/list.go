package top

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

// The formats of ratios that can be an alarm.
var (
	formatLoad      = alarmFrom(0.90)
	formatPaused    = alarmFrom(0.10)
	formatThrottled = alarmFrom(0.05)
	formatWait      = alarmFrom(0.25)
)

// The columns of the list that its second lines are aligned with.
const (
	listPID = iota
	listName
	listCPU
	listHeap
)

func newList() *table[*jvm] {
	return &table[*jvm]{
		id:     func(j *jvm) string { return strconv.Itoa(j.serial) },
		text:   func(j *jvm) string { return strconv.Itoa(j.info.PID) + " " + j.info.Name + " " + container(j.info) },
		sorted: listCPU,
		columns: []column[*jvm]{
			{Column: layout.Right("PID", 7), order: ascending(func(j *jvm) int { return j.info.PID }),
				cell: func(j *jvm, _ int) string { return strconv.Itoa(j.info.PID) }},
			{Column: layout.Column{Title: "NAME", Width: 12, Grow: 2, Most: 36}, order: ascending(func(j *jvm) string { return j.info.Name }),
				cell: func(j *jvm, w int) string { return bold.on(fitName(units.Text(j.info.Name), w)) }},
			{Column: layout.Column{Title: "CPU", Width: 12, Grow: 1, Most: 28}, order: descending((*jvm).cores),
				cell: func(j *jvm, _ int) string { return cpuOfLimit(j) }},
			{Column: layout.Column{Title: "HEAP", Width: 13, Grow: 1, Most: 22}, order: descending(func(j *jvm) int64 { return record.Value(j.heap().UsedBytes) }),
				cell: func(j *jvm, w int) string { return heapOfMax(j.heap(), w) }},
			{Column: layout.Right("ALLOC", 10), order: descending(func(j *jvm) int64 { return record.Value(j.heap().AllocatedBytes) }),
				cell: func(j *jvm, _ int) string { return units.Maybe(j.rate(j.heap().AllocatedBytes), perSecond) }},
			figures(layout.Column{Title: "PAUSE", Width: 6, Right: true, Grow: 1, Most: 9}, (*jvm).paused, formatPaused),
			figures(layout.Column{Title: "LONGEST", Width: 8, Right: true, Grow: 1, Most: 10}, (*jvm).longest, units.Duration),
			figures(layout.Column{Title: "THRT", Width: 5, Right: true, Grow: 1, Most: 8}, (*jvm).throttled, formatThrottled),
			{Column: layout.Column{Title: "RESIDENT", Width: 10, Right: true, From: 110}, order: descending(func(j *jvm) int64 { return record.Value(j.last.Memory).ResidentBytes }),
				cell: func(j *jvm, _ int) string { return units.Maybe(j.last.Memory, units.Resident) }},
			figures(layout.Column{Title: "THREADS", Width: 8, Right: true, From: 120}, func(j *jvm) *int { return j.last.ThreadCount }, units.Count),
		},
	}
}

// drawList gives each JVM two lines, and below them the findings of the selected one.
func (m *model) drawList(w, h int) []string {
	columns := m.list.stretch(w)
	lines := []string{m.list.heading(columns)}
	current, ok := m.list.current()
	if !ok {
		return append(lines, "", " "+m.list.emptyLine("No JVM to show yet. One that starts will appear here."))
	}
	below := min(max(5, h-2-2*len(m.list.rows)), h/3)
	from, to := m.list.scroll((h - 1 - below) / 2)
	for _, j := range m.list.rows[from:to] {
		lines = append(lines, m.list.row(columns, j, j == current), m.secondLine(j, columns, w))
	}
	findings := findingLines(current, w-4, below-2)
	below = min(below, len(findings)+2)
	lines = append(lines, make([]string, max(0, h-below-len(lines)))...)
	title := bold.on("Findings") + " " + units.Text(current.info.Name)
	return slices.Concat(lines, box(title, m.roleLegend(), findings, w, below))
}

// secondLine goes under a JVM's figures: where it runs, its meters, its history
// and what is wrong with it.
func (m *model) secondLine(j *jvm, columns layout.Table, w int) string {
	heap := j.heap()
	line := strings.Join([]string{
		layout.Repeat(" ", columns[listPID].Width),
		dim.on(layout.Fit(cmp.Or(container(j.info), versionAndCollector(j.info)), columns[listName].Width)),
		m.painter.meter(columns[listCPU].Width-1, roleColours, cpuLayers(j)(latest(j))...) + " ",
		m.painter.fullness(columns[listHeap].Width-1, units.Share(record.Value(heap.UsedBytes), record.Value(heap.MaxBytes))) + " ",
		dim.on("cpu ") + m.painter.graph(j.history, max(8, (w-60)/3), 1, roleColours, coresOf(peak(j)))[0],
	}, " ")
	return line + " " + status(j, w-layout.Width(line)-1)
}

func status(j *jvm, w int) string {
	if j.ongoing >= visiblePause {
		return badge.on(" PAUSED " + units.Duration(j.ongoing) + " ")
	}
	var titles []string
	named := map[record.FindingKind]bool{}
	for _, f := range j.findings {
		if !named[f.Kind] {
			named[f.Kind], titles = true, append(titles, severityLook(f.Severity).on(diagnose.Title(f.Kind)))
		}
	}
	return join(w, ", ", append(titles, lostEvents(j))...)
}

func lostEvents(j *jvm) string {
	if j.lost == 0 {
		return ""
	}
	return alarm.on(units.Plural(j.lost, "event") + " lost")
}

func (m *model) roleLegend() string {
	var parts []string
	for i, label := range roleLabels {
		parts = append(parts, m.painter.swatch(roleColours, i, 1)+" "+label)
	}
	return strings.Join(parts, " ")
}

func latest(j *jvm) point {
	if !j.sampled() {
		return point{}
	}
	return j.history[len(j.history)-1]
}

// cpuLayers scales points to the JVM's limit, or to its peak if that is not known.
func cpuLayers(j *jvm) func(point) []float64 {
	if limit := record.Value(j.last.CPU.LimitCores); limit > 0 {
		return coresOf(limit)
	}
	return coresOf(peak(j))
}

// peak is the most CPU in the history, and at least half a core so that an idle JVM looks it.
func peak(j *jvm) float64 {
	most := 0.5
	for _, p := range j.history {
		most = max(most, p.cores[0]+p.cores[1]+p.cores[2]+p.cores[3])
	}
	return most
}

func coresOf(full float64) func(point) []float64 {
	return func(p point) []float64 {
		for i := range p.cores {
			p.cores[i] /= full
		}
		return p.cores[:]
	}
}

func cpuOfLimit(j *jvm) string {
	switch {
	case !j.sampled():
		return units.Unknown
	case j.load() == nil:
		return strconv.FormatFloat(j.cores(), 'f', 2, 64) + " cores"
	}
	return units.Maybe(j.load(), formatLoad) + dim.on(" of "+units.Cores(*j.last.CPU.LimitCores))
}

// heapOfMax gives the heap in use and its maximum, in short if w is small.
func heapOfMax(h record.Heap, w int) string {
	used := units.Maybe(h.UsedBytes, units.Bytes)
	if h.UsedBytes == nil || h.MaxBytes == nil {
		return used
	}
	limit := units.Bytes(*h.MaxBytes)
	if w >= len("1.00 GiB of 1.00 GiB") {
		return used + dim.on(" of "+limit)
	}
	short := strings.NewReplacer(" ", "", "iB", "").Replace
	return short(used) + dim.on("/"+short(limit))
}

// container names the container that a JVM runs in, if any.
func container(j *record.JVM) string { return units.Text(j.ShortContainer()) }

func versionAndCollector(j *record.JVM) string {
	return units.Text(strings.TrimSpace(cmp.Or(j.Version, j.Runtime) + " " + j.Collector))
}
