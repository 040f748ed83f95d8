package targets

import (
	"encoding/json"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

// topFive returns the methods with the most samples, in alphabetical order.
func topFive(counts map[string]int) string {
	top := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return counts[b] - counts[a] })
	return strings.Join(slices.Sorted(slices.Values(top[:min(len(top), 5)])), " ")
}

// jfrLeaves counts the running methods in a file that the JVM's own Flight Recorder wrote.
func jfrLeaves(t *testing.T, jdk harness.JDK, path string) map[string]int {
	var printed struct {
		Recording struct {
			Events []struct {
				Values struct {
					StackTrace struct {
						Frames []struct {
							Method struct {
								Name string
								Type struct{ Name string }
							}
						}
					}
				}
			}
		}
	}
	text := harness.Exec(t, jdk.Tool("jfr"), "print", "--json", "--stack-depth", "1", "--events", "jdk.ExecutionSample", path)
	harness.Must(t, json.Unmarshal([]byte(text), &printed))
	counts := map[string]int{}
	for _, event := range printed.Recording.Events {
		for _, f := range event.Values.StackTrace.Frames {
			counts[f.Method.Type.Name+"."+f.Method.Name]++
		}
	}
	return counts
}

func TestSharesOfSamplesAreSharesOfTime(t *testing.T) {
	jdk, path := harness.DefaultJDK(t), filepath.Join(t.TempDir(), "own.jfr")
	jvm := jdk.Start(t, harness.Options{Flags: []string{
		"-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Sampled::*", "-Xlog:jfr+startup=off",
		"-XX:FlightRecorderOptions=stackdepth=512", "-XX:StartFlightRecording=settings=none,+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=2ms,filename=" + path,
	}})
	jvm.Favour()
	jvm.Call("Sampled.shares", "warming", 100)
	var spent map[string]time.Duration
	stacks := jvm.Sample(func() { spent = harness.Ask[map[string]time.Duration](jvm, "Sampled.shares", "sharing", 2000) }).Stacks("sharing")
	jvm.Finish()

	stacks.InJava().RequireFrom(t, 1500, 0.995, harness.CrewRoot)
	var total time.Duration
	sampled := 0
	for method, cpu := range spent {
		total += cpu
		sampled += len(stacks.Under(method))
	}
	for method, cpu := range spent {
		share := float64(cpu) / float64(total)
		deviation := math.Sqrt(share * (1 - share) / float64(sampled))
		check.Near(t, "share of "+method, float64(len(stacks.Under(method)))/float64(sampled), share, 0, 4*deviation)
	}
	leaves := map[string]int{}
	for _, s := range stacks {
		if i := slices.IndexFunc(s.Frames, (*record.Frame).IsJava); i >= 0 {
			leaves[s.Frames[i].Method]++
		}
	}
	check.Equal(t, "hottest methods", topFive(leaves), topFive(jfrLeaves(t, jdk, path)))
}

// The timer counts the time for which a hypervisor took the CPU away, and CPU time does not.
// So this allows as many more samples as the machine had stolen time.
func TestSamplesEqualCPUTimeTimesRate(t *testing.T) {
	jvm := harness.DefaultJDK(t).Start(t, harness.Options{Flags: harness.TinyFlags})
	jvm.Favour()
	jvm.Call("Sampled.brief", 5)
	for name, scene := range map[string]func(){
		"one thread":      func() { jvm.Call("Crew.burn", "burner", 1000) },
		"threads of 2 ms": func() { jvm.Call("Sampled.brief", 500) },
	} {
		var cpu, stolen time.Duration
		records := jvm.Sample(func() {
			cpu, stolen = harness.ProcessClock(t, jvm.PID), harness.HostStolen(t)
			scene()
			cpu, stolen = harness.ProcessClock(t, jvm.PID)-cpu, harness.HostStolen(t)-stolen
		})
		stacks := records.Stacks("")
		check.Near(t, name, time.Duration(len(stacks))*time.Second/999, cpu+stolen/2, 0, cpu/20+stolen/2)
	}
}

func TestStacksOfALibraryWithoutSymbolsInAnotherNamespace(t *testing.T) {
	jdk := harness.DefaultJDK(t)
	options := harness.WithLibrary(t, jdk, harness.AlteredLibrary(t, jdk, harness.NoSymbols, harness.NoUSDT, "--remove-section=.gnu_debuglink"))
	options.Namespace = harness.NewNamespace(t)
	jvm := jdk.Start(t, options)
	watch := harness.Watch(t, "--stack-rate", "999", "-p", strconv.Itoa(jvm.PID))
	watch.Ready(jvm.PID)
	jvm.Call("Sampled.throwing", "thrower", 300)
	stacks := watch.Stop().Stacks("thrower").InJava()
	stacks.RequireFrom(t, 200, 0.97, harness.CrewRoot)
	stacks.Under("JVM_FillInStackTrace").Under("Sampled.descend").RequireFrom(t, 20, 0.97, harness.CrewRoot)
}
