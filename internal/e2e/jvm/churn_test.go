package jvm

import (
	"strings"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

func TestJDKThreadChurn(t *testing.T) {
	const count = 2000
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.Options{Flags: []string{"-XX:+UseSerialGC"}})
		watch := jvm.Watch("--events", "thread", "-i", "200ms")
		start := harness.ProcessClock(t, jvm.PID)
		jvm.Call("Faults.spinners", 1)
		jvm.Call("Faults.churn", "request-handler-thread-", count, 1000)
		jvm.Call("Faults.stop")
		watch.WholeSample(jvm.PID)
		clock := harness.ProcessClock(t, jvm.PID) - start
		records := watch.Stop().Of(jvm.PID)

		check.Stream(t, records)
		summary := records.Summary(t, jvm.PID)
		check.Near(t, "sum of the pools", summary.CPU.Total, clock, 0.01, 0)
		pool := harness.PoolNamed(t, &summary.Period, "request-handler-thread-*")
		check.Equal(t, "threads in the pool", pool.Threads, count)
		if pool.CPU < count*time.Millisecond {
			t.Errorf("%d threads used 1 ms each, and their pool %s", count, pool.CPU)
		}
		for _, typ := range []record.Type{record.TypeThreadStart, record.TypeThreadExit} {
			checkThreadEvents(t, records.OfType(typ), "request-handler-thread-", count)
		}
		check.Finding(t, summary, record.ThreadChurn, "request-handler-thread-*")
	})
}

// checkThreadEvents requires one start, or one exit, of each thread of Faults.churn.
func checkThreadEvents(t *testing.T, events harness.Records, prefix string, count int) {
	t.Helper()
	names, others := map[string]bool{}, []record.ThreadRef{}
	for _, event := range harness.All[*record.ThreadEvent](events) {
		if !strings.HasPrefix(event.Name, prefix) {
			others = append(others, event.ThreadRef)
			continue
		}
		if names[event.Name] || event.Type == record.TypeThreadExit && record.Value(event.CPU) < time.Millisecond {
			t.Fatalf("a repeated event, or an exit with under 1 ms of CPU: %+v", event)
		}
		names[event.Name] = true
	}
	if len(names) != count {
		t.Errorf("%d events name a thread %s*, want %d; others: %v", len(names), prefix, count, others[:min(len(others), 8)])
	}
}
