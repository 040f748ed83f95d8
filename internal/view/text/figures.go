package text

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

// figures gives the totals of a period, a subject to a paragraph.
func figures(p *record.Period, o Options) (list []paragraph) {
	add := func(label string, text phrases) {
		list = append(list, paragraph{layout.Fit(label, 8), cmp.Or(text.String(), units.Unknown)})
	}
	// Without a sample there are no CPU figures, rather than figures of zero.
	if p.CPU.Total > 0 || p.SinceStart.CPU != nil {
		add("CPU", cpuFigures(p))
		add("Load", loadFigures(p))
	} else {
		add("CPU", nil)
	}
	add("Pauses", pauseFigures(p))
	add("GC", gcFigures(p))
	if stalls := stallFigures(p.Stalls); stalls != nil {
		add("Stalls", stalls)
	}
	add("Heap", heapFigures(p))
	add("Memory", memoryFigures(p.Memory, o))
	if buffers := buffersFigures(p.Buffers, o); buffers != nil {
		add("Buffers", buffers)
	}
	add("Classes", classFigures(p.Classes))
	if p.Exit != nil && !p.Exit.Died() { // A death is the first finding.
		add("End", phrases{diagnose.Ended(p)})
	}
	for _, alert := range alerts(p) {
		add("!", phrases{alert})
	}
	return list
}

func cpuFigures(p *record.Period) (text phrases) {
	c := p.CPU
	if c.Total <= 0 {
		return phrases{"0"}
	}
	text.add(units.Duration(c.Total)+": application", share(c.Roles.Application, c.Total))
	text.add("gc", share(c.Roles.GC, c.Total))
	text.add("jit", share(c.Roles.JIT, c.Total))
	text.add("vm", share(c.Roles.VM, c.Total)+";", share(c.System, c.Total), "in kernel")
	return text
}

func loadFigures(p *record.Period) (text phrases) {
	c := p.CPU
	cores := "cores"
	if record.Value(c.LimitCores) == 1 {
		cores = "core"
	}
	text.add(known(c.ProcessLoad, units.Percent), "of", known(c.LimitCores, units.Cores), cores)
	if c.ProcessLoad == nil {
		text.add(units.Unknown + " (" + orUnknown(strings.ReplaceAll(string(c.LoadStatus), "_", " ")) + ")")
	}
	text.add("host", known(c.SystemLoad, units.Percent), "busy")
	text.add("CPU wait", units.Duration(c.Wait))
	if record.Value(c.Throttled) > 0 {
		text.add("throttled", units.Duration(*c.Throttled))
	} else {
		text.add(known(p.ThreadCount, strconv.Itoa), "Java threads")
	}
	return text
}

func pauseFigures(p *record.Period) (text phrases) {
	switch {
	case p.Pauses == nil:
		return nil
	case p.Pauses.Count == 0:
		return phrases{"none"}
	}
	text.add(units.Count(p.Pauses.Count), "for", units.Duration(p.Pauses.Total), "("+share(min(p.Pauses.Total, p.PausesObserved()), p.PausesObserved())+")")
	if p.Pauses.Count < 100 { // of which the 99th percentile is the maximum
		text.add("p50", known(p.Pauses.P50, units.Duration))
	} else {
		text.add("p99", known(p.Pauses.P99, units.Duration))
	}
	text.add("max", known(p.Pauses.Max, units.Duration))
	text.add(known(p.Pauses.Sync, units.Duration), "to safepoint")
	return text
}

func gcFigures(p *record.Period) (text phrases) {
	for _, c := range p.Collectors {
		if c.Count == 0 {
			continue
		}
		took := units.Duration(c.Total)
		if c.Kind == record.GCCycle {
			took += " (concurrent)"
		}
		text.add(orUnknown(c.Name)+":", units.Count(c.Count), "in", took)
	}
	if text == nil && (p.Collectors != nil || p.SinceStart.Collectors != nil) {
		return phrases{"none"}
	}
	return text
}

func heapFigures(p *record.Period) (text phrases) {
	h := record.Value(p.Heap)
	if h.MaxBytes != nil {
		text.add(units.Maybe(h.UsedBytes, units.Bytes), "of", units.Bytes(*h.MaxBytes))
	} else {
		text.add(known(h.UsedBytes, units.Bytes), "used")
	}
	text.add(known(h.AfterGCBytes, units.Bytes), "after GC")
	text.add("allocated", known(h.AllocatedBytes, units.Bytes), "at", units.Rate(record.Value(h.AllocatedBytes), p.Duration))
	return text
}

func memoryFigures(m *record.ProcessMemory, o Options) (text phrases) {
	if m == nil {
		return nil
	}
	text.add(units.Bytes(m.ResidentBytes), "resident")
	text.add(units.Bytes(m.PrivateBytes), "private")
	if o.Full {
		text.add(units.Bytes(m.VirtualBytes), "virtual")
	}
	if m.LimitBytes != nil {
		text.add("limit", units.Bytes(*m.LimitBytes))
	} else {
		text.add(known(m.HostAvailableBytes, units.Bytes), "available on the host")
	}
	return text
}

// buffersFigures leaves out the few buffers that any JVM has, unless all is asked for.
func buffersFigures(pools []record.BufferPool, o Options) (text phrases) {
	for _, pool := range pools {
		if pool.UsedBytes >= 1<<20 || o.Full {
			text.add(units.Text(pool.Name), units.Bytes(pool.UsedBytes)+units.Phrase(" of ", pool.MaxBytes, units.Bytes, ""), "in", units.Plural(pool.Count, "buffer"))
		}
	}
	return text
}

func classFigures(c *record.Classes) (text phrases) {
	if c == nil {
		return nil
	}
	text.add(units.Count(c.Loaded), "loaded")
	text.add(known(c.Unloaded, units.Count), "unloaded")
	text.add(known(c.Current, units.Count), "now")
	if t := record.Value(c.Time); max(t.Load, t.Link, t.Init) >= 10*time.Millisecond {
		text.add("load", units.Duration(t.Load))
		text.add("init", units.Duration(t.Init))
	}
	return text
}
