// Package viewtest makes up the records of a JVM, for tests of views.
package viewtest

import (
	"fmt"
	"time"

	"jvmsight/internal/aggregate"
	"jvmsight/internal/diagnose"
	"jvmsight/internal/record"
)

// Start is when every made-up observation begins.
var Start = time.Date(2026, 3, 2, 9, 30, 0, 0, time.UTC)

// Names in the records.
const (
	WorkerPrefix = "checkout-service-worker-"
	WorkerPool   = WorkerPrefix + "*"
	LateThread   = "report-builder"
)

// Header returns the first record of a stream.
func Header() *record.Header {
	return &record.Header{Meta: record.Meta{Type: record.TypeHeader}, Format: record.Format, Version: "1.0.0", Host: "web-1", Kernel: "6.1.0", CPUs: 4}
}

// JVM writes the records of one JVM, a second at a time. It has a limit of two
// cores and a heap of 1 GiB, and allocates 64 MiB a second.
type JVM struct {
	// Info was written as the jvm record.
	Info *record.JVM
	// Workers is how many like-named threads use 1% of a core each.
	Workers int
	// Hot makes worker 7 use 90% of a core.
	Hot bool

	sink    record.Sink
	now     time.Time
	pauseID uint64
	pauses  record.Pauses
	total   aggregate.Summariser
}

// NewJVM writes a jvm record to sink, whose errors are panics.
func NewJVM(sink record.Sink, pid int, name string) *JVM {
	j := &JVM{Workers: 16, sink: sink, now: Start}
	j.Info = &record.JVM{
		Meta: record.Meta{Type: record.TypeJVM, Time: Start, PID: pid}, Name: name, Runtime: "hotspot", Version: "21.0.4", Collector: "G1",
		Sources: map[record.Capability]record.Source{record.CapCPU: record.SourceScheduler},
	}
	j.Write(j.Info)
	return j
}

// Write writes any record of the JVM.
func (j *JVM) Write(r record.Record) {
	j.total.Add(r)
	if err := j.sink.Write(r); err != nil {
		panic(err)
	}
}

func (j *JVM) meta(t record.Type, at time.Time) record.Meta {
	return record.Meta{Type: t, Time: at, PID: j.Info.PID}
}

// Meta returns the head of a record that is written now.
func (j *JVM) Meta(t record.Type) record.Meta { return j.meta(t, j.now) }

// Incident writes a finding that has just ended, or that begins now if it lasted 0.
func (j *JVM) Incident(f record.Finding, lasted time.Duration) {
	e := record.Episode{Finding: f, Since: j.now.Add(-lasted)}
	if lasted > 0 {
		e.Ended = j.now
	}
	j.Write(&record.FindingChange{Meta: j.Meta(record.TypeFinding), Episode: e})
}

// Stacks writes CPU samples that were taken in the middle of the coming second.
func (j *JVM) Stacks(samples ...record.StackSample) {
	p := Profile(j.Info.PID, samples...)
	p.Time = j.now.Add(time.Second)
	for i := range p.Samples {
		p.Samples[i].Time = j.now.Add(time.Second / 2)
	}
	j.Write(p)
}

// Pause writes a young collection and its pause, in the coming second. If sync
// is over a millisecond, LateThread is the cause.
func (j *JVM) Pause(sync, work time.Duration) {
	j.pauseID++
	j.pauses.Count++
	j.pauses.Total += sync + work
	j.pauses.Sync = new(record.Value(j.pauses.Sync) + sync)
	at := j.now.Add(min(time.Second, j.pauses.Total+time.Duration(j.pauses.Count)*50*time.Millisecond))
	j.Write(&record.GC{
		Meta: j.meta(record.TypeGC, at), ID: j.pauseID, Collector: "G1 Young Generation", Kind: record.GCYoung, PauseID: j.pauseID, Duration: &work,
		Pools: []record.GCPool{{Name: "G1 Eden Space", Type: record.PoolHeap, BeforeBytes: 500 << 20, AfterBytes: 200 << 20}},
	})
	p := &record.Pause{
		Meta: j.meta(record.TypePause, at), ID: j.pauseID, Duration: sync + work, Sync: &sync,
		Operation: "G1CollectForAllocation", GC: true, Cause: "G1 Evacuation Pause", RequestedBy: &record.ThreadRef{TID: 1003, Name: WorkerPrefix + "3"},
	}
	if sync > time.Millisecond {
		p.LastThread = &record.LastThread{ThreadRef: record.ThreadRef{TID: 902, Name: LateThread}, Method: "Ledger.sum"}
	}
	j.Write(p)
}

// Sample ends a second. The edits change its sample before it is written.
func (j *JVM) Sample(edits ...func(*record.Sample)) {
	j.now = j.now.Add(time.Second)
	seconds := int64(j.now.Sub(Start) / time.Second)
	used := (200 + 64*(seconds%5)) << 20
	s := &record.Sample{Meta: j.meta(record.TypeSample, j.now), Period: record.Period{
		Duration: time.Second, ThreadCount: new(j.Workers + 1), Pauses: new(j.pauses),
		CPU: record.CPU{LimitCores: new(2.0), Throttled: new(time.Duration(0))},
		Heap: &record.Heap{
			UsedBytes: &used, CommittedBytes: new(int64(768 << 20)), MaxBytes: new(int64(1 << 30)), AllocatedBytes: new(int64(64 << 20)),
			Pools: []record.HeapPool{
				{Name: "Metaspace", Type: record.PoolNonHeap, UsedBytes: 40 << 20, CommittedBytes: new(int64(48 << 20))},
				{Name: "G1 Old Gen", Type: record.PoolHeap, UsedBytes: 200 << 20, MaxBytes: new(int64(1 << 30))},
			},
		},
		Memory:  &record.ProcessMemory{ResidentBytes: 900 << 20, PrivateBytes: 850 << 20},
		Classes: &record.Classes{Current: new(int64(9000))},
	}}
	j.pauses = record.Pauses{}
	s.Threads = j.threads()
	for _, edit := range edits {
		edit(s)
	}
	aggregate.SortThreads(s.Threads)
	var pools aggregate.Pools
	for _, p := range s.ThreadPools {
		*pools.Get(p.Name, p.Role) = p
	}
	for _, t := range s.Threads {
		pool := pools.Get(t.Pool, t.Role)
		pool.Threads++
		pool.CPU += t.CPU
		s.CPU.Total += t.CPU
		s.CPU.Roles.Add(t.Role, t.CPU)
	}
	s.ThreadPools = pools.List()
	j.Write(s)
}

func (j *JVM) threads() []record.Thread {
	threads := []record.Thread{
		Thread(901, "GC Thread#0", record.RoleGC, 140*time.Millisecond),
		Thread(902, LateThread, record.RoleApplication, 100*time.Millisecond),
	}
	for i := range j.Workers {
		t := Thread(1000+i, fmt.Sprint(WorkerPrefix, i), record.RoleApplication, 10*time.Millisecond)
		if j.Hot && i == 7 {
			t.CPU = 900 * time.Millisecond
		}
		t.Pool, t.AllocatedBytes = WorkerPool, new(int64(64<<20)/int64(j.Workers))
		threads = append(threads, t)
	}
	return threads
}

// Thread returns a thread that is alone in its pool.
func Thread(tid int, name string, role record.Role, cpu time.Duration) record.Thread {
	return record.Thread{ThreadRef: record.ThreadRef{TID: tid, Name: name}, Role: role, Pool: name, CPU: cpu, User: cpu}
}

// Finish writes the summary.
func (j *JVM) Finish() {
	summary := j.total.Summary()
	summary.Findings = diagnose.Of(summary)
	j.Write(summary)
}

// Exit writes the summary and the exit.
func (j *JVM) Exit() { j.End(record.Ending{}) }

// End is Exit for a known reason.
func (j *JVM) End(how record.Ending) {
	exit := &record.Exit{Meta: j.Meta(record.TypeExit), Ending: how}
	j.total.Add(exit)
	j.Finish()
	j.Write(exit)
}
