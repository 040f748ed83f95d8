package html

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// table gives a sortable table under a title, or nothing without rows. In the
// headings, a leading "#" marks a column of figures and a trailing "*" the one
// that the rows are in descending order of.
func table(id, title string, headings []string, rows []markup, remark string) markup {
	if len(rows) == 0 {
		return ""
	}
	var cells []markup
	for _, h := range headings {
		var style, order string
		if rest, ok := strings.CutPrefix(h, "#"); ok {
			h, style = rest, "n"
		}
		if rest, ok := strings.CutSuffix(h, "*"); ok {
			h, order = rest, "descending"
		}
		cells = append(cells, el("th", attrs{"class", style, "aria-sort", order}, el("button", nil, text(h))))
	}
	parts := []markup{el("h2", nil, text(title)), el("table", nil, el("thead", nil, row(cells...)), el("tbody", nil, rows...))}
	if remark != "" {
		parts = append(parts, note(remark))
	}
	return el("div", class("table "+id), parts...)
}

func row(cells ...markup) markup { return el("tr", nil, cells...) }

func cell(content ...markup) markup { return el("td", nil, content...) }

// number gives a cell that sorts by v, whatever unit it is shown in.
func number[T ~int64 | ~int](v *T, format func(T) string) markup {
	if v == nil {
		return el("td", attrs{"class", "n", "data-v", "-1"}, units.Unknown)
	}
	return el("td", attrs{"class", "n", "data-v", strconv.FormatInt(int64(*v), 10)}, text(format(*v)))
}

func duration(d *time.Duration) markup { return number(d, units.Duration) }

// bar gives a cell with a figure over a bar of the given length, from 0 to 1.
func bar(d time.Duration, label string, length float64, role record.Role) markup {
	style := fmt.Sprintf("--w:%.0f%%", 100*max(0, min(1, length)))
	return el("td", attrs{"class", "n bar " + string(role.Known()), "data-v", strconv.FormatInt(int64(d), 10), "style", style}, text(label))
}

func badge(style, label string) markup { return " " + el("span", class("badge "+style), name(label)) }

// index lists the JVMs of a page that has several.
func index(sections []*section) markup {
	var rows []markup
	for i, s := range sections {
		var badges []markup
		for _, f := range first(s.summary.Findings, 4) {
			if b := badge("alarm", diagnose.Title(f.Kind)); !slices.Contains(badges, b) {
				badges = append(badges, b)
			}
		}
		sum := s.summary
		var paused *time.Duration
		if sum.Pauses != nil {
			paused = &sum.Pauses.Total
		}
		rows = append(rows, row(
			cell(el("a", attrs{"href", "#" + anchor(i)}, name(s.name()))), cell(badges...), number(&s.jvm.PID, strconv.Itoa),
			duration(&sum.Duration), duration(&sum.CPU.Total), duration(paused), duration(record.Value(sum.Pauses).Max), duration(sum.CPU.Throttled)))
	}
	return table("index", units.Plural(len(sections), "JVM"),
		[]string{"Name", "Findings", "#Pid", "#Watched", "#CPU", "#Paused", "#Longest pause", "#Throttled"}, rows, "")
}

func (s *section) pauseTables() markup {
	var percentiles, causes, longest []markup
	for _, t := range []struct {
		label string
		*aggregate.Distribution
	}{{"All pauses", &s.all}, {"For GC", &s.forGC}, {"Not for GC", &s.notGC}, {"Reaching the safepoint", &s.syncs}} {
		if t.Count > 0 {
			percentiles = append(percentiles, row(cell(text(t.label)), number(&t.Count, units.Count), duration(&t.Total),
				duration(t.Quantile(0.5)), duration(t.Quantile(0.9)), duration(t.Quantile(0.99)), duration(t.Quantile(0.999)), duration(t.Quantile(1))))
		}
	}
	for _, g := range first(record.Value(s.summary.Pauses).Groups, s.limits.rows) {
		requester := units.Phrase("", g.RequestedBy, units.Thread, " ("+units.Count(g.Requests)+")")
		causes = append(causes, row(cell(name(diagnose.Purpose(g.Operation, g.Cause, g.GC))), cell(name(g.Operation)), cell(name(requester)),
			number(&g.Count, units.Count), duration(&g.Total), duration(&g.Sync), duration(&g.Max)))
	}
	for _, p := range s.longest {
		longest = append(longest, s.pauseRow(p))
	}
	return table("percentiles", "Pause percentiles", []string{"Of", "#Count", "#Total", "#50%", "#90%", "#99%", "#99.9%", "#Longest"}, percentiles, "") +
		table("longest", "Longest pauses", []string{"Ended", "#Length*", "#To safepoint", "For", "Why"}, longest, rowsOf(len(longest), int(s.all.Count), "longest")) +
		table("causes", "Pauses by cause", []string{"For", "Operation", "Most often requested by", "#Count", "#Total*", "#To safepoint", "#Longest"}, causes, "")
}

func (s *section) pauseRow(p *record.Pause) markup {
	layout := "15:04:05.000"
	if s.summary.Duration > 12*time.Hour {
		layout = "Jan 2 " + layout
	}
	at := strconv.FormatFloat(s.offset(p.Time), 'f', 1, 64)
	zoom := attrs{"class", "link", "title", "Show on the charts", "data-end", at, "data-length", strconv.FormatFloat(millis(p.Duration), 'f', 1, 64)}
	return row(el("td", attrs{"data-v", at}, el("button", zoom, text(p.Time.Format(layout)))), duration(&p.Duration), duration(p.Sync),
		cell(name(diagnose.Purpose(p.Operation, p.Cause, p.GC))), cell(text(clip(diagnose.Explain(p), 2*maxName))))
}

func rowsOf(shown, all int, which string) string {
	if shown >= all {
		return ""
	}
	return "The " + units.Count(shown) + " " + which + " of " + units.Count(all) + "."
}

func (s *section) threadTable() markup {
	var rows []markup
	for _, t := range s.summary.Threads {
		label, style := name(units.Thread(t.ThreadRef)), ""
		if f := s.findingAbout(t.TID); f != nil {
			label, style = label+badge("alarm", diagnose.Title(f.Kind)), "blamed"
		}
		if t.Carrier {
			label += badge("", "carrier of virtual threads")
		}
		if t.Exited {
			label += badge("", "exited")
		}
		share := units.Share(t.CPU, s.summary.Duration)
		rows = append(rows, el("tr", class(style), cell(label), number(&t.TID, strconv.Itoa), cell(text(string(t.Role.Known()))),
			bar(t.CPU, units.Percent(share), share, t.Role), duration(&t.CPU), duration(&t.System), duration(&t.Wait), number(t.AllocatedBytes, units.Bytes)))
	}
	return table("threads", "Threads", []string{"Name", "#Tid", "Role", "#Of a core", "#CPU*", "#In the kernel", "#Waiting for a CPU", "#Allocated"},
		rows, rowsOf(len(rows), s.threads, "busiest"))
}

func (s *section) threadPoolTable() markup {
	var rows []markup
	for _, p := range s.summary.ThreadPools {
		share := units.Share(p.CPU, s.summary.CPU.Total)
		rows = append(rows, row(cell(name(p.Name)), cell(text(string(p.Role.Known()))), number(&p.Threads, units.Count), number(&p.Exited, units.Count),
			bar(p.CPU, units.Percent(share), share, p.Role), duration(&p.CPU), duration(&p.Wait), number(p.AllocatedBytes, units.Bytes)))
	}
	return table("pools", "Thread pools", []string{"Name", "Role", "#Threads", "#Exited", "#Of the JVM", "#CPU*", "#Waiting for a CPU", "#Allocated"},
		rows, rowsOf(len(rows), s.threadPools, "busiest"))
}
