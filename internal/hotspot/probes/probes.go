// Package probes has a file for each feature of HotSpot that is probed: where its
// probes go, what BPF must know for them, and what their events mean. The BPF side
// of each is in bpf/hotspot.
package probes

import (
	"cmp"
	"slices"

	"jvmsight/internal/elffile"
	"jvmsight/internal/hotspot/perfdata"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// features are decoded in this order.
var features = []*feature{
	&threadFeature, &pauseFeature, &arrivalFeature, &collectionFeature, &classFeature, &compileFeature,
	&zStallFeature, &shenandoahStallFeature, &lockerStallFeature, &shortageFeature, &directLimitFeature, &exitFeature, &allocationFeature,
}

// feature is one group of probes. Its first fields are explained at runtimes.ProbeGroup.
type feature struct {
	name, needs string
	onRequest   record.Type
	stopsWorld  bool
	// program, if set, runs its sites in place of the usual one.
	program kernel.Program

	// capability, if set, is what its events give.
	capability record.Capability
	// collectors, if set, are the only ones under which its probes can fire.
	collectors []vm.Collector
	sites      search
	// layout, if set, tells BPF the offsets that its probes read. It is called as
	// soon as the library has been loaded. If it fails the feature is unavailable.
	layout     func(*vm.Reader, *kernel.BPFHotspotLayout)
	newDecoder func(*Set) decoder
}

// decoder is offered every event: see runtimes.Probed. It may also implement the
// interfaces that follow, even in a JVM in which its feature cannot be probed.
type decoder interface {
	decode(e kernel.Event, pause *record.Pause)
}

type (
	// starter reads what exists once the JVM has started. If it fails the feature is unavailable.
	starter interface{ start(*vm.Reader) }
	flusher interface {
		flush(last bool) (waiting bool)
	}
	totaller interface {
		// hasTotals says that the feature's totals are known without its probes.
		hasTotals() bool
		addTotals(*runtimes.Totals)
	}
	inspector interface{ inspect(*runtimes.Thread) }
)

// group is a feature in one JVM.
type group struct {
	*feature
	decoder
	found []site
	err   error
}

func (g group) usesUSDT() bool {
	return slices.ContainsFunc(g.found, func(s site) bool { return s.usdt })
}

// Set is the probes of one JVM. It implements runtimes.Probed.
type Set struct {
	// FrameAt names the code at an address, or returns nil.
	FrameAt func(pc uint64) *record.Frame

	lib    *elffile.Library
	groups []group
	pauses *pauses
	watch  *kernel.Watch // nil until Bind
	out    runtimes.Output

	jvm       *vm.JVM      // nil until Load
	collector vm.Collector // "" until Start
	counters  *perfdata.Counters
	layout    kernel.BPFHotspotLayout
	managers  []uint64
	counting  bool // BPF makes pauses of the counters
	ending    runtimes.Ending
}

// New finds the sites in a library that was opened with SymbolPrefixes.
func New(lib *elffile.Library) *Set {
	s := &Set{lib: lib}
	for _, f := range features {
		s.groups = append(s.groups, group{feature: f, decoder: f.newDecoder(s), found: f.sites(lib)})
	}
	return s
}

// Load takes the JVM's layout, or the reason why it has none that we can read.
func (s *Set) Load(jvm *vm.JVM, err error) {
	s.jvm = jvm
	for i := range s.groups {
		g := &s.groups[i]
		g.err = err
		if err == nil && g.layout != nil {
			r := jvm.CachedReader()
			g.layout(r, &s.layout)
			g.err = r.Err()
		}
	}
	s.publish()
}

// Start follows Load once the JVM has started. counters may be nil.
func (s *Set) Start(counters *perfdata.Counters) {
	s.counters, s.collector = counters, s.jvm.Reader().Collector()
	for i := range s.groups {
		g := &s.groups[i]
		if d, ok := g.decoder.(starter); ok {
			r := s.jvm.CachedReader()
			d.start(r)
			r.Fail(g.err)
			g.err = r.Err()
		}
	}
	s.publish()
}

// applies is false of a feature that is known to be for other collectors.
func (s *Set) applies(f *feature) bool {
	return f.collectors == nil || s.collector == "" || slices.Contains(f.collectors, s.collector)
}

// fail makes a feature unavailable after the attach.
func (s *Set) fail(name string, err error) {
	s.group(name).err = err
	if s.out != nil {
		s.out.Redescribe()
	}
}

func (s *Set) group(name string) *group {
	return &s.groups[slices.IndexFunc(s.groups, func(g group) bool { return g.name == name })]
}

// Probes leaves out the features that are known not to work.
func (s *Set) Probes() (list []runtimes.ProbeGroup) {
	for _, g := range s.groups {
		if _, reason := s.Source(g.name, runtimes.Blocked{}); reason != "" || !s.applies(g.feature) {
			continue
		}
		probes := kernel.ProbeGroup{Name: g.name, Program: cmp.Or(g.program, kernel.HotSpotProbes), File: s.lib.File, Bias: s.lib.Bias}
		for _, found := range g.found {
			probes.Sites = append(probes.Sites, found.Site)
		}
		list = append(list, runtimes.ProbeGroup{ProbeGroup: probes, OnRequest: g.onRequest, Needs: g.needs, StopsWorld: g.stopsWorld})
	}
	return list
}

// Bind tells BPF where things are, as far as that is known yet.
func (s *Set) Bind(watch *kernel.Watch, out runtimes.Output) {
	s.watch, s.out = watch, out
	s.publish()
}

func (s *Set) publish() {
	if s.watch != nil {
		stopFlag, _, _ := s.lib.Symbol(vm.SafepointState.String()) // 0 is unknown.
		s.watch.SetHotSpot(s.layout, stopFlag, s.managers)
		s.lendSyncCounter()
	}
}

// Decode offers an event to each feature that works.
func (s *Set) Decode(e kernel.Event, pause *record.Pause) {
	for _, g := range s.groups {
		if g.err == nil && s.jvm != nil {
			g.decode(e, pause)
		}
	}
}

// Flush emits what is complete, and forgets what may go stale.
func (s *Set) Flush(last bool) (waiting bool) {
	for _, g := range s.groups {
		if d, ok := g.decoder.(flusher); ok {
			waits := d.flush(last)
			waiting = waiting || waits
		}
	}
	return waiting
}

// AddTotals adds the figures that features keep to those of a JVM that has started.
func (s *Set) AddTotals(t *runtimes.Totals) {
	for _, g := range s.groups {
		if d, ok := g.decoder.(totaller); ok {
			d.addTotals(t)
		}
	}
}

// Inspect adds what features know of a thread.
func (s *Set) Inspect(t *runtimes.Thread) {
	for _, g := range s.groups {
		if d, ok := g.decoder.(inspector); ok {
			d.inspect(t)
		}
	}
}

// NoSymbols is the reason for what only a library with symbols shows.
const NoSymbols = "libjvm.so has no symbol table"

// StillStarting is the reason for what is known only of a JVM that has started.
const StillStarting = "the JVM has not finished starting"

// Source says where the events of a feature come from, or why there are none.
func (s *Set) Source(name string, blocked runtimes.Blocked) (source record.Source, reason string) {
	g := s.group(name)
	if g.needs != "" {
		if _, reason := s.Source(g.needs, blocked); reason != "" {
			return "", reason
		}
	}
	switch {
	case g.err != nil && (s.jvm == nil || g.found != nil):
		return "", g.err.Error()
	case g.found == nil && s.lib.Symbols.HasSymtab:
		return "", "libjvm.so lacks the functions to probe"
	case g.found == nil && slices.ContainsFunc(s.groups, group.usesUSDT):
		return "", NoSymbols
	case g.found == nil:
		return "", "libjvm.so has neither a symbol table nor USDT probes"
	case g.usesUSDT():
		return record.SourceUSDT, blocked.Reason(name)
	}
	return record.SourceSymbols, blocked.Reason(name)
}

// Describe sets the capabilities that features give.
func (s *Set) Describe(jvm *record.JVM, blocked runtimes.Blocked) {
	for _, g := range s.groups {
		totals, counts := g.decoder.(totaller)
		switch source, reason := s.Source(g.name, blocked); {
		case g.capability == "" || !s.applies(g.feature):
		case g.collectors != nil && s.collector == "" && g.err == nil:
			jvm.Unavailable[g.capability] = StillStarting
		case reason == "":
			jvm.Sources[g.capability] = source
		case g.name == runtimes.PauseProbes && s.countsPauses():
			jvm.Sources[g.capability] = record.SourceMemory
		case counts && totals.hasTotals():
			jvm.Sources[g.capability], jvm.Unavailable[g.capability] = record.SourceMemory, "totals only: "+reason
		default:
			jvm.Unavailable[g.capability] = reason
		}
	}
}

// offset is the offset of a field as BPF holds it.
func offset(r *vm.Reader, f vm.Field) uint16 { return uint16(r.Offset(f)) }

// optionalAddr is 0, which BPF takes for unknown, if the JVM lacks the global.
func optionalAddr(r *vm.Reader, g vm.Global) uint64 {
	if !r.Has(g) {
		return 0
	}
	return r.Addr(g)
}

// threadIDLayout lets BPF get from a thread to its id.
func threadIDLayout(r *vm.Reader, l *kernel.BPFHotspotLayout) {
	l.OsThread, l.ThreadId = offset(r, vm.ThreadOSThread), offset(r, vm.OSThreadID)
}

// classNameLayout lets BPF get from a class to its name.
func classNameLayout(r *vm.Reader, l *kernel.BPFHotspotLayout) {
	l.KlassName, l.SymbolLength, l.SymbolBody = offset(r, vm.KlassName), offset(r, vm.SymbolLength), offset(r, vm.SymbolBody)
}
