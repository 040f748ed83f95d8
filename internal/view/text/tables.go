package text

import (
	"cmp"
	"slices"
	"strconv"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

const (
	// summaryTableRows bounds each table of a summary that has to fit a screen.
	summaryTableRows = 5
	// fullTableRows bounds them otherwise.
	fullTableRows = 50
)

// summaryTables gives the tables that have rows, the most important first. Each
// starts with a blank line and its titles.
func summaryTables(p *record.Period, o Options) (tables [][]string) {
	all := [][]string{threadTable(p, o), ownTimeTable(p, o), pauseTable(p, o), threadPoolTable(p, o), totalTimeTable(p, o)}
	if o.Full {
		all = append(all, stateTable(p), lateTable(p), memoryPoolTable(p), classTimeTable(p))
	}
	for _, lines := range all {
		if len(lines) > 1 {
			tables = append(tables, append([]string{""}, lines...))
		}
	}
	return tables
}

// table lays out the first of items under the titles of columns.
func table[T comparable](columns layout.Table, items []T, values func(T) []string) []string {
	lines := columns.Lines()
	for _, item := range items[:min(len(items), fullTableRows)] {
		lines = append(lines, columns.Row(values(item)...))
	}
	return lines
}

// label shortens the last cell of a row, unless nothing is to be left out.
func (o Options) label(s string, rest int) string {
	if o.Full {
		return s
	}
	return o.name(s, rest)
}

func threadTable(p *record.Period, o Options) []string {
	columns := layout.Table{layout.Right("TID", 7), layout.Right("CPU", 8), layout.Right("CORE", 5), layout.Right("WAIT", 8), layout.Right("ALLOC", 9), layout.Left(" THREAD", 0)}
	return table(columns, p.Threads, func(t record.Thread) []string {
		return []string{
			strconv.Itoa(t.TID), units.Duration(t.CPU), share(t.CPU, p.Duration), units.Duration(t.Wait),
			units.Maybe(t.AllocatedBytes, units.Bytes), " " + o.label(units.Thread(t.ThreadRef)+roleNote(t), 43),
		}
	})
}

func threadPoolTable(p *record.Period, o Options) []string {
	columns := layout.Table{layout.Right("THREADS", 7), layout.Right("CPU", 8), layout.Right("CORE", 5), layout.Right("WAIT", 8), layout.Right("ALLOC", 9), layout.Left(" POOL", 0)}
	ran := slices.DeleteFunc(slices.Clone(p.ThreadPools), func(t record.ThreadPool) bool { return t.States != nil && t.Threads == 0 && t.CPU == 0 })
	return table(columns, aggregate.PoolsByName(ran), func(t aggregate.NamedPool) []string {
		roles := roleNote(record.Thread{Role: t.Role})
		if t.Roles != string(t.Role.Known()) {
			roles = " (" + t.Roles + ")"
		}
		return []string{
			units.Count(t.Threads), units.Duration(t.CPU), share(t.CPU, p.Duration), units.Duration(t.Wait),
			units.Maybe(t.AllocatedBytes, units.Bytes), " " + o.label(orUnknown(t.Name)+roles, 43),
		}
	})
}

// stateTable gives the mean number of each pool's threads in each state. The pool with most at work comes first.
func stateTable(p *record.Period) []string {
	columns := layout.Table{layout.Right("RUNNING", 7), layout.Right("BLOCKED", 8), layout.Right("IO", 7), layout.Right("WAITING", 8), layout.Right("IDLE", 7), layout.Left(" POOL", 0)}
	pools := slices.DeleteFunc(slices.Clone(p.ThreadPools), func(t record.ThreadPool) bool { return t.States == nil })
	slices.SortStableFunc(pools, func(a, b record.ThreadPool) int {
		return cmp.Compare(b.States.Total()-b.States.Idle, a.States.Total()-a.States.Idle)
	})
	return table(columns, pools, func(t record.ThreadPool) (cells []string) {
		for _, activity := range record.Activities {
			cells = append(cells, strconv.FormatFloat(units.Share(*t.States.Of(activity), record.Value(p.Waits).Observed), 'f', 1, 64))
		}
		return append(cells, " "+orUnknown(t.Name))
	})
}

func roleNote(t record.Thread) string {
	if t.Role == record.RoleApplication && !t.Carrier {
		return ""
	}
	return " (" + role(t) + ")"
}

func pauseTable(p *record.Period, o Options) []string {
	columns := layout.Table{layout.Right("PAUSES", 7), layout.Right("TOTAL", 8), layout.Right("MAX", 8), layout.Left(" OPERATION", 0)}
	return table(columns, record.Value(p.Pauses).Groups, func(g record.PauseGroup) []string {
		what := operation(g.Operation, g.Cause, g.GC)
		if o.Full && g.RequestedBy != nil {
			what += ", " + units.Count(g.Requests) + " requested by " + units.Thread(*g.RequestedBy)
		}
		return []string{units.Count(g.Count), units.Duration(g.Total), units.Duration(g.Max), " " + o.label(what, 27)}
	})
}

func lateTable(p *record.Period) []string {
	columns := layout.Table{layout.Right("PAUSES", 7), layout.Right("DELAY", 8), layout.Right("MAX", 8), layout.Left(" LAST TO REACH THE SAFEPOINT", 0)}
	return table(columns, record.Value(p.Pauses).LateThreads, func(t record.LateThread) []string {
		return []string{units.Count(t.Count), units.Duration(t.Delay), units.Duration(t.Max), " " + units.Late(t)}
	})
}

func memoryPoolTable(p *record.Period) []string {
	columns := layout.Table{layout.Right("USED", 8), layout.Right("COMMITTED", 10), layout.Right("MAX", 9), layout.Left(" MEMORY POOL", 0)}
	return table(columns, record.Value(p.Heap).Pools, func(h record.HeapPool) []string {
		return []string{units.Bytes(h.UsedBytes), units.Maybe(h.CommittedBytes, units.Bytes), units.Maybe(h.MaxBytes, units.Bytes), " " + orUnknown(h.Name)}
	})
}

func classTimeTable(p *record.Period) []string {
	t := record.Value(p.Classes).Time
	if t == nil {
		return nil
	}
	columns := layout.Table{layout.Right("CLASSES", 7), layout.Right("LOAD", 8), layout.Right("DEFINE", 8), layout.Right("LINK", 8), layout.Right("VERIFY", 8), layout.Right("INIT", 8)}
	return columns.Lines([]string{units.Count(p.Classes.Loaded),
		units.Duration(t.Load), units.Duration(t.Define), units.Duration(t.Link), units.Duration(t.Verify), units.Duration(t.Init)})
}
