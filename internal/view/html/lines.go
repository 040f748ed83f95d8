package html

import (
	"math"
	"slices"
	"strconv"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

const (
	// charted is how many pools, and how many threads, get a colour of their own.
	charted = 5
	// chartedStates is how many pools get a chart of their threads' states.
	chartedStates = 2
	// maxLabel is the length in bytes of a name in a legend.
	maxLabel = 56
)

// busiest is what the charts of threads and pools show. It has intervals of its own.
type busiest struct {
	intervals
	// Pools and Threads are in cores. Others is what the Pools leave over.
	Pools   []line       `json:"pools"`
	Others  []figure     `json:"others"`
	Threads []line       `json:"threads"`
	States  []poolStates `json:"states"`
}

type line struct {
	Name string `json:"name"`
	// Colour counts from 1. A thread has that of its pool only if it is alone in it.
	Colour int      `json:"colour,omitzero"`
	Values []figure `json:"values"`
}

// poolStates has a line for each activity: the mean number of a pool's threads in it.
type poolStates struct {
	Name  string `json:"name"`
	Lines []line `json:"lines"`
}

func (s *section) busiest() busiest {
	b := busiest{intervals: newIntervals(), Pools: []line{}, Threads: []line{}, States: s.poolStates()}
	for _, slot := range s.charted.slots.values {
		b.add(slot.to, slot.to-slot.from)
	}
	pools := slices.DeleteFunc(slices.Clone(first(s.rows.pools, charted)), func(p poolRow) bool { return p.id == 0 })
	for i, p := range pools {
		b.Pools = append(b.Pools, line{units.Text(p.Name), i + 1, s.cores(p.id)})
	}
	shorten(b.Pools, func(i int) string { return "#" + strconv.Itoa(i+1) })
	b.Others = s.perSlot(func(slot slot) float64 {
		rest := slot.of(wholeJVM)[0]
		for _, p := range pools {
			rest -= slot.of(p.id)[0]
		}
		return units.Share(max(0, rest), int64(slot.span))
	})
	threads := slices.DeleteFunc(slices.Clone(first(s.rows.threads, charted)), func(t threadRow) bool { return t.id == 0 })
	for i, t := range threads {
		colour := slices.IndexFunc(pools, func(p poolRow) bool { return p.Name == t.Pool && p.Threads == 1 }) + 1
		if colour == 0 {
			colour = charted + i + 1
		}
		b.Threads = append(b.Threads, line{units.Thread(t.ThreadRef), colour, s.cores(t.id)})
	}
	shorten(b.Threads, func(i int) string { return "tid " + strconv.Itoa(threads[i].TID) })
	return b
}

func (s *section) poolStates() []poolStates {
	charts := []poolStates{}
	for _, p := range s.rows.chartedStates {
		chart := poolStates{Name: clipMiddle(units.Text(p.Name), maxLabel)}
		for i, activity := range record.Activities {
			chart.Lines = append(chart.Lines, line{Name: string(activity), Values: s.perSlot(func(slot slot) float64 {
				observed := slot.of(wholeJVM)[1]
				if observed == 0 {
					return math.NaN()
				}
				return units.Share(slot.of(p.statesID)[i], observed)
			})})
		}
		charts = append(charts, chart)
	}
	return charts
}

func (s *section) cores(id rowID) []figure {
	return s.perSlot(func(slot slot) float64 { return units.Share(slot.of(id)[0], int64(slot.span)) })
}

func (s *section) perSlot(value func(slot) float64) []figure {
	return figuresOf(s.charted.slots.values, value)
}

// shorten fits the names of lines to a legend. Those that then look alike get a tag.
func shorten(lines []line, tag func(i int) string) {
	uses := map[string]int{}
	for i := range lines {
		lines[i].Name = clipMiddle(lines[i].Name, maxLabel)
		uses[lines[i].Name]++
	}
	for i := range lines {
		if uses[lines[i].Name] > 1 {
			lines[i].Name += " (" + tag(i) + ")"
		}
	}
}
