package episode

import (
	"time"

	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
)

const (
	// leastQuiet is how long a finding must be absent before its episode is over. That doubles,
	// up to MostQuiet, each time that it comes back within MostQuiet.
	leastQuiet = 2 * Window
	// MostQuiet is also by how much the record of an end can follow that end.
	MostQuiet = 16 * leastQuiet
	// lull is the gap after which a sign of a finding is no longer the start of the next.
	lull = 2 * time.Second
)

// course is what one kind of finding has done lately.
type course struct {
	kind record.FindingKind

	// first and last bound the latest signs of the finding. scale says which window gave
	// last: a shorter one has a lower scale, and dates it better.
	first, last time.Time
	scale       int

	// signed says that this step moved last, and held is the best finding that holds in it.
	signed bool
	held   *record.Finding

	// open is the episode under way, as it is best put so far, and told is its last record.
	open, told *record.Episode
	quiet      time.Duration
	ended      time.Time // of the episode before
}

func (c *course) beginStep() { c.signed, c.held = false, nil }

// date notes that the window of a scale shows the finding.
func (c *course) date(from, to time.Time, scale int) {
	if scale > c.scale && c.last.After(from) && !c.last.IsZero() {
		return // A shorter window has seen where in this one it was.
	}
	if from.Sub(c.last) > lull {
		c.first = from
	}
	if c.kind == record.Died {
		c.first = to
	}
	c.last, c.scale, c.signed = to, scale, true
}

// hold notes a finding that is enough for an episode. That of a longer window comes later,
// and puts it better once the episode has outlasted the short one.
func (c *course) hold(f record.Finding) {
	lasting := c.kind == record.Died || c.last.Sub(c.first) > leastWindow
	if c.held == nil || saysMore(f, *c.held) || lasting && !saysMore(*c.held, f) {
		c.held = &f
	}
}

// saysMore reports whether a finding is worse than another, or as bad and alone in naming a thread.
func saysMore(a, b record.Finding) bool {
	if a.Severity.Rank() != b.Severity.Rank() {
		return a.Severity.Rank() > b.Severity.Rank()
	}
	return a.Thread != nil && b.Thread == nil
}

// review returns the episode if there is news of it.
func (c *course) review(now time.Time) *record.Episode {
	c.update()
	if c.open != nil && c.held == nil && now.Sub(c.last) >= c.quiet {
		return c.end()
	}
	return c.news()
}

// finish is the last review. gone says that the JVM is.
func (c *course) finish(now time.Time, gone bool) *record.Episode {
	c.update()
	if c.open != nil && (gone || now.Sub(c.last) >= lull) {
		return c.end()
	}
	return c.news()
}

func (c *course) update() {
	switch {
	case c.held == nil:
	case c.open == nil:
		c.begin()
	case saysMore(*c.held, c.open.Finding), c.signed && !saysMore(c.open.Finding, *c.held):
		c.open.Finding = *c.held
	}
}

func (c *course) begin() {
	c.open = &record.Episode{Finding: *c.held, Since: c.first}
	if c.first.Before(c.ended) {
		c.open.Since = c.ended
	}
	if c.first.Sub(c.ended) < MostQuiet {
		c.quiet = min(max(2*c.quiet, leastQuiet), MostQuiet)
	} else {
		c.quiet = leastQuiet
	}
}

func (c *course) news() *record.Episode {
	if c.open == nil || c.told != nil && !saysMore(c.open.Finding, c.told.Finding) {
		return nil
	}
	c.told = new(*c.open)
	return c.told
}

func (c *course) end() *record.Episode {
	e := c.open
	e.Ended, c.ended = c.last, c.last
	e.Text = diagnose.InHindsight(e.Text)
	c.open, c.told = nil, nil
	return e
}
