package omr

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/jfrtool"
	"jvmsight/internal/e2e/harness/scrape"
)

func TestOMRReachesEveryOutput(t *testing.T) {
	reader := jfrtool.NewestReader(t)
	s := startOMRStandIn(t, exec.Command(omrWithLibraries(t)))
	pid := strconv.Itoa(s.PID)
	text := map[string]*harness.Process{}
	for _, command := range []string{"stat", "trace"} {
		text[command] = harness.Spawn(t, harness.Command(t, command, "-p", pid))
		text[command].Stdout.AwaitLine("openj9")
	}
	jfr, path := jfrtool.Start(t, &harness.JVM{Process: s.Process})
	exporter := scrape.Start(t, nil, scrape.Command(t, "-p", pid))
	exporter.Until(s.PID, "a sample", func(s scrape.Response) bool { return s.SeriesCount() > 0 })

	for range 3 {
		s.do(omrScavenge(omrHeap(0, 4000), omrHeap(400, 3900))...)
	}
	exporter.Until(s.PID, "three collections and the pools after them", func(s scrape.Response) bool {
		return s.Count("jvm_gc_duration_seconds") == 3 && s.Value("jvm_memory_used_bytes") == 600+4100
	})
	jfrtool.Stop(t, jfr)
	omrEqual(t, "collections in the JFR file", 3, reader.Summary(path)["jdk.GarbageCollection"])
	for command, want := range map[string]int{"stat": 1, "trace": 3} {
		if out := text[command].Interrupt().Stdout; strings.Count(out, "scavenge") < want {
			t.Errorf("%s:\n%s", command, out)
		}
	}
}
