package hotspot

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"jvmsight/internal/hotspot/pools"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// poolEvents builds collections from the USDT probes of a stripped library,
// which fire for each pool at a collection's beginning and again at its end.
type poolEvents struct {
	open  []*poolGC    // at most one for each collector
	ended []*record.GC // waiting for the end of their pause
	// totals count from the attach.
	totals []record.Collector
	texts  map[uint64]string
}

type poolGC struct {
	gc    *record.GC
	begin uint64
	seen  int // pools at the end
}

func (j *JVM) poolReported(e *kernel.BPFPoolEvent, out runtimes.Output) {
	p := &j.fromPools
	collector, pool := p.text(j.lib, e.ManagerName), p.text(j.lib, e.PoolName)
	i := slices.IndexFunc(p.open, func(open *poolGC) bool { return open.gc.Collector == collector })
	if i < 0 {
		if i = len(p.open); e.IsEnd != 0 || i == maxManagers {
			return // It began before the attach.
		}
		p.open = append(p.open, &poolGC{gc: &record.GC{Collector: collector}, begin: e.Head.Time})
	}
	open := p.open[i]
	at := slices.IndexFunc(open.gc.Pools, func(have record.GCPool) bool { return have.Name == pool })
	if e.IsEnd == 0 {
		if at >= 0 || len(open.gc.Pools) == maxPools { // The last one never ended.
			*open = poolGC{gc: &record.GC{Collector: collector}, begin: e.Head.Time}
		}
		entry := record.GCPool{Name: pool, Type: record.PoolNonHeap, BeforeBytes: int64(e.Usage.Used)}
		if pools.IsHeap(pool) {
			entry.Type = record.PoolHeap
		}
		open.gc.Pools = append(open.gc.Pools, entry)
		return
	}
	if at < 0 {
		return
	}
	setAfter(&open.gc.Pools[at], &e.Usage)
	if open.seen++; open.seen < len(open.gc.Pools) {
		return
	}
	p.open = slices.Delete(p.open, i, i+1)
	gc := open.gc
	gc.Meta, gc.Kind, gc.PauseID = out.Meta(record.TypeGC, e.Head.Time), kindIn(collector, e.PauseId), e.PauseId
	gc.Duration, gc.Cause = new(time.Duration(e.Head.Time-open.begin)), realCause(unix.ByteSliceToString(e.Cause[:]))
	gc.ID = p.count(gc)
	if gc.PauseID == 0 {
		out.Emit(gc)
	} else {
		p.ended = append(p.ended, gc)
	}
}

func (p *poolEvents) count(gc *record.GC) uint64 {
	i := slices.IndexFunc(p.totals, func(c record.Collector) bool { return c.Name == gc.Collector })
	if i < 0 {
		if i = len(p.totals); i == maxManagers {
			return 0
		}
		p.totals = append(p.totals, record.Collector{Name: gc.Collector, Kind: kindOf(gc.Collector)})
	}
	p.totals[i].Count++
	p.totals[i].Total += *gc.Duration
	return uint64(p.totals[i].Count)
}

func (p *poolEvents) text(lib *runtimes.Library, addr uint64) string {
	text, ok := p.texts[addr]
	if !ok {
		if len(p.texts) > 64 || p.texts == nil {
			p.texts = map[uint64]string{}
		}
		text = lib.Text(addr)
		p.texts[addr] = text
	}
	return text
}

// end emits the collections that ran in pauses up to the given one.
func (p *poolEvents) end(pauseID uint64, emit func(*record.GC)) {
	for len(p.ended) > 0 && p.ended[0].PauseID <= pauseID {
		emit(p.ended[0])
		p.ended = p.ended[1:]
	}
}

// flushPools gives up on pauses whose end was lost.
func (j *JVM) flushPools(out runtimes.Output, last bool) {
	if last || len(j.fromPools.ended) > 64 {
		j.fromPools.end(1<<64-1, func(gc *record.GC) { out.Emit(gc) })
	}
}
