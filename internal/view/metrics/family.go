package metrics

import "time"

// kind is how a family's values behave.
type kind int

const (
	counter kind = iota
	gauge
	// upDownCounter is a gauge whose series can be summed.
	upDownCounter
	histogram
	// summary is a count and a sum.
	summary
)

// family describes one metric. A family whose unit is "s" is fed nanoseconds.
type family struct {
	otlp, prometheus string
	unit, help       string
	kind             kind
	// labels are OTLP attribute keys; Prometheus gets them with underscores.
	labels []string
	bounds []time.Duration
	// limit, if set, is how many series of one JVM keep their labels.
	limit int
	// sinceStart marks a counter that counts from the JVM's start, not from ours.
	sinceStart bool
}

// scaled converts a value that the family was fed to the family's unit.
func (f *family) scaled(v float64) float64 {
	if f.unit == "s" {
		return v / float64(time.Second)
	}
	return v
}

// whole reports whether the family's values are integers.
func (f *family) whole() bool { return f.unit != "s" && f.unit != "1" && f.unit != "" }

// The limits that keep one JVM under 650 series.
const (
	maxThreadPools = 25
	maxOperations  = 10
	maxMemoryPools = 10
	maxHeapPools   = 4
	maxBufferPools = 2
	maxCollectors  = 4
	maxGCCauses    = 10
)

const (
	µs = time.Microsecond
	ms = time.Millisecond
)

var pauseBounds = [...]time.Duration{
	10 * µs, 30 * µs, 100 * µs, 300 * µs, ms, 3 * ms, 10 * ms, 30 * ms, 100 * ms, 300 * ms, 1000 * ms, 3000 * ms, 10000 * ms,
}

var (
	threadPoolLabels = []string{"role", "pool"}
	pauseLabels      = []string{"operation", "gc"}
	collectorLabels  = []string{"collector", "kind"}
)

// What jvmsight adds to either set of standard names.
var (
	jvmInfo = family{otlp: "jvmsight.jvm.info", prometheus: "jvmsight_jvm_info", kind: gauge,
		labels: []string{"runtime", "version", "collector"}, help: "Always 1; the labels describe the JVM."}
	unavailable = family{otlp: "jvmsight.capability.unavailable", prometheus: "jvmsight_capability_unavailable", kind: gauge,
		labels: []string{"capability"}, help: "1 for what cannot be seen, or only in part; jvmsight ps says why."}
	lostEvents = family{otlp: "jvmsight.lost.events", prometheus: "jvmsight_lost_events_total", unit: "{event}",
		help: "Events that were dropped, and so are missing from histograms."}

	threadPoolCPU = family{otlp: "jvmsight.thread.cpu", prometheus: "jvmsight_thread_cpu_seconds_total", unit: "s",
		labels: threadPoolLabels, help: "Time that threads ran."}
	threadPoolWait = family{otlp: "jvmsight.thread.wait", prometheus: "jvmsight_thread_wait_seconds_total", unit: "s",
		labels: threadPoolLabels, help: "Time that threads were runnable without a CPU, throttling included."}
	threadPoolAllocated = family{otlp: "jvmsight.thread.allocated", prometheus: "jvmsight_thread_allocated_bytes_total", unit: "By",
		labels: threadPoolLabels, help: "Heap that threads allocated."}
	threadPoolBusiest = family{otlp: "jvmsight.thread.busiest.load", prometheus: "jvmsight_thread_busiest_load_ratio", unit: "1", kind: gauge,
		labels: threadPoolLabels, help: "Share of one core that the busiest thread used in the last interval."}
	threadsStarted = family{otlp: "jvmsight.threads.started", prometheus: "jvmsight_threads_started_total", unit: "{thread}",
		help: "Threads started."}
	throttled = family{otlp: "jvmsight.cpu.throttled", prometheus: "jvmsight_cpu_throttled_seconds_total", unit: "s",
		help: "Wall time in which a CPU quota held some thread back."}
	cpuLimit = family{otlp: "jvmsight.cpu.limit.cores", prometheus: "jvmsight_cpu_limit_cores", kind: gauge,
		help: "The least of CPU quota, cpuset and online CPUs."}

	pauseDuration = family{otlp: "jvmsight.pause.duration", prometheus: "jvmsight_pause_duration_seconds", unit: "s", kind: histogram,
		labels: pauseLabels, bounds: pauseBounds[:], help: "Stop-the-world pauses, time to safepoint included."}
	pauseSync = family{otlp: "jvmsight.pause.sync", prometheus: "jvmsight_pause_sync_seconds", unit: "s", kind: histogram,
		labels: pauseLabels, bounds: pauseBounds[:11], help: "Time to safepoint."}
	pauseCount = family{otlp: "jvmsight.pauses", prometheus: "jvmsight_pauses_total", unit: "{pause}",
		help: "Pauses, exact even if events were lost."}
	paused = family{otlp: "jvmsight.paused", prometheus: "jvmsight_paused_seconds_total", unit: "s",
		help: "Time in pauses, exact even if events were lost."}
	pausedForGC = family{otlp: "jvmsight.gc.paused", prometheus: "jvmsight_gc_paused_seconds_total", unit: "s",
		help: "Time in pauses for garbage collection, exact even if events were lost."}
	pauseOngoing = family{otlp: "jvmsight.pause.ongoing", prometheus: "jvmsight_pause_ongoing_seconds", unit: "s", kind: gauge,
		help: "Age of a pause that is not over, or 0."}

	collections = family{otlp: "jvmsight.gc.collections", prometheus: "jvmsight_gc_collections_total", unit: "{collection}", sinceStart: true,
		labels: collectorLabels, limit: maxCollectors, help: "Collections, concurrent cycles included, since the JVM started or else since jvmsight attached."}
	collecting = family{otlp: "jvmsight.gc.collection", prometheus: "jvmsight_gc_collection_seconds_total", unit: "s", sinceStart: true,
		labels: collectorLabels, limit: maxCollectors, help: "Time in collections, concurrent cycles included, since the JVM started or else since jvmsight attached."}
	heapMax = family{otlp: "jvmsight.heap.max", prometheus: "jvmsight_heap_max_bytes", unit: "By", kind: upDownCounter,
		help: "The heap's limit, as Runtime.maxMemory() gives it."}
	heapAfterGC = family{otlp: "jvmsight.heap.after.gc", prometheus: "jvmsight_heap_after_gc_bytes", unit: "By", kind: upDownCounter,
		help: "What the latest collection left in use, less what has been freed since."}
	heapAllocated = family{otlp: "jvmsight.heap.allocated", prometheus: "jvmsight_heap_allocated_bytes_total", unit: "By",
		help: "Heap that the JVM allocated."}
	memoryLimit = family{otlp: "jvmsight.memory.limit", prometheus: "jvmsight_memory_limit_bytes", unit: "By", kind: upDownCounter,
		help: "The memory limit of the JVM's cgroup."}
	unreclaimable = family{otlp: "jvmsight.memory.unreclaimable", prometheus: "jvmsight_memory_unreclaimable_bytes", unit: "By", kind: upDownCounter,
		help: "What the cgroup with that limit holds, apart from caches that the kernel can drop."}
	directUsed = family{otlp: "jvmsight.direct.memory.used", prometheus: "jvmsight_direct_memory_used_bytes", unit: "By", kind: upDownCounter,
		help: "The capacity of the direct buffers."}
	directMax = family{otlp: "jvmsight.direct.memory.max", prometheus: "jvmsight_direct_memory_max_bytes", unit: "By", kind: upDownCounter,
		help: "The limit on the capacity of the direct buffers."}
	classTime = family{otlp: "jvmsight.class.loading", prometheus: "jvmsight_class_loading_seconds_total", unit: "s",
		labels: []string{"phase"}, help: "Time spent loading classes. Phases nest, so do not sum them."}
)

// What jvmsight says of itself.
var (
	buildInfo = family{otlp: "jvmsight.build.info", prometheus: "jvmsight_build_info", kind: gauge,
		labels: []string{"version"}, help: "Always 1; the label is jvmsight's version."}
	observed = family{otlp: "jvmsight.observed.jvms", prometheus: "jvmsight_observed_jvms", unit: "{jvm}", kind: upDownCounter,
		help: "Running JVMs under observation."}
	dropped = family{otlp: "jvmsight.dropped.jvms", prometheus: "jvmsight_dropped_jvms_total", unit: "{jvm}",
		help: "JVMs that are no longer observed, after a bug in jvmsight."}
	selfCPU = family{otlp: "jvmsight.self.cpu", prometheus: "jvmsight_self_cpu_seconds_total", unit: "s",
		help: "CPU time of the jvmsight process."}
	selfResident = family{otlp: "jvmsight.self.resident", prometheus: "jvmsight_self_resident_bytes", unit: "By", kind: upDownCounter,
		help: "Resident memory of the jvmsight process."}
	pushRequests = family{otlp: "jvmsight.otlp.requests", prometheus: "jvmsight_otlp_requests_total", unit: "{request}",
		labels: []string{"result"}, help: "OTLP requests, by whether the receiver accepted them."}
)
