package hotspot

import (
	"slices"
	"time"

	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/remote"
	"jvmsight/internal/runtimes"
)

// statPatience is how long a concurrent cycle's record waits for its statistics.
const statPatience = 2 * time.Second

// pendingGC is a collection that has ended. Its probe is at the entry of the
// function that writes the statistics, so they come later.
type pendingGC struct {
	manager *manager
	at      time.Duration
	gc      *record.GC
	filled  bool
}

func (j *JVM) collectionEnded(e *kernel.BPFCollectionEvent, out runtimes.Output) {
	m := j.managers
	i := -1
	if m != nil {
		i = slices.IndexFunc(m.list, func(candidate *manager) bool { return candidate.address == e.Manager })
	}
	if i < 0 {
		out.Lose()
		return
	}
	manager := m.list[i]
	if manager.announced++; e.Index != 0 {
		manager.announced = e.Index
	}
	gc := &record.GC{
		Meta: out.Meta(record.TypeGC, e.Head.Time), ID: manager.announced, Collector: manager.Name, Kind: kindIn(manager.Name, e.PauseId),
		PauseID: e.PauseId, Cause: j.causeName(e.Cause),
	}
	m.pending = append(m.pending, pendingGC{manager: manager, at: time.Duration(e.Head.Time), gc: gc})
}

// kindIn corrects for CMS, which counts its full collections together with its cycles.
func kindIn(collector string, pauseID uint64) record.GCKind {
	if collector == "ConcurrentMarkSweep" && pauseID != 0 {
		return record.GCFull
	}
	return kindOf(collector)
}

// causeName runs the JVM's own GCCause::to_string, since the numbers change between updates.
func (j *JVM) causeName(cause uint64) string {
	name, ok := j.managers.causes[cause]
	if fn, found := j.lib.Symbols.Lookup("_ZN7GCCause9to_stringENS_5CauseE"); !ok && found && cause < 256 {
		if text, err := j.lib.Symbols.Evaluate(j.lib.File, fn.Addr, cause); err == nil {
			name = realCause(j.lib.Text(text + j.lib.Bias))
		}
		j.managers.causes[cause] = name
	}
	return name
}

func realCause(name string) string {
	if name == "No GC" || name == "Unknown GCCause" {
		return ""
	}
	return name
}

func (j *JVM) statArrived(e *kernel.BPFStatEvent) {
	if j.managers == nil {
		return
	}
	for i := range j.managers.pending {
		if p := &j.managers.pending[i]; p.manager.address == e.Manager && p.gc.ID == e.Stat.Index {
			j.managers.fill(p, e)
		}
	}
}

func (m *managers) fill(p *pendingGC, e *kernel.BPFStatEvent) {
	p.filled, p.gc.Pools = true, nil
	if e.Stat.End >= e.Stat.Start {
		p.gc.Duration = new(time.Duration(e.Stat.End - e.Stat.Start))
	}
	// The collectors that count a cycle's pauses record no usage.
	if int(e.Stat.Pools) != len(m.pools) || !slices.ContainsFunc(e.After[:len(m.pools)], func(u kernel.BPFUsage) bool { return u.Committed != 0 }) {
		return
	}
	p.gc.Pools = slices.Clone(m.pools)
	for i := range p.gc.Pools {
		p.gc.Pools[i].BeforeBytes = int64(e.Before[i].Used)
		setAfter(&p.gc.Pools[i], &e.After[i])
	}
}

func setAfter(pool *record.GCPool, usage *kernel.BPFUsage) {
	pool.AfterBytes, pool.CommittedBytes = int64(usage.Used), int64(usage.Committed)
	if int64(usage.Max) >= 0 { // Undefined is all ones.
		pool.MaxBytes = new(int64(usage.Max))
	}
}

// fetch reads statistics that BPF did not send. It returns false while the JVM
// has yet to write them.
func (m *managers) fetch(r *remote.Reader, p *pendingGC) bool {
	stat := r.U64(p.manager.address + m.lastStat)
	e := kernel.BPFStatEvent{Stat: kernel.BPFGcStat{Index: r.U64(stat), Start: r.U64(stat + 8), End: r.U64(stat + 16), Pools: uint32(len(m.pools))}}
	if e.Stat.Index != p.gc.ID {
		return e.Stat.Index > p.gc.ID || r.Err() != nil
	}
	usage := func(at uint64) kernel.BPFUsage {
		return kernel.BPFUsage{Used: r.U64(at + 8), Committed: r.U64(at + 16), Max: r.U64(at + 24)}
	}
	before, after := r.U64(stat+statBefore), r.U64(stat+statAfter)
	for i := range m.pools {
		e.Before[i], e.After[i] = usage(before+32*uint64(i)), usage(after+32*uint64(i))
	}
	// The JVM clears the index first when it uses the structure again.
	if r.U64(stat) == p.gc.ID && r.Err() == nil {
		m.fill(p, &e)
	}
	return true
}

// endCollections emits the collections of a pause that has ended, and the cycles before it.
func (j *JVM) endCollections(e *kernel.BPFPauseEvent, out runtimes.Output) {
	tlab := j.tlabDetail(e)
	j.fromPools.end(e.Pause.Id, func(gc *record.GC) { j.emitGC(gc, &tlab, out) })
	j.emitPending(&tlab, out, func(p *pendingGC) bool {
		if p.gc.PauseID != 0 && !p.filled {
			j.managers.fetch(remote.New(j.mem), p)
		}
		return p.filled || p.gc.PauseID != 0
	})
}

func (j *JVM) flushCollections(out runtimes.Output, last bool) (waiting bool) {
	j.emitPending(new(*record.TLAB), out, func(p *pendingGC) bool {
		// A collection waits for the end of its pause, which may have been lost.
		overdue := last || kernel.Now()-p.at > statPatience && p.gc.PauseID != j.ongoingPause()
		if p.gc.PauseID != 0 && !overdue {
			return false
		}
		return p.filled || j.managers.fetch(remote.New(j.mem), p) || overdue
	})
	return j.managers != nil && len(j.managers.pending) > 0
}

// ongoingPause is the id of the pause in progress; no collection has the id given otherwise.
func (j *JVM) ongoingPause() uint64 {
	if j.state.Pause.Begin == 0 {
		return 1<<64 - 1
	}
	return j.state.Pause.Id
}

func (j *JVM) emitPending(tlab **record.TLAB, out runtimes.Output, due func(*pendingGC) bool) {
	if j.managers == nil {
		return
	}
	kept := j.managers.pending[:0]
	for _, p := range j.managers.pending {
		if !due(&p) {
			kept = append(kept, p)
			continue
		}
		if int64(p.gc.ID) > p.manager.Count {
			p.manager.Count = int64(p.gc.ID)
			p.manager.Total += record.Value(p.gc.Duration)
		}
		j.emitGC(p.gc, tlab, out)
	}
	j.managers.pending = kept
}

// emitGC gives the TLAB figures of a pause to the first collection in it.
func (j *JVM) emitGC(gc *record.GC, tlab **record.TLAB, out runtimes.Output) {
	if gc.PauseID != 0 && j.pauses.cause == "" {
		j.pauses.cause = gc.Cause
	}
	if gc.Kind == record.GCYoung || gc.Kind == record.GCFull {
		gc.TLAB, *tlab = *tlab, nil
	}
	out.Emit(gc)
}

// tlabDetail converts the counters that the JVM publishes when a collection
// retires the TLABs. They are in words, whatever their declared unit.
func (j *JVM) tlabDetail(e *kernel.BPFPauseEvent) *record.TLAB {
	c := &e.Counters
	words, waste := c[kernel.BPFCounterIndexCOUNTER_TLAB_WORDS], c[kernel.BPFCounterIndexCOUNTER_TLAB_GC_WASTE]+c[kernel.BPFCounterIndexCOUNTER_TLAB_REFILL_WASTE]
	// They stay as they were when no TLAB was used since the last collection.
	stale := *c == j.pauses.counters
	if j.pauses.counters = *c; e.Pause.Collected == 0 || words == 0 || waste > words || stale {
		return nil
	}
	return &record.TLAB{
		Bytes:        new(int64(words) * 8),
		WasteBytes:   new(int64(waste) * 8),
		Refills:      new(int64(c[kernel.BPFCounterIndexCOUNTER_TLAB_REFILLS])),
		OutsideCount: new(int64(c[kernel.BPFCounterIndexCOUNTER_TLAB_OUTSIDE])),
	}
}
