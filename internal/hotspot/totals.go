package hotspot

import (
	"strconv"
	"time"

	"jvmsight/internal/hotspot/pools"
	"jvmsight/internal/hotspot/probes"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// Totals reads the JVM's counters, collectors and memory pools.
func (j *JVM) Totals() runtimes.Totals {
	if !j.started {
		return runtimes.Totals{}
	}
	j.recheckObjects()
	var t runtimes.Totals
	fresh := j.counters != nil && j.counters.Refresh() == nil
	if j.pools != nil {
		t.Heap, _ = j.pools.Read() // Nil once the JVM has gone.
	}
	if t.Heap != nil {
		t.Buffers = j.readBuffers()
	}
	t.Collectors = j.countedCollectors()
	t.SinceStart.Collectors = t.Collectors
	j.AddTotals(&t)
	r := j.vm.Reader()
	if live, ok := j.counters.Long("java.threads.live"); ok && fresh {
		t.ThreadCount, t.Pauses = new(int(live)), j.countedPauses()
	} else if live := r.Load(vm.LiveThreads); r.Err() == nil {
		t.ThreadCount = new(int(live))
	}
	if fresh && t.Classes != nil {
		t.Classes.Time = j.classTimes()
	}
	return j.orFinal(t)
}

// readBuffers keeps the last reading while a collection is moving the objects that count buffers.
func (j *JVM) readBuffers() []record.BufferPool {
	if now := pools.Buffers(j.vm, &j.bufferCounters); now != nil && j.objectsErr == nil {
		j.buffers = now
	}
	return j.buffers
}

// orFinal replaces what cannot be read once the JVM has gone. Unless it was about
// to exit when it was last read, only the heap's maximum is still true by then.
func (j *JVM) orFinal(t runtimes.Totals) runtimes.Totals {
	// After an exec the memory is another program's.
	gone := j.watch != nil && j.watch.Ended() || t.Heap == nil && j.process.Exited()
	switch {
	case gone:
		t.Heap, t.ThreadCount, t.Pauses = j.final.Heap, j.final.ThreadCount, j.final.Pauses
		t.Buffers = j.buffers
		if j.IsExitPause(t.Ongoing, j.exiting) {
			t.Ongoing = runtimes.OngoingPause{}
		}
		if t.Classes != nil {
			t.Classes.Time = record.Value(j.final.Classes).Time
		}
	case t.Heap == nil:
	case j.exiting:
		j.final = t
	default:
		j.final.Heap = &record.Heap{MaxBytes: t.Heap.MaxBytes}
	}
	return t
}

// ticks sums counters of time. One that a release lacks counts nothing.
func (j *JVM) ticks(names ...string) time.Duration {
	var sum int64
	for _, name := range names {
		value, _ := j.counters.Long(name)
		sum += value
	}
	// Early JDK 8 counts microseconds.
	if frequency, _ := j.counters.Long("sun.os.hrt.frequency"); frequency == 1e6 {
		sum *= 1000
	}
	return time.Duration(sum)
}

func (j *JVM) classTimes() *record.ClassTimes {
	if _, ok := j.counters.Long("sun.cls.classInitTime"); !ok {
		return nil
	}
	return &record.ClassTimes{
		Load:   j.ticks("sun.cls.sysClassLoadTime", "sun.cls.sharedClassLoadTime", "sun.cls.appClassLoadTime"),
		Define: j.ticks("sun.cls.defineAppClassTime"),
		Link:   j.ticks("sun.cls.classLinkedTime"),
		Verify: j.ticks("sun.cls.classVerifyTime"),
		Init:   j.ticks("sun.cls.classInitTime"),
	}
}

func (j *JVM) countedPauses() *record.Pauses {
	count, ok := j.counters.Long("sun.rt.safepoints")
	if !ok {
		return nil
	}
	p := &record.Pauses{Count: count, Total: j.ticks("sun.rt.safepointTime"), Sync: new(j.ticks("sun.rt.safepointSyncTime"))}
	if !probes.TimeHasSync(j.vm) {
		p.Total += *p.Sync
	}
	return p
}

// beanNames gives the MXBean for each name that jstat's counters have had. Those
// that are missing count something that no MXBean does.
var beanNames = map[string]string{
	"Copy": "Copy", "Serial young collection pauses": "Copy", "MSC": "MarkSweepCompact", "Serial full collection pauses": "MarkSweepCompact",
	"PCopy": "ParNew", "CMS young collection pauses": "ParNew",
	"PSScavenge": "PS Scavenge", "Parallel young collection pauses": "PS Scavenge",
	"PSParallelCompact": "PS MarkSweep", "PSMarkSweep": "PS MarkSweep", "Parallel full collection pauses": "PS MarkSweep",
	"G1 incremental collections": "G1 Young Generation", "G1 young collection pauses": "G1 Young Generation",
	"G1 stop-the-world full collections": "G1 Old Generation", "G1 full collection pauses": "G1 Old Generation",
	"Z concurrent cycle pauses": "ZGC Pauses", "ZGC minor collection pauses": "ZGC Minor Pauses", "ZGC major collection pauses": "ZGC Major Pauses",
}

// countedCollectors serves a stripped library, whose MXBeans cannot be found.
func (j *JVM) countedCollectors() (list []record.Collector) {
	for i := range probes.MaxCollectors {
		prefix := "sun.gc.collector." + strconv.Itoa(i)
		name, _ := j.counters.String(prefix + ".name")
		if bean := beanNames[name]; bean != "" {
			count, _ := j.counters.Long(prefix + ".invocations")
			list = append(list, record.Collector{Name: bean, Kind: probes.KindOf(bean), Count: count, Total: j.ticks(prefix + ".time")})
		}
	}
	return list
}
