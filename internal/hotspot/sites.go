package hotspot

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"jvmsight/internal/elffile"
	"jvmsight/internal/hotspot/pools"
	"jvmsight/internal/hotspot/vmstructs"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// maxSites bounds the sites of one probe, of which a forged library can have any number.
const maxSites = 8

// keptPrefixes start the mangled names of the symbols that this package uses.
var keptPrefixes = []string{
	"_ZN14RuntimeService", "_ZN20SafepointSynchronize", "_ZN16SafepointTracing", "_ZN8VMThread17", "_ZN12VM_Operation6",
	"_ZTV7VM_Exit", "_ZNK7VM_Exit4type", "_ZN15GCMemoryManager6", "_ZN13MemoryService1", "_ZN7GCCause9",
	"_ZN19ClassLoadingService", "_ZN13CompileBroker18c", "_ZN13CompileBroker25i", "_ZN13ThreadService", "_ZN2os22set_native",
	"_ZN17ThreadsSMRSupport17", "_ZN13WatcherThread15", "_ZN16java_lang_Thread1", "_ZN16java_lang_String1", "_ZN11ZGeneration4", "_ZN11ZGeneration6",
	"_ZTV17CopyMemoryManager", "_ZN17CopyMemoryManager4name", "_Z11before_exit", "_ZL18initial_time_count", vmstructs.SymbolPrefix,
}

func wanted(name []byte) bool {
	return slices.ContainsFunc(keptPrefixes, func(prefix string) bool {
		return len(name) >= len(prefix) && name[4] == prefix[4] && bytes.HasPrefix(name, []byte(prefix))
	}) || pools.Wants(name) || string(name) == openJ9Export
}

// siteSet is the probes of one build, and for each group where they come from.
type siteSet struct {
	list    []kernel.Site
	sources [kernel.GroupCount]record.Source
}

// place is an address and how to get the operands there.
type place struct {
	addr     uint64
	operands []elffile.Operand
	usdt     bool
}

// none stands for an operand that a site does not have.
const none = -1

type finder struct {
	lib *runtimes.Library
	siteSet
}

func findSites(lib *runtimes.Library) siteSet {
	f := &finder{lib: lib}
	f.findPauses()
	f.add(kernel.GroupArrivals, probes{kernel.BPFSiteKindSITE_ARRIVAL: f.entries("_ZN20SafepointSynchronize5blockE", true, 0)})
	// The pools' USDT probes fire up to 24 times in a pause, and never for the
	// collectors that count the pauses of a concurrent cycle.
	if !f.add(kernel.GroupGC, probes{kernel.BPFSiteKindSITE_GC_END: f.function("GCMemoryManager", "gc_end", 0, 4, 5)}) {
		f.add(kernel.GroupGC, probes{
			kernel.BPFSiteKindSITE_POOL_BEGIN: f.usdt("hotspot", "mem__pool__gc__begin", 0, 2, 5, 6, 7),
			kernel.BPFSiteKindSITE_POOL_END:   f.usdt("hotspot", "mem__pool__gc__end", 0, 2, 5, 6, 7),
		})
	}
	f.add(kernel.GroupThreads, probes{
		kernel.BPFSiteKindSITE_THREAD_NAME:   f.function("os", "set_native_thread_name", 0),
		kernel.BPFSiteKindSITE_THREAD_RETIRE: f.function("ThreadService", "remove_thread", 0),
	})
	if f.sources[kernel.GroupThreads] != "" {
		f.add(kernel.GroupThreads, probes{kernel.BPFSiteKindSITE_EXITING: f.entries("_Z11before_exitP10JavaThread", false)})
	}
	f.add(kernel.GroupClasses, probes{
		kernel.BPFSiteKindSITE_CLASS_LOAD: either(
			f.usdt("hotspot", "class__loaded", none, 3, 0, 1, 2), f.function("ClassLoadingService", "notify_class_loaded", 0, 1)),
		kernel.BPFSiteKindSITE_CLASS_UNLOAD: either(
			f.usdt("hotspot", "class__unloaded", none, 3, 0, 1, 2), f.function("ClassLoadingService", "notify_class_unloaded", 0)),
	})
	if !f.add(kernel.GroupCompile, probes{
		kernel.BPFSiteKindSITE_COMPILE_BEGIN: f.usdt("hotspot", "method__compile__begin"),
		kernel.BPFSiteKindSITE_COMPILE_END:   f.usdt("hotspot", "method__compile__end", 0, 2, 3, 4, 5),
	}) {
		f.add(kernel.GroupCompile, probes{
			kernel.BPFSiteKindSITE_COMPILE_BEGIN: f.function("CompileBroker", "invoke_compiler_on_method", 0),
			kernel.BPFSiteKindSITE_COMPILE_END:   f.function("CompileBroker", "collect_statistics"),
		})
	}
	slices.SortStableFunc(f.list, func(a, b kernel.Site) int { return int(a.Kind) - int(b.Kind) })
	return f.siteSet
}

func (f *finder) findPauses() {
	synced, end := f.function("RuntimeService", "record_safepoint_synchronized"), f.usdt("hs_private", "safepoint__end")
	// From JDK 13 on the JVM logs between releasing the threads and these calls,
	// but passes them the times, which the USDT probe does not have.
	if _, timed := f.lib.Symbols.Lookup("_ZN14RuntimeService20record_safepoint_endEl"); timed {
		synced, end = f.function("RuntimeService", "record_safepoint_synchronized", 0), f.function("RuntimeService", "record_safepoint_end", 0)
	}
	if !f.add(kernel.GroupPauses, probes{
		kernel.BPFSiteKindSITE_PAUSE_BEGIN: either(f.usdt("hs_private", "safepoint__begin"), f.function("RuntimeService", "record_safepoint_begin")),
		kernel.BPFSiteKindSITE_PAUSE_END:   either(end, f.function("RuntimeService", "record_safepoint_end")),
	}) {
		return
	}
	// Symbols name the operation from the pause's start and as the log does. The
	// USDT probe comes after the threads have stopped, and has other names on Shenandoah.
	if !f.add(kernel.GroupPauses, probes{kernel.BPFSiteKindSITE_PAUSE_SYNCED: synced}) {
		f.add(kernel.GroupPauses, probes{kernel.BPFSiteKindSITE_OPERATION: f.usdt("hotspot", "vmops__begin", 0)})
	}
}

type probes map[kernel.BPFSiteKind][]place

// add adds the probes to a group if every one of them has a site.
func (f *finder) add(group kernel.Group, all probes) bool {
	var sites []kernel.Site
	source := record.SourceSymbols
	for kind, places := range all {
		if len(places) == 0 || len(places) > maxSites {
			return false
		}
		for _, p := range places {
			site, ok := f.lib.Site(kind, group, p.addr, p.operands...)
			if !ok {
				return false
			}
			if sites = append(sites, site); p.usdt {
				source = record.SourceUSDT
			}
		}
	}
	if f.list = append(f.list, sites...); f.sources[group] != record.SourceUSDT {
		f.sources[group] = source
	}
	return true
}

func either(first, second []place) []place {
	if len(first) > 0 {
		return first
	}
	return second
}

// usdt returns every site of a probe, with the given arguments as its operands.
func (f *finder) usdt(provider, name string, args ...int) (places []place) {
	for _, probe := range f.lib.Symbols.USDT(provider, name) {
		p := place{addr: probe.Addr, operands: make([]elffile.Operand, len(args)), usdt: true}
		for i, arg := range args {
			if arg >= len(probe.Args) {
				return nil
			} else if arg != none {
				p.operands[i] = probe.Args[arg]
			}
		}
		places = append(places, p)
	}
	return places
}

// function returns the entry of a method, whatever its signature.
func (f *finder) function(class, method string, args ...int) []place {
	return f.entries(fmt.Sprintf("_ZN%d%s%d%sE", len(class), class, len(method), method), false, args...)
}

// entries returns those of the functions whose mangled names have a prefix and, if
// asked, of the parts that the compiler split off, which callers may enter directly.
func (f *finder) entries(prefix string, parts bool, args ...int) (places []place) {
	operands, used := make([]elffile.Operand, len(args)), 0
	for i, arg := range args {
		operands[i], used = elffile.Argument(arg), max(used, arg+1)
	}
	for _, fn := range f.lib.Symbols.WithPrefix(prefix) {
		_, suffix, _ := strings.Cut(fn.Name, ".")
		split := parts && strings.HasPrefix(suffix, "part.") && !strings.Contains(suffix, "cold")
		if fn.Func && (suffix == "" || split) && len(places) <= maxSites {
			places = append(places, place{addr: f.lib.Symbols.CheapSite(f.lib.File, fn, used), operands: operands})
		}
	}
	return places
}
