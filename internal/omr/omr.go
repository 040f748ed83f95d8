// Package omr says what the probes of Eclipse OMR's collector mean, in OpenJ9 or
// in any other program that links it. bpf/omr.c reads and validates the events.
package omr

import (
	"slices"
	"strings"
	"time"

	"jvmsight/internal/elffile"
	"jvmsight/internal/kernel"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// Runtime implements runtimes.Runtime, Probed and Checkpointable.
type Runtime struct {
	process *proc.Process
	mem     *proc.Memory
	lib     *elffile.Library
	libName string
	openJ9  bool
	probes  probes
	options options
	flags   []string
	watch   *kernel.Watch // nil until Bind
	out     runtimes.Output

	state     kernel.BPFOmrState // as of the last Flush, so that the first Totals are zero
	stop      stop
	heap      *record.Heap // after the last collection
	announced learned
}

var (
	_ runtimes.Probed         = (*Runtime)(nil)
	_ runtimes.Checkpointable = (*Runtime)(nil)
)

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
		r, err := open(p, image)
		if err != nil {
			continue // A file that cannot be parsed is no evidence of a collector.
		}
		if r.probes.listeners != nil {
			return r, nil
		}
		r.Close()
	}
	return nil, runtimes.ErrNotJVM
}

func open(p runtimes.Process, image proc.Image) (*Runtime, error) {
	lib, err := p.Libraries.Open(p.Process, image, "omr", wanted)
	if err != nil {
		return nil, err
	}
	args, _ := p.Args() // Without them the process is named by the kernel.
	flags, _ := jvmFlags(args, p.Getenv)
	return &Runtime{
		process: p.Process, mem: p.Memory(), lib: lib, libName: image.Name, probes: findProbes(lib),
		options: parseOptions(args, p.Getenv), flags: flags,
	}, nil
}

// Close releases the library.
func (r *Runtime) Close() { r.lib.Close() }

// Checkpoints looks for OpenJ9's checkpoint options, which any build may support.
func (r *Runtime) Checkpoints() (will, can bool) { return r.options.checkpoints, r.openJ9 }

// Bind tells BPF which of the optional sites it can count on.
func (r *Runtime) Bind(watch *kernel.Watch, out runtimes.Output) {
	r.watch, r.out = watch, out
	watch.SetOMR(r.probes.collect != nil, r.probes.stops != nil)
}

// Attached does nothing: a pause in progress cannot be found in OMR's memory.
func (r *Runtime) Attached() {}

// Decode takes a pause, a collection or a class.
func (r *Runtime) Decode(e kernel.Event, pause *record.Pause) {
	switch e.Kind() {
	case kernel.BPFEventKindEVENT_PAUSE:
		r.explain(kernel.As[kernel.BPFPauseEvent](e), pause)
	case kernel.BPFEventKindEVENT_OMR:
		r.collected(kernel.As[kernel.BPFOmrEvent](e))
	case kernel.BPFEventKindEVENT_OMR_CLASS:
		r.classLoaded(kernel.As[kernel.BPFOmrClassEvent](e))
	}
}

func (r *Runtime) collected(e *kernel.BPFOmrEvent) {
	gc := collection(e, r.out.Meta(record.TypeGC, time.Duration(e.Head.Time)))
	if r.stop.pauseID != e.PauseId {
		r.stop = stop{pauseID: e.PauseId, trigger: kernel.BPFOmrTrigger(e.Collection.Trigger), cause: gc.Cause, start: e.Start}
	}
	if filled(&e.After) {
		r.heap = heapAfter(&e.After)
	}
	r.options.notePolicy(e)
	r.out.Emit(gc)
}

// Flush has the JVM described again once its events have told us more.
func (r *Runtime) Flush(bool) (waiting bool) {
	r.state = r.watch.OMR()
	if now := r.learned(); now != r.announced {
		r.announced = now
		r.out.Redescribe()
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
	if r.watch == nil {
		return t
	}
	learned := r.learned()
	if r.watch.Enabled(classProbes) && !learned.classes.refuted() {
		t.Classes = &record.Classes{Loaded: int64(r.state.Classes)}
	}
	t.Ongoing = r.ongoing()
	if r.watch.Ended() || r.process.Exited() {
		t.Heap = r.heap
		if !t.Ongoing.GC { // A runtime that exits takes exclusive access for good.
			t.Ongoing = runtimes.OngoingPause{}
		}
	}
	if !r.watch.Enabled(runtimes.PauseProbes) || !learned.gc.seen {
		return t
	}
	for i, c := range collectors {
		c.Count, c.Total = int64(r.state.Totals[i].Count), time.Duration(r.state.Totals[i].Duration)
		if c.Count > 0 {
			t.Collectors = append(t.Collectors, c)
		}
	}
	t.Heap, t.Allocated = r.heap, new(int64(r.state.Allocated))
	return t
}
