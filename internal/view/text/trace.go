package text

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/layout"
)

func (v *View) traceLine(m record.Meta, kind, detail string) {
	v.print(fmt.Sprintf("%s %7d %-12s %s", m.Time.Format("15:04:05.000"), m.PID, kind, detail))
}

// event prints one line, however long, so that grep finds all of it.
func (v *View) event(r record.Record) {
	var detail phrases
	switch r := r.(type) {
	case *record.Pause:
		detail = pauseDetail(r)
	case *record.GC:
		detail = gcDetail(r)
	case *record.Class:
		detail.add(r.Name)
		detail.add("loader", r.Loader)
		detail.add("module", r.Module)
		if record.Value(r.Shared) {
			detail.add("shared")
		}
		detail.add("by", known(r.Thread, units.Thread))
	case *record.ThreadEvent:
		detail.add(units.Thread(r.ThreadRef))
		detail.add("tid", strconv.Itoa(r.TID))
		detail.add("CPU", known(r.CPU, units.Duration))
	case *record.Compile:
		detail.add(timed(&r.Duration, r.Method))
		detail.add(r.Compiler)
	case *record.Stall:
		detail.add(timed(&r.Duration, string(r.Kind)))
		detail.add("thread", known(r.Thread, units.Thread))
	case *record.FindingChange:
		detail.add(change(&r.Episode))
	default:
		return
	}
	v.traceLine(r.Head(), string(r.Head().Type), units.Text(detail.String()))
}

func timed(d *time.Duration, what string) string {
	return layout.Right("", 7).Pad(units.Maybe(d, units.Duration)) + " " + what
}

// operation gives a pause's operation with its cause.
func operation(name, cause string, gc bool) string {
	if name == "" && gc {
		name = "collection"
	}
	name = cmp.Or(name, "safepoint")
	if cause != "" {
		name += " (" + cause + ")"
	}
	return units.Text(name)
}

func pauseDetail(p *record.Pause) (detail phrases) {
	detail.add(timed(&p.Duration, operation(p.Operation, p.Cause, p.GC)))
	if p.Unfinished {
		detail.add("the JVM died in it")
	}
	detail.add("requested by", known(p.RequestedBy, units.Thread))
	detail.add(known(p.Sync, units.Duration), "to safepoint")
	if last := p.LastThread; last != nil {
		detail.add("last", units.Thread(last.ThreadRef)+units.Prefixed(" in ", last.Method))
	}
	detail.add(known(p.HaltedThreads, strconv.Itoa), "halted")
	detail.add("mean idle", known(p.MeanIdle, units.Duration))
	detail.add("CPU", known(p.CPU, units.Duration))
	if record.Value(p.Wait) > 0 {
		detail.add("CPU wait", units.Duration(*p.Wait))
	}
	if record.Value(p.Throttled) > 0 {
		detail.add("throttled", units.Duration(*p.Throttled))
	}
	return detail
}

func gcDetail(g *record.GC) (detail phrases) {
	detail.add(timed(g.Duration, operation(g.Collector, g.Cause, true)))
	switch g.Kind {
	case record.GCCycle:
		detail.add("concurrent")
	case record.GCCyclePause:
		detail.add("pause of a cycle")
	default:
		detail.add(string(g.Kind))
	}
	if before, after, ok := g.HeapBytes(); ok {
		detail.add("heap", units.Bytes(before), "->", units.Bytes(after))
	}
	detail.add("allocated", known(g.AllocatedBytes, units.Bytes))
	if g.TLAB != nil {
		detail.add(known(g.TLAB.OutsideBytes, units.Bytes), "outside TLABs")
	}
	detail.add("remembered set", known(g.RememberedSet, units.Count))
	return detail
}
