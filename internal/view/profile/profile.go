// Package profile merges sampled stacks, and writes them as a table of methods, a
// flame graph, a pprof file or collapsed stacks. docs/profile.md describes those.
package profile

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// limits bound the memory of a profile.
type limits struct{ frames, nodes, stacks, threads int }

var defaultLimits = limits{frames: 200_000, nodes: 3_000_000, stacks: 1_000_000, threads: 10_000}

// overflow stands for the callers of a stack that the profile had no room for.
var overflow = record.Frame{Method: "[too many distinct stacks]", Kind: record.FrameMarker}

// Options say what to merge, and how to write it.
type Options struct {
	Event  Event
	Format Format
	// Threads keeps threads apart.
	Threads bool
	// Full and Width are for Text: list more methods, and fit a terminal unless Width is 0.
	Full  bool
	Width int
	// Origin, if it is set, keeps samples apart by their time from it, for a flame graph of any part.
	Origin time.Time
}

// Profile is a record.Sink that merges the samples of one event.
type Profile struct {
	Options
	limits limits
	host   string
	jvms   []*jvm
	// running holds the JVMs that have not exited, by pid.
	running map[int]*jvm
	tree    tree
	threads numbering[thread]
	weights map[stack]weight
	total   weight
	// start, end and period are zero until a profile record comes.
	start, end time.Time
	period     time.Duration
	// slot is the time within which samples merge, or 0 without an Origin.
	slot time.Duration
}

// thread has a zero ThreadRef if it stands for all threads of its JVM, or for those past the limit.
type thread struct {
	jvm *jvm
	record.ThreadRef
}

type stack struct{ thread, node, slot int32 }

// New returns an empty profile.
func New(o Options) *Profile {
	return &Profile{Options: o, limits: defaultLimits, running: map[int]*jvm{}, weights: map[stack]weight{}}
}

// Write merges a record.
func (p *Profile) Write(r record.Record) error {
	switch r := r.(type) {
	case *record.Header:
		p.host = r.Host
		clear(p.running)
	case *record.JVM:
		p.jvm(r.PID).JVM = r
	case *record.Sample:
		p.jvm(r.PID).watched += r.Duration
		p.cover(r.Time, r.Duration) // An idle interval has no profile record.
	case *record.Exit:
		delete(p.running, r.PID)
	case *record.Profile:
		if r.Event == p.Event.Name {
			p.merge(r)
		}
	}
	return nil
}

// Flush does nothing: a profile is written once, by Render.
func (p *Profile) Flush() error { return nil }

// Render writes the profile in its format.
func (p *Profile) Render(w io.Writer) error { return p.Format.write(p, w) }

// Samples counts the samples so far.
func (p *Profile) Samples() int64 { return p.total.samples }

func (p *Profile) jvm(pid int) *jvm {
	if p.running[pid] == nil {
		p.running[pid] = &jvm{JVM: &record.JVM{Meta: record.Meta{PID: pid}}, endings: map[string]int64{}}
		p.jvms = append(p.jvms, p.running[pid])
	}
	return p.running[pid]
}

func (p *Profile) merge(r *record.Profile) {
	j := p.jvm(r.PID)
	j.profiled += r.Duration
	j.lost += max(0, r.Lost)
	j.inlining = cmp.Or(r.Inlining, j.inlining)
	p.cover(r.Time, r.Duration)
	p.period = cmp.Or(p.period, r.Period)
	for _, s := range r.Samples {
		w, valid := p.Event.weigh(s.Value, r.Period)
		if !valid || max(p.total.samples, p.total.amount) > math.MaxInt64/2 {
			j.lost++
			continue
		}
		key, whole := p.place(j, s)
		if !whole {
			j.overflowed += w.samples
		}
		if root := s.Frames[len(s.Frames)-1]; root.Kind == record.FrameMarker {
			j.endings[root.Method] += w.samples
		}
		p.weights[key] = p.weights[key].plus(w)
		j.total, p.total = j.total.plus(w), p.total.plus(w)
	}
}

// cover widens the profile's time to include an interval.
func (p *Profile) cover(end time.Time, length time.Duration) {
	if start := end.Add(-length); p.start.IsZero() || start.Before(p.start) {
		p.start = start
	}
	if end.After(p.end) {
		p.end = end
	}
}

// place finds where a sample counts. In a full profile a new stack keeps only its leaf, or nothing.
func (p *Profile) place(j *jvm, s record.StackSample) (key stack, whole bool) {
	key.slot = p.slotAt(s.Time)
	known := false
	if p.Threads || p.Format.needsThreads {
		key.thread, known = p.threads.indexWithin(thread{j, s.Thread}, p.limits.threads)
	}
	if !known {
		key.thread = p.threads.index(thread{jvm: j})
	}
	key.node, whole = p.tree.add(s.Frames, p.Event.placeIn(s.Frames), p.Format.reduce, p.limits)
	if whole && p.hasRoom(key, p.limits.stacks) {
		return key, true
	}
	reserve := limits{frames: 2 * p.limits.frames, nodes: math.MaxInt}
	key.node, whole = p.tree.add([]*record.Frame{s.Frames[0], &overflow}, 0, p.Format.reduce, reserve)
	if !whole || !p.hasRoom(key, 2*p.limits.stacks) {
		key.node, _ = p.tree.add([]*record.Frame{&overflow}, 0, p.Format.reduce, limits{frames: math.MaxInt, nodes: math.MaxInt})
	}
	return key, false
}

func (p *Profile) hasRoom(key stack, limit int) bool {
	_, known := p.weights[key]
	return known || len(p.weights) < limit
}

// stacks returns the keys of weights in an order that is the same at each run.
func (p *Profile) stacks() []stack {
	return slices.SortedFunc(maps.Keys(p.weights), func(a, b stack) int {
		return cmp.Or(cmp.Compare(a.thread, b.thread), cmp.Compare(a.node, b.node), cmp.Compare(a.slot, b.slot))
	})
}

// busiest returns the JVMs, those with the most samples first.
func (p *Profile) busiest() []*jvm {
	return slices.SortedStableFunc(slices.Values(p.jvms), func(a, b *jvm) int {
		return cmp.Compare(p.Event.value(b.total), p.Event.value(a.total))
	})
}

// label names a thread as a frame at the root of its stacks.
func (t thread) label() string {
	if t.ThreadRef == (record.ThreadRef{}) {
		return "[other threads]"
	}
	return fmt.Sprintf("[%s tid=%d]", units.Thread(t.ThreadRef), t.TID)
}
