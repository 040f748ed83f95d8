package kernel

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cilium/ebpf"
)

// ProbeGroup is probes on one file that are attached, counted and detached as one.
type ProbeGroup struct {
	Name    string
	Program Program
	File    *os.File
	// Bias is what to add to a site's address to get the one in the process.
	Bias  uint64
	Sites []Site
}

type probeGroup struct {
	ProbeGroup
	program *ebpf.Program
	file    *fileProbes // nil unless its probes may be shared
	set     *probeSet   // nil unless it is enabled
}

// SetProbes prepares the probes of a JVM, and is called once. Nothing is attached until Enable.
// shared asks for probes on the files rather than on the process: one set then
// serves all their JVMs, and detaching takes as long for many as for one.
func (w *Watch) SetProbes(groups []ProbeGroup, mem io.ReaderAt, shared bool) error {
	prepared := make([]probeGroup, len(groups))
	keys := make([]fileKey, len(groups))
	tables := map[uint64]*siteTable{} // by bias
	for i, g := range groups {
		program, sites, err := w.k.loader.program(string(g.Program), BPFMapSites)
		if err != nil {
			return err
		}
		prepared[i] = probeGroup{ProbeGroup: g, program: program}
		keys[i], err = g.key()
		if err != nil {
			return err
		}
		if tables[g.Bias] == nil {
			tables[g.Bias] = &siteTable{sites: sites}
		}
		for _, site := range g.Sites {
			tables[g.Bias].entries = append(tables[g.Bias].entries, site.encode(i))
		}
	}
	if len(groups) > len(w.state.Hits) || len(tables) > len(w.state.Libraries) {
		return fmt.Errorf("a process can have %d groups of probes, in %d files", len(w.state.Hits), len(w.state.Libraries))
	}

	r := &w.k.probes
	r.mu.Lock()
	defer r.mu.Unlock()
	for bias, table := range tables {
		w.tables = append(w.tables, table)
		if err := r.retain(table); err != nil {
			return err
		}
		w.state.Libraries[len(w.tables)-1] = BPFLibrary{Table: table.id, Bias: bias}
	}
	if shared {
		for i, key := range keys {
			prepared[i].file = r.retainFile(key)
		}
	}
	w.groups, w.memory = prepared, mem
	return nil
}

// Enable attaches exactly the named groups. One that is dropped leaves the
// process even if its probes were shared; the other JVMs find that out from Intact.
func (w *Watch) Enable(names []string) error {
	var enabled uint32
	var errs []error
	var dropped []probeGroup
	for i := range w.groups {
		g := &w.groups[i]
		wanted := slices.Contains(names, g.Name) && len(g.Sites) > 0
		switch {
		case !wanted && g.set != nil:
			dropped = append(dropped, *g)
			g.set = nil
		case wanted && (g.set == nil || g.set.detached.Load()):
			var err error
			g.set, err = w.attach(g)
			errs = append(errs, err)
		}
		enabled |= cBool(g.set != nil) << i
	}
	atomic.AddUint64(&w.state.Attachments, 1)
	atomic.StoreUint32(&w.state.Groups, enabled)
	w.detach(dropped, true)
	return cmp.Or(errs...) // The others are likely to have the same cause.
}

// Disable detaches every group. Shared probes stay while another JVM has them enabled.
func (w *Watch) Disable() {
	atomic.StoreUint32(&w.state.Groups, 0)
	w.detach(w.groups, false)
	for i := range w.groups {
		w.groups[i].set = nil
	}
}

// Enabled reports whether Enable attached a group. w may be nil.
func (w *Watch) Enabled(name string) bool {
	return w != nil && slices.ContainsFunc(w.groups, func(g probeGroup) bool { return g.Name == name && g.set != nil })
}

// Intact is false if shared probes were detached for another JVM's sake. Enable
// then gives this JVM probes of its own.
func (w *Watch) Intact() bool {
	return !slices.ContainsFunc(w.groups, func(g probeGroup) bool { return g.set != nil && g.set.detached.Load() })
}

// Evicted reports whether it is this group that keeps the watch from being Intact.
func (w *Watch) Evicted(name string) bool {
	return slices.ContainsFunc(w.groups, func(g probeGroup) bool { return g.Name == name && g.set != nil && g.set.detached.Load() })
}

// Hits counts how often a group's probes have fired in this JVM while it was enabled.
func (w *Watch) Hits(name string) uint64 {
	i := slices.IndexFunc(w.groups, func(g probeGroup) bool { return g.Name == name })
	if i < 0 {
		return 0
	}
	return atomic.LoadUint64(&w.state.Hits[i])
}

// attach holds no lock while it reads the process's memory or attaches to the process, either of which can block.
func (w *Watch) attach(g *probeGroup) (*probeSet, error) {
	if g.file != nil {
		set, joined, err := g.file.share(w.k, g)
		// Copies of a file system, such as snapshots, have equal keys and different inodes.
		if err != nil || set != nil && (!joined || w.hasBreakpoint(g)) {
			return set, err
		}
		g.file.perProcess.Store(true)
		if set != nil {
			g.file.leave(w.k, set, false)
		}
	}
	return w.k.attach(g, w.pid)
}

// hasBreakpoint reports whether the process's code differs from the file's at a group's first site.
func (w *Watch) hasBreakpoint(g *probeGroup) bool {
	var mapped, stored [4]byte
	_, errMapped := w.memory.ReadAt(mapped[:], int64(g.Bias+g.Sites[0].Addr))
	_, errStored := g.File.ReadAt(stored[:], int64(g.Sites[0].Offset))
	return errMapped == nil && errStored == nil && mapped != stored
}

// detach takes shared probes from the other JVMs too if evict is set. Each detach
// waits for a grace period, so they run side by side.
func (w *Watch) detach(groups []probeGroup, evict bool) {
	var wg sync.WaitGroup
	for _, g := range groups {
		switch {
		case g.set == nil:
		case g.set.shared:
			wg.Go(func() { g.file.leave(w.k, g.set, evict) })
		default:
			wg.Go(func() { w.k.detach(g.set) })
		}
	}
	wg.Wait()
}

func (w *Watch) closeProbes() {
	w.detach(w.groups, false)
	r := &w.k.probes
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, g := range w.groups {
		if g.file != nil {
			r.releaseFile(g.file)
		}
	}
	for _, table := range w.tables {
		r.release(table)
	}
}
