package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

const (
	exhaustedSpell = 2500 * time.Millisecond
	exhaustedShare = 0.50
	pinnedShare    = 0.40 // of the carriers' time
)

// lasting reports whether a pool was exhausted for long enough to matter.
func lasting(pool record.ExhaustedPool, w *record.Waits) bool {
	if stuck(pool) {
		return pool.Longest >= exhaustedSpell
	}
	often := pool.Total >= exhaustedSpell && units.Share(pool.Total, w.Observed) >= exhaustedShare
	return w.Looks >= fewestLooks && (often || pool.Longest >= 2*exhaustedSpell)
}

func stuck(pool record.ExhaustedPool) bool { return 2*pool.Stuck >= pool.Threads }

// down reports whether a pool still takes no task at all.
func down(pool record.ExhaustedPool) bool {
	return pool.Ongoing > 0 && 10*pool.Stuck >= 9*pool.Threads
}

// onLocks reports whether most of a pool's threads wait for locks.
func onLocks(pool record.ExhaustedPool) bool {
	blocked := 0
	for _, g := range pool.Waits {
		if g.WaitsFor.Kind.IsLock() {
			blocked += g.Threads
		}
	}
	return 2*blocked >= pool.Waiting
}

func stuckOnLocks(p *record.Period, name string) bool {
	return slices.ContainsFunc(p.Waits.Exhausted, func(pool record.ExhaustedPool) bool { return pool.ThreadPool == name && down(pool) && onLocks(pool) })
}

// explainedByLocks reports whether a finding on a lock gives the cause of a pool's exhaustion.
func explainedByLocks(p *record.Period, pool record.ExhaustedPool) bool {
	deadlocked := 0
	for _, d := range p.Waits.Deadlocks {
		deadlocked += d.Size + d.Behind
	}
	return onLocks(pool) && (2*deadlocked >= pool.Waiting || slices.ContainsFunc(contended(p), func(l record.ContendedLock) bool { return l.Pool == pool.ThreadPool }))
}

func exhaustedPools(p *record.Period) (found []scored) {
	if mostlyHalted(p) {
		return nil
	}
	for _, pool := range record.Value(p.Waits).Exhausted {
		if len(found) == maxPerKind || len(pool.Waits) == 0 || !lasting(pool, p.Waits) || explainedByLocks(p, pool) || !stuck(pool) && busyEnough(p) {
			continue
		}
		who := "All " + units.Plural(pool.Threads, "thread")
		if pool.Waiting < pool.Threads {
			who = units.Count(pool.Waiting) + " of the " + units.Plural(pool.Threads, "thread")
		}
		when := "have been waiting for " + units.Duration(pool.Ongoing)
		if pool.Ongoing < exhaustedSpell {
			when = "were waiting for " + units.Duration(max(pool.Total, pool.Longest))
		}
		var waits []string
		for _, g := range pool.Waits[:min(len(pool.Waits), listedThreads-1)] {
			waits = append(waits, waitGroup(g))
		}
		queued := ""
		if record.Value(pool.Queued) > 0 {
			queued = " The queue held " + units.Plural(*pool.Queued, "task") + "."
		}
		f := finding(record.PoolExhausted, min(1, units.Share(max(pool.Total, pool.Longest), p.Duration)), nil, fmt.Sprintf("%s of %s %s: %s.%s %s; %s.",
			who, units.Text(pool.Name), when, strings.Join(waits, "; "), queued, exhaustionAdvice(pool.Waits[0]), threadsAdvice)).after(haltedFor(p))
		if down(pool) {
			f = f.as(record.Critical)
		}
		found = append(found, f)
	}
	return found
}

// busyEnough reports whether the threads that did not wait would fill the JVM's cores, so that more could do no more.
func busyEnough(p *record.Period) bool {
	cores := record.Value(p.CPU.LimitCores)
	return shortOfCPU(p) || cores > 0 && demand(p.CPU.Total, p.CPU.Wait, p) >= cores
}

func waitGroup(g record.WaitGroup) string {
	what := units.Wait(&g.WaitsFor)
	switch {
	case g.Awaits == record.AwaitsConnection:
		what = "waiting for a pooled connection" + units.Prefixed(" from ", units.Text(g.Call))
	case g.Awaits == record.AwaitsFuture:
		what = "waiting for a future"
	case g.WaitsFor.Kind == record.WaitCondition && g.Call != "":
		what = "waiting on " + units.Text(g.Call)
	case g.OtherPeers > 0:
		what += " and " + units.Plural(g.OtherPeers, "other")
	}
	return units.Count(g.Threads) + " " + what + units.Prefixed(" in ", placeOf(g.Frame))
}

func exhaustionAdvice(g record.WaitGroup) string {
	switch {
	case g.Awaits == record.AwaitsConnection:
		return "Find what keeps the connections, or enlarge their pool"
	case g.Awaits == record.AwaitsFuture:
		return "Find what should complete the future, and give the wait a time limit"
	case g.WaitsFor.Kind == record.WaitSocket:
		return "Check that peer, and give the call a time limit"
	case g.WaitsFor.Kind == record.WaitSelector:
		return "Check the peers of that call, and give it a time limit"
	}
	return "Shorten that wait, or enlarge the pool"
}

// pinning reports whether pinned virtual threads took enough of their carriers' time to be a finding.
func pinning(w *record.Waits) (share float64, found bool) {
	var total time.Duration
	var looks int64
	for _, pinned := range w.Pinned {
		total += pinned.Total
		looks += pinned.Looks
	}
	share = min(1, units.Share(total, w.Carriers))
	return share, share >= pinnedShare && looks >= fewestLooks
}

func pinnedThreads(p *record.Period) []scored {
	w := record.Value(p.Waits)
	share, found := pinning(&w)
	if !found || mostlyHalted(p) {
		return nil
	}
	// Of threads that queue for a monitor, the one that waits inside it is the cause.
	worst := w.Pinned[0]
	for _, other := range w.Pinned {
		if worst.WaitsFor.Kind == record.WaitMonitor && record.Value(other.Monitor) == record.Value(worst.Monitor) {
			worst = other
		}
	}
	cause := units.Prefixed(" in ", placeOf(worst.Frame))
	advice := "a native frame or a static initialiser pins them, so do that work on a platform thread"
	if worst.Monitor != nil {
		if worst.WaitsFor.Kind != record.WaitMonitor {
			cause += ", which holds the monitor of " + units.Object(*worst.Monitor)
		}
		advice = "use a ReentrantLock there, or JDK 24 or later"
	}
	return []scored{finding(record.PinnedThreads, share, nil, fmt.Sprintf(
		"Virtual threads pinned their carriers for %s of the carriers' time, most of all while %s%s; %s.", units.Percent(share), units.Wait(&worst.WaitsFor), cause, advice)).after(haltedFor(p))}
}

// heldUp reports whether a finding on waiting gives the cause of a slow JVM, which a lack of CPU then is not.
func heldUp(p *record.Period) bool {
	return slices.ContainsFunc(slices.Concat(deadlocks(p), lockContention(p), exhaustedPools(p), pinnedThreads(p)), func(f scored) bool { return f.Severity != record.Note })
}
