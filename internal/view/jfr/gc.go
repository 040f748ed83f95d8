package jfr

import (
	"cmp"
	"strings"
	"time"

	"jvmsight/internal/record"
)

// jdkNames has what Flight Recorder calls each GarbageCollectorMXBean.
var jdkNames = map[string]string{
	"Copy":                "DefNew",
	"MarkSweepCompact":    "SerialOld",
	"PS Scavenge":         "ParallelScavenge",
	"PS MarkSweep":        "ParallelOld",
	"G1 Young Generation": "G1New",
	"G1 Old Generation":   "G1Full",
	"ZGC":                 "Z",
	"ZGC Cycles":          "Z",
}

// collection is a jdk.GarbageCollection and the events that share its gcId.
type collection struct {
	period
	name, cause   string
	young         bool
	pauses        []gcPause
	before, after *record.GC // where the heap's sizes come from; may be nil
}

// gcPause is a jdk.GCPhasePause. As in the JDK, it leaves out time to safepoint.
type gcPause struct {
	period
	name    string
	pauseID uint64
	gc      *record.GC // nil if no MXBean counts it
}

// gcState links collections and pauses.
type gcState struct {
	nextID    int32
	lastPause uint64 // the pause of the latest collection
	sawPause  bool   // pause records are part of the stream
	cycles    map[string][]gcPause
}

func (r *recording) collection(gc *record.GC) {
	if gc.PauseID != 0 {
		r.gc.lastPause = gc.PauseID
	}
	when := ending(gc.Time, record.Value(gc.Duration))
	pause := gcPause{period: when, name: "GC Pause", pauseID: gc.PauseID, gc: gc}
	if gc.Kind == record.GCCyclePause {
		r.cyclePause(pause)
		return
	}
	c := collection{
		period: when, cause: gc.Cause, before: gc, after: gc,
		name:  cmp.Or(jdkNames[gc.Collector], family(gc.Collector)),
		young: gc.Kind == record.GCYoung || strings.Contains(gc.Collector, "Minor"),
	}
	switch {
	case gc.Kind == record.GCCycle && gc.PauseID == 0:
		c.pauses = r.pausesOfCycle(gc)
	case gc.Duration != nil:
		c.pauses = []gcPause{pause}
	}
	if gc.Kind == record.GCFull {
		r.endG1Cycle() // which a full collection abandons
	}
	r.writeCollection(c)
}

func (r *recording) newGCID() int32 {
	r.gc.nextID++
	return r.gc.nextID - 1
}

func (r *recording) writeCollection(c collection) {
	gcID := r.newGCID()
	sum, longest := r.writePauses(gcID, c.pauses)
	r.add(r.durationEvent(collectionEvent, c.period).ref(null).int(gcID).text(c.name).text(c.cause).span(sum).span(longest))
	if c.young {
		const tenuringThreshold = null
		r.add(r.durationEvent(youngCollectionEvent, c.period).int(gcID).ref(tenuringThreshold))
	} else {
		r.add(r.durationEvent(oldCollectionEvent, c.period).int(gcID))
	}
	if c.before == nil || c.after == nil {
		return
	}
	if used, _, ok := c.before.HeapBytes(); ok {
		r.heapSummary(gcID, c.start, "Before GC", used, nil)
	}
	if _, used, ok := c.after.HeapBytes(); ok {
		r.heapSummary(gcID, c.end, "After GC", used, new(committed(c.after)))
	}
}

func (r *recording) writePauses(gcID int32, pauses []gcPause) (sum, longest time.Duration) {
	if len(pauses) == 0 {
		return unknownTime, unknownTime
	}
	for _, p := range pauses {
		r.add(r.durationEvent(gcPauseEvent, p.period).ref(null).int(gcID).text(p.name))
		sum, longest = sum+p.duration(), max(longest, p.duration())
	}
	return sum, longest
}

func (r *recording) heapSummary(gcID int32, at time.Time, when string, used int64, committed *int64) {
	const address, reserved = null, null
	r.add(r.instantEvent(heapSummaryEvent, at).int(gcID).text(when).
		ref(address).ref(address).ref(optional(&r.constants, optionalAmountType, committed)).ref(address).ref(reserved).long(used))
}

func committed(gc *record.GC) (bytes int64) {
	for _, p := range gc.Pools {
		if p.Type == record.PoolHeap {
			bytes += p.CommittedBytes
		}
	}
	return bytes
}
