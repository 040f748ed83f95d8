package views

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/jfrtool"
	"jvmsight/internal/testenv"
)

func TestJFRLinksConcurrentCyclesToTheirPauses(t *testing.T) {
	jdk := jfrtool.NewestReader(t)
	for collector, leastPauses := range map[string]int{"G1": 2, "Z": 3} {
		t.Run(collector, func(t *testing.T) {
			jvm := jdk.Start(t, harness.Options{Flags: []string{"-Xmx128m", "-XX:+Use" + collector + "GC", "-XX:+ExplicitGCInvokesConcurrent"}, Log: true})
			logBefore := jvm.Log()
			recorder, path := jfrtool.Start(t, jvm)
			jvm.Call("Faults.collect", 4, 20)
			jfrtool.Stop(t, recorder)

			events, cycles := jfrtool.NewestReader(t).Print(path), 0
			for _, gc := range events["jdk.GarbageCollection"] {
				var sum time.Duration
				own := slices.DeleteFunc(slices.Clone(events["jdk.GCPhasePause"]), func(p jfrtool.Event) bool { return p.GCID != gc.GCID })
				for _, p := range own {
					sum += p.Duration.Duration
				}
				if sum != gc.SumOfPauses.Duration || sum > gc.Duration.Duration {
					t.Errorf("the pauses of %+v sum to %v", gc, sum)
				}
				if len(own) >= leastPauses {
					cycles++
				}
			}
			logged := slices.DeleteFunc(jvm.Log().Since(logBefore).Safepoints(), func(s harness.Safepoint) bool {
				// JDK 21 calls its default ZGC X.
				return !strings.HasPrefix(s.Operation, collector) && !strings.HasPrefix(s.Operation, "X")
			})
			if pauses := len(events["jdk.GCPhasePause"]); cycles != 4 || pauses != len(logged) {
				t.Errorf("%d cycles and %d pauses, want 4 and those of %v", cycles, pauses, logged)
			}
		})
	}
}

func TestJFRSurvivesKillAndEachChunkOpensAlone(t *testing.T) {
	jdk := jfrtool.NewestReader(t)
	jvm := jdk.Start(t, harness.Options{Flags: []string{"-Xmx64m"}})
	recorder, path := jfrtool.Start(t, jvm, "--events", "pause,class", "-i", "1h")
	for _, prefix := range []string{"First", "Second"} {
		jvm.Call("Faults.threadDumps", 5, 0)
		jvm.Call("Plugins.define", prefix, 1)
		jfrtool.Await(t, path, prefix)
	}
	recorder.Signal(syscall.SIGKILL)
	recorder.Wait()

	dir := t.TempDir()
	jdk.Run("disassemble", "--max-chunks", "1", "--output", dir, path)
	pieces, err := filepath.Glob(filepath.Join(dir, "*.jfr"))
	harness.Must(t, err)
	if whole, apart := jdk.Summary(path), jdk.RecordingFile(pieces...); len(pieces) < 3 || !maps.Equal(whole, apart) {
		t.Errorf("the file has %v, and its %d pieces %v", whole, len(pieces), apart)
	}
	dumps, defined := 0, 0
	for _, piece := range pieces {
		events := jdk.Print(piece)
		dumps += jfrtool.Count(events["jvmsight.Pause"], func(e jfrtool.Event) bool { return e.RequestedBy.OSName == harness.DumpRequester })
		defined += jfrtool.Count(events["jdk.ClassLoad"], func(e jfrtool.Event) bool {
			return strings.HasPrefix(e.LoadedClass.Name, "First") || strings.HasPrefix(e.LoadedClass.Name, "Second")
		})
		if unnamed := jfrtool.Count(events["jdk.ClassLoad"], func(e jfrtool.Event) bool { return e.LoadedClass.Name == "" }); unnamed > 0 {
			t.Errorf("%s lacks %d classes", piece, unnamed)
		}
	}
	if dumps != 10 || defined != 2 {
		t.Errorf("%d thread dumps and %d of the defined classes, want 10 and 2", dumps, defined)
	}
}

func TestJFRHasAFileForEachJVM(t *testing.T) {
	jdk := jfrtool.NewestReader(t)
	dir, pids := t.TempDir(), []int{jdk.Start(t, harness.Options{}).PID, jdk.Start(t, harness.Options{}).PID}
	slices.Reverse(pids) // They are opened in the order of their pids.
	named := filepath.Join(dir, "x.jfr")
	args := []string{"record", "-o", named, "-d", "200ms", "--no-probes", "-p", fmt.Sprint(pids[0], ",", pids[1])}
	first := harness.Run(t, args...)
	further, _ := filepath.Glob(filepath.Join(dir, "x-*.jfr"))
	if first.Code != 0 || len(further) != 1 || !strings.Contains(first.Stderr, further[0]) {
		t.Fatalf("%+v wrote %v", first, further)
	}
	host, err := os.Hostname()
	harness.Must(t, err)
	var recorded []int
	for _, path := range []string{named, further[0]} {
		events := jdk.Print(path)
		recorded = append(recorded, events["jdk.JVMInformation"][0].PID)
		if got := events["jvmsight.Header"][0].Host; got != host {
			t.Errorf("%s is from host %q", path, got)
		}
	}
	if !strings.HasSuffix(further[0], "-"+strconv.Itoa(recorded[1])+".jfr") || !slices.Equal(recorded, pids) {
		t.Errorf("x.jfr and %s hold %v, want %v", further[0], recorded, pids)
	}

	harness.Must(t, os.Remove(named))
	harness.Must(t, os.WriteFile(further[0], []byte("precious"), 0o600))
	refused := harness.Run(t, args...)
	if kept, _ := os.ReadFile(further[0]); refused.Code != 1 || !strings.Contains(refused.Stderr, "--force") || string(kept) != "precious" {
		t.Errorf("without --force: %+v, and the file has %d bytes", refused, len(kept))
	}
	if forced := harness.Run(t, append(args, "--force")...); forced.Code != 0 {
		t.Errorf("with --force: %+v", forced)
	}
}

func TestJFRWithNoJVMLeavesNoFile(t *testing.T) {
	testenv.NeedRoot(t)
	path := filepath.Join(t.TempDir(), "x.jfr")
	result := harness.Run(t, "record", "-o", path, "--", "true")
	if _, err := os.Stat(path); err == nil || result.Code != 0 || !strings.Contains(result.Stderr, "no recording") {
		t.Errorf("%+v; the file: %v", result, err)
	}
}
