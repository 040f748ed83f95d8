package probes

import (
	"slices"
	"strconv"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// safepointCounters returns where jstat's counters of safepoints are, and what they held at
// their last refresh. ok is false if the JVM has none, or they do not count nanoseconds.
func (s *Set) safepointCounters() (c kernel.BPFCountedPauses, ok bool) {
	// A JVM that is starting has yet to add this counter.
	if frequency, known := s.counters.Long("sun.os.hrt.frequency"); known && frequency != 1e9 {
		return c, false
	}
	ok = true
	find := func(name string) (addr, value uint64) {
		addr, found := s.counters.Addr(name)
		long, _ := s.counters.Long(name)
		ok = ok && found
		return addr, uint64(long)
	}
	c.CountAt, c.Seen.Count = find("sun.rt.safepoints")
	c.SyncAt, c.Seen.Sync = find("sun.rt.safepointSyncTime")
	c.TimeAt, c.Seen.Time = find("sun.rt.safepointTime")
	c.RunningAt, c.Seen.Running = find("sun.rt.applicationTime")
	for i := range c.CollectionsAt {
		name := "sun.gc.collector." + strconv.Itoa(i) + ".invocations"
		collections, _ := s.counters.Long(name)
		c.CollectionsAt[i], _ = s.counters.Addr(name) // 0 is none.
		c.Seen.Collections += uint64(collections)
	}
	c.Done = c.Seen
	if TimeHasSync(s.jvm) {
		c.TimeHasSync = 1
	}
	return c, ok
}

// TimeHasSync reports whether the counter of time at safepoints includes the time to
// reach them. The release that began to leave it out also dropped a flag.
func TimeHasSync(jvm *vm.JVM) bool { return jvm.Has(vm.PrintSafepointStatistics) }

func (s *Set) pauseSites() []site {
	return s.groups[slices.IndexFunc(s.groups, func(g group) bool { return g.name == runtimes.PauseProbes })].found
}

// countsPauses reports whether pauses come from the counters, for want of anything to probe.
func (s *Set) countsPauses() bool {
	if s.pauseSites() != nil {
		return false
	}
	_, ok := s.safepointCounters()
	return ok
}

// lendSyncCounter gives the time to safepoint to probes that see only a pause's two ends.
func (s *Set) lendSyncCounter() {
	sites := s.pauseSites()
	if sites == nil || slices.ContainsFunc(sites, func(s site) bool { return s.Kind == kernel.BPFSiteKindSITE_PAUSE_SYNCED }) {
		return
	}
	if counters, ok := s.safepointCounters(); ok {
		s.watch.SetCounters(counters)
	}
}

// CountPauses has BPF read the counters whenever the VM thread leaves its CPU, if that
// is how this JVM's pauses are seen. totals converts the counters as last refreshed.
func (s *Set) CountPauses(vmThread *runtimes.Thread, totals func() *record.Pauses) {
	if s.counting || s.watch == nil || !s.countsPauses() {
		return
	}
	if err := s.counters.Refresh(); err != nil {
		return
	}
	counters, _ := s.safepointCounters()
	s.out.PauseProbesAttached(runtimes.Totals{Pauses: totals()}, kernel.PauseTotals{})
	s.watch.CountPauses(vmThread.Thread, counters)
	s.counting = true
}
