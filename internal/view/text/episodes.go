package text

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// screenEpisodes is how many episodes a summary lists unless it is full.
const screenEpisodes = 3

// change words a finding record as one line, which is safe to print.
func change(e *record.Episode) string {
	state := "since " + e.Since.Format(time.TimeOnly)
	switch {
	case e.Ended.Equal(e.Since):
		state = span(e, e.Since)
	case e.Over():
		state = "over, " + span(e, e.Since)
	}
	return units.Text(fmt.Sprintf("%s %s, %s: %s", e.Severity, e.Kind, state, e.Text))
}

// span says when an episode was. It gives the date unless that is the date of now.
func span(e *record.Episode, now time.Time) string {
	start := e.Since.Format(time.DateTime)
	if e.Since.Format(time.DateOnly) == now.Format(time.DateOnly) {
		start = e.Since.Format(time.TimeOnly)
	}
	switch length := e.Ended.Sub(e.Since); {
	case !e.Over():
		return "from " + start
	case length > 0:
		return start + " for " + units.Duration(length)
	}
	return "at " + start
}

func isIncident(e record.Episode) bool { return e.Severity != record.Note }

// episodes lists what came and went. On one screen it leaves out notes, and a finding
// that held throughout. It does not repeat a sentence for a kind that has its own.
func episodes(s *record.Summary, full bool) (list []paragraph) {
	hasSentence := func(e record.Episode) bool {
		return slices.ContainsFunc(s.Findings, func(f record.Finding) bool { return f.Kind == e.Kind })
	}
	shown, title := slices.Clone(s.Episodes), "Episodes:"
	if !full {
		start := s.Time.Add(-s.Duration)
		shown = slices.DeleteFunc(shown, func(e record.Episode) bool {
			throughout := !e.Over() && e.Since.Sub(start) < time.Second
			return !isIncident(e) || throughout && hasSentence(e)
		})
		if len(shown) > screenEpisodes {
			title = fmt.Sprintf("The worst and latest of %d episodes (--full shows all):", len(shown))
			slices.SortStableFunc(shown, func(a, b record.Episode) int { return cmp.Compare(a.Severity.Rank(), b.Severity.Rank()) })
			shown = shown[len(shown)-screenEpisodes:]
			slices.SortStableFunc(shown, func(a, b record.Episode) int { return a.Since.Compare(b.Since) })
		}
	}
	for _, e := range shown {
		line := span(&e, s.Time) + ": " + diagnose.Title(e.Kind)
		if full || !hasSentence(e) {
			line += ". " + units.Text(e.Text)
		}
		list = append(list, paragraph{"- ", line})
	}
	if list == nil {
		return nil
	}
	return append([]paragraph{{"", title}}, list...)
}

// pastFindings gives the findings of a summary's incidents, each with its time, the latest first.
func pastFindings(s *record.Summary) (findings []record.Finding) {
	for _, e := range slices.Backward(s.Episodes) {
		if isIncident(e) {
			e.Text = span(&e, s.Time) + ": " + e.Text
			findings = append(findings, e.Finding)
		}
	}
	return findings
}
