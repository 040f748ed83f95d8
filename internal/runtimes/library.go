package runtimes

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"jvmsight/internal/elffile"
	"jvmsight/internal/kernel"
	"jvmsight/internal/proc"
)

const maxCachedLibraries = 64

// Library is the file of code that a process has mapped.
type Library struct {
	File    *os.File
	Symbols *elffile.File
	// Bias is what to add to an address in Symbols to get the one in the process.
	Bias uint64
}

// Libraries parses each file once. The zero value is ready, and safe for concurrent use.
type Libraries struct {
	mu     sync.Mutex
	parsed map[fileID]func() (*elffile.File, error)
}

type fileID struct {
	reader        string
	device, inode uint64
	size          int64
	changed       syscall.Timespec
}

// Open opens the file behind an image. reader names the runtime whose choice of
// symbols keep is. The caller closes the File.
func (l *Libraries) Open(p *proc.Process, image proc.Image, reader string, keep func(name []byte) bool) (*Library, error) {
	file, err := p.OpenImage(image)
	if err != nil {
		return nil, err
	}
	table, err := l.parse(file, reader, keep)
	if errors.Is(err, elffile.Err32Bit) {
		err = errors.New("it is a 32-bit JVM: jvmsight observes 64-bit ones only")
	} else if err == nil && !table.Native() {
		err = errors.New("it is an emulated JVM of another architecture: jvmsight observes native ones only")
	} else if err == nil {
		if bias, ok := table.Bias(image.Start, image.Offset); ok {
			return &Library{file, table, bias}, nil
		}
		err = fmt.Errorf("%s is not mapped as its headers say", image.Name)
	}
	file.Close()
	return nil, err
}

func (l *Libraries) parse(file *os.File, reader string, keep func([]byte) bool) (*elffile.File, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	id := fileID{reader, stat.Dev, stat.Ino, stat.Size, stat.Ctim}
	l.mu.Lock()
	if l.parsed == nil || len(l.parsed) >= maxCachedLibraries {
		l.parsed = map[fileID]func() (*elffile.File, error){}
	}
	parse := l.parsed[id]
	if parse == nil {
		parse = sync.OnceValues(func() (*elffile.File, error) { return elffile.Read(file, info.Size(), keep) })
		l.parsed[id] = parse
	}
	l.mu.Unlock()
	return parse()
}

// Address returns where a symbol is in the process.
func (l *Library) Address(name string) (uint64, bool) {
	symbol, ok := l.Symbols.Lookup(name)
	if !ok {
		return 0, false
	}
	return symbol.Addr + l.Bias, true
}

// Text returns the constant string at an address in the process. It comes from
// the file, so it can be read after the process has gone.
func (l *Library) Text(addr uint64) string {
	text, _ := l.Symbols.CString(l.File, addr-l.Bias, 128) // Unknown is "".
	return text
}

// Site returns a probe site at a link-time address.
func (l *Library) Site(kind kernel.BPFSiteKind, group kernel.Group, addr uint64, operands ...elffile.Operand) (kernel.Site, bool) {
	offset, ok := l.Symbols.Offset(addr)
	return kernel.Site{Kind: kind, Group: group, Addr: addr, Offset: offset, Operands: operands}, ok
}
