package kernel

import (
	"fmt"
	"slices"

	"jvmsight/internal/elffile"
)

// Group is a set of probes that is attached, counted and shed as one.
type Group = BPFProbeGroup

// The groups.
const (
	GroupPauses   = BPFProbeGroupGROUP_PAUSES
	GroupArrivals = BPFProbeGroupGROUP_ARRIVALS
	GroupGC       = BPFProbeGroupGROUP_GC
	GroupThreads  = BPFProbeGroupGROUP_THREADS
	GroupClasses  = BPFProbeGroupGROUP_CLASSES
	GroupCompile  = BPFProbeGroupGROUP_COMPILE
	GroupCount    = BPFProbeGroupGROUP_COUNT
)

// Groups is a set of groups.
type Groups uint32

// GroupsOf returns the set of the given groups.
func GroupsOf(groups ...Group) (set Groups) {
	for _, g := range groups {
		set |= 1 << g
	}
	return set
}

// Has reports whether g is in the set.
func (s Groups) Has(g Group) bool { return s&(1<<g) != 0 }

// Site is one place to probe. Operands that are not given read as 0.
type Site struct {
	Kind     BPFSiteKind
	Group    Group
	Addr     uint64 // at link time
	Offset   uint64 // in the file
	Operands []elffile.Operand
}

func (s Site) equal(other Site) bool {
	return s.Kind == other.Kind && s.Group == other.Group && s.Addr == other.Addr && s.Offset == other.Offset &&
		slices.Equal(s.Operands, other.Operands)
}

func (s Site) encode() *BPFSite {
	site := &BPFSite{Kind: uint32(s.Kind), Group: uint32(s.Group)}
	for i, op := range s.Operands {
		site.Operands[i] = BPFOperand{Value: op.Value, Reg: op.Reg, Index: op.Index, Kind: uint8(op.Kind), Size: op.Size, Scale: op.Scale}
		if op.Signed {
			site.Operands[i].IsSigned = 1
		}
	}
	return site
}

// siteTable is one build's sites in the BPF map. JVMs with equal sites share it.
type siteTable struct {
	id    uint64
	sites []Site
	users int
}

func (k *Kernel) acquireTable(sites []Site) (*siteTable, error) {
	r := &k.probes
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, table := range r.tables {
		if slices.EqualFunc(table.sites, sites, Site.equal) {
			table.users++
			return table, nil
		}
	}
	r.lastID++
	table := &siteTable{id: r.lastID, sites: sites, users: 1}
	for _, site := range sites {
		if err := k.objects.Sites.Put(&BPFSiteKey{Library: table.id, Address: site.Addr}, site.encode()); err != nil {
			k.deleteTable(table)
			return nil, fmt.Errorf("too many different JVM builds at once: %w", err)
		}
	}
	r.tables = append(r.tables, table)
	return table, nil
}

func (k *Kernel) releaseTable(table *siteTable) {
	r := &k.probes
	r.mu.Lock()
	defer r.mu.Unlock()
	if table.users--; table.users == 0 {
		r.tables = slices.DeleteFunc(r.tables, func(t *siteTable) bool { return t == table })
		k.deleteTable(table)
	}
}

func (k *Kernel) deleteTable(table *siteTable) {
	for _, site := range table.sites {
		_ = k.objects.Sites.Delete(&BPFSiteKey{Library: table.id, Address: site.Addr}) // It may never have been put.
	}
}
