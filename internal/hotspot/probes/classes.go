package probes

import (
	"jvmsight/internal/hotspot/vm"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

var classFeature = feature{
	name: "class", onRequest: record.TypeClassLoad, capability: record.CapClasses,
	sites: allOf(
		firstOf(
			usdt(kernel.BPFSiteKindSITE_CLASS_LOAD, "hotspot", "class__loaded", none, 3, 0, 1, 2),
			method(kernel.BPFSiteKindSITE_CLASS_LOAD, "ClassLoadingService", "notify_class_loaded", 0, 1)),
		firstOf(
			usdt(kernel.BPFSiteKindSITE_CLASS_UNLOAD, "hotspot", "class__unloaded", none, 3, 0, 1, 2),
			method(kernel.BPFSiteKindSITE_CLASS_UNLOAD, "ClassLoadingService", "notify_class_unloaded", 0))),
	layout: func(r *vm.Reader, l *kernel.BPFHotspotLayout) {
		classNameLayout(r, l)
		l.KlassLoaderData, l.LoaderKlass = offset(r, vm.KlassLoaderData), uint16(r.LoaderKlassOffset())
	},
	newDecoder: func(s *Set) decoder {
		return &classes{Set: s, loaders: map[uint64]string{}, modules: modules{known: map[loadedPackage]string{}}}
	},
}

// classCounters are jstat's names for vm.ClassCounters, which are the first counters that BPF copies.
var classCounters = [...]string{"java.cls.loadedClasses", "java.cls.sharedLoadedClasses", "java.cls.unloadedClasses", "java.cls.sharedUnloadedClasses"}

// maxLoaders bounds the names of loaders that are kept.
const maxLoaders = 1024

type classes struct {
	*Set
	loaders map[uint64]string
	modules modules
	// unloading says that a loader's class may be gone and its address used again.
	unloading bool
	counts    [len(classCounters)]int64 // as last known
}

func (c *classes) start(r *vm.Reader) {
	for i, name := range classCounters {
		addr, ok := c.counters.Addr(name)
		if !ok {
			addr = r.JVM.Reader().PerfValue(vm.ClassCounters[i])
		}
		c.layout.Counters[i] = addr
	}
}

func (c *classes) decode(event kernel.Event, _ *record.Pause) {
	if event.Kind() != kernel.BPFEventKindEVENT_CLASS {
		return
	}
	e := kernel.As[kernel.BPFClassEvent](event)
	name := e.Name.Read(c.jvm.Memory)
	if name == "" {
		c.out.Lose()
		return
	}
	class := &record.Class{Meta: c.out.Meta(record.TypeClassLoad, event.Time()), Name: vm.ExternalName(name), Thread: c.out.Thread(e.Tid)}
	if e.Unloaded != 0 {
		class.Type, c.unloading = record.TypeClassUnload, true
	} else {
		class.Shared, class.Module = new(e.Shared != 0), c.modules.of(c.jvm, e.LoaderData, name)
	}
	if e.LoaderKnown != 0 {
		class.Loader = c.loaderName(e.Loader)
	}
	c.out.Emit(class)
}

func (c *classes) loaderName(loader uint64) string {
	if loader == 0 {
		return "bootstrap"
	}
	name, known := c.loaders[loader]
	if !known {
		r, klass := c.jvm.Reader(), vm.Klass(loader)
		if c.layout.LoaderKlass == 0 { // BPF read the loader's header.
			klass = r.Encoding().Klass(loader)
		}
		name = klass.Name(r)
		c.loaders[loader] = name
	}
	return name
}

// flush forgets everything after an unloading, which frees loaders' addresses.
func (c *classes) flush(bool) bool {
	if c.unloading || len(c.loaders) > maxLoaders || len(c.modules.known) > maxPackages {
		clear(c.loaders)
		clear(c.modules.known)
	}
	c.unloading, c.modules.steps = false, 0
	return false
}

func (c *classes) hasTotals() bool { return c.layout.Counters[0] != 0 }

// addTotals reads the counters or, once the JVM has gone, takes BPF's copy from its last safepoint.
func (c *classes) addTotals(t *runtimes.Totals) {
	if !c.hasTotals() {
		return
	}
	r, copied := c.jvm.Reader(), c.watch.HotSpotCounters()
	for i := range c.counts {
		c.counts[i] = max(c.counts[i], int64(copied[i]), int64(r.U64(c.layout.Counters[i])))
	}
	loaded, unloaded := c.counts[0]+c.counts[1], c.counts[2]+c.counts[3]
	t.Classes = &record.Classes{Loaded: loaded, Unloaded: &unloaded, Current: new(loaded - unloaded)}
	t.SinceStart.ClassesLoaded, t.SinceStart.ClassesUnloaded = &loaded, &unloaded
}
