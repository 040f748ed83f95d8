package runtimes

import (
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
)

// Probed is a runtime that has probes.
type Probed interface {
	// Probes returns the groups that have a site in this JVM.
	Probes() []ProbeGroup
	// Bind is called once, before any probe is attached.
	Bind(watch *kernel.Watch, out Output)
	// Attached follows the first attaching of probes, even if there were none, and each
	// return of those for pauses.
	Attached()
	// Decode takes each event. It gets a pause with the record that the kernel's
	// figures make, and adds what it knows to that; for other events pause is nil.
	Decode(e kernel.Event, pause *record.Pause)
	// Flush follows each batch of events. It returns true to be called again soon,
	// which it does not if this is the last call.
	Flush(last bool) (waiting bool)
}

// PauseProbes names the group that sees pauses begin and end.
const PauseProbes = "safepoint"

// ProbeGroup is a set of probes that is attached, counted and detached as one.
type ProbeGroup struct {
	kernel.ProbeGroup
	// OnRequest, if set, keeps the group out unless events of that type were asked for.
	OnRequest record.Type
	// Needs names the group without which this one means nothing.
	Needs string
	// StopsWorld says that every thread waits for a hit, so that more cores do not make it cheaper.
	StopsWorld bool
}

// Blocked says why groups of probes may not be used.
type Blocked struct {
	// All holds for every group, and Groups for each by its name.
	All    string
	Groups map[string]string
}

// Reason returns "" for a group that may be used.
func (b Blocked) Reason(group string) string {
	if b.All != "" {
		return b.All
	}
	return b.Groups[group]
}

// Output takes a runtime's records.
type Output interface {
	// Meta returns the head of a record about a time on the kernel's clock.
	Meta(t record.Type, at time.Duration) record.Meta
	Emit(record.Record)
	// Lose counts an event that could not be made sense of.
	Lose()
	// PauseProbesAttached says that BPF sees every pause from now on. It takes the totals so far.
	PauseProbesAttached(fromJVM Totals, fromBPF kernel.PauseTotals)
	// Redescribe has the jvm record written again.
	Redescribe()
	// Thread names a thread by our tid, and LocalThread by its own; nil if unknown.
	Thread(tid uint32) *record.ThreadRef
	LocalThread(tid uint32) *record.ThreadRef
}
