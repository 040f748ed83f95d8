package elffile

import (
	"bytes"
	"cmp"
	"debug/elf"
	"io"
	"math"
	"slices"
	"sort"
	"strings"
)

// maxAliases is how many names of one function are compared.
const maxAliases = 8

// Functions finds the function at an address. It keeps 12 bytes for each, and
// reads names from the file when asked. It is safe for concurrent use.
type Functions struct {
	r      io.ReaderAt
	names  elf.Section64
	sorted []extent // by start, then by name
}

// extent is a function's code, and where its name is in the string table.
type extent struct{ start, size, name uint32 }

// ReadFunctions indexes .symtab, or .dynsym if the file is stripped. It leaves out
// functions of no stated size and those past 4 GiB. f must stay open.
func ReadFunctions(f io.ReaderAt, size int64) (*Functions, error) {
	img, err := readImage(f, size)
	if err != nil {
		return nil, err
	}
	table, ok := img.typed(elf.SHT_SYMTAB)
	if !ok {
		table, ok = img.typed(elf.SHT_DYNSYM)
	}
	if !ok {
		return &Functions{}, nil
	}
	names, err := img.namesOf(table)
	if err != nil {
		return nil, err
	}
	entries := window{r: f, section: table, buf: make([]byte, 0, min(windowSize, img.size))}
	count := table.Size / elf.Sym64Size
	found := make([]extent, 0, count)
	for i := range count {
		raw, err := entries.at(i*elf.Sym64Size, elf.Sym64Size)
		if err != nil {
			return nil, err
		}
		s := decodeSymbol(raw)
		if hasAddress(s) && elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0 && within(s.Value, s.Size, math.MaxUint32) {
			found = append(found, extent{uint32(s.Value), uint32(s.Size), s.Name})
		}
	}
	slices.SortFunc(found, func(a, b extent) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.name, b.name)) })
	return &Functions{r: f, names: names, sorted: slices.Clone(found)}, nil
}

// Len is the number of functions.
func (t *Functions) Len() int { return len(t.sorted) }

// Start returns the first address of the function that holds addr.
func (t *Functions) Start(addr uint64) (uint64, bool) {
	for _, e := range t.aliases(addr) {
		if addr-uint64(e.start) < uint64(e.size) {
			return uint64(e.start), true
		}
	}
	return 0, false
}

// Name returns the mangled name of the function that starts at start, or "". Of
// several it takes the one that callers use: "malloc" and not "__libc_malloc".
func (t *Functions) Name(start uint64) string {
	underscores := func(name string) int { return len(name) - len(strings.TrimLeft(name, "_")) }
	best := ""
	for _, e := range t.aliases(start) {
		name := t.text(uint64(e.name))
		if name == "" || uint64(e.start) != start {
			continue
		}
		if best == "" || cmp.Or(underscores(name)-underscores(best), len(name)-len(best)) < 0 {
			best = name
		}
	}
	return best
}

// aliases returns the functions with the highest start that is not above addr.
func (t *Functions) aliases(addr uint64) []extent {
	end := sort.Search(len(t.sorted), func(i int) bool { return uint64(t.sorted[i].start) > addr })
	first := end
	for first > 0 && end-first < maxAliases && t.sorted[first-1].start == t.sorted[end-1].start {
		first--
	}
	return t.sorted[first:end]
}

// text returns a string of the string table without its "@VERSION", or "".
func (t *Functions) text(off uint64) string {
	if off >= t.names.Size {
		return ""
	}
	raw := make([]byte, min(maxName+1, t.names.Size-off))
	if readFull(t.r, raw, t.names.Off+off) != nil {
		return ""
	}
	return string(raw[:max(bytes.IndexAny(raw, "\x00@"), 0)])
}
