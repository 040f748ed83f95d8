package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
)

// The layout of a test file. No address equals its offset.
const (
	codeOffset, codeAddr   = 0x10000, 0x410000
	relroOffset, relroAddr = 0x400, 0x620400
	dataAddr               = relroAddr + 0x40 // writable for good
	baseAddr               = 0x500000         // of .stapsdt.base
)

// spec describes a test file.
type spec struct {
	machine         elf.Machine
	code            []byte
	data            [0x80]byte
	relocations     []elf.Rela64
	symtab, dynsym  []entry
	notes           []byte
	namesBackwards  bool
	alterSections   func([]elf.Section64)
	withoutCodeRoom bool // put the code at 0x500, for a small file
}

type entry struct {
	name       string
	kind       elf.SymType
	section    elf.SectionIndex
	addr, size uint64
}

func function(name string, addr uint64) entry { return entry{name, elf.STT_FUNC, 1, addr, 8} }

func encode[T any](v T) []byte {
	raw, err := binary.Append(nil, le, v)
	if err != nil {
		panic(err)
	}
	return raw
}

// amd64 turns hexadecimal bytes into code.
func amd64(text string) spec {
	code, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		panic(err)
	}
	return spec{machine: elf.EM_X86_64, code: code}
}

func arm64(words ...uint32) spec { return spec{machine: elf.EM_AARCH64, code: encode(words)} }

func note(addr, base uint64, provider, name, operands string) []byte {
	body := append(encode([]uint64{addr, base, 0}), provider+"\x00"+name+"\x00"+operands+"\x00"...)
	padding := make([]byte, -len(body)&3)
	return slices.Concat(encode([]uint32{8, uint32(len(body)), 3}), []byte("stapsdt\x00"), body, padding)
}

func (s spec) tables(entries []entry) (table, names []byte) {
	symbols, names := make([]elf.Sym64, len(entries)+1), []byte{0}
	for i := range entries {
		if s.namesBackwards {
			i = len(entries) - 1 - i
		}
		e := entries[i]
		symbols[i+1] = elf.Sym64{Name: uint32(len(names)), Info: byte(e.kind), Shndx: uint16(e.section), Value: e.addr, Size: e.size}
		names = append(names, e.name+"\x00"...)
	}
	return encode(symbols), names
}

func (s spec) build() []byte {
	start := uint64(codeOffset)
	if s.withoutCodeRoom {
		start = 0x500
	}
	raw := append(make([]byte, start), s.code...)
	copy(raw[relroOffset:], s.data[:])

	sections, names := []elf.Section64{{}}, []byte{0}
	add := func(name string, kind elf.SectionType, content []byte) {
		sections = append(sections, elf.Section64{
			Name: uint32(len(names)), Type: uint32(kind), Addr: baseAddr,
			Off: uint64(len(raw)), Size: uint64(len(content)), Link: uint32(len(sections) + 1),
		})
		names, raw = append(names, name+"\x00"...), append(raw, content...)
	}
	if s.symtab != nil {
		table, text := s.tables(s.symtab)
		add(".symtab", elf.SHT_SYMTAB, table)
		add(".strtab", elf.SHT_STRTAB, text)
	}
	table, text := s.tables(s.dynsym)
	add(".dynsym", elf.SHT_DYNSYM, table)
	add(".dynstr", elf.SHT_STRTAB, text)
	add(".rela.dyn", elf.SHT_RELA, encode(s.relocations)) //nolint:misspell // relocations with addends
	add(".note.stapsdt", elf.SHT_NOTE, s.notes)
	add(".stapsdt.base", elf.SHT_PROGBITS, nil)
	add("", elf.SHT_STRTAB, append(slices.Clone(names), 0))
	if s.alterSections != nil {
		s.alterSections(sections)
	}

	segments := []elf.Prog64{
		{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_W), Off: relroOffset, Vaddr: relroAddr, Filesz: 0x80, Memsz: 0x100},
		{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Off: start, Vaddr: codeAddr, Filesz: uint64(len(s.code))},
		{Type: uint32(elf.PT_GNU_RELRO), Off: relroOffset, Vaddr: relroAddr, Filesz: dataAddr - relroAddr},
	}
	header := elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Machine: uint16(s.machine), Version: 1,
		Phoff: 64, Phentsize: 56, Phnum: uint16(len(segments)),
		Shoff: uint64(len(raw)), Shentsize: 64, Shnum: uint16(len(sections)), Shstrndx: uint16(len(sections) - 1),
	}
	if s.machine == 0 {
		header.Machine = uint16(elf.EM_X86_64)
	}
	copy(raw, append(encode(header), encode(segments)...))
	return append(raw, encode(sections)...)
}

func all([]byte) bool { return true }

// failer is a *testing.T or a *rapid.T.
type failer interface{ Fatal(...any) }

func (s spec) read(t failer) (*File, *bytes.Reader) {
	r := bytes.NewReader(s.build())
	file, err := Read(r, r.Size(), all)
	if err != nil {
		t.Fatal(err)
	}
	return file, r
}
