package html

import (
	"slices"
	"strconv"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// tiles gives the headline figures. Those that a finding is about stand out.
func (s *section) tiles() markup {
	sum := s.summary
	tile := func(label, value string, detail markup, kinds ...record.FindingKind) markup {
		style := ""
		if i := slices.IndexFunc(sum.Findings, func(f record.Finding) bool { return slices.Contains(kinds, f.Kind) }); i >= 0 {
			style = severityStyle(sum.Findings[i].Severity)
		}
		return el("div", class(style), el("dt", nil, text(label)), el("dd", nil, el("b", nil, text(value)), detail))
	}
	heap, classes := record.Value(sum.Heap), record.Value(sum.Classes)
	paused, pauses, longest := units.Unknown, "", units.Unknown
	if p := sum.Pauses; p != nil {
		paused, pauses = s.share(p.Total+p.Ongoing), units.Plural(p.Count, "pause")
		if p.Max != nil || p.Count == 0 {
			longest = units.Duration(max(s.longestPause(), p.Ongoing))
		}
	}
	pauseKinds := []record.FindingKind{record.SlowSafepoint, record.NonGCPauses, record.SafepointStorm, record.ExplicitGC, record.GCOverhead}
	var stalls markup
	if t := record.Value(sum.Stalls); t.Count > 0 {
		stalls = tile("Stalled", units.Duration(t.Total), text(units.Plural(t.Count, "stall")), record.AllocationStall)
	}
	heapDetail := lines(units.Phrase("of ", heap.MaxBytes, units.Bytes, ""), units.Phrase("", heap.AfterGCBytes, units.Bytes, " after GC"))
	memory, limitRemark := record.Value(sum.Memory), ""
	// A file's pages are charged to the cgroup that read them first.
	if memory.ResidentBytes > record.Value(memory.LimitBytes) {
		limitRemark = " (shared pages may not count)"
	}
	memoryDetail := lines(units.Phrase("limit ", memory.LimitBytes, units.Bytes, limitRemark), units.Phrase("", directBytes(&sum.Period), units.Bytes, " in direct buffers"))
	return el("dl", class("tiles"),
		tile("CPU", cores(sum.CPU.Total, sum.Duration), text(units.Phrase("cores of ", sum.CPU.LimitCores, units.Cores, "")), record.HotThread, record.HotCode),
		tile("Throttled", units.Maybe(sum.CPU.Throttled, s.share), text(units.Phrase("", sum.CPU.Throttled, units.Duration, " in all")), record.Throttled),
		tile("CPU wait", units.Duration(sum.CPU.Wait), text("ran "+units.Duration(sum.CPU.Total)), record.CPUStarved),
		tile("Paused", paused, text(pauses), pauseKinds...),
		tile("Longest pause", longest, text(units.Phrase("median ", record.Value(sum.Pauses).P50, units.Duration, "")), pauseKinds...),
		stalls,
		tile("Heap at end", units.Maybe(heap.UsedBytes, units.Bytes), heapDetail, record.HeapNearLimit, record.HeapGrowth),
		tile("Resident at end", units.Maybe(sum.Memory, units.Resident), memoryDetail, record.MemoryLimit, record.DirectMemory),
		tile("Allocation", units.Maybe(heap.AllocatedBytes, s.rate), text(units.Phrase("", heap.AllocatedBytes, units.Bytes, " in all")), record.AllocatingThread),
		tile("Threads", units.Maybe(sum.ThreadCount, units.Count), text(units.Count(sum.ThreadsStarted)+" started"), record.ThreadChurn),
		tile("Classes", units.Maybe(classes.Current, units.Count), text(units.Phrase("", sum.Classes, func(c record.Classes) string { return units.Count(c.Loaded) }, " loaded")), record.ClassGrowth),
	)
}

func cores(cpu, period time.Duration) string {
	if period <= 0 {
		return units.Unknown
	}
	return strconv.FormatFloat(units.Share(cpu, period), 'f', 2, 64)
}

func (s *section) share(d time.Duration) string {
	return units.Percent(min(1, units.Share(d, s.summary.Duration)))
}

func (s *section) rate(bytes int64) string { return units.Rate(bytes, s.summary.Duration) }
