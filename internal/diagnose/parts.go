package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// This file divides pause time by what the JVM's threads did in it.

func groups(p *record.Period) []record.PauseGroup {
	return slices.DeleteFunc(slices.Clone(record.Value(p.Pauses).Groups), func(g record.PauseGroup) bool { return g.Unfinished })
}

// sumOf adds up some groups. The sum has the names and the requester of the longest.
func sumOf(p *record.Period, chosen func(record.PauseGroup) bool) (sum record.PauseGroup) {
	for _, g := range groups(p) {
		switch {
		case !chosen(g):
		case sum.Count == 0:
			sum = g
		default:
			sum.Add(g)
			if g.RequestedBy != nil && *g.RequestedBy == record.Value(sum.RequestedBy) {
				sum.Requests += g.Requests
			}
		}
	}
	return sum
}

// own is the time of some pauses that is not for slow_safepoint or throttled to explain.
func own(g record.PauseGroup) time.Duration {
	return max(0, g.Total-max(g.Sync, g.Throttled))
}

// starved is by how much they would have been shorter with the CPUs that the JVM may use to itself.
func starved(g record.PauseGroup, p *record.Period) time.Duration {
	if g.Wait == 0 || !hasNeighbours(p) {
		return 0
	}
	wanted := min(float64(g.CPU+g.Wait), float64(g.Total)*cmp.Or(record.Value(p.CPU.LimitCores), 1))
	return time.Duration(float64(max(0, own(g)-g.Blocked)) * max(0, 1-float64(g.CPU)/wanted))
}

// takes reports whether some pauses take a share of the period. Neighbours slow down
// the application too, so they excuse only pauses that are far from it without them.
func takes(g record.PauseGroup, share float64, p *record.Period) bool {
	return units.Share(own(g), p.Duration) >= share && units.Share(own(g)-starved(g, p), p.Duration) >= share/2
}

// lasts is takes for their mean length.
func lasts(g record.PauseGroup, mean time.Duration, p *record.Period) bool {
	all := mean * time.Duration(max(g.Count, 1))
	return own(g) >= all && own(g)-starved(g, p) >= all/2
}

func mostlyBlocked(g record.PauseGroup) bool { return g.Blocked > 0 && 2*g.Blocked >= own(g) }

// largestPart says where most of some pauses' time went, if that was not their work.
func largestPart(g record.PauseGroup, p *record.Period) string {
	part, what := g.Blocked, "with no thread running"
	switch {
	case 2*g.Sync >= g.Total:
		part, what = g.Sync, "reaching the safepoint"
	case 2*g.Throttled >= g.Total:
		part, what = g.Throttled, "throttled"
	case 2*starved(g, p) >= own(g):
		part, what = starved(g, p), "waiting for a CPU"
	case !mostlyBlocked(g):
		return ""
	case 2*g.WriteWait >= g.Blocked:
		part, what = g.WriteWait, "blocked on a write"
	case 2*g.FaultWait >= g.Blocked:
		part, what = g.FaultWait, "blocked on page faults"
	}
	return fmt.Sprintf(" (%s of it %s)", units.Duration(part), what)
}

// adviceOn gives the advice for the pauses' work, unless most of their time was spent blocked.
func adviceOn(g record.PauseGroup, forWork string) string {
	switch {
	case !mostlyBlocked(g):
		return forWork
	case 2*g.WriteWait >= g.Blocked:
		return "the JVM writes its logs inside pauses, so send them to a faster disk or reader, or from JDK 17 use -Xlog:async"
	case 2*g.FaultWait >= g.Blocked:
		return "keep the JVM out of swap or, if there is none, its counters off the disk with -XX:+PerfDisableSharedMem"
	}
	return ""
}

// paused opens a sentence with a time and its share of the period.
func paused(d time.Duration, p *record.Period) string {
	return fmt.Sprintf("Paused %s%s (%s)", atLeast(p), units.Duration(d), units.Percent(min(1, units.Share(d, p.Duration))))
}

// pauseFinding makes a finding about pauses that take a share of the period.
func pauseFinding(kind record.FindingKind, share float64, thread *record.ThreadRef, text string) scored {
	f := finding(kind, share, thread, text)
	if share >= criticalPauseShare {
		return f.as(record.Critical)
	}
	return f
}

// requester names the thread behind a group, if one asked for most of it.
func requester(g record.PauseGroup) (phrase string, thread *record.ThreadRef) {
	switch {
	case g.RequestedBy == nil || g.Requests*2 < g.Count:
		return "", nil
	case g.Requests < g.Count:
		return fmt.Sprintf(", %s of them requested by %s", units.Count(g.Requests), units.Thread(*g.RequestedBy)), g.RequestedBy
	}
	return ", requested by " + units.Thread(*g.RequestedBy), g.RequestedBy
}
