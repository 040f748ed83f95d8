package jvm

import (
	"slices"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/e2e/harness/trial"
	"jvmsight/internal/record"
)

func TestJDKPauseThatBeganBeforeTheAttachIsExplained(t *testing.T) {
	harness.EachJDK(t, func(t *testing.T, jdk harness.JDK) {
		jvm := jdk.Start(t, harness.LoggedOptions(jdk, harness.FaultFlags()...))
		first := jvm.Watch("-i", "50ms")
		first.Favour()
		jvm.Send("Faults.holdUpSafepoint", 2000)
		harness.AwaitOngoing(first, 200*time.Millisecond)
		second := jvm.Watch()
		harness.Reply[struct{}](jvm)
		got := harness.Await(second, "the pause", func(p *record.Pause) bool { return p.BeganBeforeAttach })
		summary := second.Stop().Summary(t, jvm.PID)
		first.Stop()

		want := slices.MaxFunc(jvm.Log().Safepoints(), func(a, b harness.Safepoint) int { return int(a.Total - b.Total) }).Total
		if jdk.Version >= 17 {
			check.Near(t, "its duration", got.Duration, want, 0.02, trial.PauseSlack())
		} else if got.Duration <= 0 || got.Duration > want {
			t.Errorf("the part after the attach took %s, and the whole %s", got.Duration, want)
		}
		check.Equal(t, "the longest pause", record.Value(summary.Pauses.Max), got.Duration)
		check.Equal(t, "the late thread", record.Value(got.LastThread).Name, harness.LateThread)
	})
}
