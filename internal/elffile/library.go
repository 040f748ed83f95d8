package elffile

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"jvmsight/internal/proc"
)

const maxCachedFiles = 64

// Library is the file of code that a process has mapped.
type Library struct {
	File    *os.File
	Symbols *File
	// Bias is what to add to an address in Symbols to get the one in the process.
	Bias uint64
}

// Cache parses each file once, or until that succeeds. The zero value is ready, and safe for concurrent use.
type Cache struct {
	mu      sync.Mutex
	entries map[cacheKey]*cacheEntry
}

// cacheKey has a zero debug for the library alone.
type cacheKey struct {
	reader         string
	library, debug fileID
}

type fileID struct {
	device, inode uint64
	size          int64
	changed       syscall.Timespec
}

type cacheEntry struct {
	mu     sync.Mutex
	parsed *File
}

// Open opens the file behind an image. reader names the runtime whose choice of symbols keep is.
func (c *Cache) Open(p *proc.Process, image proc.Image, reader string, keep func(name []byte) bool) (*Library, error) {
	file, err := p.OpenImage(image)
	if err != nil {
		return nil, err
	}
	table, err := c.parse(file, reader, keep)
	if err == nil && !table.HasSymtab {
		table = c.addDebugSymbols(table, p, image.Path, file, reader, keep)
	}
	switch {
	case errors.Is(err, Err32Bit):
		err = errors.New("it is a 32-bit JVM: jvmsight observes 64-bit ones only")
	case err != nil:
	case !table.Native():
		err = errors.New("it is an emulated JVM of another architecture: jvmsight observes native ones only")
	default:
		if bias, ok := table.Bias(image.Start, image.Offset); ok {
			return &Library{file, table, bias}, nil
		}
		err = fmt.Errorf("%s is not mapped as its headers say", image.Name)
	}
	file.Close()
	return nil, err
}

func (c *Cache) parse(file *os.File, reader string, keep func([]byte) bool) (*File, error) {
	id, err := identify(file)
	if err != nil {
		return nil, err
	}
	return c.get(cacheKey{reader: reader, library: id}, func() (*File, error) { return Read(file, id.size, keep) })
}

// addDebugSymbols returns stripped itself if it has no debug file that can be read.
func (c *Cache) addDebugSymbols(stripped *File, p *proc.Process, name string, file *os.File, reader string, keep func([]byte) bool) *File {
	debug, size := OpenDebugFile(p, name, file)
	if debug == nil {
		return stripped
	}
	defer debug.Close()
	id, err := identify(file)
	debugID, debugErr := identify(debug)
	if err != nil || debugErr != nil {
		return stripped
	}
	whole, err := c.get(cacheKey{reader, id, debugID}, func() (*File, error) { return stripped.withSymbolsOf(debug, size, keep) })
	if err != nil {
		return stripped
	}
	return whole
}

func identify(file *os.File) (fileID, error) {
	info, err := file.Stat()
	if err != nil {
		return fileID{}, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{stat.Dev, stat.Ino, stat.Size, stat.Ctim}, nil
}

func (c *Cache) get(key cacheKey, read func() (*File, error)) (parsed *File, err error) {
	entry := c.entry(key)
	entry.mu.Lock()
	defer entry.mu.Unlock()
	if entry.parsed == nil {
		entry.parsed, err = read()
	}
	return entry.parsed, err
}

func (c *Cache) entry(id cacheKey) *cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || len(c.entries) >= maxCachedFiles {
		c.entries = map[cacheKey]*cacheEntry{}
	}
	if c.entries[id] == nil {
		c.entries[id] = &cacheEntry{}
	}
	return c.entries[id]
}

// Symbol returns where a symbol is in the process, and its size.
func (l *Library) Symbol(name string) (addr, size uint64, ok bool) {
	symbol, ok := l.Symbols.Lookup(name)
	if !ok {
		return 0, 0, false
	}
	return symbol.Addr + l.Bias, symbol.Size, true
}

// Contains reports whether an address in the process is in the file's part of the library.
func (l *Library) Contains(addr uint64) bool {
	_, ok := l.Symbols.Offset(addr - l.Bias)
	return ok
}

// Call is File.Evaluate for a function at an address in the process.
func (l *Library) Call(function, argument uint64) (uint64, error) {
	return l.Symbols.Evaluate(l.File, function-l.Bias, argument)
}

// CallText returns the constant string that such a function returns, or "".
func (l *Library) CallText(function, argument uint64) string {
	text, err := l.Call(function, argument)
	if err != nil {
		return ""
	}
	return l.Text(text + l.Bias)
}

// Text returns the constant string at an address in the process. It comes from
// the file, so it can be read after the process has gone.
func (l *Library) Text(addr uint64) string {
	text, _ := l.Symbols.CString(l.File, addr-l.Bias, 128) // Unknown is "".
	return text
}

// Close closes the file.
func (l *Library) Close() { l.File.Close() }
