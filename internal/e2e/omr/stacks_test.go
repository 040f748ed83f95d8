package omr

import (
	"os/exec"
	"testing"

	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

func TestOpenJ9HasNativeFrames(t *testing.T) {
	s := startOMRStandIn(t, exec.Command(omrWithLibraries(t)))
	watch := s.watch("--stack-rate", "199")
	s.do("spin 300")
	records := watch.Stop()
	check.Text(t, records.JVM(t, s.PID).Unavailable[record.CapStacks], "native frames only")
	stacks := record.Value(records.Summary(t, s.PID).Stacks)
	totals := map[string]int64{}
	for _, m := range stacks.Methods {
		totals[m.File+" "+m.Method] = m.Total
	}
	for _, function := range []string{"libj9gc29.so spin", "libj9gc29.so serve"} {
		if totals[function] <= stacks.Samples/2 {
			t.Errorf("%s is under half of the samples or fewer: %+v", function, stacks)
		}
	}
}
