package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// paused opens a sentence with a time and its share of the period.
func paused(d time.Duration, p *record.Period) string {
	return fmt.Sprintf("Paused %s%s (%s)", atLeast(p), units.Duration(d), units.Percent(min(1, units.Share(d, p.Duration))))
}

// work is the part of a group's pauses that its operation is to blame for.
func work(g record.PauseGroup) time.Duration {
	return max(0, g.Total-max(g.Sync, g.Throttled))
}

func groups(p *record.Period) []record.PauseGroup {
	return slices.DeleteFunc(slices.Clone(record.Value(p.Pauses).Groups), func(g record.PauseGroup) bool { return g.Unfinished })
}

func slowSafepoint(p *record.Period) (found []scored) {
	pauses := record.Value(p.Pauses)
	if pauses.Ongoing >= time.Second {
		advice := "look for a thread that is still using CPU, or a stopped or frozen process"
		if pauses.OngoingStopped {
			advice = "all threads have stopped, so look at the operation, at swapping, or for a stopped or frozen process"
		}
		found = append(found, finding(record.SlowSafepoint, 1, nil, fmt.Sprintf("A pause%s has lasted %s and is not over; %s.",
			units.Prefixed(" for ", units.Text(pauses.OngoingOperation)), units.Duration(pauses.Ongoing), advice)))
	}
	var rest time.Duration
	what := "collections"
	for _, g := range pauses.Groups {
		rest += g.Total - g.Sync
	}
	if len(pauses.Groups) > 0 && !pauses.Groups[0].GC {
		what = "operations"
	}
	unexplained := record.Value(pauses.Sync) - record.Value(pauses.Throttled) - unfinished(p).Sync
	for _, late := range pauses.LateThreads {
		unexplained -= late.Delay
		share := units.Share(late.Delay, p.Duration)
		slow := late.Max >= verySlowArrival || late.Max >= slowArrival && share >= slowArrivalShare
		if !slow || !atFault(late) || len(found) == maxPerKind {
			continue
		}
		found = append(found, finding(record.SlowSafepoint, share, &late.ThreadRef, fmt.Sprintf(
			"%s waiting for %s to reach a safepoint, while the %s themselves took %s%s; split its long loop or array copy, or try -XX:+UseCountedLoopSafepoints.",
			paused(late.Delay, p), units.Late(late), what, units.Duration(rest), lateLoop(late))))
	}
	share := units.Share(unexplained, p.Duration)
	if share >= unexplainedSyncShare && unexplained/time.Duration(max(pauses.Count, 1)) >= slowArrival && len(found) < maxPerKind && throttledFor(p) < throttledShare {
		found = append(found, finding(record.SlowSafepoint, share, nil, fmt.Sprintf(
			"%s reaching safepoints, with no evidence against any one thread; look for long counted loops, GC threads slow to yield, or a shortage of CPU.", paused(unexplained, p))))
	}
	return found
}

// mostlySync says how much of a group's time was not its operation's, if most was not.
func mostlySync(g record.PauseGroup) string {
	if g.Sync < g.Total/2 {
		return ""
	}
	return " (" + units.Duration(g.Sync) + " of it reaching the safepoint)"
}

// atFault tells a thread that would have been late anyway from one that was late
// only for want of a CPU.
func atFault(late record.LateThread) bool {
	running := late.Delay - late.Wait
	if running/time.Duration(max(late.Count, 1)) >= slowArrival {
		return running >= late.Delay/10
	}
	return running >= slowArrival && running >= late.Delay/3
}

func nonGCPauses(p *record.Period) (found []scored) {
	for _, g := range groups(p) {
		if g.GC || len(found) == maxPerKind {
			continue
		}
		dump := strings.Contains(g.Operation, "ThreadDump") || g.Operation == "PrintThreads" || g.Operation == "GetAllStackTraces"
		frequentDumps := dump && g.Count >= threadDumpCount && float64(g.Count) >= threadDumpRate*p.Duration.Seconds()
		if !frequentDumps && units.Share(work(g), p.Duration) < nonGCShare && work(g)/time.Duration(max(g.Count, 1)) < nonGCLong {
			continue
		}
		advice := "find what triggers that operation and do it less often"
		switch {
		case dump:
			advice = "take fewer thread dumps (Thread.getAllStackTraces, jstack or a monitoring agent)"
		case strings.Contains(g.Operation, "Bias"):
			advice = "try -XX:-UseBiasedLocking"
		}
		who, thread := requester(g)
		found = append(found, finding(record.NonGCPauses, units.Share(work(g), p.Duration), thread, fmt.Sprintf(
			"%s not for GC but in %s%s%s; %s.",
			paused(g.Total, p), units.Plural(g.Count, strings.TrimSpace(units.Text(g.Operation)+" pause")), who, mostlySync(g), advice)))
	}
	return found
}

// explicit reports whether a collection was asked for rather than needed.
func explicit(g record.PauseGroup) bool {
	cause := strings.ToLower(g.Cause)
	return g.GC && (cause == "system.gc()" || cause == "explicit" || cause == "diagnostic command")
}

func explicitGC(p *record.Period) []scored {
	var sum, first record.PauseGroup
	for _, g := range groups(p) {
		if !explicit(g) {
			continue
		}
		if sum.Count == 0 {
			first = g
		}
		sum.Count += g.Count
		sum.Total += g.Total
		sum.Sync += g.Sync
		sum.Throttled += g.Throttled
	}
	const advice = "remove the call, or try -XX:+DisableExplicitGC"
	share := units.Share(work(sum), p.Duration)
	if sum.Count >= explicitGCCount && share >= explicitGCShare || work(sum)/time.Duration(max(sum.Count, 1)) >= explicitGCLong {
		who, thread := requester(first)
		// A concurrent collector's own thread asks for the pauses, whoever asked for the cycle.
		if thread != nil && slices.ContainsFunc(p.Threads, func(t record.Thread) bool { return t.TID == thread.TID && t.Role == record.RoleGC }) {
			who, thread = "", nil
		}
		return []scored{finding(record.ExplicitGC, share, thread, fmt.Sprintf("%s in %s for explicit collections (%s)%s%s; %s.",
			paused(sum.Total, p), units.Plural(sum.Count, "pause"), units.Text(first.Cause), who, mostlySync(sum), advice))}
	}
	if ofCPU, heavy := gcCPU(p); heavy && mostlyExplicit(p) {
		return []scored{finding(record.ExplicitGC, ofCPU/2, nil, fmt.Sprintf("GC threads used %s of CPU, %s of the JVM's, mostly for explicit collections (%s); %s.",
			units.Duration(p.CPU.Roles.GC), units.Percent(ofCPU), units.Text(first.Cause), advice))}
	}
	return nil
}

// gcCPU returns the GC threads' share of the JVM's CPU, and whether that is a problem.
func gcCPU(p *record.Period) (ofCPU float64, heavy bool) {
	ofCPU = units.Share(p.CPU.Roles.GC, p.CPU.Total)
	return ofCPU, units.Share(p.CPU.Roles.GC, p.Duration) >= gcCPUCores && ofCPU >= gcShareOfCPU
}

// mostlyExplicit reports whether most GC pauses with a known cause were asked for.
func mostlyExplicit(p *record.Period) bool {
	var balance int64
	for _, g := range groups(p) {
		if explicit(g) {
			balance += g.Count
		} else if g.GC && g.Cause != "" {
			balance -= g.Count
		}
	}
	return balance > 0
}

func gcOverhead(p *record.Period) []scored {
	const advice = "allocate less or give it a larger heap"
	var needed time.Duration
	var count int64
	for _, g := range groups(p) {
		if g.GC && !explicit(g) {
			needed, count = needed+work(g), count+g.Count
		}
	}
	if len(groups(p)) == 0 || p.Pauses.Partial() && count > 0 && !slices.ContainsFunc(groups(p), explicit) {
		needed, count = 0, 0
		for _, c := range p.Collectors {
			if c.Kind != record.GCCycle {
				needed, count = needed+c.Total, count+c.Count
			}
		}
	}
	rate := ""
	if allocated := record.Value(p.Heap).AllocatedBytes; allocated != nil {
		rate = " at " + units.Rate(*allocated, p.Duration) + " of allocation"
	}
	if share := units.Share(needed, p.Duration); share >= gcPauseShare {
		return []scored{finding(record.GCOverhead, share, nil, fmt.Sprintf(
			"%s collecting garbage in %s%s; %s.", paused(needed, p), units.Plural(count, "pause"), rate, advice))}
	}
	if ofCPU, heavy := gcCPU(p); heavy && !mostlyExplicit(p) && explicitGC(p) == nil {
		return []scored{finding(record.GCOverhead, ofCPU/2, nil, fmt.Sprintf(
			"GC threads used %s of CPU, %s of the JVM's%s; %s.", units.Duration(p.CPU.Roles.GC), units.Percent(ofCPU), rate, advice))}
	}
	return nil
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
