package omr

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"jvmsight/internal/elffile"
	"jvmsight/internal/kernel"
	"jvmsight/internal/record"
	"jvmsight/internal/runtimes"
)

// The listeners are named listenerPrefix, an entry of listeners, and "Start" or
// "End". OpenJ9 has two sets, for the balanced policy and for the others.
const listenerPrefix = "globalGCHook"

var listeners = []struct {
	name    string
	trigger kernel.BPFOmrTrigger
}{
	{"AFCycle", allocationFailure}, {"Sys", system}, {"CC", concurrent}, {"Increment", increment},
}

// The other functions, by the start of their mangled names. Each is called
// from another source file than its own, so the compiler cannot have inlined it.
const (
	acquireFunc = "_ZN22MM_EnvironmentDelegate24acquireExclusiveVMAccessE"
	releaseFunc = "_ZN22MM_EnvironmentDelegate24releaseExclusiveVMAccessE"
	collectFunc = "_ZN12MM_Collector14garbageCollectE"
	// classHook is a listener, in any class or none.
	classHook = "internalClassLoadHook"
)

const classProbes = "class"

// maxClones is how many functions may answer to one name.
const maxClones = 4

func wanted(name []byte) bool {
	return bytes.Contains(name, []byte(listenerPrefix)) || bytes.Contains(name, []byte(classHook)) ||
		slices.ContainsFunc([]string{acquireFunc, releaseFunc, collectFunc}, func(f string) bool { return bytes.HasPrefix(name, []byte(f)) })
}

// named reports whether a symbol is the entry of the function whose mangled
// name starts with name, or of one called name in C or in any C++ scope. The
// compiler's fragments and variants, such as ".cold", take other arguments.
func named(s elffile.Symbol, name string) bool {
	if !s.Func || strings.Contains(s.Name, ".") {
		return false
	}
	if strings.HasPrefix(name, "_Z") {
		return strings.HasPrefix(s.Name, name)
	}
	return s.Name == name || strings.Contains(s.Name, strconv.Itoa(len(name))+name)
}

// find returns the sites of the functions of one name, which are read up to their args-th argument.
func find(lib *elffile.Library, name string, args int, kind kernel.BPFSiteKind, operands ...elffile.Operand) (sites []kernel.Site) {
	for _, s := range lib.Symbols.Symbols {
		if !named(s, name) || len(sites) == maxClones {
			continue
		}
		site, ok := kernel.NewSite(lib, kind, lib.Symbols.CheapSite(lib.File, s, args), operands...)
		if ok && !slices.ContainsFunc(sites, func(other kernel.Site) bool { return other.Addr == site.Addr }) {
			sites = append(sites, site)
		}
	}
	return sites
}

// probes is what a library has to probe. All that concerns collections is in one
// group, since a pause takes its details from their events.
type probes struct {
	listeners, stops, collect, classes []kernel.Site
}

func findProbes(lib *elffile.Library) (p probes) {
	for _, l := range listeners {
		operands := []elffile.Operand{elffile.Argument(1), elffile.Argument(2), {Kind: elffile.Constant, Size: 8, Value: int64(l.trigger)}}
		start := find(lib, listenerPrefix+l.name+"Start", 3, kernel.BPFSiteKindSITE_OMR_START, operands...)
		end := find(lib, listenerPrefix+l.name+"End", 3, kernel.BPFSiteKindSITE_OMR_END, operands...)
		if start != nil && end != nil {
			p.listeners = slices.Concat(p.listeners, start, end)
		}
	}
	p.classes = find(lib, classHook, 3, kernel.BPFSiteKindSITE_OMR_CLASS, elffile.Argument(2))
	if p.listeners == nil {
		return p
	}
	p.collect = find(lib, collectFunc, 5, kernel.BPFSiteKindSITE_OMR_COLLECT, elffile.Argument(4))
	acquire := find(lib, acquireFunc, 0, kernel.BPFSiteKindSITE_OMR_ACQUIRE)
	release := find(lib, releaseFunc, 0, kernel.BPFSiteKindSITE_OMR_RELEASE)
	if acquire != nil && release != nil {
		p.stops = slices.Concat(acquire, release)
	}
	return p
}

// Probes returns the groups that have a site in the collector's file.
func (r *Runtime) Probes() (groups []runtimes.ProbeGroup) {
	group := func(name string, sites ...[]kernel.Site) kernel.ProbeGroup {
		return kernel.ProbeGroup{Name: name, Program: kernel.OMRProbes, File: r.lib.File, Bias: r.lib.Bias, Sites: slices.Concat(sites...)}
	}
	p := &r.probes
	if p.listeners != nil && r.options.policy != metronome {
		groups = append(groups, runtimes.ProbeGroup{ProbeGroup: group(runtimes.PauseProbes, p.listeners, p.stops, p.collect), StopsWorld: true})
	}
	if p.classes != nil {
		groups = append(groups, runtimes.ProbeGroup{ProbeGroup: group(classProbes, p.classes), OnRequest: record.TypeClassLoad})
	}
	return groups
}
