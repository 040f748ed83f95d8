package text

import (
	"strconv"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

const (
	// statThreadCount is how many threads are listed under a line.
	statThreadCount = 5
	// notableAllocation is the least that is mentioned beside a thread.
	notableAllocation = 1 << 20
	// titlesEvery is how many lines go by on a terminal before the titles repeat.
	titlesEvery = 20
	// wideScreen is the least width that has room for every column.
	wideScreen = 120
	// narrowColumns is how many of statColumns a narrower screen shows.
	narrowColumns = 9
)

var statColumns = layout.Table{
	layout.Left("TIME", 8), layout.Right("PID", 7), layout.Right("CPU", 5), layout.Right("WAIT", 5),
	layout.Right("PAUSED", 7), layout.Right("MAX", 7), layout.Right("GCS", 4), layout.Right("HEAP", 8), layout.Right("ALLOC/S", 8),
	layout.Right("RSS", 8), layout.Right("LOAD", 5), layout.Right("THROTTLED", 9), layout.Right("THREADS", 7), layout.Right("CLASSES", 7),
}

// statValues gives a sample's cells in the order of statColumns.
func statValues(s *record.Sample) []string {
	paused, longest, collections := units.Unknown, units.Unknown, units.Unknown
	if s.Pauses != nil {
		paused, longest = units.Duration(s.Pauses.Total), units.Maybe(s.Pauses.Max, units.Duration)
	}
	if s.Collectors != nil || s.SinceStart.Collectors != nil {
		var n int64
		for _, c := range s.Collectors {
			if c.Kind != record.GCCyclePause {
				n += c.Count
			}
		}
		collections = units.Count(n)
	}
	heap := record.Value(s.Heap)
	return []string{
		s.Time.Format(time.TimeOnly), strconv.Itoa(s.PID), share(s.CPU.Total, s.Duration), share(s.CPU.Wait, s.Duration),
		paused, longest, collections, units.Maybe(heap.UsedBytes, units.Bytes), units.Maybe(units.PerSecond(heap.AllocatedBytes, s.Duration), units.Bytes),
		units.Maybe(s.Memory, units.Resident),
		units.Maybe(s.CPU.ProcessLoad, units.Percent),
		units.Maybe(s.CPU.Throttled, func(d time.Duration) string { return share(d, s.Duration) }),
		units.Maybe(s.ThreadCount, strconv.Itoa),
		units.Maybe(record.Value(s.Classes).Current, units.Count),
	}
}

func (v *View) statLine(s *record.Sample) {
	columns := statColumns
	if v.options.Width > 0 && v.options.Width < wideScreen {
		columns = columns[:narrowColumns]
	}
	if v.untilTitles <= 0 {
		v.print(columns.Row(columns.Titles()...) + " NAME")
		v.untilTitles = titlesEvery
	}
	line := columns.Row(statValues(s)[:len(columns)]...) + " "
	v.statPrint(line + v.options.name(orUnknown(v.jvm(s.PID).Name), layout.Width(line)))
}

// statThreads puts the busiest threads under their JVM's line, with tid, CPU and
// wait in the same columns.
func (v *View) statThreads(s *record.Sample) {
	for _, t := range s.Threads[:min(len(s.Threads), statThreadCount)] {
		var notes phrases
		if t.Carrier || t.Role != record.RoleApplication {
			notes.add(role(t))
		}
		if record.Value(t.AllocatedBytes) >= notableAllocation {
			notes.add("allocates", units.Rate(*t.AllocatedBytes, s.Duration))
		}
		if t.Exited {
			notes.add("exited")
		}
		line := statColumns.Row("", strconv.Itoa(t.TID), share(t.CPU, s.Duration), share(t.Wait, s.Duration)) + "  " + units.Thread(t.ThreadRef)
		if notes != nil {
			line += " (" + notes.String() + ")"
		}
		v.statPrint(line)
	}
}

// statPrint prints a line that counts towards the next titles.
func (v *View) statPrint(line string) {
	if v.options.Width > 0 {
		v.untilTitles--
	}
	v.print(line)
}

func role(t record.Thread) string {
	if t.Carrier {
		return "carrier"
	}
	return orUnknown(string(t.Role))
}

// share gives d as a percentage of a period, in which one busy core is 100%.
func share(d, period time.Duration) string {
	if period <= 0 {
		return units.Unknown
	}
	return units.Percent(units.Share(d, period))
}
