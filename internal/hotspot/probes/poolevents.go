package probes

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"jvmsight/internal/hotspot/pools"
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
)

// poolSites serve a stripped library. They fire for each memory pool at a collection's
// beginning and again at its end, and never for the collectors that count the pauses
// of a concurrent cycle.
var poolSites = allOf(
	usdt(kernel.BPFSiteKindSITE_POOL_BEGIN, "hotspot", "mem__pool__gc__begin", 0, 2, 5, 6, 7),
	usdt(kernel.BPFSiteKindSITE_POOL_END, "hotspot", "mem__pool__gc__end", 0, 2, 5, 6, 7))

// poolEvents builds collections from the events of poolSites.
type poolEvents struct {
	open   map[string]*openGC // by collector
	totals []record.Collector // since the attach
	texts  map[uint64]string
}

type openGC struct {
	begin  time.Duration
	before map[string]uint64 // bytes in use, by memory pool
	after  []record.GCPool
}

func (c *collections) poolReported(e *kernel.BPFPoolEvent, at time.Duration) {
	p := &c.fromPools
	if p.open == nil || len(p.texts) > 64 {
		p.open, p.texts = map[string]*openGC{}, map[uint64]string{}
	}
	for _, addr := range []uint64{e.ManagerName, e.PoolName} {
		if _, known := p.texts[addr]; !known {
			p.texts[addr] = c.lib.Text(addr)
		}
	}
	collector, pool := p.texts[e.ManagerName], p.texts[e.PoolName]
	open := p.open[collector]
	before, begun := record.Value(open).before[pool]
	if e.IsEnd == 0 {
		if open == nil || begun { // In that case the last one never ended.
			open = &openGC{begin: at, before: map[string]uint64{}}
			p.open[collector] = open
		}
		open.before[pool] = e.Usage.Used
		return
	}
	if !begun {
		return // It began before the attach.
	}
	open.after = append(open.after, gcPool(vm.MemoryPool{Name: pool, IsHeap: pools.IsHeap(pool)}, before, usage(&e.Usage)))
	if len(open.after) < len(open.before) {
		return
	}
	delete(p.open, collector)
	gc := c.newGC(at, collector, e.PauseId, unix.ByteSliceToString(e.Cause[:]))
	gc.Duration, gc.Pools = new(at-open.begin), open.after
	gc.ID = p.count(gc)
	c.pending = append(c.pending, pendingGC{GC: gc, at: at, hasStat: true})
}

func (p *poolEvents) count(gc *record.GC) uint64 {
	i := slices.IndexFunc(p.totals, func(c record.Collector) bool { return c.Name == gc.Collector })
	if i < 0 && len(p.totals) == MaxCollectors {
		return 0
	}
	if i < 0 {
		i, p.totals = len(p.totals), append(p.totals, record.Collector{Name: gc.Collector, Kind: KindOf(gc.Collector)})
	}
	p.totals[i].Count++
	p.totals[i].Total += *gc.Duration
	return uint64(p.totals[i].Count)
}
