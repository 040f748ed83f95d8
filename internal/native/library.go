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

// library is one file of code. It is parsed when a pc is first found in it.
type library struct {
	// These are guarded by Files.mu, and zero unless the library is shared.
	id    fileID
	file  *os.File
	users int

	unnamed  *record.Frame // stands for code with no symbol
	contents io.ReaderAt
	size     int64

	mu              sync.Mutex
	parsed, indexed bool     // whether unwinder and functions were tried
	debug           *os.File // has the symbols of a stripped library; nil if there is none
	debugSize       int64
	unwinder        *elffile.Unwinder
	functions       *elffile.Functions
	frames          map[uint64]*record.Frame // by the function's start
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
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return unreadable(name)
	}
	stat := info.Sys().(*syscall.Stat_t)
	id := fileID{name, stat.Dev, stat.Ino, stat.Ctim}
	lib := f.share(id, file, info.Size())
	if lib.file != file {
		file.Close()
		return lib
	}
	debug, size := elffile.OpenDebugFile(p, m.Path, file)
	lib.mu.Lock()
	defer lib.mu.Unlock()
	lib.debug, lib.debugSize = debug, size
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
		if lib.debug != nil {
			lib.debug.Close()
		}
	}
}

// site looks up a pc in m, which maps the library.
func (l *library) site(m proc.Mapping, pc uint64, top bool, budget *int) site {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.parse(budget)
	if l.unwinder == nil {
		return site{frame: l.unnamed}
	}
	bias, ok := l.unwinder.Bias(m.Start, m.Offset)
	if !ok {
		return site{frame: l.unnamed}
	}
	addr := pc - bias
	rule, ok := l.unwinder.Rule(addr, top)
	// A call may be its function's last instruction. A signal handler returns without one.
	if !top && !rule.Signal {
		addr--
	}
	return site{frame: l.frame(addr), rule: rule, hasRule: ok}
}

// parse reads each table once, and leaves nil what it cannot read. It takes the
// functions out of a process's budget, and leaves them to another once that is spent.
func (l *library) parse(budget *int) {
	if !l.parsed {
		l.parsed = true
		if unwinder, err := elffile.ReadUnwinder(l.contents, l.size); err == nil && unwinder.Native() {
			l.unwinder = unwinder
		}
	}
	if l.unwinder == nil || l.indexed || *budget <= 0 {
		return
	}
	l.indexed = true
	symbols, size := l.contents, l.size
	if l.debug != nil {
		symbols, size = l.debug, l.debugSize
	}
	if functions, err := elffile.ReadFunctions(symbols, size); err == nil {
		l.functions = functions
		*budget -= functions.Len()
	}
}

func (l *library) frame(addr uint64) *record.Frame {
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
