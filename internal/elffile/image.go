package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const (
	maxSegments     = 256
	maxSections     = 4096
	maxSectionNames = 1 << 20 // bytes
)

var le = binary.LittleEndian

// image is an ELF file while it is being read.
type image struct {
	r            io.ReaderAt
	size         uint64
	header       elf.Header64
	sections     []elf.Section64
	sectionNames []byte
}

func readImage(r io.ReaderAt, size int64) (*image, error) {
	img := &image{r: r, size: uint64(max(size, 0))}
	if err := img.readHeader(); err != nil {
		return nil, err
	}
	if err := img.readSections(); err != nil {
		return nil, fmt.Errorf("section headers: %w", err)
	}
	return img, nil
}

func (img *image) readHeader() error {
	h := &img.header
	raw, err := img.read(0, min(img.size, uint64(binary.Size(h))))
	if err != nil {
		return fmt.Errorf("ELF header: %w", err)
	}
	if len(raw) < elf.EI_NIDENT || !bytes.HasPrefix(raw, []byte(elf.ELFMAG)) {
		return errors.New("not an ELF file")
	}
	if elf.Class(raw[elf.EI_CLASS]) == elf.ELFCLASS32 {
		return Err32Bit
	}
	if elf.Class(raw[elf.EI_CLASS]) != elf.ELFCLASS64 || elf.Data(raw[elf.EI_DATA]) != elf.ELFDATA2LSB {
		return errors.New("not a 64-bit little-endian ELF file")
	}
	if _, err := binary.Decode(raw, le, h); err != nil {
		return fmt.Errorf("ELF header: %w", io.ErrUnexpectedEOF)
	}
	if m := elf.Machine(h.Machine); m != elf.EM_X86_64 && m != elf.EM_AARCH64 {
		return fmt.Errorf("unsupported machine %v", m)
	}
	return nil
}

func (img *image) readSections() (err error) {
	h := img.header
	img.sections, err = readHeaders[elf.Section64](img, h.Shoff, h.Shnum, h.Shentsize, maxSections)
	if err != nil || h.Shstrndx == 0 || int(h.Shstrndx) >= len(img.sections) {
		return err
	}
	img.sectionNames, err = img.contents(img.sections[h.Shstrndx], maxSectionNames)
	return err
}

// readHeaders reads the table of program or section headers.
func readHeaders[T elf.Prog64 | elf.Section64](img *image, off uint64, count, entrySize, limit uint16) ([]T, error) {
	if count == 0 {
		return nil, nil
	}
	if count > limit {
		return nil, fmt.Errorf("%d entries, over the limit of %d", count, limit)
	}
	table := make([]T, count)
	if int(entrySize) != binary.Size(table[0]) {
		return nil, fmt.Errorf("entries of %d bytes", entrySize)
	}
	raw, err := img.read(off, uint64(count)*uint64(entrySize))
	if err != nil {
		return nil, err
	}
	_, err = binary.Decode(raw, le, table)
	return table, err
}

// named returns the first section called name.
func (img *image) named(name string) (elf.Section64, bool) {
	want := []byte(name + "\x00")
	for _, s := range img.sections {
		if uint64(s.Name) < uint64(len(img.sectionNames)) && bytes.HasPrefix(img.sectionNames[s.Name:], want) {
			return s, true
		}
	}
	return elf.Section64{}, false
}

// typed returns the first section of type t.
func (img *image) typed(t elf.SectionType) (elf.Section64, bool) {
	for _, s := range img.sections {
		if elf.SectionType(s.Type) == t {
			return s, true
		}
	}
	return elf.Section64{}, false
}

// check fails unless s is stored as it is, inside the file, in limit bytes.
func (img *image) check(s elf.Section64, limit uint64) error {
	switch {
	case elf.SectionFlag(s.Flags)&elf.SHF_COMPRESSED != 0:
		return errors.New("compressed section")
	case s.Size > limit:
		return fmt.Errorf("%d bytes, over the limit of %d", s.Size, limit)
	case !within(s.Off, s.Size, img.size):
		return io.ErrUnexpectedEOF
	}
	return nil
}

func (img *image) contents(s elf.Section64, limit uint64) ([]byte, error) {
	if err := img.check(s, limit); err != nil {
		return nil, err
	}
	return img.read(s.Off, s.Size)
}

func (img *image) read(off, n uint64) ([]byte, error) {
	if !within(off, n, img.size) {
		return nil, io.ErrUnexpectedEOF
	}
	buf := make([]byte, n)
	return buf, readFull(img.r, buf, off)
}

// within reports whether n bytes at off end by limit, without overflowing.
func within(off, n, limit uint64) bool { return off <= limit && n <= limit-off }

func readFull(r io.ReaderAt, buf []byte, off uint64) error {
	n, err := r.ReadAt(buf, int64(off))
	switch {
	case n == len(buf):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return err
}
