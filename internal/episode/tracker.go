// Package episode follows the findings of a JVM over time, and says when each begins and
// ends. Live runs, top and recordings go through it alike. docs/findings.md has its rules.
package episode

import (
	"cmp"
	"slices"
	"time"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
)

const (
	// Window is the least time that findings look back over, once that much has passed.
	// They look back twice as far at most.
	Window = 10 * time.Second
	// leastWindow keeps the first moments of an observation from passing for a whole window.
	leastWindow = Window / 2
	// trendWindow is to trends what Window is to other findings.
	trendWindow = 10 * time.Minute
	// step is the least time between two evaluations. It lets a second come a little early.
	step = 900 * time.Millisecond
	// suddenSteps is the length of the window for sudden findings.
	suddenSteps = 3
	// briefPause is how long a pause in progress may put off the start of an episode. The
	// pause's record names the cause, and samples do not.
	briefPause = 2 * time.Second
)

// sudden findings matter even if they are over in seconds, as does any that is critical.
var sudden = append([]record.FindingKind{record.SlowSafepoint}, waiting...)

// trends are the findings that take minutes to show.
var trends = []record.FindingKind{record.HeapGrowth, record.DirectMemory, record.MemoryLimit}

// Tracker takes the records of one JVM.
type Tracker struct {
	pid                 int
	now                 time.Time
	short, recent, long window
	// stepStart is when the current step began, or a pause that ended in it, if that is earlier.
	stepStart time.Time
	// sudden and trends are what the short and the long window last added to the recent one.
	sudden, trends []record.Finding
	longSpan       time.Duration
	courses        []*course
	calm           calm
}

// NewTracker returns a Tracker that has seen nothing.
func NewTracker(pid int) *Tracker {
	return &Tracker{pid: pid, short: newWindow(step, suddenSteps), recent: newWindow(Window, 2), long: newWindow(trendWindow, 2)}
}

// Add takes the next record, and returns the finding records that follow from it.
func (t *Tracker) Add(r record.Record) []*record.FindingChange {
	sample, isSample := r.(*record.Sample)
	t.calm.note(sample)
	if isSample && t.canPutOff(sample) {
		t.calm.putOff(sample)
		return nil
	}
	t.catchUp()
	t.short.add(r)
	t.sum(r)
	if isSample && t.short.due() {
		return t.endStep(record.Value(sample.Pauses).Ongoing)
	}
	return nil
}

// sum adds to the two longer windows.
func (t *Tracker) sum(r record.Record) {
	t.recent.add(r)
	switch r := r.(type) {
	case *record.Profile: // No trend needs stacks.
	case *record.Sample:
		t.long.add(withoutThreads(r))
		t.now = r.Time
		t.beginBy(r.Time.Add(-r.Duration))
	case *record.Pause:
		t.beginBy(r.Time.Add(-r.SinceAttach(r.Duration)))
		t.long.add(r)
	default:
		t.long.add(r)
	}
}

// withoutThreads leaves out what no trend needs, and what costs most to sum.
func withoutThreads(s *record.Sample) *record.Sample {
	lean := *s
	lean.Threads, lean.ThreadPools, lean.Waits = nil, nil, nil
	return &lean
}

func (t *Tracker) beginBy(start time.Time) {
	if t.stepStart.IsZero() || start.Before(t.stepStart) {
		t.stepStart = start
	}
}

func (t *Tracker) endStep(ongoingPause time.Duration) []*record.FindingChange {
	t.beginBy(t.now.Add(-ongoingPause))
	t.evaluate()
	t.turn()
	if ongoingPause >= step && ongoingPause < briefPause {
		return nil
	}
	return t.changes(func(c *course) *record.Episode { return c.review(t.now) })
}

func (t *Tracker) turn() {
	t.stepStart = time.Time{}
	t.short.turn()
	t.recent.turn()
	t.long.turn()
}

// End takes the end of the observation, with the JVM's exit if it has one. An episode
// that may still be going on gets no end.
func (t *Tracker) End(exit *record.Exit) []*record.FindingChange {
	t.catchUp()
	if exit != nil {
		t.Add(exit)
		t.now = exit.Time
	}
	t.beginBy(t.now)
	t.evaluate()
	gone := exit != nil && !exit.Dropped
	return t.changes(func(c *course) *record.Episode { return c.finish(t.now, gone) })
}

// Recent returns the summary of the last Window or two, with all the findings that hold now.
func (t *Tracker) Recent() *record.Summary {
	t.catchUp()
	summary := t.recent.whole()
	summary.Findings = diagnose.Of(summary)
	for _, f := range slices.Concat(t.sudden, t.trends) {
		if !hasKind(summary.Findings, f.Kind) {
			summary.Findings = append(summary.Findings, f)
		}
	}
	slices.SortStableFunc(summary.Findings, func(a, b record.Finding) int { return cmp.Compare(b.Severity.Rank(), a.Severity.Rank()) })
	return summary
}

// Turns counts the times that Recent has dropped its older part, or begun its second.
func (t *Tracker) Turns() int { return t.recent.turns }

// evaluate shows each course what each window holds, from the shortest on. Only some
// findings of a window begin an episode, but all of them help to date one.
func (t *Tracker) evaluate() {
	for _, c := range t.courses {
		c.beginStep()
	}
	for i, sum := range t.short.sums {
		summary := sum.Summary()
		findings, from := diagnose.Of(summary), t.now.Add(-summary.Duration)
		if i == 0 {
			from = t.stepStart
		}
		t.date(findings, from, i)
		t.sudden = slices.DeleteFunc(findings, func(f record.Finding) bool { return f.Severity != record.Critical && !slices.Contains(sudden, f.Kind) })
	}

	recent := t.recent.whole()
	findings := diagnose.Of(recent)
	t.date(findings, t.now.Add(-recent.Duration), suddenSteps)
	if recent.Duration < leastWindow {
		findings = nil
	}

	if t.recent.due() {
		long := t.long.whole()
		t.longSpan = long.Duration
		t.trends = slices.DeleteFunc(diagnose.Of(long), func(f record.Finding) bool { return !slices.Contains(trends, f.Kind) })
	}
	t.date(t.trends, t.now.Add(-t.longSpan), suddenSteps+1)

	for _, f := range slices.Concat(t.sudden, findings, t.trends) {
		t.course(f.Kind).hold(f)
	}
}

func (t *Tracker) date(findings []record.Finding, from time.Time, scale int) {
	for _, f := range findings {
		t.course(f.Kind).date(from, t.now, scale)
	}
}

func (t *Tracker) course(kind record.FindingKind) *course {
	for _, c := range t.courses {
		if c.kind == kind {
			return c
		}
	}
	t.courses = append(t.courses, &course{kind: kind})
	return t.courses[len(t.courses)-1]
}

func (t *Tracker) changes(news func(*course) *record.Episode) (changes []*record.FindingChange) {
	for _, c := range t.courses {
		if e := news(c); e != nil {
			changes = append(changes, &record.FindingChange{Meta: record.Meta{Type: record.TypeFinding, Time: t.now, PID: t.pid}, Episode: *e})
		}
	}
	return changes
}

func hasKind(findings []record.Finding, kind record.FindingKind) bool {
	return slices.ContainsFunc(findings, func(f record.Finding) bool { return f.Kind == kind })
}
