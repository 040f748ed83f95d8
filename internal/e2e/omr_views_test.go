package e2e

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
)

func TestOMRReachesEveryOutput(t *testing.T) {
	reader := newestJFRReader(t)
	s := startOMRStandIn(t, exec.Command(omrWithLibraries(t)))
	pid := strconv.Itoa(s.PID)
	text := map[string]*harness.Process{}
	for _, command := range []string{"stat", "trace"} {
		text[command] = harness.Spawn(t, harness.Command(t, command, "-p", pid))
		text[command].Stdout.AwaitLine("openj9")
	}
	jfr, path := startJFR(t, &harness.JVM{Process: s.Process})
	exporter := startExporter(t, nil, serveCommand(t, "-p", pid))
	exporter.until(s.PID, "a sample", func(s scraped) bool { return s.seriesCount() > 0 })

	for range 3 {
		s.do(omrScavenge(omrHeap(0, 4000), omrHeap(400, 3900))...)
	}
	exporter.until(s.PID, "three collections and the pools after them", func(s scraped) bool {
		return s.count("jvm_gc_duration_seconds") == 3 && s.value("jvm_memory_used_bytes") == 600+4100
	})
	stopJFR(t, jfr)
	omrEqual(t, "collections in the JFR file", 3, reader.summary(path)["jdk.GarbageCollection"])
	for command, want := range map[string]int{"stat": 1, "trace": 3} {
		if out := text[command].Interrupt().Stdout; strings.Count(out, "scavenge") < want {
			t.Errorf("%s:\n%s", command, out)
		}
	}
}
