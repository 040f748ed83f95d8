package elffile

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"os"
)

func (file *File) readLayout(img *image) error {
	h := img.header
	headers, err := readHeaders[elf.Prog64](img, h.Phoff, h.Phnum, h.Phentsize, maxSegments)
	if err != nil {
		return fmt.Errorf("program headers: %w", err)
	}
	for _, p := range headers {
		switch elf.ProgType(p.Type) {
		case elf.PT_LOAD:
			if !within(p.Off, p.Filesz, img.size) {
				return fmt.Errorf("segment at %#x: %w", p.Vaddr, io.ErrUnexpectedEOF)
			}
			file.segments = append(file.segments, p)
		case elf.PT_GNU_RELRO:
			file.relro = p
		case elf.PT_GNU_EH_FRAME:
			file.unwindIndex = p.Vaddr
		}
	}
	if s, ok := img.named(".rela.dyn"); ok && img.check(s, img.size) == nil {
		file.relocations = s
	}
	return nil
}

// Bias returns what to add to a link-time address to get the run-time one, given
// the start address and file offset of an executable mapping of the file.
func (file *File) Bias(mapStart, mapOffset uint64) (uint64, bool) {
	pageMask := uint64(os.Getpagesize() - 1)
	for _, p := range file.segments {
		if allows(p, elf.PF_X) && p.Off&^pageMask <= mapOffset && mapOffset < p.Off+p.Filesz {
			return mapStart - (p.Vaddr - p.Off + mapOffset), true
		}
	}
	return 0, false
}

// Offset returns where in the file addr is. Variables that start as zero are
// not in the file.
func (file *File) Offset(addr uint64) (uint64, bool) {
	p, ok := file.segment(addr)
	if !ok {
		return 0, false
	}
	return p.Off + addr - p.Vaddr, true
}

// CString returns the NUL-terminated string at addr, which may be up to limit
// bytes long. The text is the file's own: it may be anything.
func (file *File) CString(f io.ReaderAt, addr uint64, limit int) (string, error) {
	raw, err := file.bytesAt(f, addr, uint64(max(limit, 0))+1)
	if err != nil {
		return "", err
	}
	text, _, ok := bytes.Cut(raw, []byte{0})
	if !ok {
		return "", fmt.Errorf("string at %#x does not end within %d bytes", addr, limit)
	}
	return string(text), nil
}

func allows(p elf.Prog64, flag elf.ProgFlag) bool { return elf.ProgFlag(p.Flags)&flag != 0 }

func holds(p elf.Prog64, addr uint64) bool { return addr >= p.Vaddr && addr-p.Vaddr < p.Filesz }

func (file *File) segment(addr uint64) (elf.Prog64, bool) {
	for _, p := range file.segments {
		if holds(p, addr) {
			return p, true
		}
	}
	return elf.Prog64{}, false
}

func (file *File) isCode(addr uint64) bool {
	p, ok := file.segment(addr)
	return ok && allows(p, elf.PF_X)
}

// bytesAt returns n bytes at addr, or fewer where the segment ends.
func (file *File) bytesAt(f io.ReaderAt, addr, n uint64) ([]byte, error) {
	p, ok := file.segment(addr)
	if !ok {
		return nil, fmt.Errorf("address %#x is not in the file", addr)
	}
	off := addr - p.Vaddr
	buf := make([]byte, min(n, p.Filesz-off))
	return buf, readFull(f, buf, p.Off+off)
}
