package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"jvmsight/internal/record"
	"jvmsight/internal/units"
)

const heapCommand = "jvmsight memory --heap" + anyPID

// walkable reports whether memory --heap accepts this JVM, which its memory pools tell.
func walkable(p *record.Period) bool {
	return hasPool(p, "Eden", "Epsilon", "ZHeap", "ZGC", "Shenandoah")
}

// maxHeapFlag gives -Xmx with its value. Serial, Parallel and CMS leave a survivor space out of their maximum, so theirs is not known.
func maxHeapFlag(p *record.Period) string {
	if hasPool(p, "Survivor") && !hasPool(p, "G1 ") {
		return "-Xmx"
	}
	return "-Xmx" + units.Phrase(" from ", record.Value(p.Heap).MaxBytes, units.Bytes, "")
}

// heapCrowdsCgroup reports whether the cgroup's limit has no room for the whole heap beside the rest of a JVM.
func heapCrowdsCgroup(p *record.Period) bool {
	return units.Share(record.Value(record.Value(p.Heap).MaxBytes), record.Value(record.Value(p.Memory).LimitBytes)) >= heapCrowdsLimit
}

// cgroupIsTight reports whether a larger heap would risk an OOM kill.
func cgroupIsTight(p *record.Period) bool {
	m := record.Value(p.Memory)
	return heapCrowdsCgroup(p) || units.Share(record.Value(m.UnreclaimableBytes), record.Value(m.LimitBytes)) >= heapFullShare
}

func raiseHeap(p *record.Period) string {
	if cgroupIsTight(p) {
		return "raise the cgroup's memory limit and then " + maxHeapFlag(p)
	}
	return "raise " + maxHeapFlag(p)
}

func fullHeapAdvice(p *record.Period) string {
	if !walkable(p) {
		return "keep less in the heap, or " + raiseHeap(p)
	}
	return "see what holds the heap with " + heapCommand + ", or " + raiseHeap(p)
}

func heapInUse(used, limit int64) string {
	return fmt.Sprintf("%s of the %s heap in use (%s)", units.Bytes(used), units.Bytes(limit), units.Percent(min(1, units.Share(used, limit))))
}

// rose words a growth.
func rose(g *record.Growth) string {
	return fmt.Sprintf("from %s to %s in %s", units.Bytes(g.FromBytes), units.Bytes(g.ToBytes), units.Duration(g.Duration))
}

// timeLeft is how long a growth takes to use up some room, and at most a year.
func timeLeft(g *record.Growth, room int64) time.Duration {
	const year = 365 * 24 * time.Hour
	return time.Duration(min(float64(year), float64(g.Duration)*float64(max(0, room))/float64(max(1, g.Bytes()))))
}

// about rounds a forecast.
func about(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return "about " + units.Plural(max(1, int(d.Round(time.Second).Seconds())), "second")
	case d < 2*time.Hour:
		return "about " + units.Plural(int(d.Round(time.Minute).Minutes()), "minute")
	case d < 48*time.Hour:
		return "about " + units.Plural(int(d.Round(time.Hour).Hours()), "hour")
	}
	return "about " + units.Plural(int(d.Hours()/24), "day")
}

func collections(p *record.Period) (all, full int64) {
	for _, c := range p.Collectors {
		if c.Kind != record.GCCyclePause {
			all += c.Count
		}
		if c.Kind == record.GCFull {
			full += c.Count
		}
	}
	return all, full
}

// stoppedCollecting reports whether no collection has run in the second half of the period.
func stoppedCollecting(p *record.Period) bool {
	return record.Value(p.Heap).Uncollected >= max(leastUncollected, p.Duration/2)
}

// retained is the part of the heap that collections cannot free, or 0 if too few have run to tell.
func retained(p *record.Period) int64 {
	heap := record.Value(p.Heap)
	if stoppedCollecting(p) && heap.AfterGCBytes != nil {
		return *heap.AfterGCBytes
	}
	if all, full := collections(p); heap.RetainedBytes != nil && all > 0 && all < enoughYoung && full == 0 {
		return 0
	}
	return record.Value(cmp.Or(heap.RetainedBytes, heap.AfterGCBytes))
}

// heapIsShort reports whether the want of room explains frequent collections.
func heapIsShort(p *record.Period) bool {
	heap := record.Value(p.Heap)
	growth, limit := record.Value(heap.Growth), record.Value(heap.MaxBytes)
	return units.Share(retained(p), limit) >= heapFullShare || growth.Collected && units.Share(growth.ToBytes, limit) >= heapTightShare
}

// fullHeap gives one finding for a heap that grows or is full, with the pauses that it causes.
func fullHeap(p *record.Period) []scored {
	f, ok := heapGrowth(p)
	if !ok || f.Severity == record.Note {
		if near, full := heapNearLimit(p); full {
			f, ok = near, true
		}
	}
	if !ok {
		return nil
	}
	if f.Severity == record.Note {
		f.Text += "."
		return []scored{f.of(heapCause)}
	}
	if sum := neededGC(p); heapIsShort(p) && takes(sum, gcPauseShare, p) {
		f.Text += ". " + pausedForGC(sum, p)
		if units.Share(own(sum), p.Duration) >= thrashingShare {
			f = f.as(record.Critical)
		}
	}
	if stalls := record.Value(p.Stalls); outrunsCollector(p) {
		f.Text += fmt.Sprintf(". Threads had %s for %s", units.Plural(stalls.Count, "allocation stall"), units.Duration(stalls.Total))
	}
	f.Text += "; " + fullHeapAdvice(p) + "."
	return []scored{f.of(heapCause)}
}

func heapGrowth(p *record.Period) (f scored, ok bool) {
	heap := record.Value(p.Heap)
	g, limit := heap.Growth, record.Value(heap.MaxBytes)
	if g == nil || limit <= 0 {
		return f, false
	}
	share, left := units.Share(g.ToBytes, limit), timeLeft(g, limit-g.ToBytes)
	f = finding(record.HeapGrowth, 1+share, nil, fmt.Sprintf("What collections leave in the heap grew %s, %s of its %s; at that rate it is full in %s",
		rose(g), units.Percent(min(1, share)), units.Bytes(limit), about(left)))
	lasting := g.Duration >= lastingGrowth && !starting(p)
	switch {
	case !lasting && units.Share(g.Bytes(), limit) < notableGrowth/2:
		return f, false
	case !g.Collected:
		f.Text += ", unless it is garbage that a collection of the old generation has yet to free"
	case share >= heapTightShare && left < criticalTimeLeft:
		return f.as(record.Critical), true
	case (share >= heapHalfShare || lasting) && left < warningTimeLeft:
		return f, true
	}
	if walkable(p) {
		f.Text += "; see what holds it with " + heapCommand
	}
	f.harm = share
	return f.as(record.Note), units.Share(g.Bytes(), limit) >= notableGrowth
}

func heapNearLimit(p *record.Period) (f scored, ok bool) {
	heap := record.Value(p.Heap)
	left, limit := retained(p), record.Value(heap.MaxBytes)
	text := "Collections leave " + heapInUse(left, limit)
	if all, _ := collections(p); all == 0 && p.Collectors != nil || stoppedCollecting(p) {
		quiet := units.Duration(cmp.Or(heap.Uncollected, p.Duration))
		text = "The last collection left " + heapInUse(left, limit) + ", and none has run for " + quiet
		// Eden is full before every collection.
		if old := record.Value(heap.UsedBytes) - poolNamed(p, "Eden").UsedBytes; left == 0 && heap.Pools != nil && units.Share(old, limit) >= heapCriticalShare {
			left, text = old, "The JVM has "+heapInUse(old, limit)+", and has not collected for "+quiet
		}
	}
	share := units.Share(left, limit)
	// What a concurrent cycle leaves includes all that was allocated while it ran.
	if share < heapFullShare || outrunsCollector(p) {
		return f, false
	}
	f = finding(record.HeapNearLimit, 1+share, nil, text)
	if share >= heapCriticalShare {
		f = f.as(record.Critical)
	}
	return f, true
}

func outrunsCollector(p *record.Period) bool {
	stalls := allocationStall(p)
	return stalls != nil && stalls[0].cause == heapCause
}

// heapHistory says how the heap came to be full, if that was seen.
func heapHistory(p *record.Period) string {
	if g := record.Value(p.Heap).Growth; g != nil {
		return ", after what collections leave grew " + rose(g)
	}
	return ""
}
