package jvm

import (
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"jvmsight/internal/e2e/harness"
	"jvmsight/internal/e2e/harness/check"
	"jvmsight/internal/record"
)

// logged counts the matches of a pattern, and sums the times in its group, if it has one.
func logged(t *testing.T, log, pattern, unit string) (count int64, total time.Duration) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(log, -1) {
		count++
		for _, number := range match[1:] {
			d, err := time.ParseDuration(number + unit)
			harness.Must(t, err)
			total += d
		}
	}
	return count, total
}

// pacedTime sums Shenandoah's pacing. Each cycle logs what threads have accrued, in microseconds. Most
// releases then log it again in milliseconds, with any wait that has ended since, and start from zero.
func pacedTime(t *testing.T, log string) time.Duration {
	var total, accrued time.Duration
	for _, line := range regexp.MustCompile(`Pacing +\d+ us|\d+ of .*<total>`).FindAllString(log, -1) {
		if found, micros := logged(t, line, `Pacing +(\d+)`, "us"); found > 0 {
			accrued = micros
		}
		if found, millis := logged(t, line, `(\d+) of `, "ms"); found > 0 {
			if millis > accrued+time.Millisecond/2 {
				accrued = millis
			}
			total, accrued = total+accrued, 0
		}
	}
	return total + accrued
}

func TestJDKStallsEqualTheLog(t *testing.T) {
	harness.EachCollector(t, func(t *testing.T, jdk harness.JDK, collector harness.Collector) {
		if !collector.Concurrent() && (collector.Name != "Serial" || jdk.Version >= 25) {
			return
		}
		path := filepath.Join(t.TempDir(), "gc.log")
		logging := []string{"-Xlog:gc,gc+stats,gc+jni=debug:file=" + path + "::filecount=0"}
		if jdk.Version == 8 {
			logging = []string{"-Xloggc:" + path, "-XX:+PrintGCDetails", "-XX:+PrintJNIGCStalls"}
		}
		heap := []string{"-Xms32m", "-Xmx32m"}
		if collector.Family == "ZGC" && jdk.Version == 11 { // Its pages for arrays take 32 MiB.
			heap = []string{"-Xms96m", "-Xmx96m"}
		}
		jvm := jdk.Start(t, harness.Options{Flags: slices.Concat(collector.Flags, logging, heap)})
		jvm.Favour()
		if collector.Family == "Shenandoah" {
			jvm.Call("Faults.collect", 2, 0) // to log the pacing of its start
		}
		watch := jvm.Watch("-i", "200ms")
		before := harness.FileText(t, path)
		if collector.Concurrent() {
			megabytes := 200
			if jdk.Version == 11 || jdk.Version == 25 || jdk.Version > 25 && collector.Family == "ZGC" { // These stall less.
				megabytes = 800
			}
			jvm.Call("Stalls.outrun", megabytes)
			jvm.Call("Faults.collect", 2, 0) // Shenandoah logs pacing at the end of a cycle.
		} else {
			jvm.Call("Stalls.besideCriticalSections", 100)
		}
		harness.AwaitSamples(watch, jvm.PID, 3) // Half a second is the least that gets this finding.
		records := watch.Stop().Of(jvm.PID)
		jvm.Finish()
		log := harness.FileText(t, path)[len(before):]

		counts, totals := map[record.StallKind]int64{}, map[record.StallKind]time.Duration{}
		stalls := harness.All[*record.Stall](records)
		for _, stall := range stalls {
			counts[stall.Kind]++
			totals[stall.Kind] += stall.Duration
		}
		t.Log(counts, totals)
		if !slices.ContainsFunc(stalls, func(s *record.Stall) bool { return record.Value(s.Thread).Name == "main" }) {
			t.Fatal("main never stalled")
		}
		summary := records.Summary(t, jvm.PID)
		sum := check.Known(t, "stalls", summary.Stalls)
		check.Equal(t, "stalls in the summary", sum.Count, int64(len(stalls)))
		for _, k := range sum.Kinds {
			check.Equal(t, "time of "+string(k.Kind), k.Total, totals[k.Kind])
		}
		if collector.Concurrent() {
			check.Finding(t, summary, record.AllocationStall, "main", "raise -Xmx")
		}
		switch collector.Family {
		case "ZGC":
			count, total := logged(t, log, `Allocation Stall \(.*\) ([\d.]+)ms`, "ms")
			check.Equal(t, "stalls", int64(len(stalls)), count)
			check.Near(t, "stalled time", totals[record.StallAllocation], total, 0.01, 0)
		case "Shenandoah":
			count, _ := logged(t, log, `Failed to allocate (?:TLAB|Shared),`, "")
			check.Equal(t, "failed allocations", counts[record.StallAllocation], count)
			check.Near(t, "paced time", totals[record.StallPacing], pacedTime(t, before+log)-pacedTime(t, before), 0.01, 0)
		default:
			count, _ := logged(t, log, `stalled by JNI critical section`, "")
			check.Equal(t, "stalls", counts[record.StallGCLocker], count)
		}
	})
}
