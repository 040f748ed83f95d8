package html

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// index lists the JVMs of a page that has several.
func index(sections []*section) markup {
	t := table{id: "index", title: units.Plural(len(sections), "JVM"), columns: []column{
		words("Name"), words("Findings"), figures("Pid"), figures("Watched"), figures("CPU"), figures("Paused"), figures("Longest pause"), figures("Throttled"),
	}}
	for i, s := range sections {
		var badges []markup
		for _, f := range first(s.findingsAndIncidents(), 4) {
			if b := findingBadge(&f); !slices.Contains(badges, b) {
				badges = append(badges, b)
			}
		}
		sum := s.summary
		var paused *time.Duration
		if sum.Pauses != nil {
			paused = &sum.Pauses.Total
		}
		t.add(0, cell(el("a", attrs{"href", "#" + anchor(i)}, name(s.name()))), cell(badges...), number(&s.jvm.PID, strconv.Itoa),
			duration(&sum.Duration), duration(&sum.CPU.Total), duration(paused), duration(record.Value(sum.Pauses).Max), duration(sum.CPU.Throttled))
	}
	return el("nav", attrs{"id", "index", "tabindex", "-1"}, t.markup())
}

func findingBadge(f *record.Finding) markup {
	return badge(severityStyle(f.Severity), diagnose.Title(f.Kind))
}

func (s *section) percentileTable() markup {
	t := table{id: "percentiles", title: "Pause percentiles", columns: []column{
		words("Of"), figures("Count"), figures("Total"), figures("50%"), figures("90%"), figures("99%"), figures("99.9%"), figures("Longest"),
	}}
	for _, d := range []struct {
		label string
		*aggregate.Distribution
	}{{"All pauses", &s.all}, {"For GC", &s.forGC}, {"Not for GC", &s.notGC}, {"Reaching the safepoint", &s.syncs}} {
		if d.Count > 0 {
			t.add(0, cell(text(d.label)), number(&d.Count, units.Count), duration(&d.Total),
				duration(d.Quantile(0.5)), duration(d.Quantile(0.9)), duration(d.Quantile(0.99)), duration(d.Quantile(0.999)), duration(d.Quantile(1)))
		}
	}
	return t.markup()
}

func (s *section) longestTable() markup {
	t := table{id: "longest", title: "Longest pauses", remark: rowsOf(len(s.longest), int(s.all.Count), "longest"),
		columns: []column{words("Ended"), figures("Length").sorted(), figures("To safepoint"), words("For"), words("Why")}}
	for _, p := range s.longest {
		t.add(0, s.timeCell(p.Time, ".000", "data-pause", s.instant(p.Time)), duration(&p.Duration), duration(p.Sync),
			cell(name(diagnose.Purpose(p.Operation, p.Cause, p.GC))), cell(text(clip(diagnose.Explain(p), 2*maxName))))
	}
	return t.markup()
}

// timeCell gives a time as a link to the charts. The link's attributes tell the script what to show.
func (s *section) timeCell(t time.Time, fraction string, link ...string) markup {
	return el("td", attrs{"data-v", s.instant(t)}, el("a", append(attrs{"href", "#", "title", "Show on the charts"}, link...), text(s.clock(t, fraction))))
}

// instant spells a time as the script's data does.
func (s *section) instant(t time.Time) string { return instant(s.offset(t)).String() }

// clock gives a time of day in the zone of the charts, with its date in a long recording.
func (s *section) clock(t time.Time, fraction string) string {
	layout := time.TimeOnly + fraction
	if s.summary.Duration > 12*time.Hour {
		layout = "Jan 2 " + layout
	}
	return t.Format(layout)
}

func (s *section) causeTable() markup {
	t := table{id: "causes", title: "Pauses by cause", columns: []column{
		words("For"), words("Operation"), words("Most often requested by").ofWhole(), figures("Count").from(0, "count"),
		figures("Total").from(1, "duration").sorted(), figures("To safepoint").from(2, "duration"), figures("Longest").from(peakSum, "peak"),
	}}
	for _, g := range first(record.Value(s.summary.Pauses).Groups, s.limits.rows) {
		requester := units.Phrase("", g.RequestedBy, units.Thread, " ("+units.Count(g.Requests)+")")
		t.add(s.named[causeSubject(g.Operation, g.Cause, g.GC, g.Unfinished)],
			cell(name(diagnose.Purpose(g.Operation, g.Cause, g.GC))), cell(name(g.Operation)), cell(name(requester)),
			number(&g.Count, units.Count), duration(&g.Total), duration(&g.Sync), duration(&g.Max))
	}
	return t.markup()
}

func (s *section) collectorTable() markup {
	t := table{id: "collectors", title: "Collections", columns: []column{words("Collector"), figures("Count").from(0, "count"), figures("Total").from(1, "duration")}}
	for _, c := range first(s.summary.Collectors, s.limits.rows) {
		if c.Count == 0 {
			continue
		}
		label := name(c.Name)
		if c.Kind == record.GCCycle {
			label += badge("", "concurrent")
		}
		t.add(s.named[collectorSubject(c.Name)], cell(label), number(&c.Count, units.Count), duration(&c.Total))
	}
	return t.markup()
}

var stallReasons = map[record.StallKind]string{
	record.StallAllocation: "The collector to free memory",
	record.StallGCLocker:   "Native code to let a collection begin",
	record.StallPacing:     "A concurrent cycle to catch up",
}

func (s *section) stallTable() markup {
	stalls := record.Value(s.summary.Stalls)
	remarks := []string{"Times are summed over threads.", units.Phrase("The longest stall of the recording took ", stalls.Max, units.Duration, ".")}
	if most := stalls.Thread; most != nil {
		remarks = append(remarks, units.Thread(most.ThreadRef)+" was stalled most in the recording: "+units.Duration(most.Total)+" in "+units.Plural(most.Count, "stall")+".")
	}
	if stalls.Partial {
		remarks = append(remarks, "Stalls could be seen for only a part of the time.")
	}
	t := table{id: "stalls", title: "Stalls", remark: strings.Join(remarks, " "),
		columns: []column{words("Kind"), words("Threads waited for"), figures("Count").from(0, "count"), figures("Total").from(1, "duration")}}
	for _, k := range first(stalls.Kinds, s.limits.rows) {
		t.add(s.named[stallSubject(k.Kind)], cell(name(string(k.Kind))), cell(text(stallReasons[k.Kind])), number(&k.Count, units.Count), duration(&k.Total))
	}
	return t.markup()
}

func (s *section) threadTable() markup {
	t := table{id: "threads", title: "Threads", remark: rowsOf(len(s.rows.threads), s.rows.allThreads, "busiest"), columns: []column{
		words("Name"), figures("Tid"), words("Role"), figures("Of a core").from(0, "ofCore"), figures("CPU").from(0, "duration").sorted(),
		figures("In the kernel").from(1, "duration"), figures("Waiting for a CPU").from(2, "duration"), figures("Allocated").from(3, "bytes"),
	}}
	for _, thread := range s.rows.threads {
		label, style := name(units.Thread(thread.ThreadRef)), ""
		if f := s.findingAbout(thread.TID); f != nil {
			label, style = label+findingBadge(f), "blamed"
		}
		if thread.Carrier {
			label += badge("", "carrier of virtual threads")
		}
		if thread.Exited {
			label += badge("", "exited")
		}
		t.addStyled(thread.id, style, cell(label), number(&thread.TID, strconv.Itoa), cell(text(string(thread.Role.Known()))),
			bar(thread.CPU, units.Share(thread.CPU, s.summary.Duration), thread.Role),
			duration(&thread.CPU), duration(&thread.System), duration(&thread.Wait), number(thread.AllocatedBytes, units.Bytes))
	}
	return t.markup()
}

func (s *section) threadPoolTable() markup {
	t := table{id: "pools", title: "Thread pools", remark: rowsOf(len(s.rows.pools), s.rows.allPools, "busiest"), columns: []column{
		words("Name"), words("Role"), figures("Threads that ran").ofWhole(), figures("Exited").from(3, "count"), figures("Of the JVM").from(0, "ofJVM"),
		figures("CPU").from(0, "duration").sorted(), figures("Waiting for a CPU").from(1, "duration"), figures("Allocated").from(2, "bytes"),
	}}
	for _, p := range s.rows.pools {
		t.add(p.id, cell(name(p.Name)), cell(text(p.Roles)), number(&p.Threads, units.Count), number(&p.Exited, units.Count),
			bar(p.CPU, units.Share(p.CPU, s.summary.CPU.Total), p.Role), duration(&p.CPU), duration(&p.Wait), number(p.AllocatedBytes, units.Bytes))
	}
	return t.markup()
}

// activityTitles is in the order of record.Activities.
var activityTitles = [...]string{"Running", "Blocked on a lock", "In I/O", "Waiting in a task", "Idle"}

func (s *section) stateTable() markup {
	t := table{id: "states", title: "Thread states by pool", columns: []column{words("Pool")},
		remark: "Each figure is the mean number of threads in that state. " + rowsOf(len(s.rows.states), s.rows.allStates, "with most at work")}
	for i, title := range activityTitles {
		t.columns = append(t.columns, figures(title).from(i, "threads"))
	}
	mean := func(d time.Duration) string {
		return strconv.FormatFloat(units.Share(d, record.Value(s.summary.Waits).Observed), 'f', 1, 64)
	}
	for _, p := range s.rows.states {
		cells := []markup{cell(name(p.Name))}
		for _, activity := range record.Activities {
			cells = append(cells, number(p.States.Of(activity), mean))
		}
		t.add(p.statesID, cells...)
	}
	return t.markup()
}
