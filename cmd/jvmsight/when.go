package main

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"jvmsight/internal/replay"
)

// dayAhead is how long after the start of a recording, or the end of a history, a time of day can lie.
const dayAhead = 18 * time.Hour

// when is the value of --since or --until. Only a recording can say which day and zone
// a time without them is in.
type when struct {
	// at is in UTC if it lacks a zone, and is zero if the flag was not given.
	at        time.Time
	lacksZone bool
	lacks     datePart
}

// datePart is how much of its date a time leaves out.
type datePart int

const (
	lacksNothing datePart = iota
	lacksYear
	lacksDay
)

// timeForms spell a date and a time with a T between them. The list of a history's JVMs prints no year.
var timeForms = []struct {
	layout    string
	lacksZone bool
	lacks     datePart
}{
	{time.RFC3339, false, lacksNothing}, {"2006-01-02T15:04Z07:00", false, lacksNothing}, {"2006-01-02T15:04:05Z0700", false, lacksNothing},
	{"2006-01-02T15:04:05 MST", false, lacksNothing}, {"2006-01-02T15:04 MST", false, lacksNothing},
	{"2006-01-02T15:04:05", true, lacksNothing}, {"2006-01-02T15:04", true, lacksNothing}, {time.DateOnly, true, lacksNothing},
	{"01-02T15:04:05", true, lacksYear}, {"01-02T15:04", true, lacksYear},
	{time.TimeOnly, true, lacksDay}, {"15:04", true, lacksDay}, {"15:04:05 MST", false, lacksDay}, {"15:04 MST", false, lacksDay},
}

var dateThenSpace = regexp.MustCompile(`^([\d-]+-\d\d) `)

func (w *when) Set(s string) error {
	s = strings.ToUpper(strings.Join(strings.Fields(s), " "))
	withT := dateThenSpace.ReplaceAllString(s, "${1}T")
	for _, form := range timeForms {
		if at, err := time.Parse(form.layout, withT); err == nil && knowsZone(at) {
			*w = when{at, form.lacksZone, form.lacks}
			return nil
		}
	}
	ago, err := parseAgo(strings.ToLower(s))
	*w = when{at: time.Now().Add(-ago)}
	return err
}

// knowsZone is false for a zone's name that is neither UTC nor ours, which Go takes for UTC.
func knowsZone(t time.Time) bool {
	name, _ := t.Zone()
	return name == "" || t.Location() == time.UTC || t.Location() == time.Local
}

// parseAgo reads "15m", "15 min ago", "-15m", "2d" and "now".
func parseAgo(s string) (time.Duration, error) {
	s = strings.TrimPrefix(strings.TrimSuffix(strings.ReplaceAll(s, " ", ""), "ago"), "-")
	s = strings.NewReplacer("minutes", "m", "minute", "m", "mins", "m", "min", "m", "hours", "h", "hour", "h",
		"seconds", "s", "second", "s", "sec", "s", "days", "d", "day", "d", "now", "0s").Replace(s)
	if days, err := strconv.ParseUint(strings.TrimSuffix(s, "d"), 10, 16); err == nil && strings.HasSuffix(s, "d") {
		return time.Duration(days) * 24 * time.Hour, nil
	}
	ago, err := time.ParseDuration(s)
	if err != nil || ago < 0 {
		return 0, errors.New("want how long ago, as in 15m, a time of day such as 14:05, or a date and time such as 2026-03-02T14:05:00Z")
	}
	return ago, nil
}

// resolve takes what the time lacks from latest, and gives the last such time up to latest.
func (w when) resolve(latest time.Time) time.Time {
	if !w.lacksZone {
		if w.lacks == lacksNothing {
			return w.at
		}
		latest = latest.In(w.at.Location())
	}
	on := func(year int, month time.Month, day int) time.Time {
		return time.Date(year, month, day, w.at.Hour(), w.at.Minute(), w.at.Second(), w.at.Nanosecond(), latest.Location())
	}
	at, before := on(w.at.Date()), on(w.at.Date())
	switch w.lacks {
	case lacksYear:
		// A date is last year's only if this year's is over a month away.
		at, before = on(latest.Year(), w.at.Month(), w.at.Day()), on(latest.Year()-1, w.at.Month(), w.at.Day())
		latest = latest.AddDate(0, 1, 0)
	case lacksDay:
		at, before = on(latest.Date()), on(latest.AddDate(0, 0, -1).Date())
	case lacksNothing:
	}
	if at.After(latest) {
		return before
	}
	return at
}

// part is what --since, --until and -p choose.
type part struct {
	since, until when
	pids         []int
}

func (p *part) chosen() bool { return !p.since.at.IsZero() || !p.until.at.IsZero() || len(p.pids) > 0 }

// cut resolves the times near one that was recorded.
func (p *part) cut(recorded, now time.Time) (replay.Cut, error) {
	latest := recorded.Add(dayAhead)
	if now.Before(latest) {
		latest = now.In(recorded.Location())
	}
	c := replay.Cut{Since: p.since.resolve(latest), PIDs: p.pids}
	// An end may lie a little in the future, or past midnight.
	c.Until = p.until.resolve(latest.Add(time.Hour))
	if !c.Since.IsZero() {
		c.Until = p.until.resolve(c.Since.In(latest.Location()).Add(dayAhead))
	}
	if !c.Since.IsZero() && !c.Until.IsZero() && !c.Since.Before(c.Until) {
		return c, usagef("--since %s is not before --until %s", stamp(c.Since, latest), stamp(c.Until, latest))
	}
	return c, nil
}

// stamp spells t in the zone of a recorded time.
func stamp(t, recorded time.Time) string { return t.In(recorded.Location()).Format(time.RFC3339) }
