package hotspot

import (
	"slices"
	"strconv"
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/remote"
	"jvmsight/internal/runtimes"
)

// Totals reads the JVM's counters, collectors and pools.
func (j *JVM) Totals() runtimes.Totals {
	var t runtimes.Totals
	if !j.ready || j.broken != nil {
		return t
	}
	fresh := j.counters != nil && j.counters.Refresh() == nil
	t.ClassesLoaded, t.ClassesUnloaded = j.classCounts()
	t.StoppedFor = j.early.age(remote.New(j.mem))
	if j.pools != nil {
		t.Heap, _ = j.pools.Read() // Nil once the JVM has gone.
	}
	if j.managers != nil {
		t.Collectors = j.managers.totals(remote.New(j.mem))
	} else {
		t.Collectors, t.CollectorsSinceAttach = j.countedCollectors()
	}
	if fresh {
		t.ClassTimes, t.Pauses = j.classTimes(), j.countedPauses()
		if live, ok := j.counters.Long("java.threads.live"); ok {
			t.ThreadCount = new(int(live))
		}
	} else if count, ok := j.lib.Address("_ZN13ThreadService21_atomic_threads_countE"); ok {
		r := remote.New(j.mem)
		if live := int(r.U32(count)); r.Err() == nil {
			t.ThreadCount = &live
		}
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
	// The release that began to leave the sync time out also dropped this flag.
	if _, old := j.flags.Addr("PrintSafepointStatistics"); !old {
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

// countedCollectors serves a stripped library: jstat's counters, and the USDT
// probes' counts for collectors that those do not cover.
func (j *JVM) countedCollectors() (sinceStart, sinceAttach []record.Collector) {
	for i := range maxManagers {
		prefix := "sun.gc.collector." + strconv.Itoa(i)
		name, _ := j.counters.String(prefix + ".name")
		if bean := beanNames[name]; bean != "" {
			count, _ := j.counters.Long(prefix + ".invocations")
			sinceStart = append(sinceStart, record.Collector{Name: bean, Kind: kindOf(bean), Count: count, Total: j.ticks(prefix + ".time")})
		}
	}
	if !kernel.Groups(j.state.Groups).Has(kernel.GroupGC) {
		return sinceStart, nil
	}
	for _, c := range j.fromPools.totals {
		if !slices.ContainsFunc(sinceStart, func(counted record.Collector) bool { return counted.Name == c.Name }) {
			sinceAttach = append(sinceAttach, c)
		}
	}
	return sinceStart, sinceAttach
}
