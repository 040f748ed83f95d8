package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

// This file is about memory outside the heap.

const (
	memoryCommand = "jvmsight memory" + anyPID
	nativeCommand = "jvmsight profile -e native" + anyPID
)

func directBuffers(p *record.Period) record.BufferPool {
	return record.BufferPoolNamed(p.Buffers, record.DirectBuffers)
}

// collectsForBuffers reports whether it is the JDK that calls System.gc(), to make room for direct buffers.
func collectsForBuffers(p *record.Period) bool {
	const pausesInCycle = 8 // at most, with ZGC
	direct, requested := directBuffers(p), triggered(p, byRequest)
	if requested.Cause != "System.gc()" {
		return false
	}
	if direct.LimitHits == nil {
		// Buffers that stay as they are, with room to spare, ask for no collection.
		peak := units.Share(direct.PeakBytes, record.Value(direct.MaxBytes))
		return peak >= directFullShare || peak >= directPeakShare && direct.Falls > 0
	}
	// The JDK made at least half of the calls.
	return 2**direct.LimitHits >= cmp.Or(requested.FullCount, (requested.Count+pausesInCycle-1)/pausesInCycle)
}

func buffersAdvice(p *record.Period) string {
	if walkable(p) {
		return "see what holds them with " + heapCommand
	}
	return "see which code makes them with " + nativeCommand
}

func directMemory(p *record.Period) []scored {
	direct := directBuffers(p)
	limit, g := record.Value(direct.MaxBytes), direct.Growth
	share, hits := units.Share(direct.CapacityBytes, limit), record.Value(direct.LimitHits)
	cost, harm, thread := requestedCost(p)
	if !collectsForBuffers(p) {
		cost, harm, thread = "", 0, nil
	}
	const raise = "raise -XX:MaxDirectMemorySize"
	stayFull := units.Share(direct.LowBytes, limit) >= directFullShare || share >= directFullShare && g != nil
	holding := fmt.Sprintf("%s take %s of the %s allowed", units.Plural(direct.Count, "direct buffer"), units.Bytes(direct.CapacityBytes), units.Bytes(limit))
	var f scored
	switch {
	case stayFull:
		f = finding(record.DirectMemory, max(harm, 0.9), thread, "Direct buffers are at their limit, past which the JDK throws OutOfMemoryError: "+holding+
			units.Prefixed(". ", cost)+"; "+buffersAdvice(p)+", or "+raise+".")
		if hits > 0 || cost != "" {
			f = f.as(record.Critical)
		}
	case cost != "":
		because := "The JDK makes that call because direct buffers reach their limit of "
		if direct.LimitHits == nil {
			because = "Most likely the JDK makes that call, because direct buffers reach their limit of "
		}
		f = pauseFinding(record.DirectMemory, harm, thread, cost+". "+because+units.Bytes(limit)+"; reuse buffers, or "+raise+".")
	case hits > 0:
		f = finding(record.DirectMemory, 0.05, nil, fmt.Sprintf("Direct buffers reached their limit of %s, and threads waited %s for the collector to free some; reuse buffers, or %s.",
			units.Bytes(limit), units.Plural(hits, "time"), raise))
	case g != nil && units.Share(g.Bytes(), limit) >= notableGrowth:
		f = finding(record.DirectMemory, share, nil, fmt.Sprintf("Direct buffers grew %s; at that rate they reach their limit of %s in %s; %s.",
			rose(g), units.Bytes(limit), about(timeLeft(g, limit-g.ToBytes)), buffersAdvice(p)))
		// Only a collection frees buffers that are no longer used.
		if all, _ := collections(p); all == 0 || share < heapHalfShare {
			f = f.as(record.Note)
		}
	default:
		return nil
	}
	return []scored{f.of(directCause)}
}

// use is one use of a cgroup's memory.
type use struct {
	name, advice string
	bytes        int64
	cause        cause
	// unbounded says that no setting of the JVM stops it short of the cgroup's limit.
	unbounded bool
}

func fitHeapAdvice(p *record.Period) string {
	advice := "lower " + maxHeapFlag(p) + " or raise the limit"
	if walkable(p) {
		advice += ", and see what holds the heap with " + heapCommand
	}
	return advice
}

// growingUse returns the use behind most of the growth of a cgroup's memory. It has no name if there is none.
func growingUse(p *record.Period) use {
	m := record.Value(p.Memory)
	g := record.Value(m.Growth)
	parts, room := record.Value(g.Parts), record.Value(m.LimitBytes)-g.ToBytes
	direct, heap := directBuffers(p), record.Value(p.Heap)
	native := use{"native memory", "see the code that takes it with " + nativeCommand, parts.NativeBytes, "", true}
	if parts.Threads >= manyThreads {
		native.name, native.advice = "native memory, with "+units.Count(parts.Threads)+" more threads", "see what they are with jvmsight threads"+anyPID
	}
	inHeap := use{"the Java heap", "lower " + maxHeapFlag(p) + ", or raise the limit", parts.HeapBytes, "", false}
	if record.Value(heap.Growth).Collected && walkable(p) {
		inHeap.advice = "see what holds it with " + heapCommand
	}
	if heap.Growth != nil && heapCrowdsCgroup(p) {
		inHeap.advice = "the heap may outgrow that limit, so " + fitHeapAdvice(p)
		inHeap.cause, inHeap.unbounded = heapCause, true
	}
	largest := slices.MaxFunc([]use{
		{"direct buffers", buffersAdvice(p), parts.DirectBytes, directCause, record.Value(direct.MaxBytes)-direct.CapacityBytes > room},
		inHeap,
		{"the metaspace", classAdvice, parts.MetaspaceBytes, metaspaceCause, metaspaceLimit(p) == nil},
		{"other processes or files in tmpfs", "", parts.OutsideBytes, "", true},
		native,
	}, func(a, b use) int { return cmp.Compare(a.bytes, b.bytes) })
	if largest.bytes <= 0 || 2*largest.bytes < g.Bytes() {
		return use{}
	}
	return largest
}

// cgroupGrowth says how a cgroup's memory grew and what to do, or gives "" twice if it did not grow.
func cgroupGrowth(p *record.Period) (growth, advice string) {
	g, u := record.Value(p.Memory).Growth, growingUse(p)
	switch {
	case g == nil:
		return "", ""
	case u.name == "":
		return "grew " + rose(g) + ", in native memory or in heap pages that were used for the first time", "see which with " + memoryCommand
	}
	return "grew " + rose(g) + ", mostly in " + u.name, u.advice
}

// leaksEarly reports whether a growth is worth a note while most of the cgroup is free. All but direct buffers grow while a JVM starts.
func leaksEarly(p *record.Period, u use) bool {
	m := record.Value(p.Memory)
	return u.unbounded && (u.cause == directCause || !starting(p)) && units.Share(m.Growth.Bytes(), record.Value(m.LimitBytes)) >= notableGrowth
}

func memoryLimit(p *record.Period) []scored {
	m := record.Value(p.Memory)
	used, limit := record.Value(m.UnreclaimableBytes), record.Value(m.LimitBytes)
	share, u := units.Share(used, limit), growingUse(p)
	// The finding on its death has the same figures.
	if share < heapHalfShare && !leaksEarly(p, u) || record.Value(p.Exit).Reason == record.ReasonOOMKill {
		return nil
	}
	holds := fmt.Sprintf("The cgroup holds %s that the kernel cannot reclaim, %s of its limit of %s", units.Bytes(used), units.Percent(min(1, share)), units.Bytes(limit))
	if m.Growth == nil {
		if share < cgroupFullShare {
			return nil
		}
		return []scored{finding(record.MemoryLimit, share, nil, holds+"; raise the limit, or see what the JVM holds with "+memoryCommand+".")}
	}
	left := timeLeft(m.Growth, limit-used)
	if share < cgroupFullShare && (!u.unbounded || left >= warningTimeLeft) {
		return nil
	}
	growth, advice := cgroupGrowth(p)
	f := finding(record.MemoryLimit, 2+share, nil, fmt.Sprintf("%s. That %s, and at that rate reaches the limit in %s%s.", holds, growth, about(left), units.Prefixed("; ", advice)))
	switch {
	case share >= heapTightShare && left < criticalTimeLeft && (u.unbounded || share >= heapCriticalShare):
		f = f.as(record.Critical)
	case share < heapHalfShare, share < heapTightShare && starting(p) && u.cause != directCause:
		f = f.as(record.Note)
	}
	return []scored{f.of(u.cause)}
}
