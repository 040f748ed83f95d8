package record

import "time"

// JVM identifies a process and says what can be seen of it. It is repeated,
// whole, when a field changes.
type JVM struct {
	Meta
	Name        string                `json:"name"`
	Service     string                `json:"service,omitempty"`
	Runtime     string                `json:"runtime"`
	RuntimeName string                `json:"runtime_name,omitempty"`
	Version     string                `json:"version,omitempty"`
	Collector   string                `json:"collector,omitempty"`
	StartTime   time.Time             `json:"start_time,omitzero"`
	Container   string                `json:"container,omitempty"`
	Pod         string                `json:"pod,omitempty"`
	Sources     map[Capability]Source `json:"sources"`
	Unavailable map[Capability]string `json:"unavailable,omitempty"`
	// Caveat is a reason to doubt all its figures: it is newer than the JVMs tested.
	Caveat string `json:"caveat,omitempty"`
}

// ShortContainer abbreviates the container's id as docker ps does.
func (j *JVM) ShortContainer() string { return j.Container[:min(len(j.Container), 12)] }

// Capability is one kind of thing that can be seen of a JVM.
type Capability string

// The capabilities.
const (
	CapCPU          Capability = "cpu"
	CapPauses       Capability = "pauses"
	CapPauseCauses  Capability = "pause_causes"
	CapGC           Capability = "gc"
	CapHeap         Capability = "heap"
	CapClasses      Capability = "classes"
	CapThreadNames  Capability = "thread_names"
	CapAllocation   Capability = "allocation"
	CapCompile      Capability = "compile"
	CapStalls       Capability = "stalls"
	CapThreadStates Capability = "thread_states"
	CapStacks       Capability = "stacks"
)

// Capabilities lists every capability in the order in which views show them.
var Capabilities = []Capability{
	CapCPU, CapPauses, CapPauseCauses, CapGC, CapHeap, CapClasses, CapThreadNames, CapAllocation, CapCompile, CapStacks, CapStalls, CapThreadStates,
}

// Source is where a capability's data comes from. A capability can have both a
// source and a reason in Unavailable: its totals are known and its events are not.
type Source string

// The sources.
const (
	SourceScheduler Source = "scheduler"
	SourceUSDT      Source = "usdt"
	SourceSymbols   Source = "symbols"
	SourceMemory    Source = "memory"
	SourceSamples   Source = "samples"
)
