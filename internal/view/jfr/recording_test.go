package jfr

import (
	"math"
	"strings"
	"testing"
	"time"

	"jvmsight/internal/record"
)

// expect compares fields, whose names may be paths such as "caller.osName".
func expect(t *testing.T, event, want object) {
	t.Helper()
	for path, v := range want {
		switch typed := v.(type) {
		case int:
			v = int64(typed)
		case time.Duration:
			v = int64(typed)
		case time.Time:
			v = typed.UnixNano()
		}
		if got := event.at(strings.Split(path, ".")...); got != v {
			t.Errorf("%s.%s = %v, want %v", event["@type"], path, got, v)
		}
	}
}

func expectAll(t *testing.T, chunks []parsedChunk, name string, want ...object) {
	t.Helper()
	events := eventsOf(chunks, name)
	if len(events) != len(want) {
		t.Fatalf("%d of %s, want %d: %v", len(events), name, len(want), events)
	}
	for i := range want {
		expect(t, events[i], want[i])
	}
}

func sampleOf(at time.Duration, threads ...record.Thread) *record.Sample {
	return &record.Sample{Meta: meta(record.TypeSample, at), Period: record.Period{Duration: time.Second, Threads: threads}}
}

func TestPause(t *testing.T) {
	chunks := convert(t,
		&record.Pause{
			Meta: meta(record.TypePause, 100*ms), ID: 9, Duration: 30 * ms, Sync: new(20 * ms), Operation: "ThreadDump",
			RequestedBy: &record.ThreadRef{TID: 5, Name: "reporter"},
			LastThread:  &record.LastThread{ThreadRef: record.ThreadRef{TID: 6, Name: "builder"}, Method: "shop.Ledger.sum", Delay: new(19 * ms), Wait: new(1 * ms)},
			CPU:         new(2 * ms), Wait: new(3 * ms), Throttled: new(4 * ms), HaltedThreads: new(12), MeanIdle: new(5 * ms),
		},
		&record.Pause{Meta: meta(record.TypePause, 200*ms), ID: 10, Duration: ms})
	expectAll(t, chunks, "jdk.SafepointBegin", object{"startTime": origin.Add(70 * ms), "duration": 20 * ms, "safepointId": 9}, object{"safepointId": 10})
	expectAll(t, chunks, "jdk.SafepointEnd", object{"startTime": origin.Add(100 * ms), "safepointId": 9}, object{"safepointId": 10})
	expectAll(t, chunks, "jdk.SafepointStateSynchronization", object{"duration": 20 * ms})
	expectAll(t, chunks, "jdk.ExecuteVMOperation",
		object{"startTime": origin.Add(90 * ms), "duration": 10 * ms, "operation": "ThreadDump", "caller.osThreadId": 5, "safepointId": 9})
	expectAll(t, chunks, "jvmsight.Pause",
		object{
			"duration": 30 * ms, "timeToSafepoint": 20 * ms, "gc": false, "requestedBy.javaName": "reporter", "lastThread.osName": "builder",
			"lastMethod.name": "sum", "lastMethod.type.name": "shop/Ledger", "lastThreadDelay": 19 * ms, "lastThreadWait": 1 * ms,
			"cpuTime": 2 * ms, "waitTime": 3 * ms, "throttledTime": 4 * ms, "haltedThreads": 12, "meanIdle": 5 * ms,
		},
		object{"operation": nil, "timeToSafepoint": unknownTime, "lastThread": nil, "lastMethod": nil, "haltedThreads": nil})
}

func TestStall(t *testing.T) {
	chunks := convert(t, &record.Stall{Meta: meta(record.TypeStall, 50*ms), Kind: record.StallPacing, Duration: 20 * ms, Thread: &record.ThreadRef{TID: 5}})
	expectAll(t, chunks, "jvmsight.Stall", object{"startTime": origin.Add(30 * ms), "duration": 20 * ms, "kind": "pacing", "eventThread.osThreadId": 5})
}

func TestSample(t *testing.T) {
	busy := record.Thread{ThreadRef: record.ThreadRef{TID: 5, Name: "worker"}, CPU: 750 * ms, User: 500 * ms, System: 250 * ms, AllocatedBytes: new(int64(100))}
	idle := record.Thread{ThreadRef: record.ThreadRef{TID: 6}, CPU: ms / 2}
	first, second := sampleOf(time.Second, busy, idle), sampleOf(2*time.Second, busy)
	first.CPU = record.CPU{User: 2 * time.Second, System: time.Second, LimitCores: new(1.5), SystemLoad: new(0.5)}
	second.Lost, second.SinceStart.ClassesLoaded = 3, new(int64(900))

	chunks := convert(t, first, second)
	expectAll(t, chunks, "jdk.CPULoad", object{"jvmUser": 0.25, "jvmSystem": 0.125, "machineTotal": 0.5}, object{"jvmUser": 0.0})
	if got := eventsOf(chunks, "jdk.CPULoad")[1]["machineTotal"].(float64); !math.IsNaN(got) {
		t.Errorf("an unknown load is %v", got)
	}
	expectAll(t, chunks, "jdk.ThreadCPULoad", object{"eventThread.osName": "worker", "user": 0.25, "system": 0.125}, object{"user": 0.0625})
	expectAll(t, chunks, "jdk.ThreadAllocationStatistics", object{"allocated": 100}, object{"allocated": 200})
	expectAll(t, chunks, "jdk.ClassLoadingStatistics", object{"loadedClassCount": 900, "unloadedClassCount": nil})
	expectAll(t, chunks, "jvmsight.EventsLost", object{"count": 3})
}

func TestClassesAndCompilations(t *testing.T) {
	chunks := convert(t,
		&record.Class{Meta: meta(record.TypeClassLoad, ms), Name: "java.sql.Date", Loader: "bootstrap", Module: "java.sql"},
		&record.Class{Meta: meta(record.TypeClassUnload, ms), Name: "Evil\x1b[2J\xff", Loader: "app.Loader"},
		&record.Compile{Meta: meta(record.TypeCompile, 5*ms), Method: "java.lang.String.<init>", Compiler: "c2", Duration: 2 * ms})
	expectAll(t, chunks, "jdk.ClassLoad", object{
		"loadedClass.name": "java/sql/Date", "loadedClass.package.name": "java/sql", "loadedClass.package.module.name": "java.sql",
		"definingClassLoader.name": "bootstrap", "definingClassLoader.type": nil,
	})
	expectAll(t, chunks, "jdk.ClassUnload",
		object{"unloadedClass.name": `Evil\x1b[2J\xff`, "unloadedClass.package": nil, "unloadedClass.classLoader.type.name": "app/Loader"})
	expectAll(t, chunks, "jdk.Compilation",
		object{"startTime": origin.Add(3 * ms), "method.name": "<init>", "method.type.name": "java/lang/String", "compiler": "c2", "isOsr": nil})
}

func TestAnUnloadNamesTheClassThatWasLoaded(t *testing.T) {
	chunks := convert(t,
		&record.Class{Meta: meta(record.TypeClassLoad, ms), Name: "shop.Cart", Loader: "app.Loader", Module: "shop"},
		&record.Class{Meta: meta(record.TypeClassUnload, ms), Name: "shop.Cart", Loader: "app.Loader"})
	loaded := eventsOf(chunks, "jdk.ClassLoad")[0].at("loadedClass", "@id")
	expectAll(t, chunks, "jdk.ClassUnload", object{"unloadedClass.@id": loaded, "unloadedClass.package.module.name": "shop"})
}

func TestReasonsAreStatedOnce(t *testing.T) {
	stripped := jvmRecord(pid)
	stripped.Unavailable = map[record.Capability]string{record.CapPauses: "no symbols"}
	chunks := convert(t, stripped, stripped,
		&record.Summary{Meta: meta(record.TypeSummary, ms), Findings: []record.Finding{{Kind: "hot_thread", Severity: "warning", Text: "worker is busy"}}})
	expectAll(t, chunks, "jvmsight.Unavailable", object{"capability": "pauses", "reason": "no symbols"})
	expectAll(t, chunks, "jvmsight.Finding", object{"kind": "hot_thread", "severity": "warning", "text": "worker is busy"})
}

func TestAThreadKeepsItsIDAndAReusedTidGetsAnother(t *testing.T) {
	cut, full := record.ThreadRef{TID: 5, Name: "checkout-servic", NameCut: true}, record.ThreadRef{TID: 5, Name: "checkout-service-7"}
	chunks := convert(t,
		&record.ThreadEvent{Meta: meta(record.TypeThreadStart, ms), ThreadRef: cut},
		sampleOf(time.Second, record.Thread{ThreadRef: full, CPU: ms}),
		&record.ThreadEvent{Meta: meta(record.TypeThreadExit, 1999*ms), ThreadRef: cut},
		sampleOf(2*time.Second),
		sampleOf(3*time.Second, record.Thread{ThreadRef: cut, CPU: ms, Exited: true}),
		&record.ThreadEvent{Meta: meta(record.TypeThreadStart, 3001*ms), ThreadRef: record.ThreadRef{TID: 5, Name: "next"}})
	same := object{"eventThread.@id": uint64(1), "eventThread.osName": full.Name}
	expectAll(t, chunks, "jdk.ThreadStart", same, object{"eventThread.@id": uint64(2), "eventThread.osName": "next"})
	expectAll(t, chunks, "jdk.ThreadCPULoad", same, same)
	expectAll(t, chunks, "jdk.ThreadEnd", same)
}

func TestThreadTableIsBounded(t *testing.T) {
	var ts threads
	steady := record.ThreadRef{TID: 1}
	want := ts.get(steady).id
	for tid := 2; tid < 5*threadGeneration; tid++ {
		ts.get(record.ThreadRef{TID: tid})
		if tid%1000 == 0 && ts.get(steady).id != want {
			t.Fatal("a thread that keeps running changed its id")
		}
	}
	if n := len(ts.recent) + len(ts.older); n > 2*threadGeneration {
		t.Errorf("%d threads are remembered", n)
	}
}
