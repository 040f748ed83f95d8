package top

import (
	"slices"
	"sort"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/episode"
	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

const (
	maxHistory = 240
	maxPauses  = 200
	maxWorst   = 32
)

// jvm is what the screen knows of one JVM.
type jvm struct {
	// serial tells apart the JVMs that had one pid.
	serial int
	info   *record.JVM
	// last is the latest interval, and recent the window. Both are empty, with a
	// Duration of 0, until the first sample.
	last, recent *record.Period
	findings     []record.Finding
	history      []point
	// pauses are the latest, oldest first; worst are the longest of the window, longest first.
	pauses, worst []*record.Pause
	lost          int64
	// ongoing is the age of a pause that is not over.
	ongoing time.Duration
	// dump is the latest, or nil. stacks has each thread's latest CPU sample. The maps are replaced, never changed.
	dump        *record.ThreadDump
	dumpedByTID map[int]*record.DumpedThread
	stacks      map[int]record.StackSample
}

// point is one interval in the graphs.
type point struct {
	// cores is the CPU used, in the order of roles.
	cores [len(roles)]float64
	heap  int64
	// paused is a share of the interval. Of it, sync went on reaching safepoints,
	// and open on a pause that is not over and so cannot be split yet.
	paused, sync, open float64
}

// tracker keeps a jvm up to date.
type tracker struct {
	jvm
	episodes *episode.Tracker
	// youngerWorst are the longest pauses since the window's last turn, which was its turns'th.
	youngerWorst []*record.Pause
	turns        int
	stopped      aggregate.Stopped
	dumps        dumpPace
}

func newTracker(serial, pid int) *tracker {
	return &tracker{
		jvm:      jvm{serial: serial, last: &record.Period{}, recent: &record.Period{}},
		episodes: episode.NewTracker(pid),
	}
}

func (t *tracker) add(r record.Record) {
	t.episodes.Add(r)
	switch r := r.(type) {
	case *record.JVM:
		t.info = r
	case *record.Pause:
		t.pauses, t.ongoing = appendLast(t.pauses, r, maxPauses), 0
		t.worst, t.youngerWorst = insertLongest(t.worst, r), insertLongest(t.youngerWorst, r)
	case *record.Sample:
		t.addSample(r)
	case *record.Profile:
		t.addStacks(r)
	case *record.ThreadDump:
		t.addDump(r)
	}
}

func (t *tracker) addDump(d *record.ThreadDump) {
	t.dumps.answered(time.Now())
	t.dump, t.dumpedByTID = d, make(map[int]*record.DumpedThread, len(d.Threads))
	for i := range d.Threads {
		t.dumpedByTID[d.Threads[i].TID] = &d.Threads[i]
	}
	for i := range d.Threads {
		if mounted := &d.Threads[i]; mounted.Carrier != 0 {
			t.dumpedByTID[mounted.Carrier] = mounted
		}
	}
}

func (t *tracker) addStacks(p *record.Profile) {
	stacks := map[int]record.StackSample{}
	for tid, s := range t.stacks {
		if p.Time.Sub(s.Time) < episode.Window {
			stacks[tid] = s
		}
	}
	for _, s := range p.Samples {
		if !s.Time.Before(stacks[s.Thread.TID].Time) {
			stacks[s.Thread.TID] = s
		}
	}
	t.stacks = stacks
}

func (t *tracker) addSample(s *record.Sample) {
	if t.episodes.Turns() > t.turns {
		t.turns = t.episodes.Turns()
		t.worst, t.youngerWorst = t.youngerWorst, nil
	}
	summary := t.episodes.Recent()
	t.last, t.recent = &s.Period, &summary.Period
	t.findings = summary.Findings
	t.lost += s.LostEvents()

	pauses := record.Value(s.Pauses)
	t.ongoing = pauses.Ongoing
	p := point{
		heap:   record.Value(record.Value(s.Heap).UsedBytes),
		paused: units.Share(record.Value(t.stopped.Next(s)), s.Duration),
	}
	syncShare := min(1, units.Share(record.Value(pauses.Sync), pauses.Total))
	p.open = min(p.paused, units.Share(pauses.Ongoing, s.Duration))
	p.sync = (p.paused - p.open) * syncShare
	if pauses.Count > 0 {
		t.splitOpen(syncShare)
	}
	for i, d := range byRole(s.CPU.Roles) {
		p.cores[i] = units.Share(d, s.Duration)
	}
	t.history = appendLast(t.history, p, maxHistory)
}

// insertLongest returns the longest of worst and p, without changing worst.
func insertLongest(worst []*record.Pause, p *record.Pause) []*record.Pause {
	i := sort.Search(len(worst), func(i int) bool { return worst[i].Duration <= p.Duration })
	if i == maxWorst {
		return worst
	}
	return slices.Concat(worst[:i], []*record.Pause{p}, worst[i:min(len(worst), maxWorst-1)])
}

// splitOpen splits the intervals that a pause which has now ended reached back into.
func (t *tracker) splitOpen(syncShare float64) {
	if latest(&t.jvm).open == 0 {
		return
	}
	t.history = slices.Clone(t.history) // snapshots may be reading it
	for i := range t.history {
		p := &t.history[i]
		p.sync, p.open = p.sync+p.open*syncShare, 0
	}
}

func byRole(r record.Roles) [len(roles)]time.Duration {
	return [...]time.Duration{r.Application, r.GC, r.JIT, r.VM}
}

func (j *jvm) sampled() bool { return len(j.history) > 0 }

func (j *jvm) cores() float64 { return units.Share(j.last.CPU.Total, j.last.Duration) }

// load is the CPU used as a share of the limit, nil if that is not known.
func (j *jvm) load() *float64 {
	if limit := record.Value(j.last.CPU.LimitCores); limit > 0 {
		return new(min(1, j.cores()/limit))
	}
	return nil
}

func (j *jvm) heap() record.Heap { return record.Value(j.last.Heap) }

// paused is the share of the latest interval that the JVM stood still.
func (j *jvm) paused() *float64 {
	if j.last.Pauses == nil {
		return nil
	}
	return &j.history[len(j.history)-1].paused
}

// longest is the longest pause in the window, counting any since the latest sample.
func (j *jvm) longest() *time.Duration {
	p := j.recent.Pauses
	if p == nil || p.Max == nil && p.Count > 0 {
		return nil
	}
	longest := max(record.Value(p.Max), j.ongoing)
	if len(j.worst) > 0 {
		longest = max(longest, j.worst[0].Duration)
	}
	return &longest
}

func (j *jvm) throttled() *float64 {
	if j.last.CPU.Throttled == nil {
		return nil
	}
	return new(min(1, units.Share(*j.last.CPU.Throttled, j.last.Duration)))
}

// rate gives bytes a second over the latest interval, nil if bytes is.
func (j *jvm) rate(bytes *int64) *int64 { return units.PerSecond(bytes, j.last.Duration) }

func perSecond(bytes int64) string { return units.Rate(bytes, time.Second) }
