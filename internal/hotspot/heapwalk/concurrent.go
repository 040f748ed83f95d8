package heapwalk

import (
	"errors"
	"time"

	"jvmsight/internal/hotspot/vm"
)

// ZGC and Shenandoah move objects while the application runs. Between two relocations
// their heaps stand as still as any other, though ZGC's references may still have old
// addresses. So each sign of a cycle counts as a full collection, which starts the walk
// again. The last attempt reads on, and finds moved objects as the application would.

const (
	// cycleGap is how long a cycle counts as going on after a sign of it.
	cycleGap = 20 * time.Millisecond
)

var errNoCycleCount = errors.New("with -XX:-UsePerfData, Shenandoah's cycles cannot be seen without the symbols of libjvm.so")

// cycleSigns changes before a collector moves any object.
type cycleSigns struct {
	collections uint64
	phase       uint64
	unrelocated uint64
}

// cycles turns the signs of a concurrent collector into collections.
type cycles struct {
	// phase is the address of a word that changes with each phase of a cycle.
	phase uint64
	// changed is called when the signs have.
	changed func(r *vm.Reader)
	// evacuating, if not nil, reports whether objects have two copies.
	evacuating func(r *vm.Reader) bool

	signs   cycleSigns
	changes uint64
	until   time.Time
}

// observe takes the counts that every collector has.
func (c *cycles) observe(r *vm.Reader, common collections) collections {
	if signs := (cycleSigns{common.all, r.U64(c.phase), r.Unrelocated()}); signs != c.signs {
		if c.changes > 0 {
			c.until = time.Now().Add(cycleGap)
		}
		c.signs = signs
		c.changes++
		c.changed(r)
	}
	active := common.active || time.Now().Before(c.until) || c.evacuating != nil && c.evacuating(r)
	return collections{all: c.changes, full: c.changes, active: active}
}

func (j *jvm) openConcurrent() {
	if j.collector == vm.ZGC {
		j.openZGC()
	} else {
		j.openShenandoah()
	}
}

func (j *jvm) openZGC() {
	space := j.r.ZSpace()
	tables := j.r.CachedReader()
	j.cycles = &cycles{phase: space.GoodMask, changed: func(r *vm.Reader) { tables = r.CachedReader() }}
	j.shape.Range, j.shape.capacity = space.Range, j.r.Load(vm.MaxHeapSize)
	j.shape.uncolour = func(ref uint64) uint64 {
		tables.Reset()
		return j.shape.inView(tables.Resolve(ref))
	}
}

// inView gives an object one address, whichever of ZGC's views of the heap is the good one.
func (s *shape) inView(object vm.Oop) uint64 {
	if s.uncolour == nil || object == 0 {
		return uint64(object)
	}
	return s.Start + uint64(object)&(s.Size()-1)
}

// openShenandoah watches a count of phases: its count of collections is not kept up.
func (j *jvm) openShenandoah() {
	j.shape.forwards = true
	phase, _ := j.r.Counters().Addr("sun.gc.collector.1.invocations")
	switch {
	case phase != 0:
	case j.r.Has(vm.SafepointCounter):
		phase = j.r.Addr(vm.SafepointCounter)
	default:
		j.r.Fail(errNoCycleCount)
	}
	// The regions of a collection set leave it in one pause, so one stands for all.
	var region uint64
	j.cycles = &cycles{
		phase:      phase,
		changed:    func(r *vm.Reader) { region = j.evacuatedRegion(r) },
		evacuating: func(r *vm.Reader) bool { return region != 0 && inCollectionSet(r, region) },
	}
}

// evacuatedRegion returns a region of Shenandoah's collection set, or 0.
func (j *jvm) evacuatedRegion(r *vm.Reader) uint64 {
	const maxRegions = 1 << 20
	cached := r.CachedReader()
	defer func() { r.Fail(cached.Err()) }()
	count := min(cached.Get(j.heap, vm.ShenandoahRegions), maxRegions)
	for _, region := range cached.Words(cached.Get(j.heap, vm.ShenandoahRegionTable), int(count)) {
		if inCollectionSet(cached, region) {
			return region
		}
	}
	return 0
}

func inCollectionSet(r *vm.Reader, region uint64) bool {
	state := r.Get(region, vm.ShenandoahRegionState)
	return state == r.Const(vm.ShenandoahEvacuated) || state == r.Const(vm.ShenandoahPinnedEvacuated)
}
