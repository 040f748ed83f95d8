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

// trigger is a family of the causes that JVMs give for their collections.
type trigger int

const (
	byOther trigger = iota // a cause that says nothing of what to do
	byNoCause
	byAllocation
	byHumongous
	byMetaspace
	byCodeCache
	byTimer
	byRequest
	byChore
)

// triggers has the starts of the causes in HotSpot's gc/shared/gcCause.cpp, and of OMR's, in lower case.
var triggers = map[trigger][]string{
	byAllocation: {
		"allocation", "g1 evacuation pause", "g1 compaction pause", "g1 preventive collection", "ergonomics", "gclocker", "high usage",
		"tenured generation full", "old generation", "cms ", "concurrent", "upgrade to full gc", "percolate", "excessive collection",
	},
	byHumongous: {"g1 humongous allocation"},
	byMetaspace: {"metadata gc", "last ditch collection"},
	byCodeCache: {"codecache gc"},
	byTimer:     {"g1 periodic collection", "timer"},
	byRequest:   {"system.gc()", "explicit", "diagnostic command", "jvmtienv forcegarbagecollection"},
}

func triggerOf(g record.PauseGroup) trigger {
	cause := strings.ToLower(g.Cause)
	switch {
	case !g.GC || record.Value(choreOf(g)).name != "":
		return byChore
	case strings.Contains(g.Operation, "Metadata"):
		return byMetaspace
	case cause == "":
		return byNoCause
	}
	for t, starts := range triggers {
		if slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(cause, start) }) {
			return t
		}
	}
	return byOther
}

func triggered(p *record.Period, t trigger) record.PauseGroup {
	return sumOf(p, func(g record.PauseGroup) bool { return triggerOf(g) == t })
}

// largestTrigger returns the one of some triggers with the most of a measure. Pauses with
// no cause of their own are those of a concurrent cycle, which one of the others began.
func largestTrigger(p *record.Period, measure func(record.PauseGroup) int64, among ...trigger) trigger {
	largest, most := byNoCause, int64(0)
	for _, t := range among {
		if n := measure(triggered(p, t)); n > most {
			largest, most = t, n
		}
	}
	return largest
}

var unaskedTriggers = []trigger{byAllocation, byHumongous, byMetaspace, byCodeCache, byTimer, byOther}

// gcCPU returns the GC threads' share of the JVM's CPU, and whether that is a problem.
func gcCPU(p *record.Period) (ofCPU float64, heavy bool) {
	ofCPU = units.Share(p.CPU.Roles.GC, p.CPU.Total)
	return ofCPU, units.Share(p.CPU.Roles.GC, p.Duration) >= gcCPUCores && ofCPU >= gcShareOfCPU
}

// cpuTrigger is what most of the GC threads' time was for. If they worked mostly outside pauses, the number of pauses tells.
func cpuTrigger(p *record.Period) trigger {
	measure := func(g record.PauseGroup) int64 { return g.Count }
	if all := sumOf(p, func(record.PauseGroup) bool { return true }); 2*all.CPU >= p.CPU.Roles.GC {
		measure = func(g record.PauseGroup) int64 { return int64(g.CPU) }
	}
	chore := triggered(p, byChore)
	if record.Value(choreOf(chore)).name != "" && 2*chore.CPU >= p.CPU.Roles.GC {
		return byChore
	}
	return largestTrigger(p, measure, append([]trigger{byRequest}, unaskedTriggers...)...)
}

// requestedCost words what requested collections cost, or gives "" if that is little.
func requestedCost(p *record.Period) (text string, harm float64, thread *record.ThreadRef) {
	sum := triggered(p, byRequest)
	if sum.Count >= explicitGCCount && takes(sum, explicitGCShare, p) || lasts(sum, explicitGCLong, p) {
		who, thread := requester(sum)
		// A concurrent collector's own thread asks for the pauses, whoever asked for the cycle.
		if thread != nil && slices.ContainsFunc(p.Threads, func(t record.Thread) bool { return t.TID == thread.TID && t.Role == record.RoleGC }) {
			who, thread = "", nil
		}
		return fmt.Sprintf("%s in %s for explicit collections (%s)%s%s",
			paused(sum.Total, p), units.Plural(sum.Count, "pause"), units.Text(sum.Cause), who, largestPart(sum, p)), units.Share(own(sum), p.Duration), thread
	}
	if ofCPU, heavy := gcCPU(p); heavy && cpuTrigger(p) == byRequest {
		return fmt.Sprintf("GC threads used %s of CPU, %s of the JVM's, mostly for explicit collections (%s)",
			units.Duration(p.CPU.Roles.GC), units.Percent(ofCPU), units.Text(sum.Cause)), ofCPU * gcCPUHarm, nil
	}
	return "", 0, nil
}

// explicitGC never advises -XX:+DisableExplicitGC: the JDK needs System.gc() to free direct buffers.
func explicitGC(p *record.Period) []scored {
	text, harm, thread := requestedCost(p)
	if text == "" || collectsForBuffers(p) {
		return nil
	}
	sum := triggered(p, byRequest)
	advice := "remove the call"
	switch name := record.Value(thread).Name; {
	case sum.Cause == "Diagnostic Command":
		advice = "stop running jcmd GC.run"
	case strings.HasPrefix(sum.Cause, "Jvmti"):
		advice = "find the JVMTI agent that asks for them"
	case name == "GC Daemon" || name == "RMI GC Daemon":
		advice = "RMI asks for them, so raise -Dsun.rmi.dgc.server.gcInterval and -Dsun.rmi.dgc.client.gcInterval"
	case name == "Attach Listener": // JDK 8 gives jcmd GC.run no cause of its own.
		advice = "stop running jcmd GC.run"
	case sum.FullCount > 0 && hasPool(p, "G1 ", "CMS "):
		advice += ", or make them concurrent with -XX:+ExplicitGCInvokesConcurrent"
	}
	return []scored{pauseFinding(record.ExplicitGC, harm, thread, text+units.Prefixed("; ", adviceOn(sum, advice))+".").duringStop(sum, p)}
}

// neededGC sums the collections that nobody asked for. Where their pauses were not probed, it takes the collectors' totals.
func neededGC(p *record.Period) record.PauseGroup {
	sum := sumOf(p, func(g record.PauseGroup) bool { return triggerOf(g) < byRequest })
	asked := slices.ContainsFunc(groups(p), func(g record.PauseGroup) bool { return g.GC && triggerOf(g) >= byRequest })
	if len(groups(p)) > 0 && (!p.Pauses.Partial() || sum.Count == 0 || asked) {
		return sum
	}
	sum = record.PauseGroup{}
	for _, c := range p.Collectors {
		if c.Kind != record.GCCycle {
			sum.Add(record.PauseGroup{Count: c.Count, Total: c.Total})
		}
		if c.Kind == record.GCFull {
			sum.Add(record.PauseGroup{FullCount: c.Count, FullTotal: c.Total})
		}
	}
	return sum
}

// pausedForGC words the time of needed collections, and names the slow kinds among them.
func pausedForGC(sum record.PauseGroup, p *record.Period) string {
	var slow []string
	if sum.FullCount > 0 {
		slow = append(slow, units.Duration(sum.FullTotal)+" in "+units.Plural(sum.FullCount, "full collection"))
	}
	if sum.EvacuationFailures > 0 {
		slow = append(slow, units.Plural(sum.EvacuationFailures, "evacuation failure"))
	}
	return fmt.Sprintf("%s collecting garbage in %s%s%s",
		paused(sum.Total, p), units.Plural(sum.Count, "pause"), largestPart(sum, p), units.Prefixed(", with ", strings.Join(slow, " and ")))
}

func gcOverhead(p *record.Period) []scored {
	sum := neededGC(p)
	longFull := sum.FullCount > 0 && sum.FullTotal/time.Duration(sum.FullCount) >= longFullGC && own(sum)-starved(sum, p) >= longFullGC
	ofCPU, heavy := gcCPU(p)
	var f scored
	var t trigger
	switch {
	case takes(sum, gcPauseShare, p) || longFull:
		t = largestTrigger(p, func(g record.PauseGroup) int64 { return int64(own(g)) }, unaskedTriggers...)
		f = pauseFinding(record.GCOverhead, units.Share(own(sum), p.Duration), nil, pausedForGC(sum, p))
	case heavy && cpuTrigger(p) < byRequest:
		t, sum = cpuTrigger(p), record.PauseGroup{}
		f = finding(record.GCOverhead, ofCPU*gcCPUHarm, nil, fmt.Sprintf("GC threads used %s of CPU, %s of the JVM's", units.Duration(p.CPU.Roles.GC), units.Percent(ofCPU)))
	default:
		return nil
	}
	if mostlyBlocked(sum) {
		f.Text += units.Prefixed("; ", adviceOn(sum, "")) + "."
		return []scored{f.duringStop(sum, p)}
	}
	if t == byNoCause && 2*sum.FullTotal < sum.Total { // Young collections have next to no other cause.
		t = byAllocation
	}
	why, advice := explainTrigger(t, sum, p)
	f.Text += why + units.Prefixed("; ", advice) + "."
	heap := record.Value(p.Heap)
	switch {
	case t == byMetaspace:
		f.cause = metaspaceCause
	case t == byCodeCache:
		f.cause = codeCacheCause
	case t != byTimer && (heapIsShort(p) || allocationStall(p) != nil):
		f.cause = heapCause
	}
	// A young JVM's heap and metaspace are small, and it collects while it finds their sizes.
	growing := t == byMetaspace && metaspaceLimit(p) == nil || t == byAllocation && 2*record.Value(heap.CommittedBytes) < record.Value(heap.MaxBytes)
	if starting(p) && growing && units.Share(own(sum)-starved(sum, p), p.Duration) < startingGCShare {
		f = f.as(record.Note)
	}
	return []scored{f}
}

func explainTrigger(t trigger, sum record.PauseGroup, p *record.Period) (why, advice string) {
	cause := units.Text(triggered(p, t).Cause)
	switch t {
	case byAllocation:
		return explainAllocation(sum, p)
	case byHumongous:
		return ", mostly for humongous objects, which take half a G1 region or more", "allocate smaller arrays, reuse them, or raise -XX:G1HeapRegionSize" +
			units.Prefixed("; ", whatAllocates(p))
	case byMetaspace:
		raise := cmp.Or(units.Phrase("raise -XX:MaxMetaspaceSize from ", metaspaceLimit(p), units.Bytes, ""), "raise -XX:MetaspaceSize")
		return ", mostly because classes filled the metaspace" + " (" + cmp.Or(cause, "Metadata GC Threshold") + ")", raise + ", or " + classAdvice
	case byCodeCache:
		return ", mostly because compiled code filled the code cache", "raise -XX:ReservedCodeCacheSize"
	case byTimer:
		if cause == "Timer" {
			return ", mostly on a timer", "raise -XX:ZCollectionInterval"
		}
		return ", mostly on a timer", "raise -XX:G1PeriodicGCInterval"
	case byOther:
		return ", mostly for " + cause, ""
	}
	return ", for a cause that could not be seen", ""
}

func explainAllocation(sum record.PauseGroup, p *record.Period) (why, advice string) {
	heap := record.Value(p.Heap)
	why = units.Phrase(", at ", units.PerSecond(heap.AllocatedBytes, p.Duration), units.Bytes, "/s of allocation")
	limit, left := record.Value(heap.MaxBytes), record.Value(heap.AfterGCBytes)
	eden := poolNamed(p, "Eden")
	switch {
	case sum.FullCount > 0 && units.Share(left, limit) >= heapHalfShare:
		return why + ", leaving " + heapInUse(left, limit), fullHeapAdvice(p)
	case sum.FullCount == 0 && sum.EvacuationFailures == 0 && eden.MaxBytes != nil && units.Share(*eden.MaxBytes, limit) < smallEdenShare:
		return why, "eden may take only " + units.Bytes(*eden.MaxBytes) + ", so raise -Xmn, or " + allocateLess(p)
	case heap.CommittedBytes != nil && 2**heap.CommittedBytes < limit && cgroupIsTight(p):
		return why, allocateLess(p)
	case heap.CommittedBytes != nil && 2**heap.CommittedBytes < limit:
		return why, "only " + units.Bytes(*heap.CommittedBytes) + " of heap is committed, so raise -Xms, or " + allocateLess(p)
	}
	return why, raiseHeap(p) + ", or " + allocateLess(p)
}

func allocateLess(p *record.Period) string {
	return "allocate less" + units.Prefixed("; ", whatAllocates(p))
}

// whatAllocates gives the command for that, or "" if it would refuse this JVM.
func whatAllocates(p *record.Period) string {
	if !record.Value(p.Heap).AllocationProbes {
		return ""
	}
	return "see what and where with jvmsight profile -e alloc" + anyPID
}

// poolNamed returns the first memory pool whose name has a part, or one with no name.
func poolNamed(p *record.Period, part string) record.HeapPool {
	pools := record.Value(p.Heap).Pools
	if i := slices.IndexFunc(pools, func(pool record.HeapPool) bool { return strings.Contains(pool.Name, part) }); i >= 0 {
		return pools[i]
	}
	return record.HeapPool{}
}

func hasPool(p *record.Period, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return poolNamed(p, part).Name != "" })
}

func metaspaceLimit(p *record.Period) *int64 { return poolNamed(p, "Metaspace").MaxBytes }
