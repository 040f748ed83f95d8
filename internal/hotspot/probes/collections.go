package probes

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

const collectionProbes = "collection"

var collectionFeature = feature{
	name: collectionProbes, needs: runtimes.PauseProbes, stopsWorld: true, capability: record.CapGC,
	sites: allOf(
		firstOf(entries(kernel.BPFSiteKindSITE_GC_END, "_ZN15GCMemoryManager6gc_endEbbbbN7GCCause5CauseE", false, 0, 4, 5), poolSites),
		firstOf(method(kernel.BPFSiteKindSITE_EVACUATION_FAILED, "G1NewTracer", "report_evacuation_failed"), nothing)),
	newDecoder: func(s *Set) decoder { return &collections{Set: s, causes: map[uint64]string{}} },
}

const (
	// MaxCollectors is how many GarbageCollectorMXBeans are followed.
	MaxCollectors = len(kernel.BPFJvm{}.Stats)
	maxPools      = len(kernel.BPFStatEvent{}.Before)
	// statTimeout is how long a concurrent cycle's record waits for its statistics.
	statTimeout = 2 * time.Second
)

// tlabCounters are the jstat counters that BPF copies after a collection, by their names in different releases.
var tlabCounters = map[string]kernel.BPFCounterIndex{
	"sun.gc.tlab.alloc":       kernel.BPFCounterIndexCOUNTER_TLAB_WORDS,
	"sun.gc.tlab.fills":       kernel.BPFCounterIndexCOUNTER_TLAB_REFILLS,
	"sun.gc.tlab.slowAlloc":   kernel.BPFCounterIndexCOUNTER_TLAB_OUTSIDE,
	"sun.gc.tlab.gcWaste":     kernel.BPFCounterIndexCOUNTER_TLAB_GC_WASTE,
	"sun.gc.tlab.refillWaste": kernel.BPFCounterIndexCOUNTER_TLAB_REFILL_WASTE,
	"sun.gc.tlab.slowWaste":   kernel.BPFCounterIndexCOUNTER_TLAB_REFILL_WASTE,
}

type collections struct {
	*Set
	collectors  []*collector // nil without symbols
	memoryPools []vm.MemoryPool
	causes      map[uint64]string
	fromPools   poolEvents
	// pending have ended, and wait for their statistics or for the end of their pause.
	pending   []pendingGC
	lastCount int64 // of all collectors, when lastGC last read one
	// counted is as the previous pause left the counters.
	counted [kernel.BPFCounterIndexCOUNTER_COUNT]uint64
}

type collector struct {
	manager vm.GCManager
	// totals stand as the last events left them once the JVM has gone.
	totals record.Collector
	// ended is the index of the latest collection known to have ended.
	ended uint64
	// confirmed says that its count has been seen to agree with its statistics.
	confirmed bool
}

// pendingGC has a collector until its statistics are in. The probe is at the entry
// of the function that writes those, so they come later.
type pendingGC struct {
	*record.GC
	at        time.Duration
	collector *collector
	hasStat   bool
}

func (c *collections) start(r *vm.Reader) {
	for name, i := range tlabCounters {
		if addr, ok := c.counters.Addr(name); ok {
			c.layout.Counters[i] = addr
		}
	}
	c.layout.GcCause, _ = c.counters.Addr("sun.gc.cause") // 0 is unknown.
	if r.Collector() == "" {
		r.Fail(vm.ErrUnknownCollector)
		return
	}
	if !c.lib.Symbols.HasSymtab {
		return
	}
	c.memoryPools = r.MemoryPools(maxPools)
	managers := r.GCManagers(len(c.memoryPools))
	if r.Err() != nil {
		return
	}
	for _, m := range managers[:min(len(managers), MaxCollectors)] {
		c.collectors = append(c.collectors, &collector{manager: m, totals: record.Collector{Name: m.Name, Kind: KindOf(m.Name)}})
		c.managers, c.layout.LastGcStat = append(c.managers, m.Addr), uint16(m.LastStat)
	}
}

// KindOf classifies a collector by its MXBean's name.
func KindOf(collector string) record.GCKind {
	switch {
	case strings.HasSuffix(collector, " Pauses"), collector == "G1 Concurrent GC":
		return record.GCCyclePause
	case strings.HasSuffix(collector, " Cycles"), collector == "ZGC", collector == "ConcurrentMarkSweep":
		return record.GCCycle
	case collector == "Copy", collector == "ParNew", collector == "PS Scavenge", collector == "G1 Young Generation":
		return record.GCYoung
	}
	return record.GCFull
}

// newGC corrects for CMS, which counts its full collections together with its cycles.
func (c *collections) newGC(at time.Duration, collector string, pauseID uint64, cause string) *record.GC {
	gc := &record.GC{Meta: c.out.Meta(record.TypeGC, at), Collector: collector, Kind: KindOf(collector), PauseID: pauseID}
	if collector == "ConcurrentMarkSweep" && pauseID != 0 {
		gc.Kind = record.GCFull
	}
	if cause != "No GC" && !strings.EqualFold(cause, "unknown GCCause") {
		gc.Cause = cause
	}
	return gc
}

func (c *collections) decode(e kernel.Event, pause *record.Pause) {
	switch e.Kind() {
	case kernel.BPFEventKindEVENT_COLLECTION:
		c.collectionEnded(kernel.As[kernel.BPFCollectionEvent](e), e.Time())
	case kernel.BPFEventKindEVENT_STAT:
		c.statArrived(kernel.As[kernel.BPFStatEvent](e))
	case kernel.BPFEventKindEVENT_POOL:
		c.poolReported(kernel.As[kernel.BPFPoolEvent](e), e.Time())
	case kernel.BPFEventKindEVENT_PAUSE:
		c.pauseEnded(kernel.As[kernel.BPFPauseEvent](e), pause)
	}
}

func (c *collections) collectionEnded(e *kernel.BPFCollectionEvent, at time.Duration) {
	i := slices.Index(c.managers, e.Manager)
	if i < 0 {
		c.out.Lose()
		return
	}
	cause, known := c.causes[e.Cause]
	if !known && e.Cause < 256 {
		cause = c.jvm.Reader().GCCause(e.Cause)
		c.causes[e.Cause] = cause
	}
	collector := c.collectors[i]
	collector.ended = cmp.Or(e.Index, collector.ended+1)
	gc := c.newGC(at, collector.manager.Name, e.PauseId, cause)
	gc.ID = collector.ended
	c.pending = append(c.pending, pendingGC{GC: gc, at: at, collector: collector})
}

func (c *collections) statArrived(e *kernel.BPFStatEvent) {
	stat := vm.GCStat{Index: e.Stat.Index, Start: e.Stat.Start, End: e.Stat.End}
	for i := range min(int(e.Stat.Pools), maxPools) {
		stat.Before, stat.After = append(stat.Before, usage(&e.Before[i])), append(stat.After, usage(&e.After[i]))
	}
	for i := range c.pending {
		if p := &c.pending[i]; p.collector != nil && p.collector.manager.Addr == e.Manager && p.ID == stat.Index {
			c.setStat(p, stat)
		}
	}
}

func usage(u *kernel.BPFUsage) vm.Usage {
	return vm.Usage{Used: u.Used, Committed: u.Committed, Max: u.Max}
}

func (c *collections) setStat(p *pendingGC, stat vm.GCStat) {
	p.hasStat, p.Pools = true, nil
	if stat.End >= stat.Start {
		p.Duration = new(time.Duration(stat.End - stat.Start))
	}
	// The collectors that count a cycle's pauses record no usage.
	if len(stat.After) != len(c.memoryPools) || !slices.ContainsFunc(stat.After, func(u vm.Usage) bool { return u.Committed != 0 }) {
		return
	}
	for i, pool := range c.memoryPools {
		p.Pools = append(p.Pools, gcPool(pool, stat.Before[i].Used, stat.After[i]))
	}
}

func gcPool(pool vm.MemoryPool, before uint64, after vm.Usage) record.GCPool {
	p := record.GCPool{Name: pool.Name, Type: record.PoolNonHeap, BeforeBytes: int64(before), AfterBytes: int64(after.Used), CommittedBytes: int64(after.Committed)}
	if pool.IsHeap {
		p.Type = record.PoolHeap
	}
	if int64(after.Max) >= 0 { // Undefined is all ones.
		p.MaxBytes = new(int64(after.Max))
	}
	return p
}

// readStat reads statistics that BPF did not send. It returns false while the JVM has yet to write them.
func (c *collections) readStat(p *pendingGC) bool {
	if p.hasStat {
		return true
	}
	r := c.jvm.Reader()
	stat := p.collector.manager.Last(r, len(c.memoryPools))
	if stat.Index == p.ID && r.Err() == nil {
		c.setStat(p, stat)
	}
	return stat.Index >= p.ID || r.Err() != nil
}

// pauseEnded emits the collections of the pause, and the cycles before it. The
// first collection in a pause gives it its cause, and takes its TLAB figures.
func (c *collections) pauseEnded(e *kernel.BPFPauseEvent, pause *record.Pause) {
	pause.EvacuationFailed = e.Pause.EvacuationFailed != 0
	tlab := c.tlabDetail(e)
	c.emit(func(p *pendingGC) bool {
		if p.PauseID == 0 {
			return p.hasStat
		}
		c.readStat(p)
		pause.Cause = cmp.Or(pause.Cause, p.Cause)
		if p.Kind == record.GCYoung || p.Kind == record.GCFull {
			p.TLAB, tlab = tlab, nil
		}
		return true
	})
}

func (c *collections) flush(last bool) (waiting bool) {
	c.emit(func(p *pendingGC) bool {
		// A collection waits for the end of its pause, which may have been lost.
		current := c.watch.CurrentPause()
		overdue := last || kernel.Now()-p.at > statTimeout && (current.Begin == 0 || current.Id != p.PauseID)
		if p.PauseID != 0 && !overdue {
			return false
		}
		done := c.readStat(p)
		return done || overdue
	})
	return len(c.pending) > 0
}

// emit emits the pending collections that complete has finished.
func (c *collections) emit(complete func(*pendingGC) bool) {
	kept := c.pending[:0]
	for _, p := range c.pending {
		done := complete(&p)
		if !done {
			kept = append(kept, p)
			continue
		}
		if p.collector != nil && int64(p.ID) > p.collector.totals.Count {
			p.collector.totals.Count = int64(p.ID)
			p.collector.totals.Total += record.Value(p.Duration)
		}
		c.out.Emit(p.GC)
	}
	c.pending = kept
}

// tlabDetail converts the counters that the JVM publishes when a collection retires the
// TLABs. They are in words, whatever their declared unit (gc/shared/threadLocalAllocBuffer.cpp).
func (c *collections) tlabDetail(e *kernel.BPFPauseEvent) *record.TLAB {
	n := &e.Counters
	words, waste := n[kernel.BPFCounterIndexCOUNTER_TLAB_WORDS], n[kernel.BPFCounterIndexCOUNTER_TLAB_GC_WASTE]+n[kernel.BPFCounterIndexCOUNTER_TLAB_REFILL_WASTE]
	// They stay as they were when no TLAB was used since the last collection.
	stale := *n == c.counted
	c.counted = *n
	if e.Pause.Collected == 0 || words == 0 || waste > words || stale {
		return nil
	}
	return &record.TLAB{
		Bytes:        new(int64(words) * vm.WordSize),
		WasteBytes:   new(int64(waste) * vm.WordSize),
		Refills:      new(int64(n[kernel.BPFCounterIndexCOUNTER_TLAB_REFILLS])),
		OutsideCount: new(int64(n[kernel.BPFCounterIndexCOUNTER_TLAB_OUTSIDE])),
	}
}

func (c *collections) hasTotals() bool { return c.counters != nil || c.collectors != nil }

// confirm goes on checking the collectors that had hardly run at the attach.
func (c *collections) confirm() {
	for _, collector := range c.collectors {
		if collector.confirmed {
			continue
		}
		confirmed, err := collector.manager.Check(c.jvm.Reader())
		if err != nil {
			c.collectors = nil
			c.fail(collectionProbes, err)
			return
		}
		collector.confirmed = confirmed
	}
}

// addTotals prefers the MXBeans' own totals to jstat's counters, which the totals
// have so far. Without either, the USDT probes count from the attach.
func (c *collections) addTotals(t *runtimes.Totals) {
	c.confirm()
	if c.collectors == nil {
		for _, counted := range c.fromPools.totals {
			if c.watch.Enabled(collectionProbes) && !slices.ContainsFunc(t.Collectors, func(c record.Collector) bool { return c.Name == counted.Name }) {
				t.Collectors = append(slices.Clip(t.Collectors), counted)
			}
		}
		return
	}
	r := c.jvm.Reader()
	t.Collectors = nil
	for _, collector := range c.collectors {
		count, total := collector.manager.Totals(r)
		// A first collection counts once its statistics bear it out.
		doubtful := count == 1 && collector.manager.Last(r, 0).Index == 0
		if !doubtful && r.Err() == nil {
			collector.totals.Count, collector.totals.Total = max(collector.totals.Count, count), max(collector.totals.Total, total)
		}
		t.Collectors = append(t.Collectors, collector.totals)
	}
	t.SinceStart.Collectors = t.Collectors
	t.LastGC = c.lastGC(t.Collectors)
}

// lastGC reads the statistics of the latest collection, at first and while there are no probes. It returns nil if that is no news.
func (c *collections) lastGC(totals []record.Collector) *record.GC {
	var count int64
	for _, collector := range totals {
		count += collector.Count
	}
	if count == c.lastCount || c.lastCount > 0 && c.watch.Enabled(collectionProbes) {
		return nil
	}
	var last *record.GC
	var end uint64
	for _, collector := range c.collectors {
		r := c.jvm.Reader()
		p, stat := pendingGC{GC: &record.GC{Kind: collector.totals.Kind}}, collector.manager.Last(r, len(c.memoryPools))
		if r.Err() != nil || stat.Index == 0 || stat.End < end || p.Kind == record.GCCyclePause {
			continue
		}
		c.setStat(&p, stat)
		last, end = p.GC, stat.End
	}
	c.lastCount = count
	return last
}
