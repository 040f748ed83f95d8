package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// The thresholds of the findings on waiting. Shares are of the time that looks stand for.
const (
	// fewestLooks keeps what one or two looks chanced on from being a finding.
	fewestLooks = 3

	contendedShare = 0.60
	blockedOfBusy  = 0.25 // of the time in which the waiters' pool was not idle
	holderShare    = 0.20 // of the blocked time, for a holder to be named
	// A lock that blocked so many threads for so long matters however long the period is.
	longContention, longWaiters = 10 * time.Second, 4
	// A pile-up can be over in two looks. That a waiter stood still between them rules chance out.
	pileUpTime, pileUpWaiters, pileUpShare = 1500 * time.Millisecond, 4, 0.15

	// haltedShare is of the period.
	haltedShare = 0.50

	// listedThreads bounds the threads or waits that a sentence lists.
	listedThreads = 4
)

const (
	threadsAdvice = "see the stacks with jvmsight threads" + anyPID
	orderAdvice   = "Take the locks in one order"
)

func deadlocks(p *record.Period) (found []scored) {
	all := record.Value(p.Waits).Deadlocks
	for _, d := range all[:min(len(all), maxPerKind)] {
		if len(d.Threads) == 0 {
			continue
		}
		var parts []string
		for _, t := range d.Threads[:min(len(d.Threads), listedThreads)] {
			parts = append(parts, units.Thread(t.ThreadRef)+" is "+units.Wait(&t.WaitsFor)+units.Prefixed(", in ", placeOf(t.Frame)))
		}
		if d.Size > len(parts) {
			parts = append(parts, "and so on")
		}
		cycle, size := strings.Join(parts, "; "), units.Plural(d.Size, "thread")
		past := strings.ReplaceAll(cycle, " is waiting ", " was waiting ")
		if !d.Ongoing {
			found = append(found, finding(record.Deadlocked, 0.5, &d.Threads[0].ThreadRef, fmt.Sprintf(
				"A deadlock of %s has since been broken: %s. %s.", size, past, orderAdvice)))
			continue
		}
		behind, others := "", ""
		if d.Behind > 0 {
			behind = ", with " + units.Count(d.Behind) + " more behind them"
		}
		if len(all) > maxPerKind && len(found) == maxPerKind-1 {
			others = " The other deadlocks are there too."
		}
		advice := "Only a restart frees them; first save the stacks with jvmsight threads" + anyPID
		if p.Exit != nil {
			cycle, advice = past, orderAdvice
		}
		found = append(found, finding(record.Deadlocked, 3, &d.Threads[0].ThreadRef, fmt.Sprintf(
			"Deadlock of %s%s: %s. %s.%s", size, behind, cycle, advice, others)).as(record.Critical))
	}
	return found
}

func placeOf(f *record.Frame) string {
	if f == nil {
		return ""
	}
	return units.Text(f.Place())
}

// shortOfCPU reports whether the JVM's threads want all the cores that it may use. Its locks and
// pools then have queues because their holders wait for a CPU.
func shortOfCPU(p *record.Period) bool {
	return record.Value(p.CPU.ProcessLoad) >= mostCores || throttledFor(p) >= 0.5
}

// haltedFor is the share of the period in which pauses or a stop held every thread.
func haltedFor(p *record.Period) float64 {
	pauses := record.Value(p.Pauses)
	return min(1, units.Share(max(pauses.Total+pauses.Ongoing, record.Value(p.Stopped).Total), p.Duration))
}

// mostlyHalted reports whether that explains any queue: the threads at its head could not move either.
func mostlyHalted(p *record.Period) bool { return haltedFor(p) >= haltedShare }

// after ranks a finding on waiting behind that on whatever held the JVM for a share of the
// period, unless the share is small. Their harms are equal at a third at most.
func (s scored) after(held float64) scored {
	s.harm *= max(0, 1-held/haltedShare)
	return s
}

// contended returns the locks that are findings.
func contended(p *record.Period) (locks []record.ContendedLock) {
	w := record.Value(p.Waits)
	for _, l := range w.Locks {
		steady := units.Share(l.Contended, w.Observed) >= contendedShare && units.Share(l.Blocked, busyTime(p, l.Pool)) >= blockedOfBusy
		long := l.Contended >= longContention && l.Blocked >= longWaiters*l.Contended && holderWaits(l)
		often := l.Looks >= fewestLooks && (steady || long)
		if (often || piledUp(l, &w)) && len(locks) < maxPerKind {
			locks = append(locks, l)
		}
	}
	return locks
}

// piledUp reports whether threads queued behind a lock that did not let them through.
func piledUp(l record.ContendedLock, w *record.Waits) bool {
	lasted := l.Looks >= 2 && l.Contended >= pileUpTime && units.Share(l.Contended, w.Observed) >= pileUpShare
	return lasted && l.MaxWaiters >= pileUpWaiters && l.SlowWaiters > 0
}

// holderWaits reports whether threads were mostly blocked by an owner that was not running itself.
func holderWaits(l record.ContendedLock) bool {
	var waiting time.Duration
	for _, h := range l.Holders {
		if h.WaitsFor != nil || h.Ended {
			waiting += h.Blocked
		}
	}
	return waiting > l.Blocked/2
}

// busyTime sums the time in which a pool's threads were not idle.
func busyTime(p *record.Period, pool string) time.Duration {
	i := slices.IndexFunc(p.ThreadPools, func(t record.ThreadPool) bool { return t.Name == pool && t.States != nil })
	if i < 0 {
		return 0
	}
	return p.ThreadPools[i].States.Total() - p.ThreadPools[i].States.Idle
}

func lockContention(p *record.Period) (found []scored) {
	for _, l := range contended(p) {
		orphaned := len(l.Holders) > 0 && (l.Holders[0].Ended || l.Holders[0].Idle)
		if mostlyHalted(p) && !orphaned {
			continue
		}
		held := haltedFor(p)
		if !holderWaits(l) {
			held = max(held, throttledFor(p))
		}
		waiters := units.Share(l.Blocked, p.Waits.Observed)
		owner, thread := ownerOf(l)
		f := finding(record.LockContention, min(1, units.Share(l.Blocked, busyTime(p, l.Pool))), thread, fmt.Sprintf(
			"%s lost %s in all %s%s.%s %s; %s.", waitersOf(l), units.Duration(l.Blocked),
			units.Wait(&record.Wait{Kind: l.Kind, Object: l.Object}), units.Prefixed(" in ", placeOf(l.Frame)), owner, lockAdvice(l), threadsAdvice)).after(held)
		switch {
		case stuckOnLocks(p, l.Pool):
			f = f.as(record.Critical)
		case shortOfCPU(p) && !holderWaits(l) && waiters < 2*units.Share(runningTime(p), p.Waits.Observed):
			f = f.as(record.Note)
		}
		found = append(found, f)
	}
	return found
}

func waitersOf(l record.ContendedLock) string {
	who := "1 thread"
	if l.MaxWaiters > 1 {
		who = "Up to " + units.Plural(l.MaxWaiters, "thread")
	}
	if l.SeveralPools {
		return who + ", of " + units.Text(l.Pool) + " and others,"
	}
	return who + units.Prefixed(" of ", units.Text(l.Pool))
}

// heldByReaders reports whether a lock that readers can share was never seen to have a writer.
func heldByReaders(l record.ContendedLock) bool {
	return len(l.Holders) == 0 && strings.HasPrefix(l.Class, "java.util.concurrent.locks.ReentrantReadWriteLock$")
}

func lockAdvice(l record.ContendedLock) string {
	switch {
	case len(l.Holders) > 0 && l.Holders[0].Ended:
		return "Only a restart frees it, so unlock in a finally block"
	case len(l.Holders) > 0 && l.Holders[0].Idle:
		return "Unlock in a finally block"
	case l.Kind == record.WaitClassInit:
		return "Move that work out of the initialiser, or initialise the class at start-up"
	case heldByReaders(l):
		return "Look for a thread that keeps the read lock"
	case holderWaits(l):
		return "Do not wait while holding it"
	}
	return "Hold it for less time, or split it"
}

func runningTime(p *record.Period) (running time.Duration) {
	for _, pool := range p.ThreadPools {
		running += record.Value(pool.States).Running
	}
	return running
}

// ownerOf gives a sentence on the holder that blocked most, if one stands out. One whose stack was seen goes first.
func ownerOf(l record.ContendedLock) (text string, thread *record.ThreadRef) {
	if heldByReaders(l) {
		return " No writer was seen to hold it, and it does not record its readers.", nil
	}
	if len(l.Holders) == 0 {
		return "", nil
	}
	h, pool := l.Holders[0], time.Duration(0)
	several := false
	for _, other := range l.Holders {
		if other.Pool != l.Holders[0].Pool {
			continue
		}
		pool += other.Blocked
		several = several || other.Several || other.Thread.TID != l.Holders[0].Thread.TID
		if h.Frame == nil && other.Frame != nil && record.Value(other.WaitsFor).Kind == record.Value(h.WaitsFor).Kind {
			h = other
		}
	}
	if units.Share(pool, l.Blocked) < holderShare {
		return "", nil
	}
	if h.Ended {
		return " Its owner, " + cmp.Or(units.Text(h.Thread.Name), "a thread") + ", ended without unlocking it.", nil
	}
	if l.Holders[0].Idle {
		idle := l.Holders[0].Thread
		return " Its owner, " + units.Thread(idle) + ", is idle: one of its tasks ended without unlocking it.", &idle
	}
	held := " held it"
	if l.Kind == record.WaitClassInit {
		held = " ran it"
	}
	who := "Threads of " + units.Text(h.Pool) + held + " in turn"
	if !several {
		who, thread = units.Thread(h.Thread)+held, &h.Thread
	}
	where := units.Prefixed(" in ", placeOf(h.Frame))
	for _, caller := range h.Callers {
		where += ", called from " + placeOf(&caller)
	}
	doing := "running"
	if h.WaitsFor != nil {
		doing = units.Wait(h.WaitsFor)
	}
	return " " + who + where + ", while " + doing + ".", thread
}
