package metrics

import (
	"errors"
	"strings"
	"time"
)

// Names selects the convention for the metrics that a Java agent also gives.
// The conventions clash, so only one is served. A *Names is a flag value.
type Names int

// The conventions.
const (
	OpenTelemetry Names = iota
	Micrometer
)

// String gives the name that Set accepts.
func (n Names) String() string {
	if n == Micrometer {
		return "micrometer"
	}
	return "otel"
}

// Set parses the name of a convention.
func (n *Names) Set(s string) error {
	switch strings.ToLower(strings.TrimSpace(s)) {
	case "otel", "opentelemetry":
		*n = OpenTelemetry
	case "micrometer":
		*n = Micrometer
	default:
		return errors.New("give otel or micrometer")
	}
	return nil
}

// Type names the value in a flag's help.
func (*Names) Type() string { return "NAMES" }

// convention maps figures to the families of one set of names. A nil family is
// a figure that the convention lacks.
type convention struct {
	used, committed, limit, usedAfterGC     *family
	gcPause, gcPauseMax, allocated          *family
	classesLoaded, classesUnloaded, classes *family
	threads, cpuTime, cpuCount              *family
	processLoad, systemLoad                 *family
	resident, virtual, uptime, startTime    *family
	// nonHeap is the label value for a pool outside the heap.
	nonHeap string
}

func (n Names) convention() *convention {
	if n == Micrometer {
		return micrometerConvention()
	}
	return openTelemetryConvention()
}

func openTelemetryConvention() *convention {
	pool := []string{"jvm.memory.type", "jvm.memory.pool.name"}
	return &convention{
		nonHeap: "non_heap",
		used: &family{otlp: "jvm.memory.used", prometheus: "jvm_memory_used_bytes", unit: "By", kind: level,
			labels: pool, limit: maxMemoryPools, help: "Memory in use in the pool."},
		committed: &family{otlp: "jvm.memory.committed", prometheus: "jvm_memory_committed_bytes", unit: "By", kind: level,
			labels: pool, limit: maxMemoryPools, help: "Memory committed to the pool."},
		limit: &family{otlp: "jvm.memory.limit", prometheus: "jvm_memory_limit_bytes", unit: "By", kind: level,
			labels: pool, limit: maxMemoryPools, help: "The most that the pool can hold."},
		usedAfterGC: &family{otlp: "jvm.memory.used_after_last_gc", prometheus: "jvm_memory_used_after_last_gc_bytes", unit: "By", kind: level,
			labels: pool, limit: maxHeapPools, help: "Memory in use in the pool after it was last collected."},
		gcPause: &family{otlp: "jvm.gc.duration", prometheus: "jvm_gc_duration_seconds", unit: "s", kind: histogram,
			labels: []string{"jvm.gc.name", "jvm.gc.action"}, limit: maxCollectors,
			bounds: []time.Duration{10 * ms, 100 * ms, time.Second, 10 * time.Second}, help: "Collections that stopped the application."},
		classesLoaded: &family{otlp: "jvm.class.loaded", prometheus: "jvm_class_loaded_total", unit: "{class}", sinceStart: true,
			help: "Classes loaded since the JVM started."},
		classesUnloaded: &family{otlp: "jvm.class.unloaded", prometheus: "jvm_class_unloaded_total", unit: "{class}", sinceStart: true,
			help: "Classes unloaded since the JVM started."},
		classes: &family{otlp: "jvm.class.count", prometheus: "jvm_class_count", unit: "{class}", kind: level,
			help: "Classes loaded now."},
		threads: &family{otlp: "jvm.thread.count", prometheus: "jvm_thread_count", unit: "{thread}", kind: level,
			help: "Live platform threads."},
		cpuTime: &family{otlp: "jvm.cpu.time", prometheus: "jvm_cpu_time_seconds_total", unit: "s", sinceStart: true,
			help: "CPU time of the process since it started."},
		cpuCount: &family{otlp: "jvm.cpu.count", prometheus: "jvm_cpu_count", unit: "{cpu}", kind: level,
			help: "The process's CPU limit, rounded up."},
		processLoad: &family{otlp: "jvm.cpu.recent_utilization", prometheus: "jvm_cpu_recent_utilization_ratio", unit: "1", kind: gauge,
			help: "Share of its CPU limit that the process used in the last interval."},
		systemLoad: &family{otlp: "jvm.system.cpu.utilization", prometheus: "jvm_system_cpu_utilization_ratio", unit: "1", kind: gauge,
			help: "Share of the host's CPUs in use in the last interval."},
		resident: &family{otlp: "process.memory.usage", prometheus: "process_memory_usage_bytes", unit: "By", kind: level,
			help: "Resident memory of the process."},
		virtual: &family{otlp: "process.memory.virtual", prometheus: "process_memory_virtual_bytes", unit: "By", kind: level,
			help: "Virtual memory of the process."},
	}
}

func micrometerConvention() *convention {
	pool, gc := []string{"area", "id"}, []string{"gc", "action", "cause"}
	return &convention{
		nonHeap: "nonheap",
		used: &family{otlp: "jvm.memory.used", prometheus: "jvm_memory_used_bytes", unit: "By", kind: gauge,
			labels: pool, limit: maxMemoryPools, help: "Memory in use in the pool."},
		committed: &family{otlp: "jvm.memory.committed", prometheus: "jvm_memory_committed_bytes", unit: "By", kind: gauge,
			labels: pool, limit: maxMemoryPools, help: "Memory committed to the pool."},
		limit: &family{otlp: "jvm.memory.max", prometheus: "jvm_memory_max_bytes", unit: "By", kind: gauge,
			labels: pool, limit: maxMemoryPools, help: "The most that the pool can hold."},
		gcPause: &family{otlp: "jvm.gc.pause", prometheus: "jvm_gc_pause_seconds", unit: "s", kind: summary,
			labels: gc, limit: maxGCCauses, help: "Collections that stopped the application."},
		gcPauseMax: &family{otlp: "jvm.gc.pause.max", prometheus: "jvm_gc_pause_seconds_max", unit: "s", kind: gauge,
			labels: gc, help: "The longest such collection of the last one to two minutes."},
		allocated: &family{otlp: "jvm.gc.memory.allocated", prometheus: "jvm_gc_memory_allocated_bytes_total", unit: "By",
			help: "Heap that the JVM allocated."},
		classesUnloaded: &family{otlp: "jvm.classes.unloaded", prometheus: "jvm_classes_unloaded_classes_total", unit: "classes", sinceStart: true,
			help: "Classes unloaded since the JVM started."},
		classes: &family{otlp: "jvm.classes.loaded", prometheus: "jvm_classes_loaded_classes", unit: "classes", kind: gauge,
			help: "Classes loaded now."},
		threads: &family{otlp: "jvm.threads.live", prometheus: "jvm_threads_live_threads", unit: "threads", kind: gauge,
			help: "Live platform threads."},
		cpuCount: &family{otlp: "system.cpu.count", prometheus: "system_cpu_count", kind: gauge,
			help: "The process's CPU limit, rounded up."},
		processLoad: &family{otlp: "process.cpu.usage", prometheus: "process_cpu_usage", kind: gauge,
			help: "Share of its CPU limit that the process used in the last interval."},
		systemLoad: &family{otlp: "system.cpu.usage", prometheus: "system_cpu_usage", kind: gauge,
			help: "Share of the host's CPUs in use in the last interval."},
		resident: &family{otlp: "process.memory.rss", prometheus: "process_memory_rss_bytes", unit: "By", kind: gauge,
			help: "Resident memory of the process."},
		virtual: &family{otlp: "process.memory.vss", prometheus: "process_memory_vss_bytes", unit: "By", kind: gauge,
			help: "Virtual memory of the process."},
		uptime: &family{otlp: "process.uptime", prometheus: "process_uptime_seconds", unit: "s", kind: gauge,
			help: "Time since the process started."},
		startTime: &family{otlp: "process.start.time", prometheus: "process_start_time_seconds", unit: "s", kind: gauge,
			help: "When the process started, since the Unix epoch."},
	}
}
