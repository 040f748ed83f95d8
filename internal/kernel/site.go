package kernel

import (
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/cilium/ebpf"

	"jvmsight/internal/elffile"
)

// Site is one place to probe. Operands that are not given read as 0.
type Site struct {
	Kind     BPFSiteKind
	Addr     uint64 // at link time
	Offset   uint64 // in the file
	Operands []elffile.Operand
}

// NewSite returns the site at a link-time address, or false if that is not in the file.
func NewSite(lib *elffile.Library, kind BPFSiteKind, addr uint64, operands ...elffile.Operand) (Site, bool) {
	offset, ok := lib.Symbols.Offset(addr)
	return Site{Kind: kind, Addr: addr, Offset: offset, Operands: operands}, ok
}

type siteEntry struct {
	addr uint64
	site BPFSite
}

func (s Site) encode(group int) siteEntry {
	site := BPFSite{Kind: uint32(s.Kind), Group: uint32(group)}
	for i, op := range s.Operands {
		site.Operands[i] = BPFOperand{
			Value: op.Value, Reg: op.Reg, Index: op.Index, Kind: uint8(op.Kind), Size: op.Size, Scale: op.Scale, IsSigned: uint8(cBool(op.Signed)),
		}
	}
	return siteEntry{s.Addr, site}
}

// hashSeed is random, so that no target can choose sites that hash like another's.
var hashSeed = maphash.MakeSeed()

// hashOf is never 0.
func hashOf[T comparable](items []T) uint64 {
	var h maphash.Hash
	h.SetSeed(hashSeed)
	for _, item := range items {
		maphash.WriteComparable(&h, item)
	}
	return h.Sum64() | 1
}

// siteTable is one library's sites in the BPF map. Its id is their hash, so JVMs of one build share it.
type siteTable struct {
	id      uint64
	sites   *ebpf.Map
	entries []siteEntry
}

// retain counts a user of the table even if it fails. The caller holds the lock.
func (r *probeRegistry) retain(t *siteTable) error {
	t.id = hashOf(t.entries)
	r.tableUsers[t.id]++
	for _, e := range t.entries {
		// An entry that exists is left alone: BPF may be reading it.
		err := t.sites.Update(&BPFSiteKey{Table: t.id, Address: e.addr}, &e.site, ebpf.UpdateNoExist)
		if err != nil && !errors.Is(err, ebpf.ErrKeyExist) {
			return fmt.Errorf("too many different JVM builds at once: %w", err)
		}
	}
	return nil
}

func (r *probeRegistry) release(t *siteTable) {
	r.tableUsers[t.id]--
	if r.tableUsers[t.id] > 0 {
		return
	}
	delete(r.tableUsers, t.id)
	for _, e := range t.entries {
		_ = t.sites.Delete(&BPFSiteKey{Table: t.id, Address: e.addr}) // It may never have been put.
	}
}
