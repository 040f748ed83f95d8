package metrics

import (
	"time"

	"jvmsight/internal/record"
)

// jvm holds the series of one JVM.
type jvm struct {
	names *convention
	info  *record.JVM
	// since is when the observation began.
	since  time.Time
	totals table
	// last is the sample that gauges are made of, or nil.
	last        *record.Sample
	threadPools threadPoolNames
	operations  map[labels]bool
	longestGC   recentMax
	findings    map[record.FindingKind]record.Severity

	// exited is when the store learned of the exit, and unread says which
	// readers have yet to see the last values.
	exited time.Time
	unread reader
}

func (j *jvm) addSample(s *record.Sample) {
	j.last = s
	add(&j.totals, &lostEvents, &s.Lost)
	setMax(&j.totals, j.names.cpuTime, s.SinceStart.CPU)
	add(&j.totals, &throttled, s.CPU.Throttled)
	allocated := record.Value(s.Heap).AllocatedBytes
	add(&j.totals, &heapAllocated, allocated)
	add(&j.totals, j.names.allocated, allocated)
	j.addThreads(s)
	j.addPauseTotals(s.Pauses)
	j.addCollectors(s)
	j.addClasses(s)
	j.addTrouble(s)
	j.longestGC.advance(s.Time)
}

func (j *jvm) addClasses(s *record.Sample) {
	setMax(&j.totals, j.names.classesLoaded, s.SinceStart.ClassesLoaded)
	setMax(&j.totals, j.names.classesUnloaded, s.SinceStart.ClassesUnloaded)
	if t := record.Value(s.Classes).Time; t != nil {
		add(&j.totals, &classTime, &t.Load, "load")
		add(&j.totals, &classTime, &t.Define, "define")
		add(&j.totals, &classTime, &t.Link, "link")
		add(&j.totals, &classTime, &t.Verify, "verify")
		add(&j.totals, &classTime, &t.Init, "init")
	}
}

// series returns a copy of every series, in no order.
func (j *jvm) series() []series {
	gauges := j.gauges()
	list := make([]series, 0, len(j.totals.series)+len(gauges.series)+1+len(j.info.Unavailable))
	list = gauges.appendTo(j.totals.appendTo(list))
	list = j.appendFindings(list)
	about := labels{label(j.info.Runtime), label(j.info.Version), label(j.info.Collector)}
	list = append(list, series{key: key{&jvmInfo, about}, value: 1})
	for _, c := range record.Capabilities {
		if j.info.Unavailable[c] != "" {
			list = append(list, series{key: key{&unavailable, labels{string(c)}}, value: 1})
		}
	}
	if f := j.names.gcPauseMax; f != nil {
		for values, longest := range j.longestGC.values {
			list = append(list, series{key: key{f, values}, value: float64(max(longest[0], longest[1]))})
		}
	}
	return list
}
