package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/trial"
)

// The other tests decode with the types that jvmsight encodes with, and would
// not notice a renamed field.
func TestRecordsHaveTheDocumentedFields(t *testing.T) {
	period := `duration_ns lost thread_count since_start.cpu_ns since_start.classes_loaded since_start.classes_unloaded
		since_start.collectors.name cpu.total_ns cpu.user_ns cpu.system_ns cpu.wait_ns cpu.throttled_ns cpu.limit_cores
		cpu.process_load cpu.host_load cpu.system_load cpu.load_status cpu.roles.application cpu.roles.gc cpu.roles.jit cpu.roles.vm
		threads.tid threads.name threads.role threads.pool threads.cpu_ns threads.user_ns threads.system_ns threads.wait_ns
		threads.allocated_bytes threads.exited thread_pools.name thread_pools.role thread_pools.threads thread_pools.cpu_ns
		thread_pools.allocated_bytes pauses.count pauses.total_ns pauses.max_ns pauses.p50_ns pauses.p99_ns pauses.sync_ns
		pauses.gc_count pauses.gc_total_ns collectors.name collectors.count collectors.total_ns heap.used_bytes
		heap.committed_bytes heap.max_bytes heap.allocated_bytes heap.pools.name heap.pools.type heap.pools.used_bytes
		heap.pools.committed_bytes heap.pools.max_bytes memory.virtual_bytes memory.resident_bytes memory.private_bytes
		memory.host_free_bytes memory.host_available_bytes classes.loaded classes.unloaded classes.current classes.time_ns.load
		classes.time_ns.define classes.time_ns.link classes.time_ns.verify classes.time_ns.init`
	want := map[string]string{
		"header": "format version host kernel cpus",
		"jvm": `time pid name runtime version collector start_time sources.cpu sources.pauses sources.pause_causes sources.gc
			sources.heap sources.classes sources.thread_names sources.allocation sources.compile`,
		"sample":  period,
		"summary": period + " findings.kind findings.text findings.thread",
		"pause": `time pid id duration_ns sync_ns operation gc cause requested_by.tid requested_by.name last_thread.tid
			last_thread.name last_thread.method halted_threads mean_idle_ns cpu_ns wait_ns throttled_ns`,
		"gc": `id collector kind pause_id cause duration_ns allocated_bytes pools.name pools.before_bytes pools.after_bytes
			pools.committed_bytes pools.max_bytes`,
		"class_load":   "name loader shared thread.tid thread.name",
		"class_unload": "name loader",
		"thread_start": "tid name",
		"thread_exit":  "tid name cpu_ns",
		"compile":      "method compiler duration_ns",
		"exit":         "time pid",
	}
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: harness.FaultFlags()})
	watch := jvm.Watch("--events", "all", "-i", "200ms")
	trial.Exercise(jvm, 1)
	jvm.Call("Crew.end", "exercised-by-the-test")
	jvm.Call("Faults.countedLoop", 150, 0)
	jvm.Call("Faults.collectDuringLoop", 2)
	watch.NextSample(jvm.PID)
	jvm.Finish()
	watch.End()

	seen := map[string]bool{}
	for line := range strings.Lines(watch.Stdout.All()) {
		var fields map[string]any
		harness.Must(t, json.Unmarshal([]byte(line), &fields))
		notePaths(t, seen, fields["type"].(string), fields)
	}
	for typ, paths := range want {
		for path := range strings.FieldsSeq(paths) {
			if !seen[typ+"."+path] {
				t.Errorf("no %s record has %s", typ, path)
			}
		}
	}
}

func notePaths(t *testing.T, seen map[string]bool, path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			notePaths(t, seen, path+"."+key, field)
		}
	case []any:
		for _, element := range value {
			notePaths(t, seen, path, element)
		}
	case nil:
		if !seen[path] {
			t.Errorf("%s is null, not absent or empty", path)
		}
	}
	seen[path] = true
}
