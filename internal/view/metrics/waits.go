package metrics

import (
	"strings"

	"jvmsight/internal/record"
)

// maxExhaustedPools bounds the pools that are named as exhausted.
const maxExhaustedPools = 3

var (
	threadStates = family{otlp: "jvmsight.threads", prometheus: "jvmsight_threads", unit: "{thread}", kind: upDownCounter,
		labels: []string{"state"}, help: "Platform threads by what they are doing."}
	deadlockedThreads = family{otlp: "jvmsight.threads.deadlocked", prometheus: "jvmsight_threads_deadlocked", unit: "{thread}", kind: upDownCounter,
		help: "Threads in a deadlock."}
	pinnedThreads = family{otlp: "jvmsight.threads.pinned", prometheus: "jvmsight_threads_pinned", unit: "{thread}", kind: upDownCounter,
		help: "Virtual threads that wait on their carriers."}
	poolExhausted = family{otlp: "jvmsight.thread.pool.exhausted", prometheus: "jvmsight_thread_pool_exhausted_seconds", unit: "s", kind: gauge,
		labels: []string{"pool"}, limit: maxExhaustedPools, help: "For how long a pool's workers have been waiting inside their tasks."}
)

// javaStates are Thread.State's. No live thread is in the last two, but Micrometer has series for them.
var javaStates = []record.ThreadState{record.StateRunnable, record.StateBlocked, record.StateWaiting, record.StateTimedWaiting, "NEW", "TERMINATED"}

func (j *jvm) waitGauges(g *table, w *record.Waits) {
	if w == nil {
		return
	}
	counts := w.Threads
	for _, activity := range record.Activities {
		add(g, &threadStates, counts.Of(activity), string(activity))
	}
	for _, state := range javaStates {
		add(g, j.names.threadStates, new(counts.JavaStates[state]), strings.ReplaceAll(strings.ToLower(string(state)), "_", "-"))
	}
	add(g, &deadlockedThreads, &counts.Deadlocked)
	add(g, &pinnedThreads, &counts.Pinned)
	for _, pool := range w.Exhausted {
		name := label(pool.ThreadPool)
		if j.threadPools.rolesOnly {
			name = ""
		}
		if pool.Ongoing > 0 {
			setMax(g, &poolExhausted, &pool.Ongoing, name)
		}
	}
}
