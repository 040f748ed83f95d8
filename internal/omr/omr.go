// Package omr says what the probes of Eclipse OMR's collector mean, in OpenJ9 or
// in any other program that links it. bpf/omr.c reads and validates the events.
package omr

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// Runtime implements runtimes.Runtime.
type Runtime struct {
	mem     *proc.Memory
	lib     *runtimes.Library
	libName string
	openJ9  bool
	probes  probes
	options options
	state   *kernel.BPFJvm // an empty one until Bind

	stop      stop
	heap      *record.Heap // after the last collection
	announced learned
}

// Open is the runtimes.Opener for OpenJ9, which it knows by the library of its
// collector, and for a named process that links the collector.
func Open(p runtimes.Process) (runtimes.Runtime, error) {
	isOpenJ9 := func(image proc.Image) bool { return image.Name == "libj9gc29.so" || image.Name == "libj9gc_full29.so" }
	if i := slices.IndexFunc(p.Images, isOpenJ9); i >= 0 {
		r, err := open(p, p.Images[i])
		if err != nil {
			return nil, err
		}
		r.openJ9 = true
		return r, nil
	}
	if !p.Named || slices.ContainsFunc(p.Images, func(image proc.Image) bool { return image.Name == "libjvm.so" }) {
		return nil, runtimes.ErrNotJVM
	}
	for _, image := range p.Images {
		if !image.Main && !strings.HasPrefix(image.Name, "libomrgc") {
			continue
		}
		// A file that cannot be parsed is no evidence of a collector.
		if r, err := open(p, image); err == nil && r.probes.listeners != nil {
			return r, nil
		} else if err == nil {
			r.Close()
		}
	}
	return nil, runtimes.ErrNotJVM
}

func open(p runtimes.Process, image proc.Image) (*Runtime, error) {
	lib, err := p.Libraries.Open(p.Process, image, "omr", wanted)
	if err != nil {
		return nil, err
	}
	args, _ := p.Args() // Without them the process is named by the kernel.
	return &Runtime{
		mem: p.Memory(), lib: lib, libName: image.Name, probes: findProbes(lib),
		options: parseOptions(args, p.Getenv), state: new(kernel.BPFJvm),
	}, nil
}

// Close releases the library.
func (r *Runtime) Close() { r.lib.File.Close() }

// Ready is always true, since nothing is read until a probe fires.
func (r *Runtime) Ready() bool { return true }

// Checkpoints looks for OpenJ9's checkpoint options, which any build may support.
func (r *Runtime) Checkpoints() (will, can bool) { return r.options.checkpoints, r.openJ9 }

// Probes returns the collector's file and the sites in it.
func (r *Runtime) Probes() (*runtimes.Library, []kernel.Site) {
	if r.options.policy == metronome {
		return r.lib, r.probes.classes
	}
	return r.lib, r.probes.all()
}

// Bind tells BPF which of the optional sites it can count on.
func (r *Runtime) Bind(state *kernel.BPFJvm) {
	r.state = state
	state.Omr.HasCollectSite, state.Omr.HasStopSites = uint32(len(r.probes.collect)), uint32(len(r.probes.stops))
}

// Attached does nothing: a pause in progress cannot be found in OMR's memory.
func (r *Runtime) Attached() {}

// Decode takes a collection or a class.
func (r *Runtime) Decode(e kernel.Event, out runtimes.Output) {
	switch e.Kind() {
	case kernel.BPFEventKindEVENT_OMR:
		r.collected(kernel.As[kernel.BPFOmrEvent](e), out)
	case kernel.BPFEventKindEVENT_OMR_CLASS:
		r.classLoaded(kernel.As[kernel.BPFOmrClassEvent](e), out)
	}
}

func (r *Runtime) collected(e *kernel.BPFOmrEvent, out runtimes.Output) {
	gc := collection(e, out.Meta(record.TypeGC, e.Head.Time))
	if r.stop.pauseID != e.PauseId {
		r.stop = stop{pauseID: e.PauseId, trigger: kernel.BPFOmrTrigger(e.Collection.Trigger), cause: gc.Cause, start: e.Start}
	}
	if filled(&e.After) {
		r.heap = heapAfter(&e.After)
	}
	r.options.notePolicy(e)
	out.Emit(gc)
}

// Flush has the JVM described again once its events have told us more.
func (r *Runtime) Flush(out runtimes.Output, _ bool) (waiting bool) {
	if now := r.learned(); now != r.announced {
		r.announced = now
		out.Redescribe()
	}
	return false
}

// Inspect gives each thread its role.
func (r *Runtime) Inspect(threads []*runtimes.Thread) {
	for _, t := range threads {
		t.Role = role(t.Comm)
	}
}

// Totals returns what the probes have counted. OMR keeps no totals that we can find.
func (r *Runtime) Totals() (t runtimes.Totals) {
	state, attached, learned := &r.state.Omr, kernel.Groups(atomic.LoadUint32(&r.state.Groups)), r.learned()
	if attached.Has(kernel.GroupClasses) && !learned.classes.refuted() {
		t.ClassesSinceAttach = new(int64(atomic.LoadUint64(&state.Classes)))
	}
	t.PausesUnknown = learned.gc.refuted() && r.probes.stops == nil
	if !attached.Has(kernel.GroupPauses) || !learned.gc.seen {
		return t
	}
	for i, c := range collectors {
		totals := &state.Totals[i]
		c.Count, c.Total = int64(atomic.LoadUint64(&totals.Count)), time.Duration(atomic.LoadUint64(&totals.Duration))
		if c.Count > 0 {
			t.CollectorsSinceAttach = append(t.CollectorsSinceAttach, c)
		}
	}
	t.Heap, t.HeapFromEvents, t.AllocatedSinceAttach = r.heap, true, new(int64(atomic.LoadUint64(&state.Allocated)))
	return t
}
