package diagnose

import (
	"strings"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// A part of a pause is worth a mention from this length and this share of it.
const (
	notableTime  = time.Millisecond
	notableShare = 0.10
)

var titles = map[record.FindingKind]string{
	record.HotThread:        "Hot thread",
	record.HotCode:          "Hot code",
	record.AllocatingThread: "Allocating thread",
	record.ThreadChurn:      "Thread churn",
	record.SlowSafepoint:    "Slow safepoint",
	record.NonGCPauses:      "Non-GC pauses",
	record.SafepointStorm:   "Safepoint storm",
	record.GCOverhead:       "GC overhead",
	record.ExplicitGC:       "Explicit GC",
	record.Throttled:        "Throttled",
	record.CPUStarved:       "CPU starved",
	record.HeapNearLimit:    "Heap near limit",
	record.HeapGrowth:       "Heap growth",
	record.DirectMemory:     "Direct memory",
	record.MemoryLimit:      "Memory limit",
	record.ClassGrowth:      "Class growth",

	record.Deadlocked:     "Deadlock",
	record.LockContention: "Lock contention",
	record.PoolExhausted:  "Pool exhausted",
	record.PinnedThreads:  "Pinned threads",

	record.AllocationStall: "Allocation stall",
	record.OutOfMemory:     "Out of memory",
	record.CodeCacheFull:   "Code cache full",
	record.Stopped:         "Stopped",
	record.Died:            "Died",
}

// Title names a kind of finding in two or three words.
func Title(kind record.FindingKind) string {
	if title, ok := titles[kind]; ok {
		return title
	}
	return units.Text(string(kind))
}

// Purpose says in a few words what a pause was for: the cause of a collection,
// or else the JVM's name for the operation. It is safe to print on a terminal.
func Purpose(operation, cause string, gc bool) string {
	switch {
	case gc && cause != "":
		return "GC: " + units.Text(cause)
	case gc:
		return "GC" + units.Prefixed(": ", units.Text(operation))
	case operation == "":
		return "safepoint"
	case operation == "no vm operation": // The name that JDK 8 and 11 log for it.
		return "periodic cleanup"
	}
	return units.Text(operation)
}

// Explain says what made a pause as long as it was and who asked for it, or
// nothing if the record does not tell. It is safe to print on a terminal.
func Explain(p *record.Pause) string {
	notable := func(d time.Duration) bool { return d >= notableTime && units.Share(d, p.Duration) >= notableShare }
	var parts []string
	throttled, sync := record.Value(p.Throttled), record.Value(p.Sync)
	if notable(throttled) {
		parts = append(parts, "throttled for "+units.Duration(throttled))
	}
	if notable(sync) {
		parts = append(parts, lateArrival(p.LastThread, sync))
	}
	if wait := record.Value(p.Wait); !notable(throttled) && !notable(sync) && notable(wait) && wait > record.Value(p.CPU) {
		parts = append(parts, "threads waited "+units.Duration(wait)+" for a CPU")
	}
	if notable(p.WriteWait) {
		parts = append(parts, "blocked on a write for "+units.Duration(p.WriteWait))
	}
	if notable(p.FaultWait) {
		parts = append(parts, "blocked on page faults for "+units.Duration(p.FaultWait))
	}
	if p.EvacuationFailed {
		parts = append(parts, "evacuation failed")
	}
	if p.RequestedBy != nil {
		parts = append(parts, "requested by "+units.Thread(*p.RequestedBy))
	}
	return strings.Join(parts, "; ")
}

func lateArrival(last *record.LastThread, sync time.Duration) string {
	if last == nil {
		return units.Duration(sync) + " to reach the safepoint"
	}
	waited := "waited " + units.Duration(sync) + " for " + units.Thread(last.ThreadRef)
	switch wait := record.Value(last.Wait); {
	case wait <= sync/2:
		return waited + units.Prefixed(" in ", units.Text(last.Method))
	case sync-wait >= slowArrival:
		return waited + units.Prefixed(" in ", units.Text(last.Method)) + ", short of CPU"
	}
	// A thread that was late only for want of a CPU is not at fault, so its method is left out.
	return waited + ", which had no CPU"
}
