package jfr

import (
	"fmt"
	"testing"
	"time"

	"jvmsight/internal/record"
)

// gcRecord ends at a time in milliseconds, which is also the id of its pause.
func gcRecord(collector string, kind record.GCKind, end, millis int) *record.GC {
	gc := &record.GC{Meta: meta(record.TypeGC, time.Duration(end)*ms), Collector: collector, Kind: kind, Duration: new(time.Duration(millis) * ms)}
	if kind != record.GCCycle {
		gc.PauseID = uint64(end)
	}
	return gc
}

func gcPauseRecord(operation string, end int) *record.Pause {
	return &record.Pause{Meta: meta(record.TypePause, time.Duration(end)*ms), ID: uint64(end), Duration: 3 * ms, Sync: new(ms), Operation: operation, GC: true}
}

func TestTwoCollectionsInOnePause(t *testing.T) {
	young, full := gcRecord("PS Scavenge", record.GCYoung, 10, 2), gcRecord("PS MarkSweep", record.GCFull, 15, 5)
	young.PauseID, full.Cause = full.PauseID, "System.gc()"
	young.Pools = []record.GCPool{
		{Type: record.PoolHeap, BeforeBytes: 90, AfterBytes: 0, CommittedBytes: 100},
		{Type: record.PoolHeap, BeforeBytes: 10, AfterBytes: 15, CommittedBytes: 200},
		{Type: record.PoolNonHeap, BeforeBytes: 7, AfterBytes: 7, CommittedBytes: 7},
	}
	chunks := convert(t, young, full, gcPauseRecord("ParallelGCSystemGC", 15))
	expectAll(t, chunks, "jdk.GarbageCollection",
		object{"gcId": 0, "name": "ParallelScavenge", "startTime": origin.Add(8 * ms), "sumOfPauses": 2 * ms},
		object{"gcId": 1, "name": "ParallelOld", "cause": "System.gc()", "longestPause": 5 * ms})
	expectAll(t, chunks, "jdk.GCPhasePause", object{"gcId": 0, "duration": 2 * ms}, object{"gcId": 1, "duration": 5 * ms})
	expectAll(t, chunks, "jdk.YoungGarbageCollection", object{"gcId": 0})
	expectAll(t, chunks, "jdk.OldGarbageCollection", object{"gcId": 1})
	expectAll(t, chunks, "jdk.GCHeapSummary",
		object{"gcId": 0, "when": "Before GC", "heapUsed": 100, "heapSpace.committedSize": nil},
		object{"gcId": 0, "when": "After GC", "heapUsed": 15, "heapSpace.committedSize": 300})
}

func TestCyclesAreLinkedToTheirPauses(t *testing.T) {
	pause := gcPauseRecord
	counted := func(collector string, end int) *record.GC { return gcRecord(collector, record.GCCyclePause, end, 1) }
	cycle := func(collector string, end, millis int) *record.GC {
		return gcRecord(collector, record.GCCycle, end, millis)
	}
	for name, c := range map[string]struct {
		records []record.Record
		want    string // for each gcId, its collection and when its pauses ended
	}{
		"overlapping": {[]record.Record{
			counted("ZGC Major Pauses", 10), pause("ZMarkStartYoungAndOld", 10), counted("ZGC Minor Pauses", 20), pause("ZMarkStartYoung", 20),
			counted("ZGC Major Pauses", 30), cycle("ZGC Minor Cycles", 35, 20), cycle("ZGC Major Cycles", 40, 35),
		}, "[ZGC Minor 20 ZGC Major 10 30]"},
		"uncounted pauses around a young collection": {[]record.Record{
			pause("CMS_Initial_Mark", 10), gcRecord("ParNew", record.GCYoung, 20, 1), pause("GenCollectForAllocation", 20),
			pause("CMS_Final_Remark", 30), cycle("ConcurrentMarkSweep", 40, 31),
		}, "[ParNew 20 ConcurrentMarkSweep 10 30]"},
		"lost and unfinished cycles": {[]record.Record{
			counted("ZGC Pauses", 10), counted("ZGC Pauses", 30), cycle("ZGC Cycles", 40, 15), counted("ZGC Pauses", 50),
		}, "[<nil> 10 Z 30 <nil> 50]"},
		"G1 from the middle, with a repeated remark": {[]record.Record{
			pause("G1PauseCleanup", 10), pause("G1PauseRemark", 20), pause("G1PauseRemark", 30), pause("G1PauseCleanup", 40),
		}, "[G1Old 10 G1Old 20 30 40]"},
		"G1 with one name for both pauses": {[]record.Record{pause("CGC_Operation", 10), pause("CGC_Operation", 20)}, "[G1Old 10 20]"},
		"G1 with counted pauses": {[]record.Record{
			counted(g1Family, 10), pause("G1PauseRemark", 10), counted(g1Family, 20), pause("G1PauseCleanup", 20),
		}, "[G1Old 10 20]"},
		"G1 without pause records":    {[]record.Record{counted(g1Family, 10), counted(g1Family, 20)}, "[G1Old 10 20]"},
		"G1 abandoned":                {[]record.Record{pause("G1PauseRemark", 10), gcRecord("G1 Old Generation", record.GCFull, 20, 5)}, "[G1Old 10 G1Full 20]"},
		"pause that collects nothing": {[]record.Record{pause("GenCollectForAllocation", 10)}, "[]"},
	} {
		chunks := convert(t, c.records...)
		names := map[any]any{}
		for _, e := range eventsOf(chunks, "jdk.GarbageCollection") {
			names[e["gcId"]] = e["name"]
		}
		got, last := []any{}, any(nil)
		for _, e := range eventsOf(chunks, "jdk.GCPhasePause") {
			if e["gcId"] != last {
				got, last = append(got, names[e["gcId"]]), e["gcId"]
			}
			got = append(got, (e["startTime"].(int64)+e["duration"].(int64)-origin.UnixNano())/1e6)
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestCycleTimeIsNotPauseTime(t *testing.T) {
	chunks := convert(t,
		gcRecord("Shenandoah Pauses", record.GCCyclePause, 10, 1), gcPauseRecord("ShenandoahInitMark", 10),
		gcRecord("Shenandoah Pauses", record.GCCyclePause, 50, 2), gcRecord("Shenandoah Cycles", record.GCCycle, 100, 95),
		gcRecord("Shenandoah Cycles", record.GCCycle, 200, 50))
	expectAll(t, chunks, "jdk.GarbageCollection",
		object{"name": "Shenandoah", "duration": 95 * ms, "sumOfPauses": 3 * ms, "longestPause": 2 * ms},
		object{"sumOfPauses": unknownTime})
	expectAll(t, chunks, "jdk.GCPhasePause", object{"name": "ShenandoahInitMark"}, object{"name": "GC Pause"})
}

func TestWaitingPausesAreBounded(t *testing.T) {
	r := newRecording(&record.Header{}, jvmRecord(pid))
	for i := 1; i < 1000; i++ {
		r.write(gcRecord(fmt.Sprint("collector ", max(i, 500)), record.GCCyclePause, i, 1))
		if len(r.gc.cycles) > maxFamilies || len(r.gc.cycles["collector 500"]) > maxCyclePauses {
			t.Fatalf("too many pauses are waiting after %d", i)
		}
	}
}
