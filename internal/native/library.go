package native

import (
	"io"
	"os"
	"path"
	"strings"
	"sync"
	"syscall"

	"github.com/ianlancetaylor/demangle"

	"jvmsight/internal/elffile"
	"jvmsight/internal/proc"
	"jvmsight/internal/record"
)

const (
	maxFrames   = 1 << 15 // interned for one library
	maxNameBits = 8       // a demangled name is cut at 256 bytes
)

// Files holds what processes share: their libraries and the kernel's symbols. The
// zero value is ready, and safe for concurrent use.
type Files struct {
	mu        sync.Mutex
	libraries map[fileID]*library
	kernel    kernelSymbols
}

type fileID struct {
	name          string
	device, inode uint64
	changed       syscall.Timespec
}

// library is one file of code, or its debug file. It is parsed when a pc is first found in it.
type library struct {
	// These are guarded by Files.mu, and zero unless the library is shared.
	id    fileID
	file  *os.File
	users int

	unnamed  *record.Frame // stands for code with no symbol
	contents io.ReaderAt
	size     int64

	parse    sync.Once
	unwinder *elffile.Unwinder

	mu        sync.Mutex
	indexed   bool // functions has been tried
	functions *elffile.Functions
	frames    map[uint64]*record.Frame // by the function's start
}

func newLibrary(name string, contents io.ReaderAt, size int64) *library {
	name = strings.ToValidUTF8(name, "\uFFFD")
	kind := record.FrameNative
	if name == "libjvm.so" || strings.HasPrefix(name, "libj9") {
		kind = record.FrameJVM
	}
	return &library{
		unnamed:  &record.Frame{Method: "[" + name + "]", File: name, Kind: kind},
		contents: contents,
		size:     size,
		frames:   map[uint64]*record.Frame{},
	}
}

func unreadable(name string) *library { return newLibrary(name, strings.NewReader(""), 0) }

// open returns the library that a process has mapped, to be released later. Without read it has a name alone.
func (f *Files) open(p *proc.Process, m proc.Mapping, read bool) *library {
	name := path.Base(m.Path)
	if !read {
		return unreadable(name)
	}
	file, err := p.OpenImage(proc.Image{Name: name, Start: m.Start, End: m.End})
	if err != nil {
		return unreadable(name)
	}
	return f.adopt(name, file)
}

// symbolsOf returns what names the functions of a mapping: its debug file, to be released later, or its own library.
// Each process looks for itself, so that a file in one's root decides nothing for another.
func (f *Files) symbolsOf(p *proc.Process, m *mapping) *library {
	if m.library.file == nil {
		return m.library
	}
	debug, _ := elffile.OpenDebugFile(p, m.Path, m.library.file)
	if debug == nil {
		return m.library
	}
	return f.adopt(m.library.id.name, debug)
}

// adopt returns the shared library that has a file's contents, and takes care of closing the file.
func (f *Files) adopt(name string, file *os.File) *library {
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return unreadable(name)
	}
	stat := info.Sys().(*syscall.Stat_t)
	lib := f.share(fileID{name, stat.Dev, stat.Ino, stat.Ctim}, file, info.Size())
	if lib.file != file {
		file.Close()
	}
	return lib
}

func (f *Files) share(id fileID, file *os.File, size int64) *library {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.libraries == nil {
		f.libraries = map[fileID]*library{}
	}
	lib := f.libraries[id]
	if lib == nil {
		lib = newLibrary(id.name, file, size)
		lib.id, lib.file = id, file
		f.libraries[id] = lib
	}
	lib.users++
	return lib
}

func (f *Files) release(lib *library) {
	if lib.file == nil {
		return
	}
	f.mu.Lock()
	lib.users--
	last := lib.users == 0
	if last {
		delete(f.libraries, lib.id)
	}
	f.mu.Unlock()
	if last {
		lib.file.Close()
	}
}

// tables returns nil for a file that is no ELF file of this architecture.
func (l *library) tables() *elffile.Unwinder {
	l.parse.Do(func() {
		if unwinder, err := elffile.ReadUnwinder(l.contents, l.size); err == nil && unwinder.Native() {
			l.unwinder = unwinder
		}
	})
	return l.unwinder
}

// frame names a link-time address. The first call takes the library's functions out of a
// process's budget, or leaves them to another process if that is spent.
func (l *library) frame(addr uint64, budget *int) *record.Frame {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.indexed && *budget > 0 {
		l.indexed = true
		if functions, err := elffile.ReadFunctions(l.contents, l.size); err == nil {
			l.functions = functions
			*budget -= functions.Len()
		}
	}
	if l.functions == nil {
		return l.unnamed
	}
	start, ok := l.functions.Start(addr)
	if !ok {
		return l.unnamed
	}
	if known, ok := l.frames[start]; ok {
		return known
	}
	frame := l.unnamed
	if name := l.functions.Name(start); name != "" {
		frame = &record.Frame{Method: readable(name), File: frame.File, Kind: frame.Kind}
	}
	if len(l.frames) >= maxFrames {
		clear(l.frames)
	}
	l.frames[start] = frame
	return frame
}

func readable(symbol string) string {
	name := demangle.Filter(symbol, demangle.NoParams, demangle.NoEnclosingParams, demangle.MaxLength(maxNameBits))
	return strings.ToValidUTF8(name, "\uFFFD")
}
