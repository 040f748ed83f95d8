package html

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
	"jvmsight/internal/view/flame"
)

var (
	//go:embed assets/report.css
	styleSheet string
	//go:embed assets/*.js
	scriptFiles embed.FS
)

// script joins the page's scripts. Each uses only those before it while it loads.
func script() string {
	joined := []string{`"use strict";`, flame.Script}
	for _, name := range []string{"data", "format", "dom", "charts", "draw", "tip", "plot", "tables", "range", "page"} {
		source, _ := scriptFiles.ReadFile("assets/" + name + ".js") // The browser tests miss one that is not there.
		joined = append(joined, string(source))
	}
	return strings.Join(joined, "\n")
}

// WriteTo writes the page.
func (r *Report) WriteTo(w io.Writer) (int64, error) {
	page, err := r.render()
	for err == nil && len(page) > maxPage && r.limits != minLimits {
		r.lowerLimits()
		page, err = r.render()
	}
	if err != nil {
		return 0, err
	}
	n, err := io.WriteString(w, string(page))
	return int64(n), err
}

func (r *Report) render() (markup, error) {
	sections := slices.SortedStableFunc(slices.Values(r.finished), mostNotableFirst)
	body := []markup{r.pageHeader(sections)}
	if len(sections) > 1 {
		body = append(body, index(sections))
	}
	for i, s := range sections {
		part, err := s.render(anchor(i), len(r.warnings) == 0)
		if err != nil {
			return "", fmt.Errorf("pid %d: %w", s.jvm.PID, err)
		}
		body = append(body, part)
	}
	script := script()
	digest := sha256.Sum256([]byte(script))
	// The policy is a second line of defence: only our script runs, and nothing is fetched.
	policy := "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"
	head := el("head", nil,
		`<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">`,
		markup(`<meta http-equiv="Content-Security-Policy" content="`+policy+`"><link rel="icon" href="data:,">`),
		el("title", nil, text(r.title(sections))), el("style", nil, markup(flame.Style+styleSheet)))
	page := el("html", attrs{"lang", "en"}, head, el("body", nil, append(body, el("script", nil, markup(script)))...))
	return "<!doctype html>\n" + page + "\n", nil
}

func anchor(i int) string { return "jvm-" + strconv.Itoa(i+1) }

func (r *Report) title(sections []*section) string {
	subject := units.Plural(len(sections)+r.omitted, "JVM")
	if len(sections) == 1 {
		subject = sections[0].name()
	}
	return subject + " on " + r.header.Host + " – jvmsight"
}

func (r *Report) pageHeader(sections []*section) markup {
	h := r.header
	parts := []markup{el("p", class("brand"), el("b", nil, "jvmsight"),
		text(" "+dotted(h.Version, h.Host, "Linux "+h.Kernel, units.Plural(h.CPUs, "CPU"))))}
	warnings := slices.Clone(r.warnings)
	switch {
	case len(sections) == 0:
		warnings = append(warnings, "The recording holds no JVM.")
	case r.omitted > 0:
		warnings = append(warnings, fmt.Sprintf("A page holds %d JVMs. It leaves out %s with less to show; jvmsight report without --html lists all.",
			maxSections, units.Plural(r.omitted, "other")))
	}
	for _, w := range warnings {
		parts = append(parts, el("p", class("warning"), text(w)))
	}
	return el("header", nil, parts...)
}

func dotted(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), " · ")
}

func (s *section) name() string { return clip(cmp.Or(s.jvm.Name, "JVM"), maxName) }

// render takes whether the recording was read whole.
func (s *section) render(id string, whole bool) (markup, error) {
	// Marshal escapes "<", so no name can end the element that holds the data.
	data, err := json.Marshal(s.timeline())
	if err != nil {
		return "", err
	}
	graph, err := s.flameGraph()
	if err != nil {
		return "", err
	}
	return el("section", attrs{"class", "jvm", "id", id, "tabindex", "-1"},
		s.heading(), s.findings(), s.tiles(),
		el("div", class("timeline"), el("noscript", nil, note("The charts need JavaScript.")),
			el("script", attrs{"type", "application/json"}, markup(data))),
		s.incidentTable(), s.threadDumps(), graph, s.methodTable(), s.threadTable(), s.threadPoolTable(), s.stateTable(),
		s.longestTable(), s.percentileTable(), s.causeTable(), s.collectorTable(), s.stallTable(), s.gaps(whole),
	), nil
}

func (s *section) heading() markup {
	j, end := s.jvm, s.summary.Time
	start := end.Add(-s.summary.Duration)
	layout := "15:04:05 MST"
	if start.YearDay() != end.YearDay() {
		layout = "2006-01-02 " + layout
	}
	period := start.Format(time.DateTime) + " to " + end.Format(layout) + " (" + units.Duration(s.summary.Duration) + ")"
	if s.exited {
		period += ", when it exited"
	}
	where := units.Prefixed("container ", j.ShortContainer())
	return el("div", class("heading"), el("h1", nil, name(s.name())),
		el("p", nil, text(dotted("pid "+strconv.Itoa(j.PID), strings.TrimSpace(j.Runtime+" "+j.Version), j.Collector, where, period))))
}

func (s *section) findings() markup {
	var items []markup
	for _, f := range first(s.findingsAndIncidents(), 3*s.limits.rows) {
		items = append(items, el("li", class(severityStyle(f.Severity)), el("strong", nil, name(diagnose.Title(f.Kind))), el("span", nil, severityWord(f.Severity), sentence(f))))
	}
	if len(items) == 0 {
		items = append(items, el("li", class("healthy"), el("strong", nil, "No findings"), el("span", nil, "Nothing stands out in what was seen.")))
	}
	if how := diagnose.Ended(&s.summary.Period); how != "" && !s.summary.Exit.Died() { // A death is the first finding.
		items = append(items, el("li", class("minor"), el("strong", nil, "End"), el("span", nil, text("The JVM "+how+"."))))
	}
	if s.summary.Lost > 0 || len(diagnose.Caveats(&s.summary.Period)) > 0 || len(s.jvm.Unavailable) > 0 {
		items = append(items, el("li", class("minor"), el("strong", nil, "Partial view"), el("span", nil, text(s.gapSummary()))))
	}
	return el("ul", class("findings"), items...)
}

// severityWord starts a finding as the text summary does, so that colour is not the only sign.
func severityWord(s record.Severity) markup {
	return map[record.Severity]markup{record.Critical: "Critical: ", record.Note: "Note: "}[s]
}

// sentence gives a finding's text with its thread in bold and its JVM flags unbroken.
func sentence(f record.Finding) markup {
	words := strings.Split(string(text(f.Text)), " ")
	for i, word := range words {
		if strings.HasPrefix(word, "-X") {
			words[i] = string(el("code", nil, markup(word)))
		}
	}
	escaped := strings.Join(words, " ")
	if f.Thread != nil {
		thread := text(units.Thread(*f.Thread))
		escaped = strings.Replace(escaped, " "+string(thread), " "+string(el("b", nil, thread)), 1)
	}
	return markup(escaped)
}

func (s *section) gapSummary() string {
	var missing, sentences []string
	for _, c := range record.Capabilities {
		if _, ok := s.jvm.Unavailable[c]; ok {
			missing = append(missing, capabilityName(c))
		}
	}
	if len(missing) > 0 {
		sentences = append(sentences, "Unavailable in whole or in part: "+strings.Join(missing, ", ")+".")
	}
	if lost := s.summary.LostEvents(); lost > 0 {
		sentences = append(sentences, units.Plural(lost, "event")+" lost.")
	}
	for _, caveat := range diagnose.Caveats(&s.summary.Period) {
		sentences = append(sentences, caveat+".")
	}
	return strings.Join(append(sentences, "The end of this section has the details."), " ")
}

func capabilityName(c record.Capability) string { return strings.ReplaceAll(string(c), "_", " ") }

// gaps says what was unavailable or lost, and where the rest came from.
func (s *section) gaps(whole bool) markup {
	var items []markup
	var sources []string
	if s.jvm.Caveat != "" {
		items = append(items, el("li", nil, text(s.jvm.Caveat+".")))
	}
	for _, c := range record.Capabilities {
		if reason, ok := s.jvm.Unavailable[c]; ok {
			items = append(items, el("li", nil, el("b", nil, text(capabilityName(c))), text(": "+reason)))
		}
		if source, ok := s.jvm.Sources[c]; ok {
			sources = append(sources, capabilityName(c)+" from "+string(source))
		}
	}
	if lost := s.summary.LostEvents(); lost > 0 {
		items = append(items, el("li", nil, el("b", nil, text(units.Plural(lost, "event")+" lost")),
			": totals are exact, but percentiles, the longest pauses and the charts of pauses and collections cover only the events seen."))
	}
	for _, caveat := range diagnose.Caveats(&s.summary.Period) {
		items = append(items, el("li", nil, text(caveat+".")))
	}
	if !whole {
		items = append(items, el("li", nil, "The recording is not whole, so events may be missing. The top of the page says why."))
	}
	if len(items) == 0 {
		items = append(items, el("li", nil, "Nothing was unavailable and no event was lost."))
	}
	return el("div", class("gaps"), el("h2", nil, "Unavailable or lost"), el("ul", nil, items...),
		note("Sources: "+cmp.Or(strings.Join(sources, ", "), "not recorded")+"."))
}
