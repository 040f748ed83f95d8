// Package html writes a recording as one page that loads nothing. Whatever the
// length of the recording, it holds and writes a bounded amount.
package html

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"jvmsight/internal/record"
)

const (
	// maxSections is how many JVMs a page describes.
	maxSections = 100
	// maxHeld is how many points, events and rows all sections may hold together.
	maxHeld = 1 << 16
	// maxPage is the size in bytes that a page is thinned to stay under.
	maxPage = 4_500_000
)

// Report is the record.Sink that gathers a page. It expects a summary for each
// JVM, and leaves out one that has none.
type Report struct {
	header   record.Header
	live     map[int]*section
	finished []*section
	// omitted counts the JVMs past maxSections.
	omitted  int
	warnings []string
	// limits are the same for every section, so lowering them thins only the largest.
	limits limits
	// unchecked counts the records since what is held was last counted.
	unchecked int
}

// limits is how much one section may hold.
type limits struct {
	points, events, rows int
	// entries are those of its ledger while the recording is read.
	entries int
	// The sizes of its flame graph and of each thread dump.
	flameBytes, dumpBytes int
}

// entriesPerPageEntry is how many times fewer of a ledger's entries go into the page.
const entriesPerPageEntry = 16

var (
	maxLimits = limits{points: 8192, events: 4096, rows: 500, entries: 1 << 19, flameBytes: 1 << 20, dumpBytes: 64 << 10}
	minLimits = limits{points: 8, events: 4, rows: 3, entries: 1 << 9, flameBytes: 4 << 10, dumpBytes: 1 << 9}
)

// NewReport returns an empty Report.
func NewReport() *Report { return &Report{live: map[int]*section{}, limits: maxLimits} }

// Write takes one record. It never fails.
func (r *Report) Write(rec record.Record) error {
	pid := rec.Head().PID
	switch rec := rec.(type) {
	case *record.Header:
		r.header = *rec
	case *record.JVM:
		r.section(pid).describe(rec)
	case *record.Sample:
		r.section(pid).addSample(rec)
	case *record.Pause:
		r.section(pid).addPause(rec)
	case *record.GC:
		r.section(pid).addGC(rec)
	case *record.Profile:
		r.section(pid).addProfile(rec)
	case *record.ThreadDump:
		if s := r.live[pid]; s != nil {
			s.addDump(rec)
		}
	case *record.Summary:
		r.section(pid).finish(rec)
		r.addFinished(pid)
	case *record.Exit:
		for _, done := range slices.Backward(r.finished) {
			if done.jvm.PID == pid {
				done.exited = !rec.Dropped
				break
			}
		}
	}
	r.unchecked++
	if r.unchecked > 1024+len(r.live) {
		r.unchecked = 0
		if r.held() > maxHeld {
			r.lowerLimits()
		}
	}
	return nil
}

// Flush does nothing: a page is written whole, by WriteTo.
func (r *Report) Flush() error { return nil }

// Warn adds a sentence about the recording to the top of the page.
func (r *Report) Warn(message string) {
	if len(r.warnings) < maxSections {
		r.warnings = append(r.warnings, message)
	}
}

func (r *Report) section(pid int) *section {
	if r.live[pid] == nil {
		r.live[pid] = &section{jvm: &record.JVM{Meta: record.Meta{PID: pid}}, limits: &r.limits, ledger: newLedger()}
	}
	return r.live[pid]
}

func (r *Report) sections() []*section {
	return slices.AppendSeq(slices.Clone(r.finished), maps.Values(r.live))
}

func (r *Report) held() (n int) {
	for _, s := range r.sections() {
		n += s.held()
	}
	return n
}

// lowerLimits lowers the limits, and brings every section within them.
func (r *Report) lowerLimits() {
	was := r.limits
	r.limits = limits{
		points: max(minLimits.points, was.points/2), events: max(minLimits.events, was.events/2), rows: max(minLimits.rows, was.rows*2/3),
		entries: max(minLimits.entries, was.entries/2), flameBytes: max(minLimits.flameBytes, was.flameBytes/2), dumpBytes: max(minLimits.dumpBytes, was.dumpBytes/2),
	}
	for _, s := range r.sections() {
		s.shrink()
	}
}

// addFinished moves a JVM that has its summary to the page, in place of the least
// notable if the page is full. The one with the longest pause always stays.
func (r *Report) addFinished(pid int) {
	r.finished = append(r.finished, r.live[pid])
	delete(r.live, pid)
	if len(r.finished) <= maxSections {
		return
	}
	longest := slices.MaxFunc(r.finished, func(a, b *section) int { return cmp.Compare(a.longestPause(), b.longestPause()) })
	others := slices.DeleteFunc(slices.Clone(r.finished), func(s *section) bool { return s == longest })
	least := slices.MaxFunc(others, mostNotableFirst)
	r.finished = slices.DeleteFunc(r.finished, func(s *section) bool { return s == least })
	r.omitted++
}

// mostNotableFirst puts JVMs with the worst findings first, and then the busiest.
func mostNotableFirst(a, b *section) int {
	return cmp.Or(
		cmp.Compare(b.worst, a.worst),
		cmp.Compare(b.summary.CPU.Total, a.summary.CPU.Total))
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
