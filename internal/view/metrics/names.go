package metrics

import (
	"errors"
	"strings"
	"time"
)

// Names selects the convention for the metrics that a Java agent also gives.
// The conventions clash, so only one is served. The default is OpenTelemetry.
type Names string

// The conventions.
const (
	OpenTelemetry Names = "otel"
	Micrometer    Names = "micrometer"
)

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

// convention maps figures to the families of one set of names. A nil family is
// a figure that the convention lacks.
type convention struct {
	used, committed, limit, usedAfterGC     *family
	gcPause, gcPauseMax, allocated          *family
	classesLoaded, classesUnloaded, classes *family
	threadStates                            *family
	threads, cpuTime, cpuCount              *family
	processLoad, systemLoad                 *family
	resident, virtual, uptime, startTime    *family
	bufferCount, bufferUsed, bufferCapacity *family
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
	memoryPool := []string{"jvm.memory.type", "jvm.memory.pool.name"}
	bufferPool := []string{"jvm.buffer.pool.name"}
	return &convention{
		nonHeap: "non_heap",
		bufferCount: &family{otlp: "jvm.buffer.count", prometheus: "jvm_buffer_count", unit: "{buffer}", kind: upDownCounter,
			labels: bufferPool, limit: maxBufferPools, help: "Buffers in the pool."},
		bufferUsed: &family{otlp: "jvm.buffer.memory.used", prometheus: "jvm_buffer_memory_used_bytes", unit: "By", kind: upDownCounter,
			labels: bufferPool, limit: maxBufferPools, help: "Memory that the pool's buffers use."},
		bufferCapacity: &family{otlp: "jvm.buffer.memory.limit", prometheus: "jvm_buffer_memory_limit_bytes", unit: "By", kind: upDownCounter,
			labels: bufferPool, limit: maxBufferPools, help: "The total capacity of the pool's buffers."},
		used: &family{otlp: "jvm.memory.used", prometheus: "jvm_memory_used_bytes", unit: "By", kind: upDownCounter,
			labels: memoryPool, limit: maxMemoryPools, help: "Memory in use in the pool."},
		committed: &family{otlp: "jvm.memory.committed", prometheus: "jvm_memory_committed_bytes", unit: "By", kind: upDownCounter,
			labels: memoryPool, limit: maxMemoryPools, help: "Memory committed to the pool."},
		limit: &family{otlp: "jvm.memory.limit", prometheus: "jvm_memory_limit_bytes", unit: "By", kind: upDownCounter,
			labels: memoryPool, limit: maxMemoryPools, help: "The most that the pool can hold."},
		usedAfterGC: &family{otlp: "jvm.memory.used_after_last_gc", prometheus: "jvm_memory_used_after_last_gc_bytes", unit: "By", kind: upDownCounter,
			labels: memoryPool, limit: maxHeapPools, help: "Memory in use in the pool after it was last collected."},
		gcPause: &family{otlp: "jvm.gc.duration", prometheus: "jvm_gc_duration_seconds", unit: "s", kind: histogram,
			labels: []string{"jvm.gc.name", "jvm.gc.action"}, limit: maxCollectors,
			bounds: []time.Duration{10 * ms, 100 * ms, time.Second, 10 * time.Second}, help: "Collections that stopped the application."},
		classesLoaded: &family{otlp: "jvm.class.loaded", prometheus: "jvm_class_loaded_total", unit: "{class}", sinceStart: true,
			help: "Classes loaded since the JVM started."},
		classesUnloaded: &family{otlp: "jvm.class.unloaded", prometheus: "jvm_class_unloaded_total", unit: "{class}", sinceStart: true,
			help: "Classes unloaded since the JVM started."},
		classes: &family{otlp: "jvm.class.count", prometheus: "jvm_class_count", unit: "{class}", kind: upDownCounter,
			help: "Classes loaded now."},
		threads: &family{otlp: "jvm.thread.count", prometheus: "jvm_thread_count", unit: "{thread}", kind: upDownCounter,
			help: "Live platform threads."},
		cpuTime: &family{otlp: "jvm.cpu.time", prometheus: "jvm_cpu_time_seconds_total", unit: "s", sinceStart: true,
			help: "CPU time of the process since it started."},
		cpuCount: &family{otlp: "jvm.cpu.count", prometheus: "jvm_cpu_count", unit: "{cpu}", kind: upDownCounter,
			help: "The process's CPU limit, rounded up."},
		processLoad: &family{otlp: "jvm.cpu.recent_utilization", prometheus: "jvm_cpu_recent_utilization_ratio", unit: "1", kind: gauge,
			help: "Share of its CPU limit that the process used in the last interval."},
		systemLoad: &family{otlp: "jvm.system.cpu.utilization", prometheus: "jvm_system_cpu_utilization_ratio", unit: "1", kind: gauge,
			help: "Share of the host's CPUs in use in the last interval."},
		resident: &family{otlp: "process.memory.usage", prometheus: "process_memory_usage_bytes", unit: "By", kind: upDownCounter,
			help: "Resident memory of the process."},
		virtual: &family{otlp: "process.memory.virtual", prometheus: "process_memory_virtual_bytes", unit: "By", kind: upDownCounter,
			help: "Virtual memory of the process."},
	}
}

func micrometerConvention() *convention {
	otel, gc := openTelemetryConvention(), []string{"gc", "action", "cause"}
	return &convention{
		nonHeap:         "nonheap",
		used:            renamed(*otel.used, "jvm.memory.used", "jvm_memory_used_bytes", "By", "area", "id"),
		committed:       renamed(*otel.committed, "jvm.memory.committed", "jvm_memory_committed_bytes", "By", "area", "id"),
		limit:           renamed(*otel.limit, "jvm.memory.max", "jvm_memory_max_bytes", "By", "area", "id"),
		allocated:       renamed(heapAllocated, "jvm.gc.memory.allocated", "jvm_gc_memory_allocated_bytes_total", "By"),
		classesUnloaded: renamed(*otel.classesUnloaded, "jvm.classes.unloaded", "jvm_classes_unloaded_classes_total", "classes"),
		classes:         renamed(*otel.classes, "jvm.classes.loaded", "jvm_classes_loaded_classes", "classes"),
		threads:         renamed(*otel.threads, "jvm.threads.live", "jvm_threads_live_threads", "threads"),
		cpuCount:        renamed(*otel.cpuCount, "system.cpu.count", "system_cpu_count", ""),
		processLoad:     renamed(*otel.processLoad, "process.cpu.usage", "process_cpu_usage", ""),
		systemLoad:      renamed(*otel.systemLoad, "system.cpu.usage", "system_cpu_usage", ""),
		resident:        renamed(*otel.resident, "process.memory.rss", "process_memory_rss_bytes", "By"),
		virtual:         renamed(*otel.virtual, "process.memory.vss", "process_memory_vss_bytes", "By"),
		threadStates: &family{otlp: "jvm.threads.states", prometheus: "jvm_threads_states_threads", unit: "threads", kind: gauge,
			labels: []string{"state"}, help: "Platform threads by their Thread.State."},
		bufferCount:    renamed(*otel.bufferCount, "jvm.buffer.count", "jvm_buffer_count_buffers", "buffers", "id"),
		bufferUsed:     renamed(*otel.bufferUsed, "jvm.buffer.memory.used", "jvm_buffer_memory_used_bytes", "By", "id"),
		bufferCapacity: renamed(*otel.bufferCapacity, "jvm.buffer.total.capacity", "jvm_buffer_total_capacity_bytes", "By", "id"),
		gcPause: &family{otlp: "jvm.gc.pause", prometheus: "jvm_gc_pause_seconds", unit: "s", kind: summary,
			labels: gc, limit: maxGCCauses, help: "Collections that stopped the application."},
		gcPauseMax: &family{otlp: "jvm.gc.pause.max", prometheus: "jvm_gc_pause_seconds_max", unit: "s", kind: gauge,
			labels: gc, help: "The longest such collection of the last one to two minutes."},
		uptime: &family{otlp: "process.uptime", prometheus: "process_uptime_seconds", unit: "s", kind: gauge,
			help: "Time since the process started."},
		startTime: &family{otlp: "process.start.time", prometheus: "process_start_time_seconds", unit: "s", kind: gauge,
			help: "When the process started, since the Unix epoch."},
	}
}

// renamed returns f as Micrometer gives it. Micrometer has no UpDownCounter.
func renamed(f family, otlp, prometheus, unit string, labels ...string) *family {
	f.otlp, f.prometheus, f.unit, f.labels = otlp, prometheus, unit, labels
	if f.kind == upDownCounter {
		f.kind = gauge
	}
	return &f
}
