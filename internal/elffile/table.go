package elffile

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	maxSymbols     = 1 << 20   // in one table
	maxStringTable = 256 << 20 // bytes
	maxName        = 1024      // bytes
	maxKept        = 32 << 20  // bytes of memory for the symbols kept
	keptOverhead   = 64        // what a kept symbol costs besides its name
	windowSize     = 64 << 10
)

// window shows a section through a fixed buffer. Going through it in order
// reads each part of the file about once.
type window struct {
	r       io.ReaderAt
	section elf.Section64
	start   uint64 // of buf, in the section
	buf     []byte
}

// at returns n bytes at off, or fewer where the section ends. They are valid
// until the next call.
func (w *window) at(off, n uint64) ([]byte, error) {
	if off >= w.section.Size {
		return nil, nil
	}
	left := w.section.Size - off
	n = min(n, left)
	if off < w.start || !within(off-w.start, n, uint64(len(w.buf))) {
		w.start, w.buf = off, w.buf[:min(left, uint64(cap(w.buf)))]
		if err := readFull(w.r, w.buf, w.section.Off+off); err != nil {
			return nil, err
		}
	}
	return w.buf[off-w.start:][:n], nil
}

// show turns the window to another section.
func (w *window) show(s elf.Section64) { w.section, w.start, w.buf = s, 0, w.buf[:0] }

// tableReader reads symbol tables in three forward passes: the entries, for
// where their names are; the names, to choose; and the chosen entries. So it
// holds 8 bytes a symbol and no string table, however the names are ordered.
type tableReader struct {
	img    *image
	keep   func(name []byte) bool
	window window
	spent  int // of maxKept
	kept   []Symbol
}

// choice is a table entry whose name was accepted.
type choice struct {
	index uint32
	name  string
}

func (file *File) readSymbols(img *image, keep func(name []byte) bool) error {
	t := tableReader{img: img, keep: keep, window: window{r: img.r, buf: make([]byte, 0, min(windowSize, img.size))}}
	if s, ok := img.typed(elf.SHT_SYMTAB); ok {
		file.HasSymtab = true
		if err := t.read(s); err != nil {
			return fmt.Errorf(".symtab: %w", err)
		}
	}
	if s, ok := img.typed(elf.SHT_DYNSYM); ok {
		if err := t.read(s); err != nil {
			return fmt.Errorf(".dynsym: %w", err)
		}
	}
	file.Symbols = sortSymbols(t.kept)
	return nil
}

// sortSymbols also drops those that repeat.
func sortSymbols(symbols []Symbol) []Symbol {
	slices.SortFunc(symbols, func(a, b Symbol) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.Addr, b.Addr))
	})
	return slices.CompactFunc(symbols, func(a, b Symbol) bool { return a.Name == b.Name && a.Addr == b.Addr })
}

func (t *tableReader) read(table elf.Section64) error {
	names, err := t.img.namesOf(table)
	if err != nil {
		return err
	}
	refs, err := t.defined(table)
	if err != nil {
		return err
	}
	chosen, err := t.choose(names, refs)
	if err != nil {
		return err
	}
	return t.collect(table, chosen)
}

// namesOf checks a symbol table against the limits, and returns its string table.
func (img *image) namesOf(table elf.Section64) (elf.Section64, error) {
	if err := img.check(table, maxSymbols*elf.Sym64Size); err != nil {
		return elf.Section64{}, err
	}
	if uint64(table.Link) >= uint64(len(img.sections)) || elf.SectionType(img.sections[table.Link].Type) != elf.SHT_STRTAB {
		return elf.Section64{}, errors.New("no string table")
	}
	names := img.sections[table.Link]
	if err := img.check(names, maxStringTable); err != nil {
		return elf.Section64{}, fmt.Errorf("string table: %w", err)
	}
	return names, nil
}

// defined returns name offset<<32 | index for each defined symbol, sorted.
func (t *tableReader) defined(table elf.Section64) ([]uint64, error) {
	t.window.show(table)
	count := table.Size / elf.Sym64Size
	refs := make([]uint64, 0, count)
	for i := range count {
		raw, err := t.window.at(i*elf.Sym64Size, elf.Sym64Size)
		if err != nil {
			return nil, err
		}
		if s := decodeSymbol(raw); hasAddress(s) {
			refs = append(refs, uint64(s.Name)<<32|i)
		}
	}
	slices.Sort(refs)
	return refs, nil
}

func (t *tableReader) choose(names elf.Section64, refs []uint64) ([]choice, error) {
	t.window.show(names)
	var chosen []choice
	for _, ref := range refs {
		raw, err := t.window.at(ref>>32, maxName+1)
		if err != nil {
			return nil, err
		}
		n := bytes.IndexByte(raw, 0)
		if n <= 0 || !t.keep(raw[:n:n]) {
			continue
		}
		t.spent += n + keptOverhead
		if t.spent > maxKept {
			return nil, fmt.Errorf("matching symbols are over the limit of %d bytes", maxKept)
		}
		chosen = append(chosen, choice{uint32(ref), string(raw[:n])})
	}
	return chosen, nil
}

func (t *tableReader) collect(table elf.Section64, chosen []choice) error {
	t.window.show(table)
	slices.SortFunc(chosen, func(a, b choice) int { return cmp.Compare(a.index, b.index) })
	t.kept = slices.Grow(t.kept, len(chosen))
	for _, c := range chosen {
		raw, err := t.window.at(uint64(c.index)*elf.Sym64Size, elf.Sym64Size)
		if err != nil {
			return err
		}
		s := decodeSymbol(raw)
		t.kept = append(t.kept, Symbol{Name: c.name, Addr: s.Value, Size: s.Size, Func: elf.ST_TYPE(s.Info) == elf.STT_FUNC})
	}
	return nil
}

func decodeSymbol(raw []byte) elf.Sym64 {
	return elf.Sym64{Name: le.Uint32(raw), Info: raw[4], Shndx: le.Uint16(raw[6:]), Value: le.Uint64(raw[8:]), Size: le.Uint64(raw[16:])}
}

// hasAddress leaves out imports, absolute values, thread-local offsets and the
// names of files and sections.
func hasAddress(s elf.Sym64) bool {
	section, kind := elf.SectionIndex(s.Shndx), elf.ST_TYPE(s.Info)
	return section != elf.SHN_UNDEF && section < elf.SHN_LORESERVE &&
		(kind == elf.STT_FUNC || kind == elf.STT_OBJECT || kind == elf.STT_NOTYPE)
}
