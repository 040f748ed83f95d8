package omr

import (
	"cmp"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

var faults = map[kernel.BPFOmrFault]string{
	kernel.BPFOmrFaultOMR_WRONG_NUMBER: "the event number is not the listener's",
	kernel.BPFOmrFaultOMR_UNREADABLE:   "the event does not point to readable data",
	kernel.BPFOmrFaultOMR_WRONG_SIZES:  "the free and total sizes are impossible",
	kernel.BPFOmrFaultOMR_WRONG_STOP:   "the exclusive-access figures are impossible",
}

// evidence is what the events of one kind have shown of their layout.
type evidence struct {
	seen  bool // one fitted
	fault string
}

// refuted reports whether events have come, and none fitted.
func (e evidence) refuted() bool { return e.fault != "" && !e.seen }

// learned is what a jvm record says that only events can tell.
type learned struct {
	gc, classes evidence
	policy      string
}

func (r *Runtime) learned() learned {
	l := learned{policy: r.options.observedPolicy}
	l.gc = evidence{r.stop.pauseID != 0, faults[kernel.BPFOmrFault(r.state.Fault)]}
	if r.state.ClassFault != 0 {
		l.classes = evidence{r.state.Classes > 0, "the event does not point to a class"}
	}
	return l
}

// Describe says what can be seen of the process.
func (r *Runtime) Describe(jvm *record.JVM, blocked runtimes.Blocked) {
	jvm.Name, jvm.Runtime, jvm.Collector = r.options.main, "omr", cmp.Or(r.options.policy, r.options.observedPolicy)
	if r.openJ9 {
		jvm.Runtime = "openj9"
	}
	// absent says why there is no source, and limit what the source lacks.
	set := func(c record.Capability, absent string, e evidence, limit string) {
		if absent == "" && e.refuted() {
			absent = "events do not have the layout that jvmsight knows: " + e.fault
		} else if e.fault != "" {
			limit = "events that do not have the layout that jvmsight knows are counted as lost: " + e.fault
		}
		if absent == "" {
			jvm.Sources[c] = record.SourceSymbols
		}
		if reason := cmp.Or(absent, limit); reason != "" {
			jvm.Unavailable[c] = reason
		}
	}
	learned := r.learned()
	noGC := cmp.Or(r.missing(r.probes.listeners, "the collector's listeners"), blocked.Reason(runtimes.PauseProbes))
	if r.options.policy == metronome {
		noGC = "the metronome policy registers no listeners"
	}
	set(record.CapGC, noGC, learned.gc, "")
	set(record.CapPauseCauses, noGC, learned.gc, "")
	set(record.CapHeap, noGC, learned.gc, "sizes are as of the last collection")
	if r.probes.stops != nil {
		set(record.CapPauses, noGC, evidence{}, "")
	} else {
		set(record.CapPauses, noGC, learned.gc, "each collection is a pause of its own: "+r.missing(nil, "the exclusive-access functions"))
	}
	set(record.CapClasses, cmp.Or(r.missing(r.probes.classes, "OpenJ9's class listener"), blocked.Reason(classProbes)),
		learned.classes, "loads only, and only with --events class")
	jvm.Unavailable[record.CapThreadNames] = "only the 15 bytes that the kernel keeps"
	jvm.Unavailable[record.CapAllocation] = "OMR does not report allocation by thread"
	jvm.Unavailable[record.CapStacks] = "native frames only: jvmsight names only HotSpot's Java frames"
	jvm.Unavailable[record.CapCompile] = "jvmsight probes only HotSpot's compilers"
	jvm.Unavailable[record.CapThreadStates] = "jvmsight reads the states of only HotSpot's threads"
	jvm.Unavailable[record.CapStalls] = "jvmsight probes only HotSpot's stalls"
}

func (r *Runtime) missing(sites []kernel.Site, what string) string {
	switch {
	case sites != nil:
		return ""
	case !r.lib.Symbols.HasSymtab:
		return r.libName + " has no symbol table"
	}
	return r.libName + " lacks " + what
}
