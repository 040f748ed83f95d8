package stress

import (
	"syscall"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

func TestStoppedAndFrozenAreFindings(t *testing.T) {
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: harness.TinyFlags})
	held := func(by record.StopCause) *harness.Session {
		watch := jvm.Watch("-i", "50ms")
		harness.Await(watch, "an interval without CPU time", func(s *record.Sample) bool {
			return s.Stopped != nil && s.Stopped.By == by && s.Stopped.Total > 0
		})
		return watch
	}
	jvm.Signal(syscall.SIGSTOP)
	finding := check.Finding(t, held(record.StoppedBySignal).Stop().Summary(t, jvm.PID), record.Stopped, "is stopped", "kill -CONT")
	check.Equal(t, "severity", finding.Severity, record.Critical)
	jvm.Signal(syscall.SIGCONT)
	jvm.Call("Workload.echo", "resumed")

	thaw := jvm.Freeze()
	watch := held(record.StoppedByFreezer)
	thaw()
	finding = check.Finding(t, watch.Stop().Summary(t, jvm.PID), record.Stopped, "was frozen")
	check.Equal(t, "severity", finding.Severity, record.Warning)

	check.NoFindings(t, jvm.Watch().Stop().Summary(t, jvm.PID), record.Stopped)
}
