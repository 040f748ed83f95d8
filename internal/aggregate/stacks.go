package aggregate

import (
	"cmp"
	"maps"
	"slices"

	"jvmsight/internal/record"
)

// Bounds on the keys of tallies.
const (
	maxMethods        = 4096
	maxSampledThreads = 512
	maxJVMSpots       = 1024
	maxThreadSpots    = 24
)

// methodKey does not tell apart the forms in which a Java method runs.
type methodKey struct {
	method, library string
	kind            record.FrameKind
}

// stackTotals sums the CPU samples of one JVM.
type stackTotals struct {
	seen             bool
	incomplete, lost int64
	methods          tally[methodKey] // extra counts the samples that have it on top
	inStack          map[methodKey]bool
	all              spots
	threads          tally[int]
	byThread         map[int]*spots // has the keys of threads
}

func (t *stackTotals) add(p *record.Profile, late *lateSamples) {
	if p.Event != record.ProfileCPU {
		return
	}
	if !t.seen {
		t.seen, t.inStack, t.byThread = true, map[methodKey]bool{}, map[int]*spots{}
	}
	t.lost += p.Lost
	for _, s := range p.Samples {
		if len(s.Frames) == 0 {
			continue
		}
		if s.Frames[len(s.Frames)-1].Kind == record.FrameMarker {
			t.incomplete++
		}
		t.addMethods(s.Frames)
		d := digestOf(s.Frames)
		t.all.add(d, maxJVMSpots)
		if s.Role.Known() == record.RoleApplication {
			t.thread(s.Thread.TID).add(d, maxThreadSpots)
		}
		if s.LateFor != 0 {
			late.addSample(arrival{s.LateFor, s.Thread.TID}, d)
		}
	}
}

// addMethods counts a method once, however often it is in the stack.
func (t *stackTotals) addMethods(frames []*record.Frame) {
	clear(t.inStack)
	for i, f := range frames {
		key := methodKey{method: f.Method}
		if !f.IsJava() {
			key.library, key.kind = f.File, f.Kind
		}
		if t.inStack[key] || i > 0 && f.Kind == record.FrameMarker {
			continue
		}
		t.inStack[key] = true
		var own int64
		if i == 0 {
			own = 1
		}
		t.methods.add(key, own, maxMethods)
	}
}

// thread counts a sample of a thread, and returns its spots.
func (t *stackTotals) thread(tid int) *spots {
	dropped := t.threads.add(tid, 0, maxSampledThreads)
	if dropped {
		maps.DeleteFunc(t.byThread, func(tid int, _ *spots) bool { return t.threads.counts[tid].n == 0 })
	}
	if t.byThread[tid] == nil {
		t.byThread[tid] = &spots{}
	}
	return t.byThread[tid]
}

func (t *stackTotals) describe(p *record.Period) {
	if !t.seen {
		return
	}
	p.Stacks = &record.Stacks{Samples: t.all.samples, Incomplete: t.incomplete, Lost: t.lost, Methods: t.hottest(), HotSpot: t.all.hotSpot()}
	holders := map[int]int{}
	for _, thread := range p.Threads {
		holders[thread.TID]++
	}
	for i, thread := range p.Threads {
		// The samples of a tid that was used again cannot be divided.
		if holders[thread.TID] == 1 {
			p.Threads[i].HotSpot = t.byThread[thread.TID].hotSpot()
		}
	}
}

func (t *stackTotals) hottest() []record.HotMethod {
	all := make([]record.HotMethod, 0, len(t.methods.counts))
	for key, c := range t.methods.counts {
		all = append(all, record.HotMethod{Frame: record.Frame{Method: key.method, File: key.library, Kind: key.kind}, Own: c.extra, Total: c.n})
	}
	slices.SortFunc(all, func(a, b record.HotMethod) int {
		return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Method, b.Method), cmp.Compare(a.File, b.File), cmp.Compare(a.Kind, b.Kind))
	})
	chosen := map[record.Frame]bool{}
	applications := 0
	for i, m := range all {
		application := applications < record.MaxHotMethods && m.Origin() == record.OriginApplication
		if application {
			applications++
		}
		if application || i < record.MaxHotMethods {
			chosen[m.Frame] = true
		}
	}
	slices.SortStableFunc(all, func(a, b record.HotMethod) int { return cmp.Compare(b.Own, a.Own) })
	list := []record.HotMethod{}
	for i, m := range all {
		if chosen[m.Frame] || i < record.MaxHotMethods && m.Own > 0 {
			list = append(list, m)
		}
	}
	return list
}
