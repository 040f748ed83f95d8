package diagnose

import (
	"fmt"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// This file is about pauses that were not seen whole, or not seen one by one.

const (
	stormRate  = 500.0 // pauses a second
	stormShare = 0.02
	// notableUnobserved leaves out the moment between a last reading and a JVM's exit.
	notableUnobserved = 100 * time.Millisecond
)

// Caveats says what the figures of a period leave out, in sentences without a full stop.
// That a JVM has no probes at all is for its jvm record to say.
func Caveats(p *record.Period) (caveats []string) {
	pauses := record.Value(p.Pauses)
	if pauses.TotalsOnly > 0 && pauses.TotalsOnly < pauses.Count {
		caveats = append(caveats, fmt.Sprintf("%s of the %s pauses came while probes were off, and are in the totals only", units.Count(pauses.TotalsOnly), units.Count(pauses.Count)))
	}
	if pauses.Unobserved >= notableUnobserved {
		caveats = append(caveats, "Pauses could not be counted for "+units.Duration(pauses.Unobserved)+", and their figures leave that time out")
	}
	if p.UntrackedThreads > 0 {
		caveats = append(caveats, units.Plural(p.UntrackedThreads, "thread")+" past the limit went untracked; totals leave their time out")
	}
	return caveats
}

// atLeast qualifies a sum over groups that some pauses are missing from.
func atLeast(p *record.Period) string {
	if len(groups(p)) > 0 && p.Pauses.Partial() {
		return "at least "
	}
	return ""
}

// unfinished returns the pause that the JVM died in, or a group of none.
func unfinished(p *record.Period) record.PauseGroup {
	for _, g := range record.Value(p.Pauses).Groups {
		if g.Unfinished {
			return g
		}
	}
	return record.PauseGroup{}
}

func diedInPause(p *record.Period) []scored {
	g := unfinished(p)
	// A collection touches new pages, and waits while the kernel looks for memory.
	if g.Max < verySlowArrival || record.Value(p.Exit).Reason == record.ReasonOOMKill {
		return nil
	}
	advice := "all threads had stopped, so look at the operation, at swapping, or at whether the process was stopped or frozen"
	if g.Sync > 0 {
		advice = "not every thread was seen to stop, so look for one that was still using CPU, or at whether the process was stopped or frozen"
	}
	return []scored{finding(record.SlowSafepoint, 1, nil, fmt.Sprintf("The JVM died %s into a pause%s; %s.",
		units.Duration(g.Max), units.Prefixed(" for ", units.Text(g.Operation)), advice))}
}

// safepointStorm finds what the rules for an operation's own time cannot: pauses so
// many that the breaker took the probes out, or that stopping for them is their cost.
func safepointStorm(p *record.Period) []scored {
	pauses, observed := record.Value(p.Pauses), p.PausesObserved()
	share := min(1, units.Share(pauses.Total, observed))
	if share < stormShare || float64(pauses.Count) < stormRate*observed.Seconds() {
		return nil
	}
	if !pauses.Partial() && record.Value(pauses.Sync) < pauses.Total/2 {
		return nil
	}
	var most record.PauseGroup
	var seen int64
	for _, g := range groups(p) {
		seen += g.Count
		if g.Count > most.Count {
			most = g
		}
	}
	cause := "none was probed, so what they were for is not known; the safepoint log of the JVM (-Xlog:safepoint) would name it"
	who, thread := requester(most)
	if seen > 0 {
		cause = fmt.Sprintf("of the %s that were probed, %s were for %s%s%s",
			units.Count(seen), units.Count(most.Count), Purpose(most.Operation, most.Cause, most.GC), who, units.Prefixed("; ", record.Value(choreOf(most)).advice))
	}
	return []scored{pauseFinding(record.SafepointStorm, share, thread, fmt.Sprintf("Paused %s (%s) in %s, %s a second; %s.",
		units.Duration(pauses.Total), units.Percent(share), units.Plural(pauses.Count, "pause"), units.Count(int64(float64(pauses.Count)/observed.Seconds())), cause))}
}
