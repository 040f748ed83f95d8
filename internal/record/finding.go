package record

// Finding is one sentence about what is wrong with a JVM.
type Finding struct {
	Kind   FindingKind `json:"kind"`
	Text   string      `json:"text"`
	Thread *ThreadRef  `json:"thread,omitempty"`
}

// FindingKind classifies a finding.
type FindingKind string

// The kinds of finding.
const (
	HotThread        FindingKind = "hot_thread"
	AllocatingThread FindingKind = "allocating_thread"
	ThreadChurn      FindingKind = "thread_churn"
	SlowSafepoint    FindingKind = "slow_safepoint"
	NonGCPauses      FindingKind = "non_gc_pauses"
	GCOverhead       FindingKind = "gc_overhead"
	ExplicitGC       FindingKind = "explicit_gc"
	Throttled        FindingKind = "throttled"
	CPUStarved       FindingKind = "cpu_starved"
	HeapNearLimit    FindingKind = "heap_near_limit"
	ClassGrowth      FindingKind = "class_growth"
)
