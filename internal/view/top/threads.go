package top

import (
	"cmp"
	"slices"
	"strconv"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

// worker is a row of the thread table: a thread, or a pool of them. Figures are
// in cores, over the latest interval; average is over the window.
type worker struct {
	// number is the tid of a thread, or the size of a pool.
	number                     int
	name                       string
	role                       record.Role
	cpu, average, system, wait float64
	alloc                      *int64
	// note says what a finding blames the thread for, or else what is special about it.
	note   string
	blamed bool
}

var blames = map[record.FindingKind]string{
	record.HotThread:        "hot",
	record.AllocatingThread: "allocs",
	record.SlowSafepoint:    "stalls",
	record.NonGCPauses:      "pauses",
	record.ExplicitGC:       "calls GC",
}

// threadRows lists the threads that ran in the window, so that one which rests
// for an interval keeps its row. Exited ones show for one interval.
func threadRows(j *jvm) []*worker {
	byTID := make(map[int]*worker, len(j.recent.Threads))
	rows := make([]*worker, 0, len(j.recent.Threads))
	add := func(t *record.Thread) *worker {
		w := &worker{number: t.TID, name: units.Thread(t.ThreadRef), role: t.Role, average: units.Share(t.CPU, j.recent.Duration)}
		if t.AllocatedBytes != nil {
			w.alloc = new(int64)
		}
		if t.Carrier {
			w.note = "carrier"
		}
		rows = append(rows, w)
		return w
	}
	for i := range j.recent.Threads {
		if t := &j.recent.Threads[i]; !t.Exited {
			byTID[t.TID] = add(t)
		}
	}
	for i := range j.last.Threads {
		t := &j.last.Threads[i]
		w := byTID[t.TID]
		if w == nil || t.Exited {
			w = add(t)
		}
		if t.Exited {
			w.note = "exited"
		}
		w.cpu, w.system = units.Share(t.CPU, j.last.Duration), units.Share(t.System, j.last.Duration)
		// A wait is counted when it ends, so one interval can get more than its length.
		w.wait = min(1, units.Share(t.Wait, j.last.Duration))
		w.alloc = j.rate(t.AllocatedBytes)
	}
	for _, f := range j.findings {
		if w := byTID[record.Value(f.Thread).TID]; w != nil && !w.blamed {
			w.note, w.blamed = blames[f.Kind], true
		}
	}
	return rows
}

func poolRows(j *jvm) []*worker {
	type key struct {
		name string
		role record.Role
	}
	now := map[key]record.ThreadPool{}
	for _, p := range j.last.ThreadPools {
		now[key{p.Name, p.Role}] = p
	}
	rows := make([]*worker, len(j.recent.ThreadPools))
	for i, p := range j.recent.ThreadPools {
		last := now[key{p.Name, p.Role}]
		rows[i] = &worker{
			number: cmp.Or(p.Live, p.Threads-p.Exited), name: units.Text(p.Name), role: p.Role, average: units.Share(p.CPU, j.recent.Duration),
			cpu: units.Share(last.CPU, j.last.Duration), wait: units.Share(last.Wait, j.last.Duration), alloc: j.rate(last.AllocatedBytes),
		}
		if last.AllocatedBytes == nil && p.AllocatedBytes != nil {
			rows[i].alloc = new(int64)
		}
		if p.Exited > 0 {
			rows[i].note = units.Count(p.Exited) + " exited"
		} else if p.Threads == 0 && p.Role == record.RoleGC {
			// The thread that runs pauses has a second row, for its share of collecting.
			rows[i].note = "collecting"
		}
	}
	return rows
}

// newWorkers returns the table of threads or, if pools is set, of their pools.
func newWorkers(p pen, pools bool) *table[*worker] {
	number := column[*worker]{Column: layout.Right("TID", 7), order: ascending(func(w *worker) int { return w.number }),
		cell: func(w *worker, _ int) string { return dim.on(strconv.Itoa(w.number)) }}
	id := func(w *worker) string { return strconv.Itoa(w.number) }
	text := func(w *worker) string { return id(w) + " " + w.name + " " + roleLabels[roleIndex(w.role)] }
	if pools {
		number.Title, number.order = "SIZE", descending(func(w *worker) int { return w.number })
		id = func(w *worker) string { return w.name + " " + string(w.role) }
	}
	t := &table[*worker]{id: id, text: text, columns: []column[*worker]{
		number,
		{Column: layout.Column{Title: "NAME", Width: 20, Grow: 12}, order: ascending(func(w *worker) string { return w.name }), cell: workerName},
		{Column: layout.Column{Title: "ROLE", Width: 5, From: 92}, order: ascending(func(w *worker) int { return roleIndex(w.role) }),
			cell: func(w *worker, _ int) string {
				return roleColours[roleIndex(w.role)].on(roleLabels[roleIndex(w.role)])
			}},
		figures(layout.Right("CPU", 5), func(w *worker) *float64 { return &w.cpu }, units.Percent),
		{Column: layout.Column{Width: 6, Grow: 1, Most: 20, From: 60}, cell: func(w *worker, cells int) string {
			var layers [len(roles)]float64
			layers[roleIndex(w.role)] = w.cpu
			return p.meter(cells, roleColours, layers[:]...)
		}},
		figures(layout.Column{Title: "AVG", Width: 5, Right: true, From: 84}, func(w *worker) *float64 { return &w.average }, units.Percent),
		figures(layout.Right("WAIT", 5), func(w *worker) *float64 { return &w.wait }, formatWait),
		figures(layout.Right("ALLOC", 10), func(w *worker) *int64 { return w.alloc }, perSecond),
	}}
	if !pools {
		system := figures(layout.Column{Title: "SYS", Width: 5, Right: true, From: 104}, func(w *worker) *float64 { return &w.system }, units.Percent)
		t.columns = slices.Insert(t.columns, 6, system)
	}
	t.sortBy("CPU")
	return t
}

// workerName gives the name and, in the room that it leaves, the note.
func workerName(w *worker, cells int) string {
	name, note := plain, dim.on(w.note)
	if w.blamed {
		name, note = alarm, alarm.on("◀ "+w.note)
	}
	if room := cells - layout.Width(w.name) - 1; w.note == "" || room < 1 {
		return name.on(fitName(w.name, cells))
	}
	return name.on(w.name) + " " + note
}
