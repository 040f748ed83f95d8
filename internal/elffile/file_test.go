package elffile

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

func TestOnlySymbolsWithAddressesAreKept(t *testing.T) {
	longest := strings.Repeat("x", maxName)
	file, _ := spec{
		symtab: []entry{
			function("f", 0x30), function("f", 0x20), function("f.part.1", 0x40), function("g", 0x50),
			function(longest, 1), function(longest+"x", 1), function("", 1),
			{"variable", elf.STT_OBJECT, 2, 0x60, 4},
			{"import", elf.STT_FUNC, elf.SHN_UNDEF, 0, 0},
			{"absolute", elf.STT_OBJECT, elf.SHN_ABS, 1, 0},
			{"local", elf.STT_TLS, 3, 8, 8},
		},
		dynsym: []entry{function("g", 0x50), function("exported", 0x70)},
	}.read(t)
	want := []Symbol{
		{"exported", 0x70, 8, true}, {"f", 0x20, 8, true}, {"f", 0x30, 8, true}, {"f.part.1", 0x40, 8, true},
		{"g", 0x50, 8, true}, {"variable", 0x60, 4, false}, {longest, 1, 8, true},
	}
	if diff := cmp.Diff(want, file.Symbols); diff != "" || !file.HasSymtab {
		t.Errorf("HasSymtab = %v; symbols (-want +got):\n%s", file.HasSymtab, diff)
	}
	if got, ok := file.Lookup("f"); !ok || got != want[1] {
		t.Errorf("Lookup(f) = %v, %v", got, ok)
	}
	if got, ok := file.Lookup("f."); ok {
		t.Errorf("Lookup found %v by a prefix", got)
	}
}

func TestStrippedFile(t *testing.T) {
	file, _ := spec{dynsym: []entry{function("exported", 0x70)}}.read(t)
	if _, ok := file.Lookup("exported"); !ok || file.HasSymtab {
		t.Errorf("found = %v, HasSymtab = %v", ok, file.HasSymtab)
	}
}

func TestPropertyChosenSymbolsComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stems := rapid.SliceOfDistinct(rapid.StringMatching(`[abc]{1,4}`), rapid.ID).Draw(t, "stems")
		padding := strings.Repeat("_", rapid.IntRange(0, maxName-8).Draw(t, "padding")) // to cross windows
		prefix := rapid.StringMatching(`[abc]{0,2}`).Draw(t, "prefix")
		s := spec{symtab: []entry{}, namesBackwards: rapid.Bool().Draw(t, "backwards")}
		var want []Symbol
		for i := range 30 * len(stems) {
			name := fmt.Sprint(stems[i%len(stems)], i, padding)
			s.symtab = append(s.symtab, function(name, uint64(i)))
			if strings.HasPrefix(name, prefix) {
				want = append(want, Symbol{name, uint64(i), 8, true})
			}
		}
		slices.SortFunc(want, func(a, b Symbol) int { return strings.Compare(a.Name, b.Name) })

		whole, r := s.read(t)
		chosen, err := Read(r, r.Size(), func(name []byte) bool { return bytes.HasPrefix(name, []byte(prefix)) })
		if err != nil || !slices.Equal(chosen.Symbols, want) || !slices.Equal(whole.WithPrefix(prefix), want) {
			t.Fatalf("the symbols differ; error: %v", err)
		}
	})
}

type countingReader struct {
	io.ReaderAt
	total, largest int
}

func (c *countingReader) ReadAt(p []byte, off int64) (int, error) {
	c.total, c.largest = c.total+len(p), max(c.largest, len(p))
	return c.ReaderAt.ReadAt(p, off)
}

func TestTablesAreStreamedWhateverTheirOrder(t *testing.T) {
	s := spec{namesBackwards: true}
	for i := range 20000 {
		s.symtab = append(s.symtab, function(fmt.Sprintf("%080d", i), 1))
	}
	raw := s.build()
	r := &countingReader{ReaderAt: bytes.NewReader(raw)}
	if _, err := Read(r, int64(len(raw)), all); err != nil {
		t.Fatal(err)
	}
	if r.largest > windowSize || r.total > 2*len(raw) {
		t.Errorf("read %d bytes of a file of %d, up to %d at once", r.total, len(raw), r.largest)
	}
}

func TestRefusals(t *testing.T) {
	good := spec{symtab: []entry{function("f", 1)}}.build()
	patched := func(at int, b ...byte) []byte {
		raw := slices.Clone(good)
		copy(raw[at:], b)
		return raw
	}
	altered := func(alter func([]elf.Section64)) []byte {
		return spec{symtab: []entry{function("f", 1)}, alterSections: alter}.build()
	}
	for _, c := range []struct {
		want string
		raw  []byte
	}{
		{"not an ELF file", nil},
		{"not an ELF file", []byte("#!/bin/sh\nexec java -jar app.jar\n")},
		{"ELF header: unexpected EOF", good[:40]},
		{"32-bit", patched(elf.EI_CLASS, 1)},
		{"little-endian", patched(elf.EI_DATA, 2)},
		{"EM_RISCV", patched(18, byte(elf.EM_RISCV))},
		{"program headers: 65535 entries", patched(56, 0xff, 0xff)},
		{"section headers: unexpected EOF", good[:len(good)-1]},
		{".symtab: compressed", altered(func(s []elf.Section64) { s[1].Flags = uint64(elf.SHF_COMPRESSED) })},
		{"over the limit", altered(func(s []elf.Section64) { s[1].Size = 1 << 40 })},
		{".symtab: no string table", altered(func(s []elf.Section64) { s[1].Link = 99 })},
		{"string table: unexpected EOF", altered(func(s []elf.Section64) { s[2].Off = 1<<64 - 1 })},
		{"USDT notes: truncated", spec{notes: note(codeAddr, baseAddr, "p", "n", "")[:30]}.build()},
	} {
		_, err := Read(bytes.NewReader(c.raw), int64(len(c.raw)), all)
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, Err32Bit) != (c.want == "32-bit") {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestOneNameSharedByManySymbolsIsBounded(t *testing.T) {
	s := spec{symtab: slices.Repeat([]entry{function("", 1)}, maxKept/maxName)}
	s.symtab[0].name = strings.Repeat("x", maxName)
	var table elf.Section64
	s.alterSections = func(sections []elf.Section64) { table = sections[1] }
	raw := s.build()
	for off := table.Off; off < table.Off+table.Size; off += elf.Sym64Size {
		le.PutUint32(raw[off:], 1)
	}
	if _, err := Read(bytes.NewReader(raw), int64(len(raw)), all); err == nil || !strings.Contains(err.Error(), "over the limit") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestAddresses(t *testing.T) {
	file, r := spec{code: append([]byte("cause\x00"), bytes.Repeat([]byte{'x'}, 0x20000)...)}.read(t)
	const loaded = 0x7f0000000000
	for _, into := range []uint64{0, 0x10000} { // mprotect can split a mapping
		if bias, ok := file.Bias(loaded+codeAddr+into, codeOffset+into); !ok || bias != loaded {
			t.Errorf("Bias = %#x, %v", bias, ok)
		}
	}
	if _, ok := file.Bias(loaded, 0); ok {
		t.Error("Bias accepted a mapping of data")
	}
	if off, ok := file.Offset(codeAddr + 5); !ok || off != codeOffset+5 {
		t.Errorf("Offset = %#x, %v", off, ok)
	}
	if _, ok := file.Offset(relroAddr + 0x80); ok {
		t.Error("Offset found a zeroed variable in the file")
	}
	if got, err := file.CString(r, codeAddr, 5); got != "cause" {
		t.Errorf("CString = %q, %v", got, err)
	}
	for _, addr := range []uint64{codeAddr, codeAddr + 0x20004, 0} {
		if got, err := file.CString(r, addr, 4); err == nil {
			t.Errorf("CString(%#x) = %q", addr, got)
		}
	}
}

func TestProbes(t *testing.T) {
	file, _ := spec{code: make([]byte, 64), notes: slices.Concat(
		note(codeAddr+1, baseAddr, "hotspot", "gc__begin", "1@%al"),
		note(codeAddr+2-0x1000, baseAddr-0x1000, "hotspot", "gc__begin", ""), // prelinked
		note(0, baseAddr, "hotspot", "gc__begin", ""),
		note(dataAddr, baseAddr, "hotspot", "gc__begin", ""),
		encode([]uint32{4, 4, 3, 0x554e47, 0}), // GNU's
		note(codeAddr+3, baseAddr, "other", "gc__begin", "8@flag(%rip)"),
	)}.read(t)
	want := []Probe{
		{Provider: "hotspot", Name: "gc__begin", Addr: codeAddr + 1, Args: []Operand{inRegister(80, 1)}},
		{Provider: "hotspot", Name: "gc__begin", Addr: codeAddr + 2},
	}
	if diff := cmp.Diff(want, file.USDT("hotspot", "gc__begin"), cmpopts.EquateErrors()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if other := file.USDT("other", "gc__begin"); len(other) != 1 || other[0].Err == nil {
		t.Errorf("got %v, want one site with an error", other)
	}
}

func FuzzRead(f *testing.F) {
	for _, s := range []spec{amd64("b802000000 c3"), arm64(0x528002e0, 0xd65f03c0)} {
		s.symtab, s.notes = []entry{function("f", codeAddr)}, note(codeAddr, baseAddr, "p", "n", "8@%rdi")
		s.withoutCodeRoom = true
		f.Add(s.build())
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		r := bytes.NewReader(raw)
		file, err := Read(r, r.Size(), all)
		if err != nil {
			return
		}
		for _, s := range file.Symbols {
			if found, ok := file.Lookup(s.Name); !ok || found.Addr > s.Addr {
				t.Errorf("Lookup(%q) = %v, %v", s.Name, found, ok)
			}
			if off, ok := file.Offset(file.CheapSite(r, s, 1)); ok && off >= uint64(len(raw)) {
				t.Errorf("offset %#x is past the file", off)
			}
			if text, _ := file.CString(r, s.Addr, 8); len(text) > 8 {
				t.Errorf("%q is over the limit", text)
			}
			_, _ = file.Evaluate(r, s.Addr, 1)
		}
	})
}

func FuzzNotes(f *testing.F) {
	f.Add(note(codeAddr, baseAddr, "hotspot", "gc__begin", "8@%rdi -4@-20(%rbp)"))
	empty, _ := spec{code: make([]byte, 64)}.read(f)
	f.Fuzz(func(t *testing.T, notes []byte) {
		file := *empty
		_ = file.parseNotes(string(notes), baseAddr)
		for _, p := range file.Probes {
			if p.Addr-codeAddr >= 64 || p.Err != nil && p.Args != nil {
				t.Errorf("kept %+v", p)
			}
		}
	})
}
