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
		jvm := jdk.Start(t, harness.Options{Flags: slices.Concat(collector.Flags, logging, []string{"-Xms32m", "-Xmx32m"})})
		jvm.Favour()
		watch := jvm.Watch("-i", "200ms")
		before := len(harness.FileText(t, path))
		if collector.Concurrent() {
			jvm.Call("Stalls.outrun", 200)
			jvm.Call("Faults.collect", 2, 0) // Shenandoah logs pacing at the end of a cycle.
		} else {
			jvm.Call("Stalls.besideCriticalSections", 100)
		}
		harness.AwaitSamples(watch, jvm.PID, 3) // Half a second is the least that gets this finding.
		records := watch.Stop().Of(jvm.PID)
		jvm.Finish()
		log := harness.FileText(t, path)[before:]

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
			pacing := regexp.MustCompile(`(?m)\] +Pacing +(\d+) us *$`)
			// Each cycle of JDK 25 logs the total so far, and not its own part.
			if all := pacing.FindAllString(log, -1); jdk.Version >= 25 && len(all) > 0 {
				log = all[len(all)-1]
			}
			_, total := logged(t, log, pacing.String(), "us")
			// JDK 25 waits a millisecond at a time, and its log also counts the time between the waits.
			between := time.Duration(0)
			if jdk.Version >= 25 {
				between = time.Duration(counts[record.StallPacing]) * 100 * time.Microsecond
			}
			check.Near(t, "paced time", totals[record.StallPacing], total, 0.01, between)
		default:
			count, _ := logged(t, log, `stalled by JNI critical section`, "")
			check.Equal(t, "stalls", counts[record.StallGCLocker], count)
		}
	})
}
