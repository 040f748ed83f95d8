package record

// Finding is one sentence about what is wrong with a JVM.
type Finding struct {
	Kind     FindingKind `json:"kind"`
	Severity Severity    `json:"severity,omitempty"`
	Text     string      `json:"text"`
	Thread   *ThreadRef  `json:"thread,omitempty"`
}

// Severity says how much a finding matters.
type Severity string

// The severities, worst first.
const (
	Critical Severity = "critical" // the service is down, or about to be
	Warning  Severity = "warning"  // it is being harmed
	Note     Severity = "note"
)

// Rank is greater for a worse severity. One that is not known counts as a warning.
func (s Severity) Rank() int {
	switch s {
	case Critical:
		return 2
	case Note:
		return 0
	default:
		return 1
	}
}

// FindingKind classifies a finding.
type FindingKind string

// The kinds of finding.
const (
	HotThread        FindingKind = "hot_thread"
	HotCode          FindingKind = "hot_code"
	AllocatingThread FindingKind = "allocating_thread"
	ThreadChurn      FindingKind = "thread_churn"
	SlowSafepoint    FindingKind = "slow_safepoint"
	NonGCPauses      FindingKind = "non_gc_pauses"
	SafepointStorm   FindingKind = "safepoint_storm"
	GCOverhead       FindingKind = "gc_overhead"
	ExplicitGC       FindingKind = "explicit_gc"
	Throttled        FindingKind = "throttled"
	CPUStarved       FindingKind = "cpu_starved"
	HeapNearLimit    FindingKind = "heap_near_limit"
	ClassGrowth      FindingKind = "class_growth"
	HeapGrowth       FindingKind = "heap_growth"
	DirectMemory     FindingKind = "direct_memory"
	MemoryLimit      FindingKind = "memory_limit"

	Deadlocked     FindingKind = "deadlock"
	LockContention FindingKind = "lock_contention"
	PoolExhausted  FindingKind = "pool_exhausted"
	PinnedThreads  FindingKind = "pinned_threads"

	AllocationStall FindingKind = "allocation_stall"
	OutOfMemory     FindingKind = "out_of_memory"
	CodeCacheFull   FindingKind = "code_cache_full"
	Stopped         FindingKind = "stopped"
	Died            FindingKind = "died"
)
