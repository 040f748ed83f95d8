package text

import (
	"strconv"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

const (
	// summaryTableRows bounds each table of a summary that has to fit a screen.
	summaryTableRows = 5
	// fullTableRows bounds them otherwise.
	fullTableRows = 50
)

// summaryTables gives the tables that have rows, the most telling first. Each
// starts with a blank line and its titles.
func summaryTables(p *record.Period, o Options) (tables [][]string) {
	all := [][]string{threadTable(p, o), pauseTable(p, o), poolTable(p, o)}
	if o.Full {
		all = append(all, lateTable(p), heapTable(p), classTimeTable(p))
	}
	for _, lines := range all {
		if len(lines) > 1 {
			tables = append(tables, append([]string{""}, lines...))
		}
	}
	return tables
}

// table lays out the first of items under the titles of columns.
func table[T comparable](columns []column, items []T, values func(T) []string) []string {
	lines := []string{titles(columns)}
	for _, item := range items[:min(len(items), fullTableRows)] {
		lines = append(lines, row(columns, values(item)...))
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
	columns := []column{{"TID", 7, false}, {"CPU", 8, false}, {"CORE", 5, false}, {"WAIT", 8, false}, {"ALLOC", 9, false}, {" THREAD", 0, true}}
	return table(columns, p.Threads, func(t record.Thread) []string {
		return []string{
			strconv.Itoa(t.TID), units.Duration(t.CPU), share(t.CPU, p.Duration), units.Duration(t.Wait),
			units.Maybe(t.AllocatedBytes, units.Bytes), " " + o.label(units.Thread(t.ThreadRef)+roleNote(t), 43),
		}
	})
}

func poolTable(p *record.Period, o Options) []string {
	columns := []column{{"THREADS", 7, false}, {"CPU", 8, false}, {"CORE", 5, false}, {"WAIT", 8, false}, {"ALLOC", 9, false}, {" POOL", 0, true}}
	return table(columns, p.ThreadPools, func(t record.ThreadPool) []string {
		return []string{
			units.Count(int64(t.Threads)), units.Duration(t.CPU), share(t.CPU, p.Duration), units.Duration(t.Wait),
			units.Maybe(t.AllocatedBytes, units.Bytes), " " + o.label(orUnknown(t.Name)+roleNote(record.Thread{Role: t.Role}), 43),
		}
	})
}

func roleNote(t record.Thread) string {
	if t.Role == record.RoleApplication && !t.Carrier {
		return ""
	}
	return " (" + role(t) + ")"
}

func pauseTable(p *record.Period, o Options) []string {
	columns := []column{{"PAUSES", 7, false}, {"TOTAL", 8, false}, {"MAX", 8, false}, {" OPERATION", 0, true}}
	return table(columns, record.Value(p.Pauses).Groups, func(g record.PauseGroup) []string {
		what := operation(g.Operation, g.Cause, g.GC)
		if o.Full && g.RequestedBy != nil {
			what += ", " + units.Count(g.Requests) + " requested by " + units.Thread(*g.RequestedBy)
		}
		return []string{units.Count(g.Count), units.Duration(g.Total), units.Duration(g.Max), " " + o.label(what, 27)}
	})
}

func lateTable(p *record.Period) []string {
	columns := []column{{"PAUSES", 7, false}, {"DELAY", 8, false}, {"MAX", 8, false}, {" LAST TO REACH THE SAFEPOINT", 0, true}}
	return table(columns, record.Value(p.Pauses).LateThreads, func(t record.LateThread) []string {
		return []string{units.Count(t.Count), units.Duration(t.Delay), units.Duration(t.Max), " " + units.Late(t)}
	})
}

func heapTable(p *record.Period) []string {
	columns := []column{{"USED", 8, false}, {"COMMITTED", 10, false}, {"MAX", 9, false}, {" MEMORY POOL", 0, true}}
	return table(columns, record.Value(p.Heap).Pools, func(h record.HeapPool) []string {
		return []string{units.Bytes(h.UsedBytes), units.Maybe(h.CommittedBytes, units.Bytes), units.Maybe(h.MaxBytes, units.Bytes), " " + orUnknown(h.Name)}
	})
}

func classTimeTable(p *record.Period) []string {
	t := record.Value(p.Classes).Time
	if t == nil {
		return nil
	}
	columns := []column{{"CLASSES", 7, false}, {"LOAD", 8, false}, {"DEFINE", 8, false}, {"LINK", 8, false}, {"VERIFY", 8, false}, {"INIT", 8, false}}
	return []string{titles(columns), row(columns, units.Count(p.Classes.Loaded),
		units.Duration(t.Load), units.Duration(t.Define), units.Duration(t.Link), units.Duration(t.Verify), units.Duration(t.Init))}
}
