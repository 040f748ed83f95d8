package top

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

// threadRow is a row of the thread table: a thread, or a pool of them. Figures are
// in cores, over the latest interval; average is over the window.
type threadRow struct {
	// number is the tid of a thread, or the size of a pool.
	number                     int
	name                       string
	role                       record.Role
	cpu, average, system, wait float64
	alloc                      *int64
	// ref and pool are a thread's.
	ref  record.ThreadRef
	pool string
	// activity is "" if it is not known. Of a pool it is the most telling one, which inActivity of its threads share.
	activity   record.Activity
	inActivity int
	// note says what a finding blames the thread for, or else what is special about it.
	note   string
	blamed bool
}

var findingNotes = map[record.FindingKind]string{
	record.HotThread:        "hot",
	record.HotCode:          "hot",
	record.AllocatingThread: "allocs",
	record.SlowSafepoint:    "stalls",
	record.NonGCPauses:      "pauses",
	record.ExplicitGC:       "calls GC",
	record.LockContention:   "holds the lock",
	record.Deadlocked:       "deadlocked",
}

// byInterest orders activities by how much they tell of a slow JVM.
var byInterest = []record.Activity{record.Blocked, record.Running, record.InIO, record.Waiting, record.Idle}

func (r *threadRow) interest() int {
	if r.activity == "" {
		return len(byInterest)
	}
	return slices.Index(byInterest, r.activity)
}

// threadRows lists the application's threads, and the others that ran in the window.
// Exited ones show for one interval.
func threadRows(j *jvm) []*threadRow {
	byTID := make(map[int]*threadRow, len(j.recent.Threads))
	rows := make([]*threadRow, 0, len(j.recent.Threads))
	add := func(t *record.Thread) *threadRow {
		r := &threadRow{number: t.TID, name: units.Thread(t.ThreadRef), ref: t.ThreadRef, pool: units.Text(t.Pool), role: t.Role, average: units.Share(t.CPU, j.recent.Duration)}
		if t.AllocatedBytes != nil {
			r.alloc = new(int64)
		}
		if t.Carrier {
			r.note = "carrier"
		}
		rows = append(rows, r)
		return r
	}
	for i := range j.recent.Threads {
		if t := &j.recent.Threads[i]; !t.Exited {
			byTID[t.TID] = add(t)
		}
	}
	exited := map[int]bool{}
	for i := range j.last.Threads {
		t := &j.last.Threads[i]
		r := byTID[t.TID]
		switch {
		case t.Exited:
			r = add(t)
		case r == nil:
			r = add(t)
			byTID[t.TID] = r
		}
		if t.Exited {
			r.note, exited[t.TID] = "exited", true
		}
		r.cpu, r.system = units.Share(t.CPU, j.last.Duration), units.Share(t.System, j.last.Duration)
		// A wait is counted when it ends, so one interval can get more than its length.
		r.wait = min(1, units.Share(t.Wait, j.last.Duration))
		r.alloc = j.rate(t.AllocatedBytes)
	}
	dumped := record.Value(j.dump).Threads
	for i := range dumped {
		t := &dumped[i]
		if byTID[t.TID] == nil && t.Role == record.RoleApplication && !t.Virtual && !exited[t.TID] {
			byTID[t.TID] = add(&record.Thread{ThreadRef: t.ThreadRef, Role: t.Role, Pool: t.Pool})
		}
		if r := byTID[t.TID]; r != nil {
			r.activity = activityOf(j.dumped(t.TID))
			r.note = cmp.Or(r.note, waitNote(j.dumped(t.TID)))
		}
	}
	for _, f := range j.findings {
		if r := byTID[record.Value(f.Thread).TID]; r != nil && !r.blamed {
			r.note, r.blamed = findingNotes[f.Kind], true
		}
	}
	return byState(rows)
}

// byState gives the order that breaks a table's ties.
func byState(rows []*threadRow) []*threadRow {
	slices.SortFunc(rows, func(a, b *threadRow) int {
		return cmp.Or(a.interest()-b.interest(), a.ref.TID-b.ref.TID, strings.Compare(a.name, b.name), roleIndex(a.role)-roleIndex(b.role))
	})
	return rows
}

// notableCPU leaves out what a thread uses to wake and wait again, so that such rows keep their places.
func (r *threadRow) notableCPU() float64 {
	if r.cpu < 0.005 {
		return 0
	}
	return r.cpu
}

// waitNote says in a few words what a thread waits for.
func waitNote(t *record.DumpedThread) string {
	w := record.Value(t.WaitsFor)
	switch {
	case t.Idle:
		return ""
	case w.Owner != nil:
		return "by " + units.Thread(*w.Owner)
	case w.Kind == record.WaitSleep:
		return "sleeping"
	}
	return units.Text(cmp.Or(w.Peer, w.Local, w.Path))
}

// poolActivity gives the most telling activity that a thread of a pool had, on average over an interval.
func poolActivity(states *record.States, interval time.Duration) (activity record.Activity, threads int) {
	if states == nil {
		return "", 0
	}
	for _, activity := range byInterest {
		if threads := int(math.Round(units.Share(*states.Of(activity), interval))); threads > 0 {
			return activity, threads
		}
	}
	return "", 0
}

func stateCell(r *threadRow, _ int) string {
	state := string(r.activity)
	if r.inActivity > 0 {
		state = units.Count(r.inActivity) + " " + state
	}
	return activityLooks[r.activity].on(cmp.Or(state, units.Unknown))
}

func threadPoolRows(j *jvm) []*threadRow {
	type key struct {
		name string
		role record.Role
	}
	now := map[key]record.ThreadPool{}
	for _, p := range j.last.ThreadPools {
		now[key{p.Name, p.Role}] = p
	}
	rows := make([]*threadRow, len(j.recent.ThreadPools))
	for i, p := range j.recent.ThreadPools {
		last := now[key{p.Name, p.Role}]
		rows[i] = &threadRow{
			number: cmp.Or(p.Live, p.Threads-p.Exited), name: units.Text(p.Name), role: p.Role, average: units.Share(p.CPU, j.recent.Duration),
			cpu: units.Share(last.CPU, j.last.Duration), wait: units.Share(last.Wait, j.last.Duration), alloc: j.rate(last.AllocatedBytes),
		}
		rows[i].activity, rows[i].inActivity = poolActivity(last.States, j.last.Duration)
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
	return byState(rows)
}

// newThreadTable returns the table of threads or, if threadPools is set, of their pools.
func newThreadTable(p painter, threadPools bool) *table[*threadRow] {
	number := column[*threadRow]{Column: layout.Right("TID", 7), order: ascending(func(r *threadRow) int { return r.number }),
		cell: func(r *threadRow, _ int) string { return dim.on(strconv.Itoa(r.number)) }}
	id := func(r *threadRow) string { return strconv.Itoa(r.number) }
	text := func(r *threadRow) string {
		return strings.Join([]string{id(r), r.name, r.pool, roleLabels[roleIndex(r.role)], string(r.activity)}, " ")
	}
	state := column[*threadRow]{Column: layout.Column{Title: "STATE", Width: len("blocked"), From: 60}, order: ascending((*threadRow).interest), cell: stateCell}
	if threadPools {
		state.Width = len("200 blocked")
		number.Title, number.order = "SIZE", descending(func(r *threadRow) int { return r.number })
		id = func(r *threadRow) string { return r.name + " " + string(r.role) }
	}
	t := &table[*threadRow]{id: id, text: text, columns: []column[*threadRow]{
		number,
		{Column: layout.Column{Title: "NAME", Width: 20, Grow: 12}, order: ascending(func(r *threadRow) string { return r.name }), cell: nameAndNote},
		state,
		{Column: layout.Column{Title: "ROLE", Width: 5, From: 92}, order: ascending(func(r *threadRow) int { return roleIndex(r.role) }),
			cell: func(r *threadRow, _ int) string {
				return roleColours[roleIndex(r.role)].on(roleLabels[roleIndex(r.role)])
			}},
		{Column: layout.Right("CPU", 5), order: descending((*threadRow).notableCPU), cell: func(r *threadRow, _ int) string { return units.Percent(r.cpu) }},
		{Column: layout.Column{Width: 6, Grow: 1, Most: 20, From: 92}, cell: func(r *threadRow, cells int) string {
			var layers [len(roles)]float64
			layers[roleIndex(r.role)] = r.cpu
			return p.meter(cells, roleColours, layers[:]...)
		}},
		figures(layout.Column{Title: "AVG", Width: 5, Right: true, From: 84}, func(r *threadRow) *float64 { return &r.average }, units.Percent),
		figures(layout.Right("WAIT", 5), func(r *threadRow) *float64 { return &r.wait }, formatWait),
		figures(layout.Right("ALLOC", 10), func(r *threadRow) *int64 { return r.alloc }, perSecond),
	}}
	if !threadPools {
		system := figures(layout.Column{Title: "SYS", Width: 5, Right: true, From: 104}, func(r *threadRow) *float64 { return &r.system }, units.Percent)
		t.columns = slices.Insert(t.columns, 7, system)
	}
	t.sortBy("CPU")
	return t
}

// nameAndNote gives the name and, in the room that it leaves, the note.
func nameAndNote(r *threadRow, cells int) string {
	name, note := plain, dim.on(r.note)
	if r.blamed {
		name, note = alarm, alarm.on("◀ "+r.note)
	}
	if room := cells - layout.Width(r.name) - 1; r.note == "" || room < 1 {
		return name.on(fitName(r.name, cells))
	}
	return name.on(r.name) + " " + note
}
