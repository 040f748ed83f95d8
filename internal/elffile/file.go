// Package elffile finds probe sites and constants in 64-bit ELF files: symbols,
// USDT notes, and what small functions return.
//
// Files are untrusted. Every table has a size limit, nothing is decompressed,
// and the symbol and string tables pass through a fixed buffer. All addresses
// are link-time addresses; see [File.Bias] and [File.Offset].
package elffile

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sort"
	"strings"
)

// Err32Bit is returned by [Read] for a 32-bit ELF file.
var Err32Bit = errors.New("32-bit ELF file")

// File is what [Read] kept of an ELF file. It holds no reference to the file,
// and is safe for concurrent use.
type File struct {
	HasSymtab bool     // false if the file is stripped, and no debug file made up for that
	Symbols   []Symbol // sorted by name, then address
	Probes    []Probe  // in the order of their notes

	machine     elf.Machine
	segments    []elf.Prog64 // the loadable ones, each inside the file
	relro       elf.Prog64
	relocations elf.Section64 // .rela.dyn
	unwindIndex uint64        // the address of .eh_frame_hdr, or 0
}

// Symbol is a defined function or variable.
type Symbol struct {
	Name       string // mangled
	Addr, Size uint64
	Func       bool
}

// Read parses the amd64 or arm64 ELF file f, of the given size. Of the defined
// symbols in .symtab and .dynsym it keeps those that keep accepts. keep must not
// retain name, and never sees one longer than 1,024 bytes.
func Read(f io.ReaderAt, size int64, keep func(name []byte) bool) (*File, error) {
	img, err := readImage(f, size)
	if err != nil {
		return nil, err
	}
	file := &File{machine: elf.Machine(img.header.Machine)}
	if err := file.readLayout(img); err != nil {
		return nil, err
	}
	if err := file.readSymbols(img, keep); err != nil {
		return nil, err
	}
	if err := file.readProbes(img); err != nil {
		return nil, fmt.Errorf("USDT notes: %w", err)
	}
	return file, nil
}

// Native reports whether the file is for the architecture that we run on.
func (file *File) Native() bool { return file.machine == nativeMachine() }

func nativeMachine() elf.Machine {
	if runtime.GOARCH == "arm64" {
		return elf.EM_AARCH64
	}
	return elf.EM_X86_64
}

// Lookup returns the symbol called name; of several, the lowest in memory.
func (file *File) Lookup(name string) (Symbol, bool) {
	if i := file.search(name); i < len(file.Symbols) && file.Symbols[i].Name == name {
		return file.Symbols[i], true
	}
	return Symbol{}, false
}

// WithPrefix returns the part of Symbols whose names start with prefix.
func (file *File) WithPrefix(prefix string) []Symbol {
	rest := file.Symbols[file.search(prefix):]
	n := sort.Search(len(rest), func(i int) bool { return !strings.HasPrefix(rest[i].Name, prefix) })
	return rest[:n:n]
}

func (file *File) search(name string) int {
	i, _ := slices.BinarySearchFunc(file.Symbols, name, func(s Symbol, name string) int {
		return cmp.Compare(s.Name, name)
	})
	return i
}

// USDT returns every site of a probe. Names are as in the notes: "gc__begin".
func (file *File) USDT(provider, name string) []Probe {
	var sites []Probe
	for _, p := range file.Probes {
		if p.Provider == provider && p.Name == name {
			sites = append(sites, p)
		}
	}
	return sites
}
