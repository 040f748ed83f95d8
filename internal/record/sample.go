package record

import "time"

// Limits on the lists of a Period.
const (
	// MaxExitedThreads is how many exited threads are listed one by one.
	MaxExitedThreads = 1000
	// MaxPools is how many thread pools keep their names. Later ones are
	// counted under OtherPool.
	MaxPools = 1000
	// OtherPool names the pool that takes what is past MaxPools.
	OtherPool = "other"
)

// Sample covers one interval.
type Sample struct {
	Meta
	Period
}

// Summary covers the whole observation of one JVM.
type Summary struct {
	Meta
	Period
	Findings []Finding `json:"findings"`
	Episodes []Episode `json:"episodes,omitempty"`
}

// Period is what a sample and a summary share. Counts and times cover the
// period; sizes are as of its end.
type Period struct {
	Duration time.Duration `json:"duration_ns"`
	Lost     int64         `json:"lost"`
	// UntrackedThreads is the part of Lost that is threads past the limit, whose time is in no total.
	UntrackedThreads int64          `json:"untracked_threads,omitzero"`
	ThreadCount      *int           `json:"thread_count,omitempty"`
	ThreadsStarted   int            `json:"threads_started"`
	SinceStart       SinceStart     `json:"since_start"`
	CPU              CPU            `json:"cpu"`
	Threads          []Thread       `json:"threads"`
	ThreadPools      []ThreadPool   `json:"thread_pools"`
	Pauses           *Pauses        `json:"pauses,omitempty"`
	Collectors       []Collector    `json:"collectors,omitempty"`
	Heap             *Heap          `json:"heap,omitempty"`
	Memory           *ProcessMemory `json:"memory,omitempty"`
	Buffers          []BufferPool   `json:"buffers,omitempty"`
	Classes          *Classes       `json:"classes,omitempty"`
	Stacks           *Stacks        `json:"stacks,omitempty"` // only in a summary

	Waits *Waits `json:"waits,omitempty"`

	Stalls      *Stalls    `json:"stalls,omitempty"`
	OutOfMemory []Shortage `json:"out_of_memory,omitempty"`
	CodeCache   *CodeCache `json:"code_cache,omitempty"`
	Stopped     *Stop      `json:"stopped,omitempty"`
	// Exit is only in the summary of a JVM that ended.
	Exit *Ending `json:"exit,omitempty"`
}

// LostEvents is the part of Lost that totals still count.
func (p *Period) LostEvents() int64 { return max(0, p.Lost-p.UntrackedThreads) }

// PausesObserved is the part of the period in which pauses were counted.
func (p *Period) PausesObserved() time.Duration {
	return max(0, p.Duration-Value(p.Pauses).Unobserved)
}

// SinceStart holds totals since the JVM started.
type SinceStart struct {
	CPU             *time.Duration `json:"cpu_ns,omitempty"`
	Uptime          *time.Duration `json:"uptime_ns,omitempty"`
	ClassesLoaded   *int64         `json:"classes_loaded,omitempty"`
	ClassesUnloaded *int64         `json:"classes_unloaded,omitempty"`
	Collectors      []Collector    `json:"collectors,omitempty"`
}

// CPU is the process's use of the processors. Loads are between 0 and 1.
type CPU struct {
	Total  time.Duration `json:"total_ns"`
	User   time.Duration `json:"user_ns"`
	System time.Duration `json:"system_ns"`
	// Wait is summed over threads and includes the time they were throttled.
	Wait time.Duration `json:"wait_ns"`
	// Throttled is wall time in which a quota held some thread back.
	Throttled   *time.Duration `json:"throttled_ns,omitempty"`
	LimitCores  *float64       `json:"limit_cores,omitempty"`
	ProcessLoad *float64       `json:"process_load,omitempty"`
	HostLoad    *float64       `json:"host_load,omitempty"`
	SystemLoad  *float64       `json:"system_load,omitempty"`
	LoadStatus  LoadStatus     `json:"load_status"`
	Roles       Roles          `json:"roles"`
}

// LoadStatus says why load ratios are present or absent.
type LoadStatus string

// The load statuses.
const (
	LoadNoHistory   LoadStatus = "no_history"
	LoadSupported   LoadStatus = "supported"
	LoadError       LoadStatus = "error"
	LoadNoPrivilege LoadStatus = "insufficient_privilege"
	LoadUnsupported LoadStatus = "unsupported"
)

// Role is the kind of work that a thread does.
type Role string

// The roles.
const (
	RoleApplication Role = "application"
	RoleGC          Role = "gc"
	RoleJIT         Role = "jit"
	RoleVM          Role = "vm"
)

// Known returns r, or RoleApplication if r is none of the roles.
func (r Role) Known() Role {
	if r == RoleGC || r == RoleJIT || r == RoleVM {
		return r
	}
	return RoleApplication
}

// Roles splits CPU time by role.
type Roles struct {
	Application time.Duration `json:"application"`
	GC          time.Duration `json:"gc"`
	JIT         time.Duration `json:"jit"`
	VM          time.Duration `json:"vm"`
}

// Add counts d towards role.
func (r *Roles) Add(role Role, d time.Duration) {
	switch role {
	case RoleGC:
		r.GC += d
	case RoleJIT:
		r.JIT += d
	case RoleVM:
		r.VM += d
	default:
		r.Application += d
	}
}

// Thread is one thread that ran in the period. Lists are busiest first.
type Thread struct {
	ThreadRef
	Role Role   `json:"role"`
	Pool string `json:"pool"`
	// Carrier marks a thread whose figures are those of the virtual threads it ran.
	Carrier        bool          `json:"carrier,omitempty"`
	CPU            time.Duration `json:"cpu_ns"`
	User           time.Duration `json:"user_ns"`
	System         time.Duration `json:"system_ns"`
	Wait           time.Duration `json:"wait_ns"`
	AllocatedBytes *int64        `json:"allocated_bytes,omitempty"`
	Exited         bool          `json:"exited,omitempty"`
	HotSpot        *HotSpot      `json:"hot_spot,omitempty"` // only in a summary
}

// ThreadPool groups the threads that ran by Name and Role. Lists are busiest first.
type ThreadPool struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Threads counts those that were in the pool at the end of the period or
	// when they exited; Exited counts the latter.
	Threads int `json:"threads"`
	Exited  int `json:"exited,omitzero"`
	// Live counts the threads that have the pool's name now, idle ones included.
	Live           int           `json:"live,omitzero"`
	CPU            time.Duration `json:"cpu_ns"`
	Wait           time.Duration `json:"wait_ns"`
	AllocatedBytes *int64        `json:"allocated_bytes,omitempty"`
	// States is only for the application's pools, which are listed even if none of their threads ran.
	States *States `json:"states,omitempty"`
}

// Pauses sums the pauses that ended in the period. Count, Total, Sync and the
// GC totals are exact even if events were lost; the rest covers the events seen.
// Sums leave out what lay before the attach.
type Pauses struct {
	Count     int64          `json:"count"`
	Total     time.Duration  `json:"total_ns"`
	Max       *time.Duration `json:"max_ns,omitempty"`
	P50       *time.Duration `json:"p50_ns,omitempty"`
	P99       *time.Duration `json:"p99_ns,omitempty"`
	Sync      *time.Duration `json:"sync_ns,omitempty"`
	GCCount   *int64         `json:"gc_count,omitempty"`
	GCTotal   *time.Duration `json:"gc_total_ns,omitempty"`
	Throttled *time.Duration `json:"throttled_ns,omitempty"`
	// TotalsOnly counts those of which only the JVM's counters told, and TotalsOnlyTime
	// is their part of Total.
	TotalsOnly     int64         `json:"totals_only_count,omitzero"`
	TotalsOnlyTime time.Duration `json:"totals_only_ns,omitzero"`
	// Unobserved is the part of the period in which pauses could not even be counted.
	Unobserved time.Duration `json:"unobserved_ns,omitzero"`
	// Ongoing is the age of a pause that was not over when the period ended.
	Ongoing          time.Duration `json:"ongoing_ns,omitzero"`
	OngoingOperation string        `json:"ongoing_operation,omitempty"`
	// OngoingStopped says that its threads are known to have stopped, so that it is the operation that takes long.
	OngoingStopped bool `json:"ongoing_stopped,omitempty"`
	// Groups and LateThreads are longest first, and only in a summary.
	Groups      []PauseGroup `json:"groups,omitempty"`
	LateThreads []LateThread `json:"late_threads,omitempty"`
}

// Partial reports whether some pauses were not probed, and so are in no group.
func (p *Pauses) Partial() bool { return p.TotalsOnly > 0 || p.TotalsOnlyTime > 0 || p.Unobserved > 0 }

// DropPartial removes the figures that only probes give, if some counted pause was not probed.
func (p *Pauses) DropPartial() {
	if p.TotalsOnly == 0 && p.TotalsOnlyTime == 0 {
		return
	}
	p.P50, p.P99, p.GCCount, p.GCTotal, p.Throttled = nil, nil, nil, nil, nil
	if Value(p.Max) < p.TotalsOnlyTime {
		p.Max = nil
	}
}

// PauseGroup sums the pauses that share an operation and a cause.
type PauseGroup struct {
	Operation string        `json:"operation,omitempty"`
	GC        bool          `json:"gc"`
	Cause     string        `json:"cause,omitempty"`
	Count     int64         `json:"count"`
	Total     time.Duration `json:"total_ns"`
	Max       time.Duration `json:"max_ns"`
	Sync      time.Duration `json:"sync_ns"`
	Throttled time.Duration `json:"throttled_ns"`
	// CPU and Wait are summed over threads.
	CPU  time.Duration `json:"cpu_ns,omitzero"`
	Wait time.Duration `json:"wait_ns,omitzero"`
	// Blocked is wall time in which their work did not go on. WriteWait and FaultWait are the parts with a known cause.
	Blocked   time.Duration `json:"blocked_ns,omitzero"`
	WriteWait time.Duration `json:"write_wait_ns,omitzero"`
	FaultWait time.Duration `json:"fault_wait_ns,omitzero"`
	// FullCount and FullTotal are the pauses that held a full collection.
	FullCount          int64         `json:"full_count,omitzero"`
	FullTotal          time.Duration `json:"full_ns,omitzero"`
	EvacuationFailures int64         `json:"evacuation_failures,omitzero"`
	// Unfinished marks the group of the one pause that the JVM died in.
	Unfinished bool `json:"unfinished,omitempty"`
	// RequestedBy asked for most of them, Requests in number.
	RequestedBy *ThreadRef `json:"requested_by,omitempty"`
	Requests    int64      `json:"requests,omitzero"`
}

// Add adds the counts and times of another group.
func (g *PauseGroup) Add(other PauseGroup) {
	g.Count += other.Count
	g.Total += other.Total
	g.Max = max(g.Max, other.Max)
	g.Sync += other.Sync
	g.Throttled += other.Throttled
	g.CPU += other.CPU
	g.Wait += other.Wait
	g.Blocked += other.Blocked
	g.WriteWait += other.WriteWait
	g.FaultWait += other.FaultWait
	g.FullCount += other.FullCount
	g.FullTotal += other.FullTotal
	g.EvacuationFailures += other.EvacuationFailures
}

// LateThread sums the pauses whose last thread arrived in one method or, where
// the method is not known, was one thread. It names the thread that kept them
// waiting longest; Others counts up to 63 more.
type LateThread struct {
	ThreadRef
	Method string        `json:"method,omitempty"`
	Others int           `json:"other_threads,omitzero"`
	Count  int64         `json:"count"`
	Delay  time.Duration `json:"delay_ns"`
	Max    time.Duration `json:"max_ns"`
	Wait   time.Duration `json:"wait_ns"`
	// HotSpot is of the samples that were taken while pauses waited for these threads.
	HotSpot *HotSpot `json:"hot_spot,omitempty"`
}

// Collector sums the collections of one GarbageCollectorMXBean.
type Collector struct {
	Name  string        `json:"name"`
	Kind  GCKind        `json:"kind,omitempty"`
	Count int64         `json:"count"`
	Total time.Duration `json:"total_ns"`
}

// Heap describes the Java heap; Pools also lists the non-heap pools.
type Heap struct {
	UsedBytes      *int64 `json:"used_bytes,omitempty"`
	CommittedBytes *int64 `json:"committed_bytes,omitempty"`
	MaxBytes       *int64 `json:"max_bytes,omitempty"`
	AllocatedBytes *int64 `json:"allocated_bytes,omitempty"`
	// AllocationProbes says that the JVM has the probes which a profile of allocation needs, and may be probed.
	AllocationProbes bool `json:"allocation_probes,omitempty"`
	// AfterGCBytes is what the latest collection left in use, less what has been freed since.
	AfterGCBytes *int64 `json:"after_gc_bytes,omitempty"`
	// RetainedBytes is the least of that over the last few collections.
	RetainedBytes *int64 `json:"retained_bytes,omitempty"`
	// Uncollected is the time since the last sample with a collection, and only in a summary.
	Uncollected time.Duration `json:"uncollected_ns,omitzero"`
	// Growth is of AfterGCBytes, and only in a summary.
	Growth *Growth    `json:"growth,omitempty"`
	Pools  []HeapPool `json:"pools,omitempty"`
}

// HeapPool is one MemoryPoolMXBean.
type HeapPool struct {
	Name           string   `json:"name"`
	Type           PoolType `json:"type"`
	UsedBytes      int64    `json:"used_bytes"`
	CommittedBytes *int64   `json:"committed_bytes,omitempty"`
	MaxBytes       *int64   `json:"max_bytes,omitempty"`
}

// ProcessMemory is the size of the process, and the room around it.
type ProcessMemory struct {
	VirtualBytes       int64  `json:"virtual_bytes"`
	ResidentBytes      int64  `json:"resident_bytes"`
	PrivateBytes       int64  `json:"private_bytes"`
	LimitBytes         *int64 `json:"limit_bytes,omitempty"`
	HostFreeBytes      *int64 `json:"host_free_bytes,omitempty"`
	HostAvailableBytes *int64 `json:"host_available_bytes,omitempty"`
	// UnreclaimableBytes is what the cgroup with that limit holds, apart from caches that the kernel can drop.
	UnreclaimableBytes *int64 `json:"unreclaimable_bytes,omitempty"`
	// Growth is of UnreclaimableBytes, and only in a summary.
	Growth *Growth `json:"growth,omitempty"`
}

// Classes counts class loading.
type Classes struct {
	Loaded   int64       `json:"loaded"`
	Unloaded *int64      `json:"unloaded,omitempty"`
	Current  *int64      `json:"current,omitempty"`
	Time     *ClassTimes `json:"time_ns,omitempty"`
	// Growing sums the intervals in which more classes were loaded than
	// unloaded. Only a summary has it.
	Growing time.Duration `json:"growing_ns,omitzero"`
}

// ClassTimes is the time spent in each phase of class loading, by the JVM's
// own counters. Phases nest, so they do not add up to a total.
type ClassTimes struct {
	Load   time.Duration `json:"load"`
	Define time.Duration `json:"define"`
	Link   time.Duration `json:"link"`
	Verify time.Duration `json:"verify"`
	Init   time.Duration `json:"init"`
}
